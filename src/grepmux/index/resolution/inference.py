"""The rules of types that all languages share: members through bases, calls, generics and elements."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from tree_sitter import Node

from grepmux.index.resolution.model import (
    ANYTHING,
    UNKNOWN,
    Declaration,
    Entity,
    Environment,
    File,
    Foreign,
    Form,
    Function,
    Instance,
    Kind,
    Meaning,
    Module,
    TypeVariable,
    Value,
    Values,
    either,
    follow,
    is_known,
)

_MOST_ANCESTORS = 60


def values_of(entities: Iterable[Entity]) -> Values:
    return either(entity.values if isinstance(entity, Declaration) else (entity,) for entity in entities)


def objects_of(entities: Iterable[Entity], arguments: tuple[Values, ...] = ()) -> Values:
    """What an object is whose type is written with this name."""
    return either(_object_of(entity, arguments) for entity in entities)


def _object_of(entity: Entity, arguments: tuple[Values, ...]) -> Values:
    if isinstance(entity, Foreign):
        return (Foreign(entity.name, arguments or entity.arguments, is_plain=entity.is_plain and not arguments),)
    if isinstance(entity, Instance) and entity.is_static:
        return (Instance(entity.type, arguments or entity.arguments, is_self=entity.is_self),)
    if not isinstance(entity, Declaration):
        return ANYTHING
    if entity.kind is Kind.TYPE:
        return (Instance(entity, arguments),)
    if entity.kind is Kind.TYPE_PARAMETER:
        return (TypeVariable(entity),)
    if entity.kind is Kind.TYPE_ALIAS:
        return substitute(entity.values, dict(zip(entity.file.type_parameters(entity.node), arguments, strict=False)))
    return entity.file.variable_as_type(entity)


def concrete(values: Values) -> Values:
    """With each type parameter replaced by its bound."""
    bounds = (value.parameter.values if isinstance(value, TypeVariable) else (value,) for value in values)
    return tuple(UNKNOWN if isinstance(value, TypeVariable) else value for value in either(bounds))


def or_subtypes(values: Values) -> Values:
    return tuple(replace(one, is_exact=False) if isinstance(one, Instance) else one for one in values)


def substitute(values: Values, environment: Environment, receiver: Instance | None = None) -> Values:
    if not environment and receiver is None:
        return values
    return either(_substituted(value, environment, receiver) for value in values)


def _substituted(value: Value, environment: Environment, receiver: Instance | None) -> Values:
    if isinstance(value, TypeVariable):
        return environment.get(value.parameter) or (value,)
    if isinstance(value, Instance) and value.is_self and receiver:
        arguments = receiver.arguments or value.arguments
        return (replace(receiver, is_static=value.is_static, arguments=arguments),)
    if isinstance(value, Instance | Foreign) and value.arguments:
        return (replace(value, arguments=tuple(substitute(one, environment, receiver) for one in value.arguments)),)
    if isinstance(value, Function):
        own = {parameter: substitute(bound, environment) for parameter, bound in value.environment.items()}
        return (replace(value, environment={**environment, **own}, receiver=value.receiver or receiver),)
    return (value,)


def environment_of(instance: Instance) -> Environment:
    if not instance.arguments:
        return {}
    return dict(zip(instance.type.file.type_parameters(instance.type.node), instance.arguments, strict=False))


def lineage(instance: Instance) -> list[Value]:
    """An object as each of its types, in the order in which members are looked for: every type before its bases."""
    reached: list[tuple[int, Value]] = []

    def visit(value: Value, below: tuple[Declaration, ...]) -> None:
        reached.append((len(below), value))
        if isinstance(value, Instance) and value.type not in below and len(reached) < _MOST_ANCESTORS:
            for base in substitute(value.type.file.bases(value.type), environment_of(value)):
                visit(base, (*below, value.type))

    visit(instance, ())
    if instance.type.file.prefers_nearest_base:
        return [value for _, value in sorted(reached, key=itemgetter(0))]
    found = [value for _, value in reached]
    last = {value.type: at for at, value in enumerate(found) if isinstance(value, Instance)}
    return [value for at, value in enumerate(found) if not isinstance(value, Instance) or last[value.type] == at]


def is_subtype(declaration: Declaration, base: Declaration) -> bool:
    return any(isinstance(value, Instance) and value.type == base for value in lineage(Instance(declaration)))


def may_be_subtype(declaration: Declaration, base: Declaration) -> bool:
    return is_subtype(declaration, base) or UNKNOWN in lineage(Instance(declaration))


def satisfies(declaration: Declaration, interface: Declaration) -> bool:
    """Whether a type has all that an interface asks for, in a language where that is enough to implement it."""
    if interface.file.required_members(interface) is None or declaration.file.family != interface.file.family:
        return False
    if not all(isinstance(value, Instance) for value in lineage(Instance(declaration))):
        return True
    required = (
        name
        for value in lineage(Instance(interface))
        if isinstance(value, Instance)
        for name in value.type.file.required_members(value.type) or ()
    )
    return all(UNKNOWN not in member_meaning((Instance(declaration),), name).entities for name in required)


def find_member(value: Value, name: str, role: str = "") -> Iterator[tuple[Entity, Value]]:
    """What `value.name` is, each with the type that declares it. `role` is as in `SourceFile.fits`."""
    if isinstance(value, Module):
        yield from ((entity, value) for entity in follow(value.find(name)) or [UNKNOWN])
    elif isinstance(value, Foreign) and not value.may_be_anything:
        is_exact = value.is_imported or (value.is_plain and value.is_exact)
        yield Foreign(name, (), is_exact, value.is_plain, value.is_imported, value), value
    elif isinstance(value, Instance):
        yield from _inherited(value, name, role)
    else:
        yield UNKNOWN, value


def _inherited(instance: Instance, name: str, role: str) -> Iterator[tuple[Entity, Value]]:
    file, found = instance.type.file, False
    own = [member for member in file.own_members(instance.type, name) if file.fits(member, role)]
    ancestry = [instance] if own and not file.looks_further(own) else lineage(instance)
    for holder in ancestry:
        if isinstance(holder, Instance):
            file = holder.type.file
            own = [member for member in file.own_members(holder.type, name) if file.fits(member, role)]
            yield from ((entity, holder) for entity in follow(own))
            found = found or bool(own)
            if own and not file.looks_further(own):
                return
    if not found:
        # It may be a foreign base's, a subtype's, or made at run time.
        yield UNKNOWN, instance


def member_meaning(receiver: Values, name: str, role: str = "", arguments: int | None = None) -> Meaning:
    receiver = concrete(receiver) or ANYTHING
    entities = [entity for value in receiver for entity, _ in find_member(value, name, role)]
    return Meaning(entities, Form.MEMBER, receiver, arguments=arguments)


def member_values(receiver: Values, name: str, role: str = "") -> Values:
    alternatives = []
    for value in concrete(receiver) or ANYTHING:
        found = list(find_member(value, name, role))
        typed = [pair for pair in found if isinstance(pair[0], Declaration) and pair[0].is_typed]
        for entity, holder in typed or found:
            values = values_of([entity])
            if isinstance(holder, Instance) and isinstance(value, Instance):
                own = entity.file.member_environment(entity, holder) if isinstance(entity, Declaration) else {}
                values = substitute(values, own, value)
            alternatives.append(values)
    return either(alternatives)


def signatures(callee: Values, count: int) -> list[Function]:
    """The functions that a call with this many arguments may reach; for a type, its constructors."""
    found: list[Function] = []
    for value in concrete(callee):
        if isinstance(value, Function):
            found.append(value)
        elif isinstance(value, Instance):
            found += (one for one in value.type.file.when_called(value) if isinstance(one, Function))
    return [function for function in found if function.file.takes(function.node, count)] or found


def call(callee: Values, arguments: Sequence[Node], caller: File, types: tuple[Values, ...] = ()) -> Values:
    """The result of a call. `types` are its written type arguments."""
    results: list[Values] = []
    for value in concrete(callee) or ANYTHING:
        if isinstance(value, Foreign):
            results.append(caller.foreign_result(value, arguments, types))
        elif isinstance(value, Instance) and value.is_static:
            results.append(_constructed(value, arguments, caller, types))
        elif not signatures((value,), len(arguments)):
            results.append(ANYTHING)
    plain = tuple(value for value in callee if not (isinstance(value, Instance) and value.is_static))
    for function in signatures(plain, len(arguments)):
        result = function.file.result(function.node)
        environment = bind(function, arguments, caller, types) if _is_generic(result) else function.environment
        results.append(substitute(result, environment, function.receiver))
    return either(results)


def _constructed(made: Instance, arguments: Sequence[Node], caller: File, types: tuple[Values, ...]) -> Values:
    parameters = made.type.file.type_parameters(made.type.node)
    if parameters and not (types := types or made.arguments):
        for constructor in signatures((made,), len(arguments))[:1]:
            environment = bind(constructor, arguments, caller)
            types = tuple(environment.get(parameter, ANYTHING) for parameter in parameters)
    return (replace(made, is_static=False, arguments=types),)


def bind(function: Function, arguments: Sequence[Node], caller: File, types: tuple[Values, ...] = ()) -> Environment:
    """The function's environment, with the type parameters that this call settles."""
    file = function.file
    environment = {**function.environment, **dict(zip(file.type_parameters(function.node), types, strict=False))}
    if function.receiver:
        _match(file.receiver_type(function.node), (replace(function.receiver, is_static=False),), environment)
    for position, argument in enumerate(arguments):
        if _is_generic(written := file.parameter_type(function.node, position)):
            _match(written, caller.value(argument), environment)
    return environment


