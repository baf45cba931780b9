"""The names of one file: where a word occurs, which occurrences declare it, and which of those a use can see."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

from tree_sitter import Node

from grepmux.index.resolution.model import Declaration, Entity, follow
from grepmux.index.resolution.nodes import ancestors, child, holds
from grepmux.index.resolution.project import Project

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")


def occurrences(data: bytes, word: bytes, start: int = 0, end: int | None = None) -> Iterator[int]:
    """The offsets at which `word` stands with no ASCII letter, digit or `_` beside it."""
    size = len(data)
    at = data.find(word, start, end)
    while at >= 0:
        after = at + len(word)
        if (at == 0 or data[at - 1] not in _WORD_BYTES) and (after == size or data[after] not in _WORD_BYTES):
            yield at
        at = data.find(word, after, end)


class Scopes(ABC):
    """Declarations are found by searching the text for their name, so only the names that a query meets cost time."""

    NAMES: ClassVar[frozenset[str]] = frozenset()
    """The types of the nodes that are names."""
    SCOPES: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, project: Project, path: str, language: str, code: bytes, root: Node) -> None:
        self.project, self.path, self.language, self.code, self.root = project, path, language, code, root
        self._declared: dict[int, Declaration | None] = {}
        self._within: dict[tuple[str, int, int], list[Declaration]] = {}

    @abstractmethod
    def _declare(self, name: Node) -> Declaration | None:
        """The declaration, if this occurrence of a name is one. It must not look at other names."""

    def text(self, node: Node | None) -> str:
        return self.code[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""

    def node_at(self, start: int, end: int) -> Node:
        return self.root.descendant_for_byte_range(start, end) or self.root

    def names(self, name: str, within: Node | None = None) -> Iterator[Node]:
        """The occurrences of a name in code."""
        word, within = name.encode("utf-8", "replace"), within or self.root
        for at in occurrences(self.code, word, within.start_byte, within.end_byte) if word else ():
            node = self.node_at(at, at + len(word))
            if node.type in self.NAMES and node.end_byte - node.start_byte == len(word):
                yield node

    def is_reassigned(self, use: Node, since: int) -> bool:
        """Whether a variable or a member is set or declared anew between an offset and this use of it."""
        written = self.code[use.start_byte : use.end_byte]
        for at in occurrences(self.code, written, since, use.start_byte):
            target = self.node_at(at, at + len(written))
            statement = next((around for around in ancestors(target) if "pattern" not in around.type), self.root)
            if "assignment" in statement.type and holds(child(statement, "left"), target):
                if not holds(statement, use):
                    return True
            elif target.type in self.NAMES and self.declared(target):
                return True
        return False

    def declared(self, name: Node) -> Declaration | None:
        if name.start_byte not in self._declared:
            self._declared[name.start_byte] = self._declare(name) if name.parent else None
        return self._declared[name.start_byte]

    def declarations(self, name: str, within: Node | None = None) -> list[Declaration]:
        """All of this name below a node, at any depth."""
        within = within or self.root
        key = name, within.start_byte, within.end_byte
        if key not in self._within:
            self._within[key] = [found for found in map(self.declared, self.names(name, within)) if found]
        return self._within[key]

    def scope_around(self, node: Node) -> Node:
        return next((around for around in ancestors(node) if around.type in self.SCOPES), self.root)

    def lookup(self, name: str, use: Node, role: str = "") -> list[Entity]:
        """What a bare name means at a place."""
        for scope in self.scopes_seen_from(use):
            entities = follow(self.in_scope(scope, name, use, role))
            if fitting := [one for one in entities if not isinstance(one, Declaration) or self.fits(one, role)]:
                return fitting
        return self.outside(name, use, role)

    def scopes_seen_from(self, use: Node) -> Iterator[Node]:
        yield from (around for around in ancestors(use) if around.type in self.SCOPES)
        yield self.root

    def in_scope(self, scope: Node, name: str, use: Node, role: str) -> Sequence[Entity]:
        return [found for found in self.declared_in(scope, name) if found.holds_from <= use.start_byte]

    def declared_in(self, scope: Node, name: str) -> list[Declaration]:
        return [found for found in self.declarations(name, scope) if found.scope == scope]

    @abstractmethod
    def outside(self, name: str, use: Node, role: str) -> list[Entity]:
        """What a bare name means that the file does not declare."""

    def fits(self, declaration: Declaration, role: str) -> bool:
        """Whether a declaration can be what is wanted: a `type`, a `value` or a `call`. Empty stands for any."""
        return True
