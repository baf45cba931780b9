"""One search from its first fan-out to its last page. A page that was served never changes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import anyio

from grepmux.api import (
    BadInput,
    CodeIndex,
    Mode,
    Page,
    Reader,
    Repo,
    Role,
    SearchRequest,
    Shortlister,
    State,
    Unavailable,
    decode,
    gather,
    split_lines,
)
from grepmux.host.host import Host
from grepmux.host.running import Report
from grepmux.query.reading import Reading
from grepmux.search.cursor import Cursor, Shape, digest
from grepmux.search.draft import Room, Shown
from grepmux.search.fanout import FanOut, rejection
from grepmux.search.pages import Pager
from grepmux.search.plan import Feed, Planner
from grepmux.search.results import RELATED, FileResult, Results
from grepmux.search.scope import Scope, Scopes
from grepmux.search.worktree import local_file, read_lines

_SHORTLIST_SECONDS = 0.5
_FALLBACK_SECONDS = 2.0


@dataclass(frozen=True)
class Question:
    """All that decides which lines are found, and in which order."""

    reading: Reading
    filters: SearchRequest
    repo: str | None = None
    backends: tuple[str, ...] = ()
    files_only: bool = False
    show: str = "all"


@dataclass(frozen=True, slots=True)
class Served:
    """One page, with all that its header needs."""

    reading: Reading
    scope: Scope
    shape: Shape
    files: Sequence[Shown]
    total_files: int
    total_lines: int
    definitions: int
    open_ended: bool
    """Whether the totals may grow."""
    reports: Sequence[Report]
    notes: Sequence[str]
    searched: int | None
    skipped: dict[str, int]
    number: int
    cursor: Cursor | None

    @property
    def complete(self) -> bool:
        return all(report.whole for report in self.reports)


class Search:
    def __init__(
        self, question: Question, scope: Scope, host: Host, scopes: Scopes, index_of: Callable[[Repo], CodeIndex]
    ) -> None:
        self.scope = scope
        self._question = question
        self._host = host
        self._scopes = scopes
        self._fan_out = FanOut(scope, scopes.identities, Results(question.reading.exact, question.show))
        ranked = question.reading.ranked is not None
        self._pager = Pager(self._fan_out, index_of, self._lines_of, ranked=ranked, files_only=question.files_only)
        self.pages: list[Served] = []
        self.lock = anyio.Lock()
        self.spoilt = False
        """A page was cancelled half way, so the next one must be had by replay."""

    @property
    def size(self) -> int:
        """Roughly the bytes that it holds."""
        lines = sum(len(shown.spans) + len(shown.around) for page in self.pages for shown in page.files)
        return 2000 + 700 * len(self._fan_out.results.files) + 600 * lines

    async def start(self, since: float) -> None:
        """The first fan-out. Raises if no backend could search."""
        fan_out, reading, scope = self._fan_out, self._question.reading, self.scope
        planner = Planner(self._host.backends, scope, self._question.filters, self._question.backends)
        exact = planner.exact(reading.exact) if reading.exact else []
        ranked = planner.ranked(reading.ranked) if reading.ranked else []
        fan_out.account.reports += planner.gaps
        self._explain_unsearched(exact + ranked)

        async def ask(feeds: list[Feed]) -> list[tuple[Feed, Page]]:
            if feeds is exact and ranked:
                await self._shortlist(exact, ranked)
            pages = await fan_out.fetch(feeds, since)
            if feeds is ranked and reading.ranked and (uncovered := _without_semantic(ranked, pages)):
                # The fallback gets a moment even if the semantic engine has used up the deadline.
                fallback = planner.keywords(reading.ranked, uncovered)
                late = anyio.current_time() + _FALLBACK_SECONDS - min((f.running.deadline for f in fallback), default=0)
                pages += await fan_out.fetch(fallback, max(since, late))
            return pages

        async with anyio.create_task_group() as tasks:
            # A project's public name depends on the catalogs of the backends before its own.
            if earlier := self._scopes.identities.remotes[:-1]:
                tasks.start_soon(self._scopes.identities.catalogs, earlier)
            batches = await gather(ask, [feeds for feeds in (exact, ranked) if feeds])
        fan_out.feeds.sort(key=lambda feed: (feed.ranked, self._host.backends.index(feed.running)))
        await fan_out.merge([page for batch in batches for page in batch])
        self._require_an_answer()

    async def next_page(self, shape: Shape, room: Room, search_digest: str, since: float) -> Served:
        self.spoilt = True
        files = await self._pager.next_page(room, since)
        account, earlier = self._fan_out.account, self.pages[-1].cursor if self.pages else None
        cursor = None
        if self._pager.has_more:
            shown = [(f.repo, f.path, [(span.start, span.text) for span in f.spans]) for f in files]
            shown_digest = digest(earlier and earlier.shown, shown, length=5)
            cursor = Cursor(search_digest, shown_digest, (*(earlier.shapes if earlier else ()), shape))
        names = dict.fromkeys([*(running.name for running in self._host.backends), *(r.name for r in account.reports)])
        found = [file for file in self._fan_out.results.files.values() if file.total or _counts_without_lines(file)]
        notes = [*account.notes, *(repo.note for repo in self.scope.local), self._question.reading.note]
        if account.stale_lines:
            notes.append(f"remote lines dropped, as the working tree lacks them: {account.stale_lines}")
        self.pages.append(
            Served(
                reading=self._question.reading,
                scope=self.scope,
                shape=shape,
                files=files,
                total_files=len(found),
                total_lines=sum(file.total for file in found),
                definitions=self._count_definitions(found),
                open_ended=self._pager.open_ended,
                reports=[account.report_of(name) for name in names],
                notes=[note for note in notes if note],
                searched=account.searched,
                skipped={reason: count for reason, count in sorted(account.skipped.items()) if count},
                number=len(self.pages) + 1,
                cursor=cursor,
            )
        )
        self.spoilt = False
        return self.pages[-1]

    def _count_definitions(self, files: Sequence[FileResult]) -> int:
        if self._question.reading.query.mode is not Mode.SYMBOL:
            return 0
        spans = (span for file in files for span in file.lines.values() if span.start not in file.hidden)
        return sum(span.role is Role.DEFINITION for span in spans)

    def _explain_unsearched(self, feeds: Sequence[Feed]) -> None:
        scope, account = self.scope, self._fan_out.account
        if not scope.local and not scope.named:
            if not scope.remote:
                raise self._scopes.no_root()
            account.notes.append(str(self._scopes.no_root()).removesuffix("."))
        if scope.local and all(feed.running.backend.remote for feed in feeds) and not self._question.backends:
            needed = "symbols" if self._question.show == "definitions" else "ripgrep"
            detail = f"not configured, so the files of {', '.join(repo.name for repo in scope.local)} are not searched"
            if scope.named or not feeds:
                account.reports.append(Report(needed, State.PARTIAL, detail))
            else:
                account.notes.append(f"{needed} is {detail}")

    def _require_an_answer(self) -> None:
        account, feeds = self._fan_out.account, self._fan_out.feeds
        if not self._fan_out.results.files and (error := rejection(account)):
            raise error
        troubles = [report for report in dict.fromkeys(account.reports) if not report.whole]
        if any(feed.answered for feed in feeds) or any(report.state is State.INDEXING for report in troubles):
            return
        if troubles:
            raise Unavailable(
                f"Nothing could be searched. {'; '.join(map(str, troubles))}. `status` shows each backend."
            )
        mode = self._question.reading.query.mode
        raise BadInput(f"None of the chosen backends has {mode} search for these repositories. Leave out `backends`.")

    async def _shortlist(self, exact: Sequence[Feed], ranked: Collection[Feed]) -> None:
        """Spare the scan for a sentence's exact occurrences, where an index knows which files can hold it."""
        index = next((f.running for f in ranked if isinstance(f.running.backend, Shortlister)), None)
        if index is None or self._question.filters.ignored or not exact:
            return
        backend, text, shortlist = index.backend, exact[0].query.text, {}
        assert isinstance(backend, Shortlister)
        for repo in self.scope.local:
            outcome = await index.attempt(partial(backend.shortlist, repo, text), seconds=_SHORTLIST_SECONDS)
            if outcome.value is not None:
                shortlist[repo.name] = outcome.value
        for feed in exact:
            if not feed.running.backend.remote:
                feed.request = replace(feed.request, shortlist=shortlist)

    async def _lines_of(self, file: FileResult) -> Sequence[str]:
        """A file's text, for context. Without it the hits are still right, so a failure is only a note."""
        lines: Sequence[str] | None = None
        if file.local and (place := local_file(file.local, file.path)):
            lines = await anyio.to_thread.run_sync(read_lines, place)
        for running, reader in self._host.having(Reader) if file.local is None else ():
            if lines is None and running.name in file.backends:
                project = self._scopes.identities.project_of(running, file.repo)
                data = (await running.attempt(partial(reader.read, project, file.path))).value
                lines = None if data is None else split_lines(decode(data))
        if lines is None and (note := "some hits lack context") not in self._fan_out.account.notes:
            self._fan_out.account.notes.append(note)
        return lines or ()


def _counts_without_lines(file: FileResult) -> bool:
    return file.tier == RELATED or (file.source is None and not file.hidden and file.stamp is None)


def _without_semantic(ranked: Sequence[Feed], pages: Sequence[tuple[Feed, Page]]) -> Sequence[Repo]:
    """The local repositories whose semantic engine gave no full answer."""
    asked = [feed for feed in ranked if feed.query.mode is Mode.SEMANTIC and not feed.running.backend.remote]
    answered = any(feed in asked and page.state is State.OK for feed, page in pages)
    return asked[0].request.repos if asked and not answered else ()
