"""Cuts a search's results into pages. Paging to the end shows every matching line exactly once.

A page shows a few lines of each file that no page has shown, and spends what room is left on more of their lines.
Files with lines to spare come again once all files have been seen.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain, islice

import anyio

from grepmux.api import CodeIndex, Repo
from grepmux.search.details import Details
from grepmux.search.draft import LINES_A_PAGE, Draft, Room, Shown
from grepmux.search.fanout import FanOut
from grepmux.search.results import MATCHES, RELATED, FileResult

_FIRST_LINES = 4
_FETCH_AHEAD = 12
_FETCH_FOR_DEFINITION = 2000
_OUTLINE_BATCH = 6
_REFILL_ROUNDS = 5
_REFILL_BELOW = 20


class Pager:
    def __init__(
        self,
        fan_out: FanOut,
        index_of: Callable[[Repo], CodeIndex],
        lines_of: Callable[[FileResult], Awaitable[Sequence[str]]],
        *,
        ranked: bool,
        files_only: bool,
    ) -> None:
        self._fan_out = fan_out
        self._results = fan_out.results
        self._index_of = index_of
        self._lines_of = lines_of
        self._ranked = ranked
        self._files_only = files_only
        self._unseen: deque[FileResult] = deque()
        self._unfinished: deque[FileResult] = deque()
        self._ordered = 0
        self._first = True

    @property
    def open_ended(self) -> bool:
        """Whether a backend has pages that were not fetched, so that the totals may grow."""
        return any(not feed.done for feed in self._fan_out.feeds)

    @property
    def has_more(self) -> bool:
        return bool(self._unseen or self._unfinished or self.open_ended)

    async def next_page(self, room: Room, since: float) -> list[Shown]:
        details = Details(self._fan_out, self._index_of)
        if await self._refill(room, since) or self._first:
            await self._order(details)
        page = Draft(room, details, self._lines_of)
        while not page.entries and (self._unseen or self._unfinished):
            upcoming = list(islice(chain(self._unseen, self._unfinished), room.files))
            taken = page.add_names(upcoming) if self._files_only else await self._add_lines(page, upcoming, details)
            for _ in range(taken):
                (self._unseen or self._unfinished).popleft()
        self._first = False
        for file, shown in page.entries:
            details.mark_served(file, shown.spans)
            shown.total, shown.more = file.total, 0 if self._files_only else file.unserved
            if shown.more:
                self._unfinished.append(file)
        return [shown for _, shown in page.entries]

    async def _refill(self, room: Room, since: float) -> bool:
        """Fetch more from the backends that run low. Returns whether any was asked."""
        rounds = 0
        while True:
            files = self._results.files
            low = [
                feed
                for feed in self._fan_out.feeds
                if not feed.done
                and sum(key in files and files[key].served is None for key in feed.keys)
                < min(room.files, _REFILL_BELOW)
                # Close to the deadline, a cursor is better than a timeout.
                and (not rounds or anyio.current_time() < since + feed.running.deadline / 2)
            ]
            if not low or (rounds >= _REFILL_ROUNDS and any(file.served is None for file in files.values())):
                return rounds > 0
            rounds += 1
            await self._fan_out.merge(await self._fan_out.fetch(low, since))

    async def _order(self, details: Details) -> None:
        files = list(self._results.files.values())
        new, self._ordered = files[self._ordered :], len(files)
        if not self._ranked and self._results.few:
            await details.fetch(new, _FETCH_FOR_DEFINITION // 10)
            await details.outline(new)
        if not self._ranked and (not self._results.few or any(file.unfetched for file in new)):
            await details.find_definitions(new)
        unseen = [file for file in files if file.served is None and (file.total or not file.hidden)]
        self._unseen = deque(self._results.in_order(unseen, ranked=self._ranked))
        waiting = set(self._unfinished)
        if not self._files_only:
            self._unfinished += [f for f in files if f.served is not None and f.unserved and f not in waiting]

    async def _add_lines(self, page: Draft, upcoming: list[FileResult], details: Details) -> int:
        """Fill the page from the front of `upcoming`. Returns how many files were dealt with."""
        if not self._first:
            await details.freshen(upcoming)
        await details.fetch([file for file in upcoming if file.tier < MATCHES], _FETCH_FOR_DEFINITION)
        if any(file.unfetched and not file.fetched for file in upcoming[: page.likely_files]):
            await details.fetch(upcoming, _FETCH_AHEAD)
        taken = 0
        for position, file in enumerate(upcoming):
            if position % _OUTLINE_BATCH == 0 or file.served is not None:
                batch = upcoming[position : position + (1 if file.served is not None else _OUTLINE_BATCH)]
                await self._prepare(batch, _FIRST_LINES if file.served is None else page.likely_lines, details)
            # A file with no lines is shown only if a backend reported it so, not if its lines have vanished.
            bare = file.served is None and file.source is None and file.stamp is None and not file.hidden
            most = _FIRST_LINES if file.served is None else LINES_A_PAGE
            if (bare or file.pending()) and not await page.add_file(file, most):
                break
            taken += 1
        if taken == len(upcoming) and page.likely_lines:
            unfinished = [file for file, shown in page.entries if file.unserved > len(shown.spans)]
            await self._prepare(unfinished, _FIRST_LINES + page.likely_lines, details)
            await page.spread()
        return taken

    async def _prepare(self, files: list[FileResult], lines: int, details: Details) -> None:
        """Have `lines` unserved lines of each file at hand, with its structure."""
        short = [
            file
            for file in files
            if file.unfetched and file.fetched < file.total - file.unserved + lines + len(file.hidden)
        ]
        if short:
            # Doubling keeps the paging of a huge file linear.
            await details.fetch(
                short, max(_FETCH_AHEAD, *(2 * len(f.served or ()) + len(f.hidden) + lines for f in short))
            )
        await details.outline([file for file in files if file.tier != RELATED or file.chunks])
