"""Starts searches, and finds the one that a cursor continues: in the cache, or by replaying its earlier pages."""

from collections.abc import Callable, Sequence

import anyio
from cachetools import TTLCache

from grepmux.api import BadInput, CodeIndex, NotFound, Repo, current_call, did_you_mean
from grepmux.host.host import Host
from grepmux.search.cursor import Cursor, Shape, digest
from grepmux.search.draft import Room
from grepmux.search.scope import Scope, Scopes
from grepmux.search.search import Question, Search, Served

_CACHE_BYTES = 48 << 20
_KEPT_SECONDS = 900
_REPLAY_SECONDS = 40

RoomFor = Callable[[Shape, Question], Room]


class Router:
    def __init__(self, host: Host, scopes: Scopes, index_of: Callable[[Repo], CodeIndex]) -> None:
        self._host = host
        self._scopes = scopes
        self._index_of = index_of
        # By the digests of the question and of the first page: a search that sees new results replaces no other.
        self._searches: TTLCache[tuple[str, str], Search] = TTLCache(
            _CACHE_BYTES, _KEPT_SECONDS, getsizeof=lambda search: min(search.size, _CACHE_BYTES)
        )

    async def page(self, readings: Sequence[Question], shape: Shape, cursor: str | None, room_for: RoomFor) -> Served:
        """A page of the first of `readings` that finds anything. Without a cursor it always searches afresh."""
        self._check_backends(readings[0].backends)
        since = anyio.current_time()
        if cursor:
            return await self._continue(readings, Cursor.parse(cursor), shape, room_for, since)
        scope, since = await self._resolve(readings[0], since)
        pages: list[Served] = []
        for question in readings:
            search = Search(question, scope, self._host, self._scopes, self._index_of)
            try:
                await search.start(since)
            except BadInput:
                # A guess that the text is a regex, which ripgrep does not share, is no error of the caller's.
                if len(readings) == 1 or (question is readings[-1] and not pages):
                    raise
                continue
            pages.append(await self._advance(question, search, shape, room_for, since))
            if pages[-1].total_files or pages[-1].cursor:
                return pages[-1]
            since = anyio.current_time() if pages[-1].complete else since
        return pages[0]

    async def _continue(
        self, readings: Sequence[Question], cursor: Cursor, shape: Shape, room_for: RoomFor, since: float
    ) -> Served:
        question = next((q for q in readings if _digest_of(q).startswith(cursor.search)), None)
        if question is None:
            raise BadInput("This cursor is of another search. Repeat that call's other arguments, or leave out cursor.")
        before, wanted = len(cursor.shapes), _digest_of(question)
        for key, search in reversed(list(self._searches.items())):
            if key[0] == wanted and len(search.pages) >= before and search.pages[before - 1].cursor == cursor:
                async with search.lock:
                    if len(search.pages) > before and search.pages[before].shape == shape:
                        return search.pages[before]
                    if len(search.pages) == before and not search.spoilt:
                        return await self._advance(question, search, shape, room_for, since)
        search = await self._replay(question, cursor, room_for, since)
        async with search.lock:
            return await self._advance(question, search, shape, room_for, anyio.current_time())

    async def _replay(self, question: Question, cursor: Cursor, room_for: RoomFor, since: float) -> Search:
        scope, since = await self._resolve(question, since)
        search = Search(question, scope, self._host, self._scopes, self._index_of)
        await search.start(since)
        for shape in cursor.shapes:
            if anyio.current_time() > since + _REPLAY_SECONDS:
                raise BadInput("This cursor is too deep to replay. Narrow the search with path, and start again.")
            room = room_for(shape, question)
            served = await search.next_page(shape, room, cursor.search, anyio.current_time())
            if served.cursor is None:
                break
        if served.cursor != cursor:
            troubles = "".join(f" ({report})" for report in served.reports if not report.whole)
            raise NotFound(f"The results changed since this cursor was made{troubles}. Search again without it.")
        return search

    async def _advance(
        self, question: Question, search: Search, shape: Shape, room_for: RoomFor, since: float
    ) -> Served:
        key = _digest_of(question)
        served = await search.next_page(shape, room_for(shape, question), key[:2], since)
        if first := search.pages[0].cursor:
            # Pages that were served from an earlier run of the same search must stay as they were.
            slot = (key, str(first))
            if (earlier := self._searches.get(slot)) is not None and earlier is not search and len(earlier.pages) > 1:
                self._searches[key, f"{first}/{id(earlier)}"] = earlier
            self._searches.pop(slot, None)
            self._searches[slot] = search
        return served

    async def _resolve(self, question: Question, since: float) -> tuple[Scope, float]:
        """The scope, and when the deadline starts: a command waits for its fetches, and those do not count."""
        scope = await self._scopes.resolve(question.repo)
        return scope, anyio.current_time() if current_call().waits else since

    def _check_backends(self, chosen: Sequence[str]) -> None:
        names = [running.name for running in self._host.backends]
        for name in chosen:
            if name not in names:
                raise BadInput(f"Unknown backend '{name[:80]}'. {did_you_mean(name, names)}")


def _digest_of(question: Question) -> str:
    return digest(question, length=16)
