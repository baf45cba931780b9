"""One parsed file, as the resolver asks it. A language overrides what is particular to it."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any, ClassVar, TypeVar

from tree_sitter import Node

from grepmux.index.resolution import inference
from grepmux.index.resolution.model import (
    ANYTHING,
    PLAIN,
    Alias,
    Declaration,
    Entity,
    Environment,
    Foreign,
    Function,
    Instance,
    Kind,
    Meaning,
    TypeVariable,
    Values,
    container,
    either,
    follow,
)
from grepmux.index.resolution.nodes import child, parts
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.scopes import Scopes

T = TypeVar("T")

_ADDING = (".append(", ".extend(", ".insert(", ".add(", ".push(", ".unshift(", " += ")


class Yields(Enum):
    """What a method of a standard container gives."""

    ITSELF = auto()
    FIRST = auto()
    """An element of a list, or a key of a map."""
    LAST = auto()
    """An element of a list, or a value of a map."""
    ALL_FIRST = auto()
    """Another container, of those."""
    ALL_LAST = auto()
    PAIRS = auto()
    NUMBERED = auto()


def yielding(**methods: str) -> dict[str, Yields]:
    return {method: Yields[kind.upper()] for kind, names in methods.items() for method in names.split()}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class SourceFile(Scopes):
    FAMILY: ClassVar[str] = ""
    """Languages of one family can use each other's definitions."""
    IS_DYNAMIC: ClassVar[bool] = False
    """Whether a module can be passed around like an object, and any string may name a member."""
    CALLS: ClassVar[frozenset[str]] = frozenset()
    """The types of the nodes that call or construct something."""
    CONSTRUCTORS: ClassVar[frozenset[str]] = frozenset()
    CONTAINER_METHODS: ClassVar[Mapping[str, Yields]] = {}
    FINAL_TYPES: ClassVar[frozenset[str]] = frozenset()
    """Foreign types that a class stands in for only by extending them directly."""
    ROOT_TYPES: ClassVar[frozenset[str]] = frozenset()
    """Foreign types whose own bases, if they have any, are in this set too."""

    def __init__(self, project: Project, path: str, language: str, code: bytes, root: Node) -> None:
        super().__init__(project, path, language, code, root)
        self._memory: dict[tuple[str, object], Any] = {}

    @property
    def family(self) -> str:
        return self.FAMILY

    @property
    def is_dynamic(self) -> bool:
        return self.IS_DYNAMIC

    @property
    def prefers_nearest_base(self) -> bool:
        """Whether a member of a later base hides one that an earlier base only inherits."""
        return False

    def remembered(self, what: str, key: object, work: Callable[[], T], meanwhile: T) -> T:
        """The result of `work`, which runs once. If it needs its own result, it gets `meanwhile`."""
        if (what, key) not in self._memory:
            self._memory[what, key] = meanwhile
            self._memory[what, key] = work()
        found: T = self._memory[what, key]
        return found

    # Names

    def is_name(self, node: Node, start: int, end: int) -> bool:
        return node.type in self.NAMES and node.byte_range == (start, end)

    def is_called(self, name: Node) -> bool:
        node = name
        while node.parent and node.parent.type not in self.CALLS:
            if node.parent.end_byte != node.end_byte and "generic" not in node.parent.type:
                return False
            node = node.parent
        return node.parent is not None and node not in (child(node.parent, "object"), child(node.parent, "arguments"))

    @abstractmethod
    def meaning(self, name: Node) -> Meaning:
        """What an occurrence of a name stands for."""

    def meaning_in_string(self, string: Node, start: int, end: int) -> Meaning | None:
        """The meaning of a word in a string that the language itself reads as code, or as no name at all."""
        return None

    def alias_at(self, name: Node) -> Alias | None:
        """The other name that this occurrence gives to its definition."""
        return None

    def exported(self, name: str) -> list[Entity]:
        """What the name means to a file that imports it from this one."""
        return follow(self.declared_in(self.root, name))

    def default_imports(self) -> Iterable[Declaration]:
        return ()

    def can_reach(self, target: Declaration, meaning: Meaning) -> bool:
        """False if the language's own checks forbid that this use is of `target`."""
        is_call = meaning.arguments is not None and target.kind is Kind.FUNCTION
        return not is_call or target.file.takes(target.node, meaning.arguments or 0)

    # Expressions and types

    def value(self, node: Node | None) -> Values:
        return self.remembered("value", node.id, lambda: self._value(node), ANYTHING) if node else ANYTHING

    def _value(self, node: Node) -> Values:
        return ANYTHING

    def type(self, node: Node | None) -> Values:
        """What an object of a written type is."""
        return self.remembered("type", node.id, lambda: self._type(node), ANYTHING) if node else ANYTHING

    def _type(self, node: Node) -> Values:
        return ANYTHING

    def types(self, holder: Node | None) -> tuple[Values, ...]:
        return tuple(map(self.type, parts(holder)))

    def later_elements(self, literal: Node) -> Values:
        """Anything, if the file adds to the variable that is given this list. Else nothing."""
        variable = self.text(child(literal.parent, "left", "name"))
        is_added_to = variable and any(f"{variable}{way}".encode() in self.code for way in _ADDING)
        return ANYTHING if is_added_to else ()

    def variable_as_type(self, variable: Declaration) -> Values:
        return ANYTHING

    # Functions

    def parameters(self, function: Node) -> list[Node]:
        """Without the receiver."""
        return parts(child(function, "parameters"))

    def parameter_type(self, function: Node, position: int) -> Values:
        parameters = self.parameters(function)
        return self.type(child(parameters[position], "type")) if position < len(parameters) else ANYTHING

    def receiver_type(self, function: Node) -> Values:
        """The type that is written on `self`, if any."""
        return ()

    def takes(self, function: Node, count: int) -> bool:
        """Whether a call with this many arguments can be of this function."""
        return True

    def result(self, function: Node) -> Values:
        return self.remembered("result", function.id, lambda: self._result(function), ANYTHING)

    def _result(self, function: Node) -> Values:
        return ANYTHING

    def foreign_result(self, callee: Foreign, arguments: Sequence[Node], types: tuple[Values, ...]) -> Values:
        """The result of calling something that is not of the repository."""
        owner = callee.owner
        if owner and owner.arguments and (kind := self.CONTAINER_METHODS.get(callee.name)):
            first, last = owner.arguments[0], owner.arguments[-1]
            return {
                Yields.ITSELF: (owner,),
                Yields.FIRST: first,
                Yields.LAST: last,
                Yields.ALL_FIRST: container("list", first),
                Yields.ALL_LAST: container("list", last),
                Yields.PAIRS: container("list", container("tuple", first, last)),
                Yields.NUMBERED: container("list", container("tuple", PLAIN, first)),
            }[kind]
        return PLAIN if callee.is_plain else ANYTHING

    def callback_parameter(self, expected: Values, position: int) -> Values:
        """A parameter of a lambda, from the type that is expected where the lambda stands."""
        return (
            either(
                inference.substitute(function.file.parameter_type(function.node, position), function.environment)
                for function in inference.signatures(expected, position + 1)
            )
            or ANYTHING
        )

    def element_for_callback(self, callee: Values, methods: frozenset[str]) -> Values | None:
        """The elements, if `callee` is one of these methods of a standard container."""
        method = callee[0] if len(callee) == 1 else None
        if isinstance(method, Foreign) and method.name in methods and method.owner and len(method.owner.arguments) == 1:
            return method.owner.arguments[0]
        return None

    # Types of this file

    def own_members(self, owner: Declaration, name: str) -> list[Declaration]:
        return [found for found in self.declarations(name, owner.node) if found.owner == owner]

    def looks_further(self, members: Sequence[Declaration]) -> bool:
        """Whether members of this name in the bases count beside these."""
        return False

    def member_environment(self, member: Declaration, holder: Instance) -> Environment:
        return inference.environment_of(holder)

    def bases(self, declaration: Declaration) -> Values:
        return self.remembered("bases", declaration.key, lambda: self._bases(declaration), ANYTHING)

    def _bases(self, declaration: Declaration) -> Values:
        return ()

    def type_parameters(self, node: Node) -> list[Declaration]:
        names = (child(one, "name") or next(iter(parts(one)), one) for one in parts(child(node, "type_parameters")))
        return [found for found in map(self.declared, names) if found]

    def this(self, owner: Declaration | None, *, is_static: bool = False) -> Values:
        if owner is None:
            return ANYTHING
        arguments = tuple((TypeVariable(one),) for one in owner.file.type_parameters(owner.node))
        return (Instance(owner, arguments, is_static=is_static, is_self=True),)

    def super(self, owner: Declaration | None) -> Values:
        bases = owner.file.bases(owner) if owner else ()
        exact = (replace(base, is_exact=True) if isinstance(base, Instance | Foreign) else base for base in bases)
        return tuple(exact) or ANYTHING

    def when_called(self, value: Instance) -> Values:
        """The functions that run when a type or one of its objects is called."""
        return ()

    def required_members(self, declaration: Declaration) -> list[str] | None:
        """For a type that others satisfy without saying so, the names that they must have. Else None."""
        return None

    def is_interface(self, declaration: Declaration) -> bool:
        return self.required_members(declaration) is not None

    def has_subtypes(self, declaration: Declaration) -> bool:
        """Whether an object that is declared with this type can be of another."""
        return True

    def may_override(self, member: Declaration, other: Declaration) -> bool:
        """Whether `member` can take the place of a base's member of its name."""
        return True

    def stands_for(self, owner: Declaration, member: Declaration, foreign: Foreign) -> bool:
        """Whether an object of `owner` can be where this foreign type is declared, and be asked for `member`."""
        if foreign.is_exact:
            return False
        outer = [base for base in inference.lineage(Instance(owner)) if not isinstance(base, Instance)]
        if foreign.name in self.FINAL_TYPES:
            return any(isinstance(base, Foreign) and base.name == foreign.name for base in outer)
        is_root = foreign.name in self.ROOT_TYPES
        return any(is_root or not (isinstance(base, Foreign) and base.name in self.ROOT_TYPES) for base in outer)

    def subtype_at(self, name: Node) -> Declaration | None:
        """The type in whose header this name stands, which may make it a subtype."""
        node = name.parent
        while node is not None and not (node.type in self.SCOPES and child(node, "name")):
            node = node.parent
        body, own = child(node, "body"), child(node, "name")
        found = self.declared(own) if own and (body is None or name.start_byte < body.start_byte) else None
        return found if found and found.kind is Kind.TYPE else None

    def function(self, node: Node) -> Values:
        return (Function(self, node),)
