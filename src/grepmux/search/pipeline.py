"""Runs the stages of a search in order, and goes round again for each further page.

Every stage takes frozen values and returns new ones. So a page that was served never changes, and any number of callers
can go on from the same `Progress` at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import anyio

from grepmux.api import Mode, ParsedFile, Role, State, printable
from grepmux.host.running import Report, RunningBackend
from grepmux.query.request import Search
from grepmux.repos.local import LOCAL
from grepmux.repos.repositories import Repositories
from grepmux.repos.selection import Selection
from grepmux.search.account import account_for, require_an_answer, unconfirmed
from grepmux.search.clues import Clues, follow_clues
from grepmux.search.fill import FileOnPage, Layout, Material, fill
from grepmux.search.gather import Answer, Gatherer
from grepmux.search.lines import LineLoader
from grepmux.search.merge import FileHit, Key, identity, lines_in, merge
from grepmux.search.page import Served, lines_to_load, upcoming, within_reach
from grepmux.search.plan import Ask, Plan, plan
from grepmux.search.rank import rank
from grepmux.search.result import ResultPage, Totals, totals_of
from grepmux.search.survey import survey, with_definitions

_REFILL_ROUNDS = 5
_REFILL_BELOW = 20
_ALL = 1 << 62


@dataclass(frozen=True, slots=True)
class Progress:
    """A search between two pages."""

    plan: Plan
    versions: Sequence[int | None] = ()
    """Of the local repositories, from before they were searched."""
    answers: Sequence[Answer] = ()
    clues: Clues = field(default_factory=Clues)
    open_ends: Sequence[Answer] = ()
    """The last answer of each backend that has more."""
    files: Sequence[FileHit] = ()
    """All that were found, in order."""
    totals: Totals = field(default_factory=Totals)
    served: Mapping[Key, Served] = field(default_factory=dict)
    troubles: Sequence[Report] = ()


class Pipeline:
    def __init__(
        self, search: Search, selection: Selection, repositories: Repositories, backends: Sequence[RunningBackend]
    ) -> None:
        self._search, self._selection, self._repositories = search, selection, repositories
        self._backends, self._names = backends, [running.name for running in backends]
        self._gatherer, self._loader = Gatherer(repositories, selection), LineLoader(repositories, selection)

    @property
    def repository_names(self) -> list[str]:
        remote = [project.name for projects in self._selection.remote.values() for project in projects]
        return [*self._selection.local_by_name, *remote]

    async def start(self, since: float) -> Progress:
        """Plan, gather, merge and rank. Raises if no backend could search."""
        planned = plan(self._search, self._selection, self._backends)
        # An outdated number can only make a later page search again.
        versions = await self._repositories.versions(self._selection, exact=False)
        answers = await self._gatherer.chains(planned.chains, since)
        clues = await follow_clues(self._search, self._selection.local, answers)
        progress = await self._ranked(Progress(planned, versions, clues=clues, troubles=clues.troubles), answers)
        require_an_answer(planned, answers, self._search.reading.mode, has_hits=bool(progress.files))
        return progress

    async def next_page(self, progress: Progress, layout: Layout, since: float) -> tuple[ResultPage, Progress]:
        """Choose the page's files, load their lines, and fill it."""
        reading, size, loader = self._search.reading, layout.size, self._loader
        progress = await self._refilled(progress, size.files, since)
        files: Sequence[FileHit] = upcoming(progress.files, progress.served, size)
        troubles, outlines, texts = list[Report](), dict[Key, ParsedFile](), dict[Key, Sequence[str]]()
        if not size.names_only:
            loaded, troubles = await loader.with_lines(lines_to_load(files, progress.served, size))
            files = within_reach(loaded, size)
            outlines = await loader.outlines(files)
            texts = await loader.texts(files) if size.before or size.after else {}
            if reading.mode is not Mode.SYMBOL:
                files = [with_definitions(file, outlines.get(file.key), reading) for file in files]
        local = self._selection.local_by_name
        unfilled = [FileOnPage(file, file.repo in local and not file.is_local) for file in files]
        shown = fill(Material(unfilled, outlines, texts, progress.served), reading, layout)

        served = {**progress.served, **{one.file.key: self._served(one, progress.served) for one in shown}}
        progress = replace(progress, served=served, troubles=[*progress.troubles, *troubles])
        doubts = unconfirmed(self._selection, self._repositories.projects.has_had_hits)
        account = account_for(
            progress.plan, progress.answers, self._selection, self._names, [*progress.troubles, *doubts]
        )
        lacks_context = (size.before or size.after) and any(one.spans and one.file.key not in texts for one in shown)
        notes = [*progress.clues.notes, *account.notes, *["some hits lack context"] * bool(lacks_context)]
        account = replace(account, notes=notes)
        has_more = bool(progress.open_ends or upcoming(progress.files, served, replace(size, files=1)))
        # A file whose lines vanished after they were counted has nothing to show.
        shown = [one for one in shown if one.spans or size.names_only or not (one.file.source or one.file.spans)]
        return ResultPage(self._search, self._selection, shown, progress.totals, account, has_more), progress

    async def refreshed(self, progress: Progress, since: float) -> Progress:
        """The search as the files are now, less what earlier pages showed."""
        versions = await self._repositories.versions(self._selection, exact=True)
        if versions == progress.versions and None not in versions:
            return progress
        local = self._selection.local_by_name
        remote = [await self._gatherer.rechecked(answer) for answer in progress.answers if answer.ask.is_remote]
        again = await self._gatherer.chains([c for c in progress.plan.chains if not c[0][0].is_remote], since)
        stamped = ((key, own.stamp) for key, own in progress.served.items() if own.stamp)
        changed = [key for key, stamp in stamped if local[key[0]].stamp(key[1]) != stamp]
        troubles = list(progress.troubles)
        if changed:
            detail = f"the results changed since an earlier page showed {printable(changed[0][1])}; search again"
            troubles.append(Report(LOCAL, State.PARTIAL, detail))
        open_ends = [answer for answer in progress.open_ends if answer.ask.is_remote]
        kept = replace(progress, versions=versions, answers=remote, open_ends=open_ends, troubles=troubles)
        kept = replace(kept, clues=await follow_clues(self._search, self._selection.local, again))
        return await self._ranked(kept, again)

    async def _ranked(self, progress: Progress, new: Sequence[Answer]) -> Progress:
        answers = [*progress.answers, *new]
        merged = merge(answers, progress.clues.found, self._search, self._names)
        surveyed = await survey(merged, self._search.reading, answers, self._loader, self._gatherer)
        files = rank(surveyed, self._search)
        open_ends = [*progress.open_ends, *(answer for answer in new if answer.following)]
        totals = totals_of(files, surveyed, self._search, exact=not open_ends)
        troubles = [*progress.troubles, *surveyed.troubles]
        return replace(progress, answers=answers, open_ends=open_ends, files=files, totals=totals, troubles=troubles)

    async def _refilled(self, progress: Progress, files_a_page: int, since: float) -> Progress:
        """With more from the backends that run low."""
        rounds = 0
        while progress.open_ends:
            unseen = [file for file in progress.files if file[:2] not in progress.served]
            low: dict[Answer, Ask] = {
                answer: ask
                for answer in progress.open_ends
                if (ask := answer.following)
                and sum(ask.running.name in file.backends for file in unseen) < min(files_a_page, _REFILL_BELOW)
                # Close to the deadline, a cursor is better than a timeout.
                and (not rounds or anyio.current_time() < since + ask.running.deadline / 2)
            }
            if not low or (rounds >= _REFILL_ROUNDS and unseen):
                break
            rounds += 1
            others = replace(progress, open_ends=[answer for answer in progress.open_ends if answer not in low])
            progress = await self._ranked(others, await self._gatherer.pages([*low.values()], since))
        return progress

    def _served(self, shown: FileOnPage, before: Mapping[Key, Served]) -> Served:
        file, exact = shown.file, [span for span in shown.spans if span.role is not Role.CHUNK]
        local = self._selection.local_by_name.get(file.repo) if file.is_local else None
        earlier = before.get(file.key) or Served(frozenset(), 0, local.stamp(file.path) if local else ())
        # A counted file may have fewer lines by now. Any other may get more from its backend's next page.
        when_done = _ALL if file.source else file.total
        lines = earlier.lines + lines_in(exact) if shown.more and shown.spans else when_done
        return Served(earlier.places | {identity(span) for span in exact}, lines, earlier.stamp)
