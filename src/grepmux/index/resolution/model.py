"""What a name can stand for, and what an expression can be.

An expression has several `Values` when it may be any of them. It has none when it is null, and `UNKNOWN` among them
when the code does not say. Only what is known may rule a line out.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

from tree_sitter import Node

from grepmux.api import Mode, Query

_MOST_ALTERNATIVES = 8


class Kind(Enum):
    TYPE = auto()
    TYPE_ALIAS = auto()
    TYPE_PARAMETER = auto()
    FUNCTION = auto()
    VARIABLE = auto()
    MODULE = auto()
    IMPORT = auto()


@dataclass(eq=False)
class Declaration:
    """A place that introduces a name. What needs other files is worked out on first use."""

    file: "File"
    name: Node
    kind: Kind
    node: Node
    """The whole of it: the class, the function, the assignment."""
    scope: Node | None = None
    """Where the bare name holds. None if it is reached only through its owner."""
    infer: Callable[[], "Values"] | None = None
    """A variable's value, the type that an alias names, or the bound of a type parameter."""
    find_owner: Callable[[], "Declaration | None"] | None = None
    """For a member, its type. That is None if the type is not of this repository."""
    find_imported: Callable[[], Sequence["Entity"]] = tuple
    holds_from: int = 0
    """The byte before which the name still means what it did outside."""
    is_typed: bool = False
    """Whether a variable's type is written down."""
    _values: "Values | None" = None
    _imported: "list[Entity] | None" = None

    def __post_init__(self) -> None:
        self.key = self.file.path, self.name.start_byte

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Declaration) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.file.path}:{self.name.start_point.row + 1}>"

    @property
    def text(self) -> str:
        return self.file.text(self.name)

    @cached_property
    def owner(self) -> "Declaration | None":
        return self.find_owner() if self.find_owner else None

    @property
    def values(self) -> "Values":
        """What the name is in an expression."""
        if self._values is None:
            # A declaration that depends on itself reads this.
            self._values = ANYTHING
            if self.infer:
                self._values = self.infer()
            elif self.kind is Kind.TYPE:
                self._values = (Instance(self, is_static=True, is_exact=True),)
            elif self.kind is Kind.FUNCTION:
                self._values = (Function(self.file, self.node),)
        return self._values

    @property
    def imported(self) -> list["Entity"]:
        """Where an import ends, after all re-exports. Any other declaration stands for itself."""
        if self.kind is not Kind.IMPORT:
            return [self]
        if self._imported is None:
            self._imported = [UNKNOWN]
            self._imported = follow(self.find_imported()) or [UNKNOWN]
        return self._imported


@dataclass(frozen=True, slots=True)
class Unknown:
    """Anything at all."""


@dataclass(frozen=True, slots=True)
class Foreign:
    """Something that is declared outside the repository: a built-in, a library's module, an object of its class."""

    name: str = ""
    arguments: tuple["Values", ...] = ()
    """Of a generic type, such as the elements of a list."""
    is_exact: bool = False
    """It is not an object of one of the repository's subtypes."""
    is_plain: bool = False
    """Its attributes and results are foreign too, as those of a string or a clock are."""
    is_imported: bool = False
    """It is a module or a name in one, not an object that the program made."""
    owner: "Foreign | None" = None
    """For an attribute, what it was taken from."""

    @property
    def may_be_anything(self) -> bool:
        """A library's object may hold the repository's objects in its attributes."""
        return self.owner is not None and not (self.is_plain or self.is_imported)


@dataclass(frozen=True, slots=True)
class Module:
    name: str
    find: Callable[[str], Sequence["Entity"]] = field(compare=False)


Environment: TypeAlias = Mapping[Declaration, "Values"]
"""The types that type parameters stand for."""


@dataclass(frozen=True, slots=True)
class Instance:
    """An object of one of the repository's types."""

    type: Declaration
    arguments: tuple["Values", ...] = ()
    is_exact: bool = False
    """It is of this very type, not of a subtype."""
    is_static: bool = False
    """It is the type itself."""
    is_self: bool = False
    """It is `self` or `Self`, and so whatever the method is called on."""


@dataclass(frozen=True, slots=True)
class Function:
    """A function, a lambda or a function's type."""

    file: "File"
    node: Node
    environment: Environment = field(default_factory=dict)
    receiver: Instance | None = None


@dataclass(frozen=True, slots=True)
class TypeVariable:
    """An object whose type is a type parameter."""

    parameter: Declaration


Value: TypeAlias = Unknown | Foreign | Module | Instance | Function | TypeVariable
Values: TypeAlias = tuple[Value, ...]
Entity: TypeAlias = Declaration | Value

UNKNOWN = Unknown()
ANYTHING: Values = (UNKNOWN,)
PLAIN: Values = (Foreign(is_exact=True, is_plain=True),)
"""A number, a string or the like."""


