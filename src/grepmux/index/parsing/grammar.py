"""A loaded language: the steps from text to a `ParsedFile`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path

import tree_sitter

from grepmux.api import Binding, Definition, Language, ParsedFile, Reference, split_lines
from grepmux.index.parsing.bindings import find_bindings
from grepmux.index.parsing.budget import Budget
from grepmux.index.parsing.chunks import code_chunks
from grepmux.index.parsing.defects import find_defects
from grepmux.index.parsing.definitions import build_definitions
from grepmux.index.parsing.marks import Marker, Marks
from grepmux.index.parsing.preprocessor import hide, preprocess
from grepmux.index.parsing.recovery import Recovery
from grepmux.index.parsing.source import SourceText


class Grammar:
    """Making one imports the grammar and compiles its queries, and raises if either is broken."""

    def __init__(self, language: Language) -> None:
        self.name = language.name
        self._language = language
        module, _, function = language.grammar.partition(":")
        loaded = getattr(import_module(module), function or "language")()
        self._syntax = loaded if isinstance(loaded, tree_sitter.Language) else tree_sitter.Language(loaded)
        self._marker = Marker(self._compile(language.queries))

    def parse(self, text: str) -> ParsedFile:
        source = SourceText(text)
        code, macros = preprocess(source.data, self._language.preprocessor)
        code, decorators = hide(self._language.hidden_decorators, code)
        parser, budget = tree_sitter.Parser(self._syntax), Budget(len(code))
        root = budget.parse(parser, code)
        marks = self._marker.mark(root, code, budget)
        if root.has_error:
            # What was recovered before the time ran out is kept.
            with suppress(TimeoutError):
                Recovery(parser, self._marker, budget, source, code, root).amend(marks)
        marks.stretches["decorator"].update(decorators)
        marks.candidates.update((macro.name_start, macro) for macro in macros)
        definitions, blocks = build_definitions(source, code, marks)
        references = _references(source, marks, definitions)
        chunks = code_chunks(split_lines(text), blocks)
        return ParsedFile(self.name, definitions, references, chunks, find_defects(root, source))

    def bindings(self, text: str) -> Sequence[Binding]:
        if not self._language.bindings:
            return ()
        code, _ = preprocess(SourceText(text).data, self._language.preprocessor)
        query, budget = self._bindings_query, Budget(len(code))
        matches = budget.matches(query, budget.parse(tree_sitter.Parser(self._syntax), code))
        return find_bindings([captures for _, captures in matches], len(code))

    @cached_property
    def _bindings_query(self) -> tree_sitter.Query:
        return self._compile(self._language.bindings)

    def _compile(self, files: Sequence[Path]) -> tree_sitter.Query:
        return tree_sitter.Query(self._syntax, "\n".join(Path(file).read_text("utf-8-sig") for file in files))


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
