"""Literal, regex and symbol search, in pages that replay and that reach every line.

Zoekt has no cursor, and which files it returns under a limit depends on timing. So nothing that was cut by a limit is
used. A small result comes in one request. For a larger one the matching files are listed and sorted, and their lines
fetched a batch at a time. If the list is too long as well, it is taken in parts: by repository, then by the length of
the path, which divides any repository without knowing its files.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from anyio import to_thread

from grepmux.api import (
    Hit,
    Mode,
    Page,
    ReplyTooLarge,
    Role,
    SearchRequest,
    Token,
    category_of,
    printable,
)
from grepmux.kit.re2 import Pattern, literal
from grepmux_zoekt.atoms import all_of, case, file_filter, one_of, quoted
from grepmux_zoekt.client import Client
from grepmux_zoekt.replies import File
from grepmux_zoekt.scope import Scope, Target
from grepmux_zoekt.spans import hits_from, with_trouble

_SMALL_RESULT = 2000
_BATCH_MATCHES = 20_000
_BATCH_FILES = 100
_FAN = 8
_LONG_PATH = 256


class _Part(NamedTuple):
    """Files that are still to be listed: those of `targets` whose paths have a length in this range."""

    targets: tuple[Target, ...]
    everything: bool = False
    shortest: int = 0
    longest: int = _LONG_PATH
    """`_LONG_PATH` stands for that or more."""

    @property
    def scope(self) -> Scope:
        return Scope(self.targets, everything=self.everything)

    @property
    def query(self) -> str:
        if (self.shortest, self.longest) == (0, _LONG_PATH):
            return self.scope.query
        count = f"{{{self.shortest},{'' if self.longest == _LONG_PATH else self.longest}}}"
        return all_of(self.scope.query, quoted("file", rf"\A(?s:.){count}\z"))

    def divided(self) -> list["_Part"]:
        """Empty if it cannot be divided."""
        if len(self.targets) > 1:
            step = -(-len(self.targets) // _FAN)
            return [_Part(self.targets[start : start + step]) for start in range(0, len(self.targets), step)]
        middle = (self.shortest + self.longest) // 2
        halves = [self._replace(longest=middle), self._replace(shortest=middle + 1)]
        return halves if self.shortest < self.longest else []


class _Place(NamedTuple):
    """The token."""

    parts: tuple[_Part, ...]
    files: tuple[tuple[Target, str], ...] = ()
    """Listed, and in the order in which they are served."""
    served: int = 0

    @property
    def finished(self) -> bool:
        return not self.parts and self.served >= len(self.files)


class _TooMany(Exception):
    """A limit cut the answer."""


class ExactSearch:
    """One page of one search."""

    def __init__(self, client: Client, request: SearchRequest, pattern: Pattern, batch_files: int) -> None:
        self._client, self._request, self._batch_files = client, request, batch_files
        query = request.query
        self._filter = all_of(case(pattern.case_sensitive), file_filter(request.paths, request.language))
        is_name = query.mode is Mode.SYMBOL or (query.mode is Mode.LITERAL and re.fullmatch(r"[\w$]+", query.text))
        self._symbol = quoted("sym", f"^{literal(query.text)}$") if is_name else ""
        definitions_alone = query.mode is Mode.SYMBOL and not query.references
        self._match = self._symbol if definitions_alone else quoted("content", pattern.text)
        self._troubles: list[str] = []

    async def first(self, scope: Scope) -> Page:
        if self._request.query.mode is Mode.SYMBOL and self._request.query.definitions:
            self._troubles.append(_without_symbols(scope.targets))
        try:
            hits = await self._fetch(scope, "", _SMALL_RESULT)
        except _TooMany:
            return await self.following(_Place((_Part(scope.targets, scope.everything),)))
        hits.sort(key=lambda hit: _rank(hit.repo, hit.path, any(span.role is Role.DEFINITION for span in hit.spans)))
        return with_trouble(Page(hits), self._troubles)

    async def following(self, token: Token) -> Page:
        place = _Place(*token)
        hits: list[Hit] = []
        while not hits and not place.finished:
            if batch := place.files[place.served : place.served + _BATCH_FILES]:
                hits, count = await self._batch(batch)
                place = place._replace(served=place.served + count)
            else:
                place = await self._list(place.parts[0], place.parts[1:])
        return with_trouble(Page(hits, None if place.finished else place), self._troubles)

    async def _list(self, part: _Part, rest: tuple[_Part, ...]) -> _Place:
        scope, within, smaller = part.scope, all_of(self._filter, part.query), tuple(part.divided())
        try:
            result = await self._client.names(all_of(within, self._match), self._batch_files)
        except ReplyTooLarge:
            if not smaller:
                raise
            return _Place(smaller + rest)
        if result.match_count <= self._batch_files:
            self._troubles.append(result.trouble)
        elif smaller:
            return _Place(smaller + rest)
        else:
            self._troubles.append(f"too many files of {part.targets[0].name} match; add path, or raise batch_files")
        defining: set[tuple[str, str]] = set()
        if result.files and self._tags_definitions(scope):
            tagged = await self._client.names(all_of(within, self._symbol), self._batch_files)
            defining = {(file.project, file.path) for file in tagged.files}
        kept = (file for file in result.files if self._request.keeps(file.path))
        files = sorted(
            {(target, file.path) for file in kept for target in scope.holders(file)},
            key=lambda found: _rank(found[0].name, found[1], (found[0].project, found[1]) in defining),
        )
        return _Place(rest, tuple(files))

    async def _batch(self, files: Sequence[tuple[Target, str]]) -> tuple[list[Hit], int]:
        """The hits in as many of the first files as one reply can carry, and how many files that is."""
        while True:
            order = {(target.name, path): position for position, (target, path) in enumerate(files)}
            scope = Scope(dict.fromkeys(target for target, _ in files))
            named = one_of("file", dict.fromkeys(path for _, path in files))
            try:
                hits = await self._fetch(scope, named, _BATCH_MATCHES)
            except _TooMany:
                if len(files) > 1:
                    files = files[: max(1, len(files) // 4)]
                    continue
                hits = await self._whole(scope, named, files[0][1])
            wanted = (hit for hit in hits if (hit.repo, hit.path) in order)
            return sorted(wanted, key=lambda hit: order[hit.repo, hit.path]), len(files)

    async def _fetch(self, scope: Scope, named: str, most: int) -> list[Hit]:
        within = all_of(self._filter, scope.query, named)
        # Zoekt's chunks would lack what a look-around sees, and the rest of a match that is longer here than there.
        files = await self._files(all_of(within, self._match), most, whole=self._request.query.multiline)
        defining = files if self._match == self._symbol else ()
        if files and self._tags_definitions(scope):
            defining = await self._files(all_of(within, self._symbol), most)
        return await to_thread.run_sync(hits_from, self._request, scope, files, defining, abandon_on_cancel=True)

    async def _files(self, query: str, most: int, *, whole: bool = False) -> Sequence[File]:
        options = {"Whole": True} if whole else {}
        try:
            result = await self._client.search(query, work=most, MaxMatchDisplayCount=most, **options)
        except ReplyTooLarge:
            raise _TooMany from None
        if result.match_count > most:
            raise _TooMany
        self._troubles.append(result.trouble)
        return result.files

    async def _whole(self, scope: Scope, named: str, path: str) -> list[Hit]:
        """For a file with so many matches that its text is smaller than Zoekt's list of them."""
        within = all_of(self._filter, scope.query, named)
        try:
            result = await self._client.search(within, work=_BATCH_MATCHES, Whole=True)
            defining = await self._files(all_of(within, self._symbol), _BATCH_MATCHES) if self._symbol else ()
        except (ReplyTooLarge, _TooMany):
            self._troubles.append(f"{scope.targets[0].name}:{printable(path)} is too large; raise max_reply_bytes")
            return []
        self._troubles.append(result.trouble)
        return await to_thread.run_sync(hits_from, self._request, scope, result.files, defining, abandon_on_cancel=True)

    def _tags_definitions(self, scope: Scope) -> bool:
        """Whether a second query is worth it: Zoekt says what a match defines only for `sym:`."""
        return self._symbol not in ("", self._match) and any(target.has_symbols for target in scope.targets)


def _rank(repo: str, path: str, defines: bool) -> tuple[bool, int, str, str]:
    return not defines, category_of(path), repo, path


def _without_symbols(targets: Sequence[Target]) -> str:
    names = [target.name for target in targets if not target.has_symbols]
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return f"{names[0]}{more} indexed without ctags, so definitions there count as references" if names else ""
