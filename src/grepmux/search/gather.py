"""Asks the backends of a plan. Whatever happens to one of them becomes an answer, so that nothing fails in silence."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import anyio

from grepmux.api import (
    Coverage,
    GrepmuxError,
    Hit,
    LineSource,
    Mode,
    Page,
    Precision,
    Repo,
    Role,
    Span,
    State,
    current_call,
    gather,
)
from grepmux.host.running import Report
from grepmux.repos.repositories import Repositories
from grepmux.repos.selection import Selection
from grepmux.search.plan import Ask, Fallbacks
from grepmux.search.worktree import checked_against_disk

_FALLBACK_SECONDS = 2.0
"""What a weaker backend still gets when a better one has used up the deadline."""


@dataclass(frozen=True, slots=True, eq=False)
class Answer:
    """One page of one backend, under public names."""

    ask: Ask
    report: Report
    page: Page | None = None
    error: GrepmuxError | None = None
    on_disk: frozenset[tuple[str, str]] = frozenset()
    """Of a remote backend's files, those that are on this machine too."""
    stale_lines: int = 0
    """Lines of a remote index that are gone from the working tree."""

    @property
    def following(self) -> Ask | None:
        """The ask for the backend's next page."""
        has_more = self.page is not None and self.page.next_token is not None
        return replace(self.ask, token=self.page.next_token) if self.page and has_more else None


@dataclass(frozen=True, slots=True)
class Gatherer:
    repositories: Repositories
    selection: Selection

    async def chains(self, chains: Sequence[Fallbacks], since: float) -> list[Answer]:
        """The first page of every backend that is needed. Deadlines count from `since`."""
        projects = self.repositories.projects
        async with anyio.create_task_group() as tasks:
            # A project's public name depends on the catalogs of the backends before its own.
            if self.selection.remote and (earlier := projects.backends[:-1]):
                tasks.start_soon(projects.catalogs, earlier)
            batches = await gather(partial(self._chain, since=since), chains)
        return [await self._placed(answer) for batch in batches for answer in batch]

    async def pages(self, asks: Sequence[Ask], since: float) -> list[Answer]:
        return [await self._placed(answer) for answer in await gather(partial(_ask, since=since), asks)]

    async def rechecked(self, answer: Answer) -> Answer:
        """A remote answer, with the working tree's lines in place of those that its index remembers."""
        if not answer.page or not answer.page.hits or not self.selection.local:
            return answer
        check = partial(checked_against_disk, answer.page.hits, self.selection.local_by_name)
        hits, on_disk, stale_lines = await anyio.to_thread.run_sync(check)
        page = replace(answer.page, hits=hits)
        return replace(answer, page=page, on_disk=on_disk, stale_lines=answer.stale_lines + stale_lines)

    async def _chain(self, chain: Fallbacks, since: float) -> list[Answer]:
        answers: list[Answer] = []
        for group in chain:
            decided = _decided_by(answers)
            asks = [narrowed for ask in group if (narrowed := _for_the_rest(ask, decided))]
            answers += await gather(partial(_ask, since=since, at_least=_FALLBACK_SECONDS * bool(answers)), asks)
        last = [ask.running for ask in chain[-1]]
        return [_unless_it_left_files(answer, answers) if answer.ask.running in last else answer for answer in answers]

    async def _placed(self, answer: Answer) -> Answer:
        if answer.page is None or not answer.ask.is_remote:
            return answer
        return await self.rechecked(replace(answer, page=self.repositories.publish(answer.ask.running, answer.page)))


def _decided_by(answers: Sequence[Answer]) -> dict[str, list[Coverage]]:
    decided: dict[str, list[Coverage]] = {}
    for answer in answers:
        covered = answer.page.covered if answer.page else {}
        if answer.ask.query.mode is Mode.SEMANTIC and answer.report.state is State.OK:
            covered = {repo.name: Coverage() for repo in answer.ask.request.repos}
        for name, coverage in covered.items():
            decided.setdefault(name, []).append(coverage)
    return decided


