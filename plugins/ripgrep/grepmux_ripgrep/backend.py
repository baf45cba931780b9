"""Exact and keyword search through the gateway's scanner."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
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
    category_of,
    gather,
)
from grepmux_ripgrep.settings import RipgrepSettings

_KEYWORD_FILES = 40
_KEYWORD_LINES = 300
_NAMED_TROUBLES = 3


class RipgrepBackend(Backend):
    modes = frozenset((Mode.LITERAL, Mode.REGEX, Mode.SYMBOL, Mode.KEYWORDS))
    multiline = True

    def __init__(self, context: BackendContext[RipgrepSettings]) -> None:
        self._context = context
        self._scanner = context.services.scanner(context.settings.binary)

    async def search(self, request: SearchRequest, token: Token) -> Page:
        if request.query.mode is Mode.KEYWORDS:
            return await self._by_keywords(request)
        counts = await self._count(request, request.query)
        hits, counted = [], {}
        for repo, own in zip(request.repos, counts, strict=True):
            paths = _undecided(request, repo, own.lines)
            if own.spans is not None:
                hits += [Hit(repo.name, path, tuple(own.spans[path])) for path in paths]
            elif paths:
                counted[repo.name] = paths
        return replace(_account(request.repos, counts), hits=hits, counted=counted)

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

    async def _count(self, request: SearchRequest, query: Query) -> list[Counts]:
        only = {repo.name: left for repo in request.repos if (left := _files_left(request, repo)) is not None}
        return await self._scanner.count_all(
            request.repos,
            query,
            ignored=request.ignored,
            within=request.paths.prefixes,
            only=only,
            keeps=request.keeps if request.paths or request.language else None,
        )

    async def _by_keywords(self, request: SearchRequest) -> Page:
        """Each repository's files that hold the most of the rarer words. The router ranks them by their lines."""
        words = [Query(word, case_sensitive=False) for word in request.query.keywords]
        counts = await gather(partial(self._count, request), words)

        async def best_of(position: int) -> list[Hit]:
            repo = request.repos[position]
            lines = [_undecided(request, repo, own[position].lines) for own in counts]
            paths = [path for path in _ranked(request.query.keywords, lines) if request.keeps(path)][:_KEYWORD_FILES]
            found = await self._scanner.lines(repo, request.query, paths, _KEYWORD_LINES)
            return [Hit(repo.name, path, tuple(found[path])) for path in paths if path in found]

        hits = [hit for own in await gather(best_of, range(len(request.repos))) for hit in own]
        accounts = [_account(request.repos, own) for own in counts]
        return replace(max(accounts, key=lambda page: len(page.detail), default=Page()), hits=hits)


def _files_left(request: SearchRequest, repo: Repo) -> list[str] | None:
    """The only files to scan, if a shortlist or a better backend names them."""
    lists = [coverage.left for coverage in request.decided.get(repo.name, ()) if coverage.only is None]
    lists += [request.shortlist[repo.name]] if repo.name in request.shortlist else []
    if not lists:
        return None
    paths = (path for path in min(lists, key=len) if request.keeps(path))
    return [path for path in paths if not request.is_decided(repo.name, path)]


def _undecided(request: SearchRequest, repo: Repo, lines: Mapping[str, int]) -> Mapping[str, int]:
    if repo.name not in request.decided:
        return lines
    return {path: count for path, count in lines.items() if not request.is_decided(repo.name, path)}


def _ranked(words: Sequence[str], counts: Sequence[Mapping[str, int]]) -> list[str]:
    scores: dict[str, float] = {}
    for word, lines in zip(words, counts, strict=True):
        rarity = 1 / math.log(3 + len(lines))
        for path, count in lines.items():
            scores[path] = scores.get(path, 0) + rarity * (count / (count + 1) + (word in path.lower()))
    return sorted(scores, key=lambda path: (-scores[path] * (1 if category_of(path) is Category.SOURCE else 0.6), path))


def _account(repos: Sequence[Repo], counts: Sequence[Counts]) -> Page:
    """A page with no hits that says what was searched, and what was not."""
    troubles = [
        f"{repo.name}: {own.trouble}" if len(repos) > 1 and f" {repo.name} " not in own.trouble else own.trouble
        for repo, own in zip(repos, counts, strict=True)
        if own.trouble
    ]
    if len(troubles) > _NAMED_TROUBLES:
        troubles[_NAMED_TROUBLES:] = [f"and {len(troubles) - _NAMED_TROUBLES} more repositories"]
    skipped: Counter[str] = Counter()
    for own in counts:
        skipped.update(own.skipped or {})
    searched = [own.searched for own in counts if own.searched is not None]
    return Page(
        state=State.PARTIAL if troubles else State.OK,
        detail="; ".join(troubles),
        searched=sum(searched) if len(searched) == len(counts) else None,
        skipped=+skipped,
    )
