"""Hits as text or JSON, and what each part costs, so that the router can fill a page to its budget."""

from collections.abc import Mapping, Sequence
from typing import Any

from grepmux.api import Category, Mode, Repo, Role, Span, category_of
from grepmux.search.cursor import Shape
from grepmux.search.draft import Shown
from grepmux.search.search import Question
from grepmux.tools.shared import budget_of, json_path, location, size_of, to_json

_FILES_A_PAGE = 50
_RANKED_FILES_A_PAGE = 10
_NAMES_A_PAGE = 300
_MORE_BYTES = len("(+1000 more)\n\n")


class Layout:
    """Implements `Room`."""

    def __init__(self, shape: Shape, question: Question, roots: Sequence[Repo]) -> None:
        self._json = shape.json
        self._roots = roots
        self._files_only = question.files_only
        self._in_sections = question.reading.query.mode is Mode.SYMBOL
        usual = _NAMES_A_PAGE if question.files_only else _FILES_A_PAGE
        self.files = shape.limit or (_RANKED_FILES_A_PAGE if question.reading.ranked else usual)
        self.size = budget_of(shape)
        self.context = shape.context

    def file_cost(self, shown: Shown) -> int:
        if self._json:
            return size_of(to_json(hit_json(shown)))
        heading = size_of(self._heading(shown))
        return heading + 8 if self._files_only else heading + _MORE_BYTES

    def span_cost(self, shown: Shown, span: Span, around: Mapping[int, str]) -> int:
        if self._json:
            return size_of(to_json(span_json(span))) + sum(size_of(to_json(text)) + 10 for text in around.values())
        # A symbol's definitions stand apart from its uses, under a heading of their own.
        heading = self.file_cost(shown) if self._in_sections and span.role is Role.DEFINITION else 0
        return heading + sum(map(size_of, self._lines([span], around))) + 3 * bool(self.context)

    def body(self, files: Sequence[Shown]) -> str:
        if self._files_only:
            return "\n".join(self._heading(file) + (f"  ({file.total})" if file.total else "") for file in files)
        if not self._in_sections:
            return "\n\n".join(self._block(file, file.spans, file.more) for file in files)
        sections: dict[str, list[str]] = {"": [], "references:\n": [], "in tests:\n": []}
        for file in files:
            definitions = [span for span in file.spans if span.role is Role.DEFINITION]
            uses = [span for span in file.spans if span.role is not Role.DEFINITION]
            if definitions:
                sections[""].append(self._block(file, definitions, 0 if uses else file.more))
            if uses or not definitions:
                title = "in tests:\n" if category_of(file.path) is Category.TEST else "references:\n"
                sections[title].append(self._block(file, uses, file.more))
        return "\n\n".join(title + "\n".join(blocks) for title, blocks in sections.items() if blocks)

    def _block(self, file: Shown, spans: Sequence[Span], more: int) -> str:
        rest = [f"(+{more} more)"] if more else []
        return "\n".join([self._heading(file), *self._lines(spans, file.around), *rest])

    def _heading(self, file: Shown) -> str:
        place = location(file.repo, file.path, self._roots, remote_only=file.remote_only)
        return f"{place}  (only in {', '.join(file.backends)}, not in the working tree)" if file.remote_only else place

    def _lines(self, spans: Sequence[Span], around: Mapping[int, str]) -> list[str]:
        single = [span for span in spans if span.role is not Role.CHUNK]
        lines: list[str] = []
        if self.context:
            # As grep prints context: in the file's order, with its indentation.
            numbered = {number: f"{number}- {text}".rstrip() for number, text in around.items()}
            numbered |= {span.start: f"{span.start}: {span.text}{self._tag(span)}" for span in single}
            for number in sorted(numbered):
                lines += ["--", numbered[number]] if lines and number - 1 not in numbered else [numbered[number]]
        else:
            lines = [f"{span.start}: {span.text.strip()}{self._tag(span)}" for span in single]
        for chunk in (span for span in spans if span.role is Role.CHUNK):
            excerpt = chunk.excerpt or tuple(enumerate(chunk.text.split("\n"), chunk.start))
            new = [f"{n}: {text.strip()}" for n, text in excerpt if all(span.start != n for span in single)]
            lines += [new[0] + self._tag(chunk), *new[1:]] if new else []
        return lines

    def _tag(self, span: Span) -> str:
        if span.role is Role.DEFINITION:
            owner = f" {span.symbol}" if self._in_sections and "." in (span.symbol or "") else ""
            return f"  <definition{owner}, to {span.end}>" if span.end > span.start else f"  <definition{owner}>"
        if span.role is Role.CHUNK and span.symbol:
            return f"  <{span.symbol}, {span.start}-{span.end}>"
        return f"  <{span.symbol}>" if span.symbol else ""


def span_json(span: Span) -> dict[str, Any]:
    text = "\n".join(line for _, line in span.excerpt) if span.excerpt else span.text
    fields = {"start": span.start, "end": span.end, "text": text, "role": span.role, "symbol": span.symbol}
    return fields | {"kind": span.kind} | ({"lines": [number for number, _ in span.excerpt]} if span.excerpt else {})


def hit_json(file: Shown) -> dict[str, Any]:
    hit: dict[str, Any] = {"repo": file.repo, "path": json_path(file.path), "backends": file.backends}
    hit |= {"spans": [span_json(span) for span in file.spans], "total": file.total}
    if file.around:
        matching = {span.start for span in file.spans}
        hit["context"] = {number: text for number, text in sorted(file.around.items()) if number not in matching}
    return hit | ({"remote_only": True} if file.remote_only else {})
