"""Which of Java's methods of one name a call means."""

from collections.abc import Sequence

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.languages.java.declarations import PLAIN_TYPES
from grepmux.index.resolution.model import Declaration, File, Foreign, Instance, Kind, Values
from grepmux.index.resolution.nodes import child, first
from grepmux.index.resolution.source_file import words

_NUMBERS = words("int long short byte char float double Integer Long Short Byte Character Float Double")
_LITERALS = {
    "string_literal": "String",
    "character_literal": "char",
    "true": "boolean",
    "false": "boolean",
    "decimal_floating_point_literal": "double",
    "decimal_integer_literal": "int",
    "hex_integer_literal": "int",
}
_FINAL = PLAIN_TYPES | _NUMBERS | {"boolean", "array", "Class"}
_NO, _MAYBE, _YES = 0, 1, 2


def without_overridden(methods: Sequence[Declaration]) -> list[Declaration]:
    """`methods` come with those of subtypes first."""
    kept: list[Declaration] = []
    for method in methods:
        if not any(one.owner != method.owner and overrides(one, method) for one in kept):
            kept.append(method)
    return kept


def overrides(method: Declaration, other: Declaration) -> bool:
    """Whether the parameters agree. A type parameter agrees with any type."""
    own, others = method.file.parameters(method.node), other.file.parameters(other.node)
    return len(own) == len(others) and all(
        _written(method, one) == _written(other, another) or _is_variable(other, at) or _is_variable(method, at)
        for at, (one, another) in enumerate(zip(own, others, strict=True))
    )


def _written(method: Declaration, parameter: Node) -> str:
    written = method.file.text(child(parameter, "type") or first(parameter))
    return written.partition("<")[0].rpartition(".")[2]


def _is_variable(method: Declaration, position: int) -> bool:
    values = method.file.parameter_type(method.node, position)
    return values != inference.concrete(values)


def chosen(methods: Sequence[Declaration], arguments: Sequence[Node], caller: File) -> list[Declaration]:
    """Those that the arguments may fit; just one if they fit it exactly."""
    fitting = [one for one in methods if one.kind is not Kind.FUNCTION or one.file.takes(one.node, len(arguments))]
    if len(fitting) < 2:
        return fitting
    given = [_given(argument, caller) for argument in arguments]
    fits = {method: min((_fit(one, method, at) for at, one in enumerate(given)), default=_YES) for method in fitting}
    exact = [one for one in fitting if fits[one] == _YES and len(one.file.parameters(one.node)) == len(given)]
    return exact if len(exact) == 1 else [one for one in fitting if fits[one] != _NO] or fitting


def _given(argument: Node, caller: File) -> Values:
    if name := _LITERALS.get(argument.type):
        return (Foreign("long" if name == "int" and caller.text(argument)[-1] in "lL" else name),)
    return inference.concrete(caller.value(argument))


def _fit(given: Values, method: Declaration, position: int) -> int:
    parameters = method.file.parameters(method.node)
    if position >= len(parameters) or parameters[position].type == "spread_parameter" or len(given) != 1:
        return _MAYBE
    value, wanted = given[0], next(iter(method.file.parameter_type(method.node, position)), None)
    if isinstance(value, Instance) and isinstance(wanted, Instance):
        return (
            _YES if value.type == wanted.type else _MAYBE if inference.may_be_subtype(value.type, wanted.type) else _NO
        )
    if isinstance(value, Instance) and isinstance(wanted, Foreign):
        has_foreign_base = not all(isinstance(one, Instance) for one in inference.lineage(value))
        return _MAYBE if wanted.name not in _FINAL and (has_foreign_base or "enum" in value.type.node.type) else _NO
    if not isinstance(value, Foreign) or value.owner or not value.name:
        return _MAYBE
    if not isinstance(wanted, Foreign):
        return _NO if isinstance(wanted, Instance) else _MAYBE
    if value.name == wanted.name:
        return _YES if value.name != "array" or value.arguments == wanted.arguments else _MAYBE
    converts = {value.name, wanted.name} <= _NUMBERS or value.name.lower() == wanted.name.lower()
    if wanted.name in _FINAL or value.name == "array":
        return _MAYBE if converts else _NO
    return _NO if value.name in _FINAL and wanted.name not in _ABOVE_FINAL else _MAYBE


_ABOVE_FINAL = words("CharSequence Comparable Serializable Number Type Appendable Iterable Temporal TemporalAccessor")
