"""The last step of every parse: from what a query or a scanner marked to a `ParsedFile`."""

from collections.abc import Sequence

from grepmux.api import Defect, Definition, ParsedFile, Reference, split_lines
from grepmux.index.parsing.chunks import code_chunks
from grepmux.index.parsing.definitions import build_definitions
from grepmux.index.parsing.marks import Marks
from grepmux.index.parsing.source import SourceText


def assemble(
    language: str, text: str, source: SourceText, code: bytes, marks: Marks, defects: Sequence[Defect] = ()
) -> ParsedFile:
    """`code` is the source as it was parsed, with the same offsets."""
    definitions, blocks = build_definitions(source, code, marks)
    references = _references(source, marks, definitions)
    return ParsedFile(language, definitions, references, code_chunks(split_lines(text), blocks), defects)


def _references(source: SourceText, marks: Marks, definitions: Sequence[Definition]) -> list[Reference]:
    """There are ten for each definition, so this finds lines in one pass and skips NamedTuple's slow constructor."""
    data, line_starts, new = source.data, source.line_starts, tuple.__new__
    for found in definitions:
        marks.references.pop(line_starts[found.line - 1] + found.column - 1, None)
    references, line = [], 1
    for start in sorted(marks.references):
        _, end, kind = marks.references[start]
        if start < end:
            while line_starts[line] <= start:
                line += 1
            column = start - line_starts[line - 1] + 1
            references.append(new(Reference, (data[start:end].decode("utf-8", "ignore"), kind, line, column)))
    return references
