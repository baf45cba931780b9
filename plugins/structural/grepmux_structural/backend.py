"""Narrows the files by a pattern's words, and has workers match the rest."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import chain, groupby
from typing import Any, NamedTuple

import anyio

from grepmux.api import (
    Backend,
    Health,
    Hit,
    Mode,
    Page,
    Precision,
    Query,
    Repo,
    SearchRequest,
    Services,
    State,
    Token,
    category_of,
    gather,
    printable,
)
from grepmux.kit.workers import Worker, WorkerLost, usable_cores
from grepmux_structural.grammars import COMPONENTS, DATA, grammars_for, is_searchable, language_to_search
from grepmux_structural.outcomes import Outcome
from grepmux_structural.patterns import not_a_pattern, required_words

_FILES_A_PAGE = 1000
_FILES_A_BATCH = 100
_FEW_FILES = 300
"""With more candidates than this, another word's scan costs less than reading them."""
_MOST_SCANS = 3
_NAMED_OBSTACLES = 3
_MOST_TEXT_LINES = 1000
_NOT_INSTALLED = "ast-grep-py is not installed (it comes with grepmux's extra [full], where it has a wheel)"


class _Candidates(NamedTuple):
    paths: Sequence[str]
    trouble: str


class StructuralBackend(Backend):
    modes = frozenset((Mode.STRUCTURAL,))
    precision = Precision.SYNTAX

    def __init__(self, services: Services) -> None:
        self._services = services
        self._idle: Worker | None = None
        self._slots = anyio.CapacityLimiter(min(4, usable_cores()))

    async def health(self) -> Health:
        from importlib.metadata import version

        if not find_spec("ast_grep_py"):
            return Health(f"text only: {_NOT_INSTALLED}")
        return Health(f"ast-grep {version('ast-grep-py')}")

    async def close(self) -> None:
        if self._idle:
            self._idle.stop()

    async def search(self, request: SearchRequest, token: Token) -> Page:
        """A token has the place of the last file that was searched, so it holds when files come and go."""
        after, had_hits = token or ([], False)
        is_installed, words = bool(find_spec("ast_grep_py")), required_words(request.query.text)
        if not is_installed and not words:
            return Page(state=State.PARTIAL, detail=f"{_NOT_INSTALLED}. Use mode=regex")
        if is_installed and request.language and not is_searchable(request.language):
            return Page(state=State.PARTIAL, detail=f"ast-grep does not read {request.language}. Use mode=regex")
        candidates = await gather(partial(self._candidates, request), request.repos)
        places: list[list[Any]] = sorted(
            [number, category_of(path).value, path] for number, own in enumerate(candidates) for path in own.paths
        )
        places = [place for place in places if place > after]
        batches = [
            (request.repos[number], paths[start : start + _FILES_A_BATCH])
            for number, group in groupby(places[:_FILES_A_PAGE], key=lambda place: place[0])
            for paths in [[place[2] for place in group]]
            for start in range(0, len(paths), _FILES_A_BATCH)
        ]
        match = self._match if is_installed else self._match_text
        results = await gather(lambda batch: match(request, *batch), batches)
        outcomes = [(repo, outcome) for (repo, _), own in zip(batches, results, strict=True) for outcome in own]
        troubles = [*filter(None, (own.trouble for own in candidates)), *_obstacles([one for _, one in outcomes])]
        if not is_installed:
            troubles.insert(0, f"searched as text for `{words[0]}`, not by shape: {_NOT_INSTALLED}")
        hits = [Hit(repo.name, outcome.path, outcome.spans) for repo, outcome in outcomes if outcome.spans]
        following = [places[_FILES_A_PAGE - 1], had_hits or bool(hits)] if len(places) > _FILES_A_PAGE else None
        page = Page(hits, following, State.PARTIAL if troubles else State.OK, "; ".join(troubles))
        if hits or had_hits or following or not is_installed:
            return page
        return await self._explained(request, page, [path for own in candidates for path in own.paths])

    async def _candidates(self, request: SearchRequest, repo: Repo) -> _Candidates:
        def wanted(path: str) -> bool:
            return request.keeps(path) and language_to_search(path, request.language) is not None

        scanner, words = self._services.scanner(), required_words(request.query.text)
        if not words:
            listing = await scanner.listing(repo, ignored=request.ignored)
            return _Candidates(list(filter(wanted, listing.paths)), listing.gap)
        paths: set[str] | None = None
        for word in words[:_MOST_SCANS]:
            query = Query(word, case_sensitive=False)
            counts = await scanner.count(repo, query, ignored=request.ignored, within=request.paths.prefixes)
            paths = set(filter(wanted, counts.lines)) if paths is None else paths & counts.lines.keys()
            if len(paths) <= _FEW_FILES:
                break
        return _Candidates(list(paths or ()), counts.trouble)

    async def _match(self, request: SearchRequest, repo: Repo, paths: Sequence[str]) -> list[Outcome]:
        try:
            found: list[Outcome] = await self._call(
                "match", request.query.text, request.language, str(repo.root), paths
            )
        except WorkerLost as lost:
            # One file may have crashed the worker. If none is to blame, the next call fails too.
            await self._call("flaws", "", ())
            if len(paths) == 1:
                return [Outcome(paths[0], obstacle=f"too much for ast-grep: {lost}")]
            half = len(paths) // 2
            return await self._match(request, repo, paths[:half]) + await self._match(request, repo, paths[half:])
        return found

    async def _match_text(self, request: SearchRequest, repo: Repo, paths: Sequence[str]) -> list[Outcome]:
        query = Query(required_words(request.query.text)[0], case_sensitive=False)
        found = await self._services.scanner().lines(repo, query, paths, _MOST_TEXT_LINES)
        return [Outcome(path, tuple(found[path])) for path in paths if path in found]

    async def _explained(self, request: SearchRequest, page: Page, candidates: Sequence[str]) -> Page:
        """An empty answer is only true if the pattern parses in the language that most of its candidates have."""
        list_files = partial(self._services.scanner().files, ignored=request.ignored)
        listings = await gather(list_files, request.repos)
        grammars = [_grammars_of(path, request) for own in listings for path in filter(request.keeps, own)]
        used = _by_use(grammars, request)
        flaws = await self._call("flaws", request.query.text, used) if used else {}
        if flaws and len(flaws) == len(used):
            raise not_a_pattern(flaws)
        advice = "A shape must match whole nodes: `f($A)` has one argument, and `f($$$)` any number."
        likeliest = next(iter(_by_use((_grammars_of(path, request) for path in candidates), request)), None)
        if likeliest in flaws:
            cause = f"the pattern does not parse as {likeliest}: {flaws[likeliest]}. Mend it, or pass language"
            page = replace(page, state=State.PARTIAL, detail="; ".join(filter(None, [cause, page.detail])))
        elif flaws:
            advice = f"The pattern does not parse as {', '.join(list(flaws)[:4])}; pass language to see why. {advice}"
        return replace(page, searched=sum(map(bool, grammars)), advice=advice)

    async def _call(self, method: str, *arguments: object) -> Any:
        """Each call has a worker to itself, so that cancelling it can kill the process."""
        async with self._slots:
            worker, self._idle = self._idle, None
            worker = worker or Worker(
                self._services.children, self._services.jobs, "grepmux_structural.matcher:Matcher"
            )
            try:
                value = await worker.call(method, *arguments, urgent=True)
            except BaseException:
                worker.stop()
                raise
            if self._idle is None:
                self._idle = worker
            else:
                worker.stop()
            return value


