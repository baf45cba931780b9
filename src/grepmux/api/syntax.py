"""The result of parsing one file, and the data that describes a language."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Definition(NamedTuple):
    """A named thing. Lines and columns count from 1; columns and byte offsets are into the text as UTF-8."""

    name: str
    qualified: str
    """Dotted, from the file's top, in every language: `Client.send`."""
    kind: str
    """function, method, class, interface, struct, enum, trait, type, module, macro, constant, variable, property."""
    line: int
    """Of the name."""
    column: int
    first_line: int
    """Of the whole definition, decorators and attributes included."""
    last_line: int
    start_byte: int
    end_byte: int
    signature: str
    """The header on one line, without the body."""
    doc: str = ""
    decorators: tuple[str, ...] = ()

    @property
    def parent(self) -> str | None:
        """The dotted name of what it belongs to."""
        return self.qualified[: -len(self.name) - 1] or None


class Reference(NamedTuple):
    name: str
    kind: str
    """call, attribute, import or reference."""
    line: int
    column: int


class Chunk(NamedTuple):
    """A stretch of lines to rank or embed. A file's chunks are in order, do not overlap, and cover all its text."""

    first_line: int
    last_line: int
    symbol: str | None
    """The dotted name of its definition, or its heading in a document."""


class Defect(NamedTuple):
    """A syntax error."""

    kind: str
    """error or missing."""
    line: int
    column: int
    start_byte: int
    end_byte: int
    text: str


@dataclass(frozen=True, slots=True)
class ParsedFile:
    """All that one parse gives. A text file with no grammar has chunks alone."""

    language: str | None
    definitions: Sequence[Definition] = ()
    """At every depth, in the file's order."""
    references: Sequence[Reference] = ()
    chunks: Sequence[Chunk] = ()
    defects: Sequence[Defect] = ()

    def enclosing(self, line: int) -> Definition | None:
        """The innermost definition around a line; of several on the same lines, the outermost."""
        around = (found for found in self.definitions if found.first_line <= line <= found.last_line)
        return min(around, key=lambda found: found.last_line - found.first_line, default=None)


@dataclass(frozen=True, slots=True)
class Language:
    """A grammar, a query file and the endings that they serve. A plugin adds one through `grepmux_languages`."""

    name: str
    extensions: tuple[str, ...]
    """With their dot, in lower case."""
    grammar: str
    """`module:function` that returns the tree-sitter language, imported on first use."""
    queries: tuple[Path, ...]
    """Tree-sitter query files, read as one."""
