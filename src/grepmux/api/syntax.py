"""The result of parsing one file, and the data that describes a language."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple


class Definition(NamedTuple):
    """A named thing. Lines and columns count from 1; columns and byte offsets are into the text as UTF-8."""

    name: str
    qualified: str
    """Dotted, from the file's top, in every language: `Client.send`."""
    kind: str
    """function, method, class, interface, struct, enum, trait, type, module, macro, constant, variable, property.

    SQL adds table, view, index and trigger, and Terraform resource. A document's outline has heading and key.
    """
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
    package: str = ""
    """What the file declares with `package`, dotted. It is not a part of `qualified`."""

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


class Binding(NamedTuple):
    """A name that holds only within a part of a file: a parameter, a local variable or an import."""

    name: str
    kind: str
    """parameter, variable or import."""
    line: int
    column: int
    start_byte: int
    end_byte: int
    scope: range
    """The bytes in which the name holds."""
    module: str = ""
    """For an import, its source as written: `..models`, `./util`, `crate::net`."""
    original: str = ""
    """For an import, its name in that module; empty when it names the module itself. `*` imports every name."""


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
        around = [found for found in self.definitions if found.first_line <= line <= found.last_line]
        # A field that a constructor sets belongs to the class, yet its line belongs to the constructor.
        owners = {found.parent for found in around if found.kind == "method"}
        around = [found for found in around if found.kind != "property" or found.parent not in owners]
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
    bindings: tuple[Path, ...] = ()
    """Query files for local names and imports, used only to resolve a name at a position."""
    file_names: tuple[str, ...] = ()
    """Whole names that it serves too, such as `Rakefile`."""
    claims: tuple[tuple[str, str], ...] = ()
    """Pairs of an ending (`""` for none) and a regex: it takes over such a file when the regex is found in it.

    A claim on one of its own endings is a condition: without a match the file is not parsed.
    """
    preprocessor: Literal["c", "objc", "conditionals", "kotlin"] | None = None
    """What is mended before parsing: C's directives and macros, `#if` around whole members, or one-line bodies."""
    hidden_decorators: str = ""
    """A regex for decorators that the grammar misreads. They are set aside, and still count as decorators."""
    is_scanned: bool = False
    """For built-in languages: `grammar` names one of grepmux's own scanners, and there are no queries."""
