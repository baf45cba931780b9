"""Fills a page to its size with lines as they are shown: named, cut to width, and with their context."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from grepmux.api import LINE_WIDTH, Definition, Mode, ParsedFile, Role, Span, clip
from grepmux.query.request import Reading
from grepmux.search.merge import FileHit, Key, identity, lines_in
from grepmux.search.page import FIRST_LINES, PageSize, Served
from grepmux.search.rank import line_order
from grepmux.search.survey import matches_in


@dataclass(frozen=True, slots=True)
class FileOnPage:
    file: FileHit
    remote_only: bool
    """Its repository is on this machine, but the file is only in a remote index."""
    spans: Sequence[Span] = ()
    context: Mapping[int, str] = field(default_factory=dict)
    more: int = 0
    """Matching lines that are left for later pages."""


class Layout(Protocol):
    """The size of a page, and the bytes that its parts take."""

    @property
    def size(self) -> PageSize: ...

    def file_cost(self, shown: FileOnPage) -> int: ...

    def span_cost(self, shown: FileOnPage, previous: Span | None, span: Span, context: Mapping[int, str]) -> int: ...


@dataclass(frozen=True, slots=True)
class Material:
    """What a page is made from."""

    files: Sequence[FileOnPage]
    """In order, with no spans chosen yet."""
    outlines: Mapping[Key, ParsedFile]
    texts: Mapping[Key, Sequence[str]]
    served: Mapping[Key, Served]


def fill(material: Material, reading: Reading, layout: Layout) -> list[FileOnPage]:
    page = _Filler(material, reading, layout)
    if all(page.add_file(shown) for shown in material.files):
        page.spread()
    return page.finished()


@dataclass(slots=True)
class _Slot:
    shown: FileOnPage
    waiting: deque[Span]
    spans: list[Span] = field(default_factory=list)
    context: dict[int, str] = field(default_factory=dict)


class _Filler:
    def __init__(self, material: Material, reading: Reading, layout: Layout) -> None:
        self._material, self._reading, self._layout, self._size = material, reading, layout, layout.size
        self._order = line_order(reading)
        self._bytes_left, self._lines_left = self._size.bytes, self._size.lines
        self._slots: list[_Slot] = []

    def add_file(self, shown: FileOnPage) -> bool:
        """False if the page is full. Its first span is added whatever that costs."""
        earlier = self._material.served.get(shown.file.key)
        slot = _Slot(shown, deque(() if self._size.names_only else self._unserved(shown.file, earlier)))
        self._bytes_left -= self._layout.file_cost(shown)
        while slot.waiting and (earlier or len(slot.spans) < FIRST_LINES) and self._add_span(slot):
            pass
        if self._slots and (self._bytes_left < 0 or (slot.waiting and not slot.spans)):
            return False
        self._slots.append(slot)
        return True

    def spread(self) -> None:
        """Hand out the room that is left, a line to each file in turn."""
        turns = deque(self._slots)
        while turns:
            slot = turns.popleft()
            if slot.waiting and self._add_span(slot):
                turns.append(slot)

    def finished(self) -> list[FileOnPage]:
        def more(slot: _Slot) -> int:
            earlier = self._material.served.get(slot.shown.file.key)
            left = slot.shown.file.total - lines_in(slot.spans) - (earlier.lines if earlier else 0)
            return 0 if self._size.names_only else max(0, left)

        return [replace(slot.shown, spans=slot.spans, context=slot.context, more=more(slot)) for slot in self._slots]

    def _unserved(self, file: FileHit, earlier: Served | None) -> list[Span]:
        spans = [span for span in file.spans if not earlier or identity(span) not in earlier.places]
        lines, chunks = sorted(spans, key=self._order), () if earlier else file.chunks
        return [*lines, *chunks] if self._reading.ranked else [*chunks, *lines]

    def _add_span(self, slot: _Slot) -> bool:
        key = slot.shown.file.key
        span = self._as_shown(slot.waiting[0], self._material.outlines.get(key))
        context = {n: text for n, text in self._context_of(span, key).items() if n not in slot.context}
        cost = self._layout.span_cost(slot.shown, slot.spans[-1] if slot.spans else None, span, context)
        if cost > self._bytes_left or self._lines_left <= 0:
            if self._slots or slot.spans:
                return False
            context = {}
        self._bytes_left -= cost
        self._lines_left -= lines_in([span]) or 1
        slot.waiting.popleft()
        slot.spans.append(span)
        slot.context |= context
        return True

    def _context_of(self, span: Span, key: Key) -> dict[int, str]:
        if span.role is Role.CHUNK or (lines := self._material.texts.get(key)) is None:
            return {}
        last = span.excerpt[-1][0] if span.excerpt else span.start
        before = range(max(1, span.start - self._size.before), min(span.start, len(lines) + 1))
        after = range(last + 1, min(len(lines), last + self._size.after) + 1)
        return {number: clip(lines[number - 1]) for number in (*before, *after)}

    def _as_shown(self, span: Span, outline: ParsedFile | None) -> Span:
        text, symbol = span.text, span.symbol
        if outline is not None and span.role is not Role.DEFINITION and symbol is None:
            symbol = enclosing.qualified if (enclosing := outline.enclosing(span.start)) else None
        if outline is not None and span.role is Role.DEFINITION and self._reading.mode is Mode.SYMBOL:
            own = (one for one in outline.definitions if (one.line, one.qualified) == (span.start, symbol))
            text = next((_whole_header(text, definition) for definition in own), text)
        if len(text) > LINE_WIDTH + 2:
            findable = (query for query in self._reading.exact if query.mode is not Mode.STRUCTURAL)
            text = clip(text, next((start for query in findable for start, _ in matches_in(query, text)), 0))
        if text is span.text and symbol is span.symbol and not span.excerpt:
            return span
        excerpt = tuple((number, clip(line, width=LINE_WIDTH + 2)) for number, line in span.excerpt)
        return replace(span, text=text, symbol=symbol, excerpt=excerpt)


def _whole_header(line: str, definition: Definition) -> str:
    """A header that goes on past its first line is given whole."""
    unfinished = line.count("(") > line.count(")")
    return definition.signature if unfinished and len(definition.signature) > len(line.strip()) else line
