"""Hits as text or JSON, and what each part costs, so that a page can be filled to its budget."""

import math
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from grepmux.api import Category, Certainty, Mode, Relation, Repo, Role, Span, category_of
from grepmux.query.request import Search
from grepmux.query.shape import Shape
from grepmux.render.text import budget_of, json_path, size_of, to_json
from grepmux.repos.locations import location
from grepmux.search.fill import FileOnPage
from grepmux.search.page import PageSize

_FILES_A_PAGE = 50
_RANKED_FILES_A_PAGE = 10
_NAMES_A_PAGE = 300
_LINES_A_PAGE = 1000
_MORE_BYTES = len("(+1000 more)\n\n")
_SECTIONS = (
    *("", "references", "possible references", "implementations", "callees", "callers"),
    *("in tests", "possibly in tests", "tests to run"),
)
_RELATED = {Relation.IMPLEMENTATIONS: "implementations", Relation.CALLEES: "callees", Relation.IMPACT: "callers"}


class HitLayout:
    """Implements `Layout`. An `endless` page holds all that is at hand."""

    def __init__(self, shape: Shape, search: Search, roots: Sequence[Repo], *, endless: bool = False) -> None:
        self._json, self._search, self._roots = shape.json, search, roots
        self._is_symbol = search.reading.mode is Mode.SYMBOL
        self._has_context = bool(shape.before or shape.after)
        names_only = search.output != "lines"
        usual = _RANKED_FILES_A_PAGE if search.reading.ranked else _NAMES_A_PAGE if names_only else _FILES_A_PAGE
        files, lines, size = (
            shape.limit or shape.head_limit or usual,
            shape.head_limit or _LINES_A_PAGE,
            budget_of(shape),
        )
        if endless:
            files, lines, size = sys.maxsize, sys.maxsize, math.inf
        self.size = PageSize(files, lines, size, shape.before, shape.after, names_only)

    def file_cost(self, shown: FileOnPage) -> int:
        if self._json:
            return size_of(to_json(hit_json(shown)))
        return size_of(self._heading(shown)) + (8 if self.size.names_only else _MORE_BYTES)

    def span_cost(self, shown: FileOnPage, previous: Span | None, span: Span, context: Mapping[int, str]) -> int:
        if self.size.bytes == math.inf:
            return 0
        if self._json:
            return size_of(to_json(span_json(span))) + sum(size_of(to_json(text)) + 10 for text in context.values())
        # A file has a heading in each section that it has lines in.
        is_new_block = previous is not None and self._section(shown, previous) != self._section(shown, span)
        rows = self._rows(span, None if is_new_block or self._has_context else previous) | _context_rows(context)
        return is_new_block * self.file_cost(shown) + sum(map(size_of, rows.values())) + 3 * self._has_context

    def body(self, files: Sequence[FileOnPage]) -> str:
        if self._search.output == "count":
            return "\n".join(f"{self._heading(shown)}:{shown.file.total}" for shown in files)
        if self._search.output == "files":
            return "\n".join(self._heading(one) + (f"  ({one.file.total})" if one.file.total else "") for one in files)
        sections: dict[str, list[str]] = {title: [] for title in _SECTIONS}
        is_explained = False
        for shown in files:
            own: dict[str, list[Span]] = {}
            for span in shown.spans:
                own.setdefault(self._section(shown, span), []).append(span)
            for position, (title, spans) in enumerate((own or {"": []}).items(), 1):
                more = [f"(+{shown.more} more)"] if shown.more and position >= len(own) else []
                lines = self._lines(spans, shown.context, is_explained)
                sections[title].append("\n".join([self._heading(shown), *lines, *more]))
            is_explained |= not self._is_symbol and any(span.role is Role.DEFINITION for span in shown.spans)
        gap = "\n" if self._is_symbol else "\n\n"
        return "\n\n".join(
            f"{title}:\n" * bool(title) + gap.join(blocks) for title, blocks in sections.items() if blocks
        )

    def _heading(self, shown: FileOnPage) -> str:
        file = shown.file
        place = location(file.repo, file.path, self._roots, remote_only=shown.remote_only)
        return f"{place}  (only in {', '.join(file.backends)}, not in the working tree)" if shown.remote_only else place

    def _section(self, shown: FileOnPage, span: Span) -> str:
        if not self._is_symbol or (span.role is Role.DEFINITION and not span.depth):
            return ""
        is_test, relation = category_of(shown.file.path) is Category.TEST, self._search.reading.exact[0].relation
        if relation is not Relation.USES:
            return "tests to run" if is_test and relation is Relation.IMPACT else _RELATED[relation]
        if span.certainty is Certainty.SURE:
            return "in tests" if is_test else "references"
        return "possibly in tests" if is_test else "possible references"

    def _lines(self, spans: Sequence[Span], context: Mapping[int, str], is_explained: bool) -> list[str]:
        exact = [span for span in spans if span.role is not Role.CHUNK]
        if self._has_context:
            exact.sort(key=lambda span: span.start)
        blocks = [self._rows(span, previous, is_explained) for previous, span in pairwise([None, *exact]) if span]
        rows = {number: row for block in blocks for number, row in block.items()}
        lines: list[str] = []
        if self._has_context:
            # As grep prints context: in the file's order, with its indentation.
            rows = _context_rows(context) | rows
            for number in sorted(rows):
                lines += ["--", rows[number]] if lines and number - 1 not in rows else [rows[number]]
        else:
            lines = [row for block in blocks for row in block.values()]
        for chunk in (span for span in spans if span.role is Role.CHUNK):
            lines += self._rows(chunk, None, without=frozenset(rows)).values()
        return lines

    def _rows(
        self, span: Span, previous: Span | None, is_explained: bool = False, without: frozenset[int] = frozenset()
    ) -> dict[int, str]:
        """A span's lines by their numbers, the first with its tag."""
        is_chunk = span.role is Role.CHUNK
        numbered = span.excerpt or tuple(enumerate(span.text.split("\n") if is_chunk else [span.text], span.start))
        is_indented = self._has_context and not is_chunk
        rows = {n: f"{n}: {text if is_indented else text.strip()}" for n, text in numbered if n not in without}
        if rows and (tag := ", ".join(filter(None, self._tag(span, previous, is_explained)))):
            rows[next(iter(rows))] += f"  <{tag}>"
        return rows

    def _tag(self, span: Span, previous: Span | None, is_explained: bool) -> tuple[str | None, ...]:
        """`is_explained` says that an earlier file on the page has shown what a definition's tag looks like."""
        if span.depth:
            return span.symbol, span.via, "possible" * (span.certainty is Certainty.POSSIBLE)
        if span.role is Role.CHUNK:
            return span.symbol, f"{span.start}-{span.end}" if span.symbol and span.end > span.start else "", span.via
        reach = f"to {span.end}" if span.end > span.start and not span.excerpt else ""
        if span.role is Role.DEFINITION and is_explained and reach:
            return (reach,)
        if span.role is Role.DEFINITION:
            owner = f" {span.symbol}" if self._is_symbol and "." in (span.symbol or "") else ""
            return f"definition{owner}", reach
        return _new_name(span, previous), reach, span.via


