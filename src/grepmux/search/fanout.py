"""Asks the backends at once, and folds their pages into one set of results and one account of what happened."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import anyio

from grepmux.api import BadInput, GrepmuxError, Hit, LineSource, Mode, Page, Repo, State, current_call, gather
from grepmux.host.running import Outcome, Report
from grepmux.search.identity import Identities
from grepmux.search.keywords import rank_by_keywords
from grepmux.search.plan import Feed
from grepmux.search.results import MATCHES, FileResult, Results
from grepmux.search.scope import Scope
from grepmux.search.worktree import correct, local_file, read_lines

# Ranks become scores on this curve. Scores of one file are not added up: a weaker engine would drag a better one down.
_RANK_OFFSET = 5
_KEYWORD_WEIGHT = 1.25
_WORST_FIRST = (State.FAILED, State.TIMED_OUT, State.PAUSED, State.PARTIAL, State.INDEXING, State.OK, State.SKIPPED)


@dataclass
class Account:
    """What was searched, skipped or failed."""

    reports: list[Report] = field(default_factory=list)
    errors: list[GrepmuxError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    searched: int | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    stale_lines: int = 0
    """Lines of a remote index that are gone from the working tree."""

    def report_of(self, name: str) -> Report:
        """One report for a backend that was asked several times: the worst."""
        own = [report for report in self.reports if report.name == name] or [Report(name, State.SKIPPED)]
        state = min((report.state for report in own), key=_WORST_FIRST.index)
        return Report(name, state, "; ".join(dict.fromkeys(r.detail for r in own if r.state is state and r.detail)))


class FanOut:
    def __init__(self, scope: Scope, identities: Identities, results: Results) -> None:
        self.scope = scope
        self.results = results
        self.account = Account()
        self.feeds: list[Feed] = []
        self.identities = identities
        self._ranks: Counter[Feed] = Counter()
        self._semantic_repos: set[str] = set()

    async def fetch(self, feeds: Sequence[Feed], since: float) -> list[tuple[Feed, Page]]:
        """The next page of each feed that answers by its deadline, counted from `since`."""
        self.feeds += [feed for feed in feeds if feed not in self.feeds]

        async def ask(feed: Feed) -> Outcome[Page]:
            return await feed.running.attempt(lambda: _checked_page(feed), since=since, seconds=_seconds_for(feed))

        pages = []
        for feed, outcome in zip(feeds, await gather(ask, feeds), strict=True):
            page = outcome.value
            feed.token, feed.done = (None, True) if page is None else (page.next_token, page.next_token is None)
            if page is None:
                self.account.reports.append(outcome.report)
                self.account.errors += [outcome.error] if outcome.error else []
            else:
                self.account.reports.append(Report(feed.running.name, page.state, page.detail))
                feed.answered |= page.state in (State.OK, State.PARTIAL, State.INDEXING)
                pages.append((feed, page))
        return pages

    async def merge(self, pages: Sequence[tuple[Feed, Page]]) -> None:
        """Local backends go first, and each group in the configuration's order."""
        by_keywords: list[tuple[Feed, Hit, FileResult]] = []
        for feed, page in sorted(pages, key=lambda pair: (pair[0].running.backend.remote, pair[0].ranked)):
            if not feed.ranked:
                self._count(feed, page)
            elif feed.query.mode is Mode.SEMANTIC and page.state is State.OK and not feed.running.backend.remote:
                self._semantic_repos.update(repo.name for repo in feed.request.repos)
            for hit, local, remote_only in await self._placed(feed, page.hits):
                if feed.ranked and self._adds_nothing(feed, hit, local):
                    continue
                file = self.results.file(feed, hit.repo, hit.path, local)
                file.remote_only, file.read_at = remote_only, file.read_at or time.time_ns()
                if not feed.ranked:
                    self._add_exact(feed, hit, file)
                elif feed.query.mode is Mode.KEYWORDS:
                    by_keywords.append((feed, hit, file))
                else:
                    self._ranks[feed] += 1
                    file.score = max(file.score, feed.running.config.common.weight / (_RANK_OFFSET + self._ranks[feed]))
                    file.chunks = file.chunks or hit.spans
        if by_keywords:
            await self._add_keyword_hits(by_keywords)

    def _add_exact(self, feed: Feed, hit: Hit, file: FileResult) -> None:
        if file.source is None and file.local and isinstance(feed.running.backend, LineSource) and _is_plain(feed):
            file.source, file.counted, file.fetched = feed, len(hit.spans), len(hit.spans)
        self.results.add_exact(file, hit.spans)

    def _count(self, feed: Feed, page: Page) -> None:
        if page.searched is not None:
            self.account.searched = (self.account.searched or 0) + page.searched
        self.account.skipped.update(page.skipped)
        request, file_of = feed.request, self.results.file
        for name, counts in page.counted.items():
            local = None if feed.running.backend.remote else self.scope.local_named(name)
            public = name if local else self.identities.public_name(feed.running, name)
            filtered = request.paths or request.language or self.results.show == "tests"
            for path, count in counts.items():
                if not filtered or (request.keeps(path) and self.results.wants(path)):
                    file = file_of(feed, public, path, local)
                    if file.source is None:
                        file.source, file.counted, file.tier = feed, count, min(file.tier, MATCHES)

    async def _placed(self, feed: Feed, hits: Sequence[Hit]) -> list[tuple[Hit, Repo | None, bool]]:
        """The hits under public names, each with its local repository and whether the file is only remote."""
        kept = [hit for hit in hits if feed.request.keeps(hit.path) and self.results.wants(hit.path)]
        if feed.query.mode is Mode.SYMBOL and not _is_plain(feed):
            kept = [replace(h, spans=tuple(s for s in h.spans if feed.query.find(s.text) is not None)) for h in kept]
            kept = [hit for hit in kept if hit.spans]
        if not feed.running.backend.remote:
            placed = [(hit, self.scope.local_named(hit.repo), False) for hit in kept]
        else:
            names = {name: self.identities.public_name(feed.running, name) for name in {hit.repo for hit in kept}}
            kept = [replace(hit, repo=names[hit.repo]) for hit in kept]
            placed = await anyio.to_thread.run_sync(self._override, kept) if kept else []
        if not feed.done:
            feed.keys.update((hit.repo, hit.path) for hit, _, _ in placed)
        return placed

    def _override(self, hits: Sequence[Hit]) -> list[tuple[Hit, Repo | None, bool]]:
        placed: list[tuple[Hit, Repo | None, bool]] = []
        for hit in hits:
            repo = self.scope.local_named(hit.repo)
            file = local_file(repo, hit.path) if repo else None
            if file is None:
                placed.append((hit, None, repo is not None))
                continue
            lines = read_lines(file)
            spans = tuple(correct(hit.spans, lines or ()))
            self.account.stale_lines += 0 if lines is None else len(hit.spans) - len(spans)
            if spans or not hit.spans or (hit.repo, hit.path) in self.results.files:
                placed.append((replace(hit, spans=spans), repo, False))
        return placed

    def _adds_nothing(self, feed: Feed, hit: Hit, local: Repo | None) -> bool:
        """A file that the semantic engine has seen and passed over gains nothing from a remote keyword search."""
        covered = local is not None and local.name in self._semantic_repos
        return covered and feed.running.backend.remote and (hit.repo, hit.path) not in self.results.files

    async def _add_keyword_hits(self, found: Sequence[tuple[Feed, Hit, FileResult]]) -> None:
        keywords = found[0][0].query.keywords
        ranked = await anyio.to_thread.run_sync(rank_by_keywords, [hit for _, hit, _ in found], keywords)
        order = sorted(range(len(found)), key=lambda position: (-ranked[position][0], found[position][2].key))
        for rank, position in enumerate(order, 1):
            (feed, _, file), (quality, chunk) = found[position], ranked[position]
            if file.local is None or file.local.name not in self._semantic_repos:
                weight = feed.running.config.common.weight * min(0.95, _KEYWORD_WEIGHT * quality)
                file.score = max(file.score, weight / (_RANK_OFFSET + self._ranks[feed] + rank))
                file.chunks = file.chunks or ((chunk,) if chunk else ())
        self._ranks.update(feed for feed, _, _ in found)