def _grammars_of(path: str, request: SearchRequest) -> tuple[str, ...]:
    is_component = language_to_search(path, request.language) in COMPONENTS
    return ("typescript",) * is_component + tuple(grammars_for(path, request.language))


def _by_use(of_files: Iterable[Sequence[str]], request: SearchRequest) -> list[str]:
    """The files' grammars, the most used first. Those of data count only where there is no code."""
    used = [name for name, _ in Counter(chain.from_iterable(of_files)).most_common()]
    return [grammar for grammar in used if grammar not in DATA or grammar == request.language] or used


def _obstacles(outcomes: Sequence[Outcome]) -> list[str]:
    by_obstacle: dict[str, list[str]] = {}
    for outcome in outcomes:
        if outcome.obstacle:
            by_obstacle.setdefault(outcome.obstacle, []).append(outcome.path)
    notes = [
        f"not searched: {printable(paths[0])}{f' and {len(paths) - 1} more' * (len(paths) > 1)} ({obstacle})"
        for obstacle, paths in by_obstacle.items()
    ]
    if len(notes) > _NAMED_OBSTACLES:
        notes[_NAMED_OBSTACLES:] = [f"and {sum(map(len, list(by_obstacle.values())[_NAMED_OBSTACLES:]))} other files"]
    return notes