def _new_name(span: Span, previous: Span | None) -> str | None:
    """The enclosing definition is named once for a run of lines, so a line with no tag lies in the one above.

    Likewise a name that starts with a dot belongs to the same class as the one above.
    """
    if previous is None:
        return span.symbol
    if previous.role is Role.DEFINITION:
        # Its line shows its own name and its end, but not what it belongs to.
        return None if span.symbol == previous.symbol and "." not in (span.symbol or "") else span.symbol
    if span.symbol == previous.symbol:
        return None
    owner, _, name = (span.symbol or "top level").rpartition(".")
    return f".{name}" if owner and owner == (previous.symbol or "").rpartition(".")[0] else span.symbol or name


def _context_rows(context: Mapping[int, str]) -> dict[int, str]:
    return {number: f"{number}- {text}".rstrip() for number, text in context.items()}


def span_json(span: Span) -> dict[str, Any]:
    text = "\n".join(line for _, line in span.excerpt) if span.excerpt else span.text
    fields = {"start": span.start, "end": span.end, "text": text, "role": span.role, "symbol": span.symbol}
    lines = [number for number, _ in span.excerpt]
    optional = {"lines": lines, "certainty": span.certainty, "via": span.via, "depth": span.depth}
    return fields | {"kind": span.kind} | {key: value for key, value in optional.items() if value}


def hit_json(shown: FileOnPage) -> dict[str, Any]:
    file = shown.file
    hit: dict[str, Any] = {"repo": file.repo, "path": json_path(file.path), "backends": file.backends}
    hit |= {"spans": [span_json(span) for span in shown.spans], "total": file.total}
    if shown.context:
        matching = {number for span in shown.spans for number in (span.start, *(n for n, _ in span.excerpt))}
        hit["context"] = {number: text for number, text in sorted(shown.context.items()) if number not in matching}
    return hit | ({"remote_only": True} if shown.remote_only else {})