class Form(Enum):
    """How a name is written."""

    BARE = auto()
    MEMBER = auto()
    KEY = auto()
    """A key in a literal or a keyword argument, which can name a field but calls no method."""


@dataclass(frozen=True, slots=True)
class Meaning:
    """What one occurrence of a name stands for."""

    entities: Sequence[Entity] = ()
    """None of them is an import. It is empty for a name that refers to nothing, such as a label."""
    form: Form = Form.BARE
    receiver: Values = ()
    """For a member, what it is taken from. A subtype of that may have its own member of the name."""
    is_guess: bool = False
    """It is only one of `entities`, and the code does not say which."""
    arguments: int | None = None
    """For a call, their number, in a language that checks it."""
    is_global: bool = False
    """It is unknown only because the language finds top-level names without imports."""


class Alias(NamedTuple):
    """Another name under which a definition is used."""

    word: str
    """Empty for a default export, which each importer names as it likes."""
    holders: Query | None = None
    """Finds the other files that may use it. None if it holds in its own file alone."""

    @classmethod
    def exported(cls, word: str) -> "Alias":
        return cls(word, Query(word, Mode.SYMBOL))


class File(Protocol):
    """What the resolver asks of a parsed file in any language. `SourceFile` documents each answer and its default."""

    path: str
    language: str
    code: bytes
    root: Node

    def text(self, node: Node | None) -> str: ...
    def node_at(self, start: int, end: int) -> Node: ...
    def names(self, name: str, within: Node | None = None) -> Iterator[Node]: ...
    def declared(self, name: Node) -> Declaration | None: ...
    def declarations(self, name: str, within: Node | None = None) -> list[Declaration]: ...
    def declared_in(self, scope: Node, name: str) -> list[Declaration]: ...
    def fits(self, declaration: Declaration, role: str) -> bool: ...
    @property
    def family(self) -> str: ...
    @property
    def is_dynamic(self) -> bool: ...
    @property
    def prefers_nearest_base(self) -> bool: ...
    def is_name(self, node: Node, start: int, end: int) -> bool: ...
    def is_called(self, name: Node) -> bool: ...
    def meaning(self, name: Node) -> Meaning: ...
    def meaning_in_string(self, string: Node, start: int, end: int) -> Meaning | None: ...
    def alias_at(self, name: Node) -> Alias | None: ...
    def exported(self, name: str) -> list[Entity]: ...
    def default_imports(self) -> Iterable[Declaration]: ...
    def can_reach(self, target: Declaration, meaning: Meaning) -> bool: ...
    def value(self, node: Node | None) -> Values: ...
    def type(self, node: Node | None) -> Values: ...
    def variable_as_type(self, variable: Declaration) -> Values: ...
    def parameters(self, function: Node) -> list[Node]: ...
    def parameter_type(self, function: Node, position: int) -> Values: ...
    def receiver_type(self, function: Node) -> Values: ...
    def takes(self, function: Node, count: int) -> bool: ...
    def result(self, function: Node) -> Values: ...
    def foreign_result(self, callee: Foreign, arguments: Sequence[Node], types: tuple[Values, ...]) -> Values: ...
    def own_members(self, owner: Declaration, name: str) -> list[Declaration]: ...
    def looks_further(self, members: Sequence[Declaration]) -> bool: ...
    def member_environment(self, member: Declaration, holder: Instance) -> Environment: ...
    def bases(self, declaration: Declaration) -> Values: ...
    def type_parameters(self, node: Node) -> list[Declaration]: ...
    def when_called(self, value: Instance) -> Values: ...
    def required_members(self, declaration: Declaration) -> list[str] | None: ...
    def is_interface(self, declaration: Declaration) -> bool: ...
    def has_subtypes(self, declaration: Declaration) -> bool: ...
    def may_override(self, member: Declaration, other: Declaration) -> bool: ...
    def stands_for(self, owner: Declaration, member: Declaration, foreign: Foreign) -> bool: ...
    def subtype_at(self, name: Node) -> Declaration | None: ...
    def function(self, node: Node) -> Values: ...


def follow(entities: Iterable[Entity]) -> list[Entity]:
    """The entities, with each import replaced by what it leads to."""
    return [end for entity in entities for end in (entity.imported if isinstance(entity, Declaration) else [entity])]


def either(alternatives: Iterable[Iterable[Value]]) -> Values:
    merged: list[Value] = []
    for values in alternatives:
        for value in values:
            if value not in merged:
                if len(merged) == _MOST_ALTERNATIVES:
                    return (*merged, UNKNOWN)
                merged.append(value)
    return tuple(merged)


def is_known(values: Values) -> bool:
    return bool(values) and UNKNOWN not in values


def container(name: str, *arguments: Values) -> Values:
    """A built-in list, map, tuple or promise of these."""
    return (Foreign(name, arguments, is_exact=True),)