def _seconds_for(feed: Feed) -> float:
    """A command cannot ask again once an index is ready, so it waits for the index."""
    backend = feed.running.backend
    needs_index = not backend.remote and backend.modes <= {Mode.SYMBOL, Mode.SEMANTIC}
    return math.inf if needs_index and current_call().waits else feed.running.deadline


def _is_plain(feed: Feed) -> bool:
    """Whether the backend was asked the query as it stands, so that its lines need no check."""
    return feed.request.query.mode is feed.query.mode or feed.query.mode is not Mode.SYMBOL


async def _checked_page(feed: Feed) -> Page:
    """A plugin's mistake must fail its own backend, not the merge."""
    page = await feed.running.backend.search(feed.request, feed.token)
    if not isinstance(page, Page) or not all(isinstance(hit, Hit) for hit in page.hits):
        raise TypeError("search must return a Page of Hit objects")
    if page.counted and not isinstance(feed.running.backend, LineSource):
        raise TypeError("a backend that returns `counted` must implement LineSource")
    if page.next_token is not None and page.next_token == feed.token:
        raise TypeError("search returned the token that it was given")
    return page


def rejection(account: Account) -> BadInput | None:
    """The complaint of a backend that found the request itself wrong."""
    return next((error for error in account.errors if isinstance(error, BadInput)), None)
