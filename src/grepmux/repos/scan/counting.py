"""One search of any number of repositories, from what is known of their files to their counts."""

import time
from collections.abc import Sequence
from dataclasses import replace

from anyio import to_thread

from grepmux.api import Counts, Repo, language_of
from grepmux.repos.scan.contents import Content, Contents
from grepmux.repos.scan.engine import Found, trouble_in
from grepmux.repos.scan.fileset import FileSets, Snapshot
from grepmux.repos.scan.patterns import ascii_clue
from grepmux.repos.scan.plan import Plan, Scope, are_many
from grepmux.repos.scan.reading import Reading
from grepmux.repos.scan.walk import by_folder

_SMALL_TREE = 300
_CENSUS_SECONDS = 60


class Counting:
    """No repository's folder may hold another's."""

    def __init__(self, reading: Reading, sets: FileSets, contents: Contents, scope: Scope) -> None:
        self._reading, self._sets, self._contents, self._scope = reading, sets, contents, scope
        self._engine, self._query = reading.engine, reading.query
        self._troubles: dict[str, str] = {}

    async def plans(self, repos: Sequence[Repo], ignored: bool) -> list[Plan]:
        """For repositories that no index knows."""
        clue = ascii_clue(self._query) if self._reading.needs_decoding and self._engine.walks else None
        # Without a clue, any file may be one to decode, and so the list must be whole.
        reads_all = self._reading.needs_decoding and clue is None
        snapshots = await (self._sets.afresh if reads_all else self._sets.current)(self._engine, repos, ignored)
        if sum(len(snapshot.listing.paths) for snapshot in snapshots) <= _SMALL_TREE:
            await self._take_census(snapshots)
        if not self._engine.walks:
            plans = [
                Plan.for_files(repo, self._scope.kept(each.listing.paths))
                for repo, each in zip(repos, snapshots, strict=True)
            ]
            return [
                replace(plan, listing=each.listing, snapshot=each) for plan, each in zip(plans, snapshots, strict=True)
            ]
        plans = await to_thread.run_sync(lambda: [self._walking(each, reads_all) for each in snapshots])
        if clue is None:
            return plans
        holding = await self._engine.holding(clue, [plan.walk for plan in plans if plan.walk])
        self._troubles |= holding.troubles
        paths = by_folder(holding.counts, [plan.prefix for plan in plans])
        return [self._among(plan, self._scope.kept(paths[plan.prefix])) for plan in plans]

    async def counts(self, plans: Sequence[Plan]) -> list[Counts]:
        found = await self._search(plans)
        if not found.counts and await self._renewed_census([plan.snapshot for plan in plans if plan.snapshot]):
            # It shows the files that the program misreads, which no walk does.
            late = [Plan(plan.prefix, suspects=self._misread(plan.snapshot)) for plan in plans if plan.snapshot]
            found.add(await self._search(late))
        prefixes = [plan.prefix for plan in plans]
        paths = by_folder(found.counts, prefixes) if len(plans) > 1 else {}
        return [self._counts_of(plan, found, paths.get(plan.prefix)) for plan in plans]

    def _walking(self, snapshot: Snapshot, reads_all: bool) -> Plan:
        walk, listing = snapshot.walk, snapshot.listing
        binary = [
            path for path in snapshot.bulky if self._contents.of(walk.prefix + path, whole=False) is Content.BINARY
        ]
        named = self._scope.kept(listing.unwalked)
        suspects = self._scope.kept(listing.paths) if reads_all else [*named, *self._misread(snapshot)]
        return Plan(walk.prefix, walk.narrowed(self._scope.within, binary), named, suspects, listing, snapshot)

    def _misread(self, snapshot: Snapshot) -> list[str]:
        paths = (path for path, content in snapshot.census.items() if content in self._engine.misreads)
        return self._scope.kept(path for path in paths if path in snapshot.paths)

    def _among(self, plan: Plan, paths: Sequence[str]) -> Plan:
        """`plan` for a walk of which only these files can match."""
        plan = replace(plan, suspects=[*plan.suspects, *paths])
        return (
            plan
            if plan.listing and are_many(paths, plan.listing)
            else replace(plan, walk=None, named=[*plan.named, *paths])
        )

    async def _search(self, plans: Sequence[Plan]) -> Found:
        suspects = dict.fromkeys(plan.prefix + path for plan in plans for path in plan.suspects)
        unusual = await self._reading.unusual(list(suspects))
        named = (plan.prefix + path for plan in plans for path in plan.named)
        walks = [plan.walk for plan in plans if plan.walk]
        found = await self._engine.count(
            self._query, walks, [file for file in dict.fromkeys(named) if file not in unusual]
        )
        found.troubles |= self._troubles
        found.drop(unusual)
        # A source file's name is taken at its word where many files match; `lines` looks at those that are shown.
        unseen = [file for file in found.counts if file not in suspects]
        if len(unseen) > _SMALL_TREE and (
            not self._reading.reads_whole or all(plan.snapshot is None for plan in plans)
        ):
            unseen = [file for file in unseen if language_of(file) is None]
        unusual |= await self._reading.unusual(unseen)
        found.drop(unusual)
        found.add(await self._reading.in_copies(unusual, lambda copies: self._engine.count(self._query, (), copies)))
        found.drop([plan.prefix + path for plan in plans if plan.listing for path in plan.listing.overwalked])
        return found

    async def _renewed_census(self, snapshots: Sequence[Snapshot]) -> bool:
        now = time.monotonic()
        old = [each for each in snapshots if each.census_time is None or now - each.census_time > _CENSUS_SECONDS]
        await self._take_census(old)
        return bool(old)

    async def _take_census(self, snapshots: Sequence[Snapshot]) -> None:
        files = (each.walk.prefix + path for each in snapshots for path in each.listing.paths)
        unusual = await self._contents.unusual(files, whole=False)
        paths = by_folder(unusual, [each.walk.prefix for each in snapshots])
        for each in snapshots:
            each.census = {path: unusual[each.walk.prefix + path] for path in paths[each.walk.prefix]}
            each.census_time = time.monotonic()

    def _counts_of(self, plan: Plan, found: Found, paths: Sequence[str] | None) -> Counts:
        start, prefix = len(plan.prefix), plan.prefix
        if paths is None:
            lines = {file[start:]: count for file, count in found.counts.items()}
        else:
            lines = {path: found.counts[prefix + path] for path in paths}
        has_spans = len(found.spans) == len(found.counts)
        spans = {path: found.spans[prefix + path] for path in lines} if has_spans else None
        trouble = trouble_in(prefix, found.troubles)
        if plan.listing is None:
            return Counts(lines, trouble=trouble, spans=spans)
        # A walk meets the listing's unreadable folders again.
        is_repeated = plan.walk is not None and plan.listing.trouble.startswith("could not read")
        own = plan.listing.trouble.partition("); ")[2] if is_repeated else plan.listing.trouble
        trouble = "; ".join(dict.fromkeys(filter(None, (trouble, own))))
        listing = replace(plan.listing, trouble=trouble, absent=self._scope.absent(plan.listing))
        if found.counts:
            return Counts(lines, None, listing.skipped, listing.gap, spans)
        binary = (
            sum(kind is Content.BINARY for kind in plan.snapshot.census.values()) if plan.snapshot else plan.binary or 0
        )
        return Counts(
            lines, max(0, len(listing.paths) - binary), listing.skipped | {"binary": binary}, listing.gap, spans
        )
