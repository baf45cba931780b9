"""A search, page by page: the index names the files that may match, and each one's text decides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anyio

from grepmux.api import (
    Hit,
    Mode,
    NotFound,
    Page,
    ParsedFile,
    Query,
    SearchRequest,
    Services,
    Span,
    State,
    Token,
    Unavailable,
    Unsupported,
    category_of,
)
from grepmux.kit.candidates import Checked, check_files, placed, require_valid
from grepmux_opengrok.candidates import fetch_window
from grepmux_opengrok.catalog import Catalog, Scope
from grepmux_opengrok.client import Client, Line
from grepmux_opengrok.plan import FEW_FILES, Step, plan

# Old servers load every matching document for each request, so a few large windows cost them less than many small.
_WINDOW = 1000
_LINED_FILES = 12
_DELETED = "deleted since indexing"
_STALE = "The files that the index names cannot be read: it is stale, or /raw is closed."


class _Candidate(NamedTuple):
    path: str
    """The server's key for the file."""
    lines: Sequence[Line]
    """Those of the server's lines that match: the fallback if the file cannot be read."""
    defines: bool

    @property
    def tags(self) -> Mapping[int, str | None]:
        return {line.number: line.tag for line in self.lines if self.defines and line.number}


@dataclass
class _Place:
    """How far a search has got. As a token it is plain data."""

    step: int = 0
    start: int = 0
    pending: list[_Candidate] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    """The files taken up so far: steps overlap, and windows do when the index changes."""

    @classmethod
    def of(cls, token: Token) -> "_Place":
        if token is None:
            return cls()
        step, start, pending, seen = token
        candidates = [_Candidate(key, [Line(*line) for line in lines], defines) for key, lines, defines in pending]
        return cls(step, start, candidates, list(seen))

    def token(self) -> list[Any]:
        pending = [[key, [list(line) for line in lines], defines] for key, lines, defines in self.pending]
        return [self.step, self.start, pending, self.seen]


class Searcher:
    def __init__(self, client: Client, catalog: Catalog, services: Services, max_scan_files: int) -> None:
        self._client, self._catalog, self._services, self._max_scan_files = client, catalog, services, max_scan_files

    async def page(self, request: SearchRequest, token: Token) -> Page:
        await require_valid(request.query)
        scope, problems = await self._scope(request)
        steps, place = await anyio.to_thread.run_sync(plan, request), _Place.of(token)
        # Several steps may share a page, but only one window of each, so that no page takes long.
        for step in range(place.step, len(steps)):
            if place.step == step and len(place.pending) < FEW_FILES:
                problems.append(await self._refill(request, scope, steps, place))
        if place.step == len(steps) and not place.seen:
            problems.append(await self._catalog.unsearchable(scope))
        if request.query.mode is Mode.KEYWORDS and len(place.seen) >= FEW_FILES:
            batch, place = place.pending, _Place(step=len(steps))
        else:
            batch, place.pending = place.pending[:FEW_FILES], place.pending[FEW_FILES:]
        checked = await self._check(request.query, batch)
        all_gone = checked.skipped[_DELETED] == len(batch) > 1
        problems.append(_STALE if all_gone else checked.trouble)
        hits = [Hit(*where, tuple(spans)) for file, spans in checked.matching if (where := scope.split(file.path))]
        self._catalog.confirm(hit.repo for hit in hits)
        detail = " ".join(dict.fromkeys(filter(None, problems)))
        following = place.token() if place.pending or place.step < len(steps) else None
        return Page(hits, following, State.PARTIAL if detail else State.OK, detail, skipped=dict(checked.skipped))

    async def _scope(self, request: SearchRequest) -> tuple[Scope, list[str]]:
        current = [repo.name for repo in request.repos if not repo.ref]
        at_refs = ", ".join(f"{repo.name}@{repo.ref}" for repo in request.repos if repo.ref)
        problem = at_refs and f"OpenGrok searches only the revision that it indexed, not {at_refs}. Leave out the @ref."
        if at_refs and not current:
            raise Unsupported(problem)
        scope = await self._catalog.scope(current or self._catalog.defaults)
        return scope, [problem, scope.problem]

    async def _refill(self, request: SearchRequest, scope: Scope, steps: Sequence[Step], place: _Place) -> str:
        """Move on by one window of candidates. Returns why it may lack some."""
        step = steps[place.step]
        count = step.window or _WINDOW
        lined = None if step.defines else _LINED_FILES
        window = await fetch_window(self._client, scope, step.fields, place.start, count, lined)
        if step.scans and window.results.total > self._max_scan_files:
            raise Unsupported(
                f"OpenGrok looks up words, and a match of this query need not hold one. Add a word, or narrow the "
                f"{window.results.total:,} files to {self._max_scan_files:,} with repo, path or language."
            )
        seen = set(place.seen)
        kept = [key for key in window.results.files if (where := scope.split(key)) and request.keeps(where[1])]
        fresh = sorted(set(kept) - seen, key=lambda key: (category_of(key), key))
        place.seen += fresh
        place.pending += await anyio.to_thread.run_sync(
            lambda: [_candidate(request.query, key, window.results.files[key], step) for key in fresh],
            abandon_on_cancel=True,
        )
        if window.more and not step.once:
            place.start += count
        else:
            place.step, place.start = place.step + 1, 0
        return window.missing

    async def _check(self, query: Query, batch: Sequence[_Candidate]) -> Checked[_Candidate]:
        checked = await check_files(self._services, query, batch, lambda file: self._client.file(file.path))
        failures, checked.unread = checked.unread, []
        for file, error in failures:
            # The server reads lines from its disk, so a file that has some is still there.
            if isinstance(error, NotFound) and not file.lines:
                checked.skipped[_DELETED] += 1
                continue
            checked.unread.append((file, error))
            shown = {line.number: Span(line.number, line.number, line.text) for line in file.lines if line.number}
            if spans := placed(query, list(shown.values()), ParsedFile(None), file.tags):
                checked.matching.append((file, spans))
        outages = [error for _, error in failures if isinstance(error, Unavailable)]
        for error in outages:
            # A server that asks for a pause, or serves nothing at all, is not asked for the next page.
            if error.retry_after or (len(outages) == len(batch) and not checked.matching):
                raise error
        return checked


def _candidate(query: Query, key: str, lines: Sequence[Line], step: Step) -> _Candidate:
    matching = [line for line in lines if line.number and query.find(line.text) is not None]
    return _Candidate(key, matching, step.defines)
