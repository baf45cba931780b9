"""A loaded tree-sitter language: the steps from text to a `ParsedFile`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

import tree_sitter

from grepmux.api import Binding, Language, ParsedFile
from grepmux.index.parsing.assembly import assemble
from grepmux.index.parsing.bindings import find_bindings
from grepmux.index.parsing.budget import Budget
from grepmux.index.parsing.defects import find_defects
from grepmux.index.parsing.marks import Marker, Marks
from grepmux.index.parsing.preprocessor import hide, preprocess
from grepmux.index.parsing.recovery import Recovery
from grepmux.index.parsing.source import SourceText

_DEEPEST_MACRO = 4


class Grammar:
    """Making one imports the grammar, and raises if that is missing. Its queries are compiled on first use."""

    def __init__(self, language: Language) -> None:
        self.name = language.name
        self._language = language
        module, _, function = language.grammar.partition(":")
        loaded = getattr(import_module(module), function or "language")()
        self._syntax = loaded if isinstance(loaded, tree_sitter.Language) else tree_sitter.Language(loaded)

    @cached_property
    def marker(self) -> Marker:
        """The compiled queries. Raises if they are broken."""
        return Marker(self._compile(self._language.queries))

    def parse(self, text: str) -> ParsedFile:
        source = SourceText(text)
        code, macros = preprocess(source.data, self._language.preprocessor)
        code, decorators = hide(self._language.hidden_decorators, code)
        marker, parser, budget = self.marker, tree_sitter.Parser(self._syntax), Budget(len(code))
        mark = partial(marker.mark, code=self._spelling(source.data, code), budget=budget)
        root = budget.parse(parser, code)
        marks = mark(root)
        # What was added before the time ran out is kept.
        with suppress(TimeoutError):
            if root.has_error or _ends_early(root, code):
                Recovery(parser, mark, budget, source, code, root).amend(marks)
            self._add_wrapped_items(marks, source, code, budget)
        marks.stretches["decorator"].update(decorators)
        marks.candidates.update((macro.name_start, macro) for macro in macros)
        return assemble(self.name, text, source, code, marks, find_defects(root, source))

    def tree(self, text: str) -> tuple[bytes, tree_sitter.Node]:
        """The bytes to read names from, which have the text's offsets, and the root of their syntax tree."""
        data = text.encode("utf-8", "replace")
        code, _ = preprocess(data, self._language.preprocessor)
        code, _ = hide(self._language.hidden_decorators, code)
        return self._spelling(data, code), Budget(len(code)).parse(tree_sitter.Parser(self._syntax), code)

    def bindings(self, text: str) -> Sequence[Binding]:
        if not self._language.bindings:
            return ()
        query, (code, root) = self._bindings_query, self.tree(text)
        return find_bindings([captures for _, captures in Budget(len(code)).matches(query, root)], len(code))

    def _spelling(self, data: bytes, code: bytes) -> bytes:
        """Where names are read. Kotlin's preprocessor replaces some of their letters."""
        return data if self._language.preprocessor == "kotlin" else code

    def _add_wrapped_items(self, marks: Marks, source: SourceText, code: bytes, budget: Budget) -> None:
        """Parse what stands between the brackets of each `@items`. If it is sound code, that reading is the better."""
        waiting = [(start, end, 1) for start, end in marks.stretches["items"].items()]
        while waiting:
            start, end, depth = waiting.pop()
            first, last = ((line - 1, column - 1) for line, column in map(source.position, (start + 1, end - 1)))
            inside = tree_sitter.Range(first, last, start + 1, end - 1)
            root = budget.parse(tree_sitter.Parser(self._syntax, included_ranges=[inside]), code)
            if root.has_error:
                continue
            inner = self.marker.mark(root, code, budget)
            marks.candidates.update(inner.candidates)
            marks.scopes.update(inner.scopes)
            marks.references.update(inner.references)
            for role, stretches in inner.stretches.items():
                marks.stretches[role].update(stretches)
            if depth < _DEEPEST_MACRO:
                waiting += [(*stretch, depth + 1) for stretch in inner.stretches["items"].items()]

    @cached_property
    def _bindings_query(self) -> tree_sitter.Query:
        return self._compile(self._language.bindings)

    def _compile(self, files: Sequence[Path]) -> tree_sitter.Query:
        return tree_sitter.Query(self._syntax, "\n".join(Path(file).read_text("utf-8-sig") for file in files))


def _ends_early(root: tree_sitter.Node, code: bytes) -> bool:
    """Kotlin's grammar may take a stray character for the end of the file, and report no error."""
    last = root.child(root.child_count - 1) if root.child_count else None
    return bool(code[last.end_byte if last else 0 :].strip(b"; \t\r\n"))