def _unless_it_left_files(answer: Answer, answers: Sequence[Answer]) -> Answer:
    """A compiler leaves what it cannot decide to weaker backends. At the end of a chain, there are none."""
    ask = answer.ask
    is_compiler = ask.running.backend.precision is Precision.COMPILER and not ask.is_remote
    if not is_compiler or answer.report.state is not State.OK or not _for_the_rest(ask, _decided_by(answers)):
        return answer
    detail = "it did not answer for every file, and no other backend took the rest. Add `symbols`"
    return replace(answer, report=Report(ask.running.name, State.PARTIAL, detail))


def _for_the_rest(ask: Ask, decided: Mapping[str, Sequence[Coverage]]) -> Ask | None:
    """The ask for just the files that are not decided. None if there are none."""
    if not decided:
        return ask
    shortlist = {
        name: sorted(path for path in left if not any(path in coverage for coverage in coverages))
        for name, coverages in decided.items()
        if (left := next((coverage.left for coverage in coverages if coverage.only is None), None)) is not None
    }
    repos = tuple(repo for repo in ask.request.repos if shortlist.get(repo.name) != [])
    return (
        replace(ask, request=replace(ask.request, repos=repos, shortlist=shortlist, decided=decided)) if repos else None
    )


async def _ask(ask: Ask, since: float, at_least: float = 0) -> Answer:
    running = ask.running
    # A command cannot ask again once an index is ready, so it waits for the index.
    needs_index = not ask.is_remote and not running.backend.modes & {Mode.LITERAL, Mode.REGEX}
    seconds = math.inf if needs_index and current_call().waits else running.deadline
    if at_least:
        since = max(since, anyio.current_time() + at_least - running.deadline)
    outcome = await running.attempt(partial(_checked_page, ask), since=since, seconds=seconds)
    if outcome.value is None:
        return Answer(ask, outcome.report, error=outcome.error)
    return Answer(ask, Report(running.name, outcome.value.state, outcome.value.detail), outcome.value)


async def _checked_page(ask: Ask) -> Page:
    """A plugin's mistake must fail its own backend, not the merge."""
    backend = ask.running.backend
    page = await backend.search(ask.request, ask.token)
    if not isinstance(page, Page) or not all(isinstance(hit, Hit) for hit in page.hits):
        raise TypeError("search must return a Page of Hit objects")
    if page.next_token is not None and page.next_token == ask.token:
        raise TypeError("search returned the token that it was given")
    if page.counted and not isinstance(backend, LineSource):
        raise TypeError("a backend that returns `counted` must implement LineSource")
    # A backend that was written before `word`, or that is asked for a name as text, may give parts of words.
    is_unchecked = ask.request.query.word and not ask.query.multiline and ask.query.mode is not Mode.STRUCTURAL
    if page.counted and (ask.query.mode is Mode.SYMBOL or (is_unchecked and ask.is_remote)):
        page = replace(page, hits=[*page.hits, *await _all_lines(ask, page)], counted={})
    if is_unchecked and page.hits:
        page = replace(page, hits=await anyio.to_thread.run_sync(_whole_words, ask, page.hits))
    return page


async def _all_lines(ask: Ask, page: Page) -> list[Hit]:
    source, known = ask.running.backend, {repo.name: repo for repo in ask.request.repos}
    assert isinstance(source, LineSource)
    hits = []
    for name, counts in page.counted.items():
        if paths := [path for path in counts if ask.request.keeps(path) and not ask.request.is_decided(name, path)]:
            found = await source.lines(ask.request, known.get(name, Repo(name)), paths, max(counts.values()))
            hits += [Hit(name, path, tuple(spans)) for path, spans in found.items()]
    return hits


def _whole_words(ask: Ask, hits: Sequence[Hit]) -> list[Hit]:
    def holds(span: Span) -> bool:
        is_cut = "…" in (span.text[:1], span.text[-1:])
        return is_cut or span.role is Role.DEFINITION or ask.query.find(span.text) is not None

    kept = (replace(hit, spans=tuple(filter(holds, hit.spans))) for hit in hits)
    return [new for new, old in zip(kept, hits, strict=True) if new.spans or not old.spans]
