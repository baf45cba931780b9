"""Starts searches, and finds the one that a cursor continues: in memory, or by replaying its earlier pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import anyio
from cachetools import TTLCache

from grepmux.api import BadInput, Mode, NotFound, current_call, did_you_mean
from grepmux.host.running import RunningBackend
from grepmux.query.request import Reading, Search
from grepmux.query.shape import Shape
from grepmux.repos.repositories import Repositories
from grepmux.search.cursor import Cursor, digest
from grepmux.search.fill import Layout
from grepmux.search.hints import with_hints
from grepmux.search.pipeline import Pipeline, Progress
from grepmux.search.result import ResultPage

_CACHE_BYTES = 48 << 20
_KEPT_SECONDS = 900
_REPLAY_SECONDS = 40

LayoutFor = Callable[[Shape], Layout]


@dataclass(frozen=True, slots=True)
class _Bookmark:
    """Where a cursor points."""

    pipeline: Pipeline
    progress: Progress
    cursor: Cursor | None = None
    pages: dict[Shape, ResultPage] = field(default_factory=dict)
    """What it has given, so that a call which is repeated gets the same page."""

    @property
    def size(self) -> int:
        """Roughly the bytes that it holds. Later pages share the files with the first."""
        is_first = self.cursor is not None and len(self.cursor.shapes) == 1
        found = sum(250 + 300 * len(file.spans) for file in self.progress.files[:5000]) if is_first else 0
        return min(
            _CACHE_BYTES, 100_000 + found + 200 * (len(self.progress.files) * is_first + len(self.progress.served))
        )


class Searches:
    def __init__(self, repositories: Repositories, backends: Sequence[RunningBackend]) -> None:
        self._repositories, self._backends = repositories, backends
        self._bookmarks: TTLCache[tuple[str, Cursor], _Bookmark] = TTLCache(
            _CACHE_BYTES, _KEPT_SECONDS, getsizeof=lambda bookmark: bookmark.size
        )

    async def page(self, search: Search, shape: Shape, cursor: str | None, layout_for: LayoutFor) -> ResultPage:
        """Without a cursor it always searches afresh."""
        self._check(search)
        call, since = current_call(), anyio.current_time()
        # Callers with different rights never share results.
        key = digest(search, length=16) + digest(call.repos, call.sees_ignored, length=16)
        if not cursor:
            bookmark, since = await self._start(search, since)
        elif (wanted := Cursor.parse(cursor)).search != key[:2]:
            raise BadInput("This cursor is of another search. Repeat that call's other arguments, or leave out cursor.")
        elif kept := self._bookmarks.get((key, wanted)):
            call.touched.update(kept.pipeline.repository_names)
            if shape in kept.pages:
                return kept.pages[shape]
            bookmark = replace(kept, progress=await kept.pipeline.refreshed(kept.progress, since))
        else:
            bookmark, since = await self._replay(search, wanted, layout_for, since), anyio.current_time()
        page, following = await _turn(bookmark, key[:2], shape, layout_for(shape), since)
        if following.cursor:
            # A search that saw the files later takes the place of an earlier one with the same pages so far.
            self._bookmarks[key, following.cursor] = following
        bookmark.pages[shape] = page = await with_hints(page, self._repositories.roots)
        return page

    async def _start(self, search: Search, since: float) -> tuple[_Bookmark, float]:
        """The first bookmark, and when its deadline starts: a command waits for its fetches, and those do not count."""
        selection = await self._repositories.select(search.repo)
        if not (selection.local or selection.remote or selection.gaps):
            raise self._repositories.no_root()
        since = anyio.current_time() if current_call().waits else since
        pipeline = Pipeline(search, selection, self._repositories, self._backends)
        try:
            return _Bookmark(pipeline, await pipeline.start(since)), since
        except BadInput as error:
            # A guess that the text is a regex too, which the engine does not share, is no error of the caller's.
            if (literal := search.reading.literal) is None or "Invalid regex" not in str(error):
                raise
        as_typed = Reading(search.reading.text, Mode.LITERAL, (literal,), note="it is no valid regex")
        return await self._start(replace(search, reading=as_typed), since)

    async def _replay(self, search: Search, cursor: Cursor, layout_for: LayoutFor, since: float) -> _Bookmark:
        bookmark, since = await self._start(search, since)
        for shape in cursor.shapes:
            if anyio.current_time() > since + _REPLAY_SECONDS:
                raise BadInput("This cursor is too deep to replay. Narrow the search with path, and start again.")
            page, bookmark = await _turn(bookmark, cursor.search, shape, layout_for(shape), anyio.current_time())
            if bookmark.cursor is None:
                break
        if bookmark.cursor != cursor:
            troubles = "".join(f" ({report})" for report in page.account.reports if not report.whole)
            raise NotFound(f"The results changed since this cursor was made{troubles}. Search again without it.")
        return bookmark

    def _check(self, search: Search) -> None:
        if search.ignored and not current_call().sees_ignored:
            raise BadInput("This service serves no ignored files. Leave out `ignored`, or ask its operator.")
        names = [running.name for running in self._backends]
        for name in search.backends:
            if name not in names:
                raise BadInput(f"Unknown backend '{name[:80]}'. {did_you_mean(name, names)}")


async def _turn(
    bookmark: _Bookmark, search_digest: str, shape: Shape, layout: Layout, since: float
) -> tuple[ResultPage, _Bookmark]:
    """The page at a bookmark, and the bookmark after it."""
    page, progress = await bookmark.pipeline.next_page(bookmark.progress, layout, since)
    shapes, cursor = (*(bookmark.cursor.shapes if bookmark.cursor else ()), shape), None
    if page.has_more:
        shown = [(*one.file.key, [(span.start, span.text) for span in one.spans]) for one in page.files]
        cursor = Cursor(search_digest, digest(bookmark.cursor and bookmark.cursor.shown, shown, length=5), shapes)
    numbered = replace(page, number=len(shapes), cursor=str(cursor) if cursor else None)
    return numbered, _Bookmark(bookmark.pipeline, progress, cursor)