def _match(written: Values, given: Values, environment: dict[Declaration, Values]) -> None:
    for pattern in written:
        if isinstance(pattern, TypeVariable) and is_known(given):
            environment.setdefault(pattern.parameter, given)
        for value in given:
            if isinstance(pattern, Function) and isinstance(value, Function):
                _match(pattern.file.result(pattern.node), value.file.result(value.node), environment)
            elif isinstance(pattern, Foreign) and isinstance(value, Instance) and value.is_static:
                # `type[T]` is given a class.
                for inner in pattern.arguments:
                    _match(inner, (Instance(value.type),), environment)
            elif isinstance(pattern, Instance | Foreign) and isinstance(value, type(pattern)):
                for inner, actual in zip(pattern.arguments, value.arguments, strict=False):
                    _match(inner, actual, environment)


def _is_generic(values: Values) -> bool:
    return any(
        isinstance(value, TypeVariable | Function)
        or (isinstance(value, Instance | Foreign) and any(map(_is_generic, value.arguments)))
        for value in values
    )


def argument_type(callee: Values, position: int, count: int, types: tuple[Values, ...] = ()) -> Values:
    """What a call expects as one of its arguments."""
    expected = []
    for function in signatures(callee, count):
        written = dict(zip(function.file.type_parameters(function.node), types, strict=False))
        own = function.file.parameter_type(function.node, position)
        expected.append(substitute(own, {**function.environment, **written}, function.receiver))
    return either(expected) or ANYTHING


def type_argument(values: Values, position: int) -> Values:
    """One argument of a foreign generic type: 0 for the elements of a list, -1 for the values of a map."""
    return either(
        value.arguments[position]
        if isinstance(value, Foreign) and -len(value.arguments) <= position < len(value.arguments)
        else (value,)
        if isinstance(value, Foreign) and value.is_plain and not value.arguments
        else ANYTHING
        for value in concrete(values) or ANYTHING
    )


def item(values: Values, position: int | None) -> Values:
    """The item at a position of a tuple or a list; for None, any of its items."""
    return either(
        (type_argument((value,), position) if position is not None else either(value.arguments))
        if isinstance(value, Foreign) and value.name == "tuple"
        else type_argument((value,), 0)
        for value in concrete(values) or ANYTHING
    )


def unwrapped(values: Values, wrappers: Iterable[str]) -> Values:
    """What is inside a promise or a pointer of one of these names. Other values stay as they are."""
    return either(
        type_argument((value,), 0) if isinstance(value, Foreign) and value.name in wrappers else (value,)
        for value in values
    )
