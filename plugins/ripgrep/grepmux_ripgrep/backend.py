"""Exact and keyword search through the gateway's scanner."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from grepmux.api import (
    Backend,
    BackendContext,
    Category,
    Counts,
    Health,
    Hit,
    Mode,
    Page,
    Query,
    Repo,
    SearchRequest,
    Span,
    State,
    Token,
    Tool,
    Unavailable,
    category_of,
    gather,
)
from grepmux_ripgrep.settings import RipgrepSettings

_KEYWORD_FILES = 40
_KEYWORD_LINES = 300


class RipgrepBackend(Backend):
    modes = frozenset((Mode.LITERAL, Mode.REGEX, Mode.SYMBOL, Mode.KEYWORDS))

    def __init__(self, context: BackendContext[RipgrepSettings]) -> None:
        self._context = context
        self._scanner = context.services.scanner(context.settings.binary)

    async def search(self, request: SearchRequest, token: Token) -> Page:
        search: Callable[[SearchRequest, Repo], Awaitable[Page]]
        search = self._by_keywords if request.query.mode is Mode.KEYWORDS else self._exact

        async def search_one(repo: Repo) -> Page:
            try:
                return await search(request, repo)
            except Unavailable as error:
                return Page(state=State.FAILED, detail=str(error))

        pages = await gather(search_one, request.repos)
        if all(page.state is State.FAILED for page in pages):
            raise Unavailable(pages[0].detail)
        return _joined(pages)

    async def lines(
        self, request: SearchRequest, repo: Repo, paths: Sequence[str], most: int
    ) -> Mapping[str, list[Span]]:
        return await self._scanner.lines(repo, request.query, paths, most)

    async def tools(self) -> Sequence[Tool]:
        from grepmux_ripgrep.native.tools import NativeTools

        return NativeTools(self._context, self._scanner).all()

    async def health(self) -> Health:
        _, description = await self._scanner.program()
        if description.startswith("ripgrep"):
            return Health(description)
        problem = "Without rg, searches are slower and the native tools are off. Install ripgrep."
        return Health(description, (problem,))

    async def _count(self, request: SearchRequest, repo: Repo, query: Query) -> Counts:
        only = request.shortlist.get(repo.name)
        return await self._scanner.count(repo, query, ignored=request.ignored, within=request.paths.prefixes, only=only)

    async def _exact(self, request: SearchRequest, repo: Repo) -> Page:
        counts = await self._count(request, repo, request.query)
        if counts.spans is None:
            return replace(_account(counts), counted={repo.name: counts.lines})
        return replace(_account(counts), hits=[Hit(repo.name, path, tuple(s)) for path, s in counts.spans.items()])

    async def _by_keywords(self, request: SearchRequest, repo: Repo) -> Page:
        """The files that hold the most of the rarer words. The router ranks them by their lines."""
        words = request.query.keywords
        counts = await gather(
            partial(self._count, request, repo), [Query(word, case_sensitive=False) for word in words]
        )
        scores: dict[str, float] = {}
        for word, count in zip(words, counts, strict=True):
            rarity = 1 / math.log(3 + len(count.lines))
            for path, lines in count.lines.items():
                scores[path] = scores.get(path, 0) + rarity * (lines / (lines + 1) + (word in path.lower()))
        kept = [path for path in scores if request.keeps(path)]
        kept.sort(key=lambda path: (-scores[path] * (1 if category_of(path) is Category.SOURCE else 0.6), path))
        found = await self._scanner.lines(repo, request.query, kept[:_KEYWORD_FILES], _KEYWORD_LINES)
        hits = [Hit(repo.name, path, tuple(found[path])) for path in kept[:_KEYWORD_FILES] if path in found]
        return replace(_account(counts[0]), hits=hits)


def _account(counts: Counts) -> Page:
    state = State.PARTIAL if counts.trouble else State.OK
    return Page(state=state, detail=counts.trouble, searched=counts.searched, skipped=counts.skipped or {})


def _joined(pages: Sequence[Page]) -> Page:
    searched = [page.searched for page in pages if page.searched is not None]
    return Page(
        hits=[hit for page in pages for hit in page.hits],
        counted={name: counts for page in pages for name, counts in page.counted.items()},
        state=State.OK if all(page.state is State.OK for page in pages) else State.PARTIAL,
        detail="; ".join(page.detail for page in pages if page.detail),
        searched=sum(searched) if len(searched) == len(pages) else None,
        skipped=sum((Counter(page.skipped) for page in pages), Counter()),
    )
