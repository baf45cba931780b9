"""A page that is being filled, and what the tools' layouts tell it about sizes."""

from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from grepmux.api import Role, Span, clip
from grepmux.search.details import Details
from grepmux.search.results import FileResult

LINES_A_PAGE = 1000
_SHORTEST_LINE = 12


@dataclass(slots=True)
class Shown:
    """A file's part of a page."""

    repo: str
    path: str
    backends: tuple[str, ...]
    remote_only: bool
    total: int
    spans: list[Span] = field(default_factory=list)
    around: dict[int, str] = field(default_factory=dict)
    """Lines of context, by number."""
    more: int = 0
    """Matching lines that are left for later pages."""


class Room(Protocol):
    """The size of a page, and what things cost in the layout that it is for."""

    @property
    def files(self) -> int: ...

    @property
    def size(self) -> float: ...

    @property
    def context(self) -> int: ...

    def file_cost(self, shown: Shown) -> int: ...

    def span_cost(self, shown: Shown, span: Span, around: Mapping[int, str]) -> int: ...


class Draft:
    def __init__(
        self, room: Room, details: Details, lines_of: Callable[[FileResult], Awaitable[Sequence[str]]]
    ) -> None:
        self.entries: list[tuple[FileResult, Shown]] = []
        self._room = room
        self._details = details
        self._lines_of = lines_of
        self._texts: dict[FileResult, Sequence[str]] = {}
        self._size = room.size
        self._lines = LINES_A_PAGE

    @property
    def likely_files(self) -> int:
        return int(min(self._room.files, max(1, self._size / 400)))

    @property
    def likely_lines(self) -> int:
        """No more lines than this can still fit."""
        return int(max(0, min(self._lines, self._size / _SHORTEST_LINE)))

    def add_names(self, files: Sequence[FileResult]) -> int:
        for taken, file in enumerate(files):
            shown = _empty(file)
            self._size -= self._room.file_cost(shown)
            if self._size < 0 and self.entries:
                return taken
            self.entries.append((file, shown))
        return len(files)

    async def add_file(self, file: FileResult, most: int) -> bool:
        """Add a file with up to `most` of its spans. The first span of a page is added whatever it costs."""
        shown, spans = _empty(file), file.pending()
        cost = self._room.file_cost(shown)
        self._size -= cost
        for span in spans[:most]:
            if not await self._add_span(file, shown, span):
                break
        if self.entries and (self._size < 0 or (spans and not shown.spans)):
            self._size += cost
            return False
        self.entries.append((file, shown))
        return True

    async def spread(self) -> None:
        """Hand out the room that is left, a line to each file in turn."""
        turns = deque((file, shown, _rest(file, shown)) for file, shown in self.entries)
        while turns:
            file, shown, rest = turns.popleft()
            if rest and await self._add_span(file, shown, rest.popleft()):
                turns.append((file, shown, rest))

    async def _add_span(self, file: FileResult, shown: Shown, span: Span) -> bool:
        span = self._details.described(file, span)
        around = await self._around(file, span)
        cost = self._room.span_cost(shown, span, {n: text for n, text in around.items() if n not in shown.around})
        if cost > self._size or self._lines <= 0:
            if self.entries or shown.spans:
                return False
            around = {}
        self._size -= cost
        self._lines -= 1
        shown.spans.append(span)
        shown.around |= around
        return True

    async def _around(self, file: FileResult, span: Span) -> dict[int, str]:
        reach = self._room.context
        if not reach or span.role is Role.CHUNK:
            return {}
        if file not in self._texts:
            self._texts[file] = await self._lines_of(file)
        lines = self._texts[file]
        numbers = range(max(1, span.start - reach), min(len(lines), span.start + reach) + 1)
        return {number: clip(lines[number - 1]) for number in numbers if number != span.start}


def _empty(file: FileResult) -> Shown:
    return Shown(file.repo, file.path, file.backends, file.remote_only, file.total)


def _rest(file: FileResult, shown: Shown) -> deque[Span]:
    on_page = {(span.start, span.role is Role.CHUNK) for span in shown.spans}
    return deque(span for span in file.pending() if (span.start, span.role is Role.CHUNK) not in on_page)
