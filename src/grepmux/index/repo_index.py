"""The `CodeIndex` of one repository. No answer waits for the background build, and none trusts an unchecked entry."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol, TypeAlias, TypeVar

import anyio
from anyio import to_thread

from grepmux.api import (
    Found,
    Job,
    Jobs,
    Located,
    Mode,
    Names,
    Page,
    ParsedFile,
    Query,
    Repo,
    Scanner,
    Snapshot,
    Source,
    current_call,
)
from grepmux.api.index import Meant
from grepmux.index.codec import fold
from grepmux.index.freshness.tree import FileTree
from grepmux.index.parses import Parses
from grepmux.index.resolution.resolver import Resolver
from grepmux.index.symbols.builder import FEW_FILES, Builder
from grepmux.index.symbols.entries import TOO_LARGE, FileEntry
from grepmux.index.symbols.inventory import Inventory
from grepmux.index.symbols.on_demand import OnDemand, ParseBudget, best_first
from grepmux.index.symbols.similar import MAX_NAME, Vocabulary, pieces_of
from grepmux.index.symbols.sync import InventorySync

T = TypeVar("T")
Keeps: TypeAlias = Callable[[str], bool] | None

_BESIDE_SEARCH = ParseBudget(files_read=400, likely_bytes=150_000, other_bytes=50_000, seconds=2)
_FOR_SUGGESTIONS = ParseBudget(files_read=400, likely_bytes=0, other_bytes=400_000, seconds=1)
_FOR_LOOK_UP = ParseBudget(files_read=4000, likely_bytes=4_000_000, other_bytes=4_000_000, seconds=4)
_MAX_DEFINING_BESIDE_SEARCH = 100
_MAX_CHECKED_BESIDE_SEARCH = 400
_MAX_NAMED_TO_SCANNER = 500
_FILES_FOR_A_SUGGESTION = 5


class TextIndexes(Protocol):
    def describe_text(self, repo: Repo) -> str: ...

    async def text_built(self, repo: Repo) -> None: ...


class RepoIndex:
    def __init__(
        self, tree: FileTree, parses: Parses, builder: Builder, scanner: Scanner, jobs: Jobs, text: TextIndexes
    ) -> None:
        repo = tree.repo
        self._text = text
        self.inventory = Inventory(parses.parser.fingerprint)
        self.sync = InventorySync(tree, self.inventory, parses, jobs)
        self._repo, self._parses, self._builder, self._scanner, self._jobs = repo, parses, builder, scanner, jobs
        self._root = str(repo.root)
        self._vocabulary = Vocabulary()
        self._resolver = Resolver(repo, self, parses, scanner)

    async def outlines(self, paths: Sequence[str]) -> Mapping[str, ParsedFile]:
        return await self._on_demand(lambda demand: self._parses.outlines(demand.folder, demand.entries(paths)))

    async def sources(self, paths: Sequence[str], *, references: bool = True) -> Mapping[str, Source]:
        return await self._on_demand(lambda demand: demand.sources(paths, references=references))

    async def texts(self, paths: Sequence[str]) -> Mapping[str, tuple[str, str]]:
        return await self._on_demand(lambda demand: demand.texts(paths))

    async def definitions(
        self, name: str, *, ignore_case: bool = False, among: Collection[str] | None = None, keeps: Keeps = None
    ) -> Found:
        if among is not None:
            if not (chosen := self._may_define(among, name)):
                return Found()
            return await self._on_demand(lambda demand: self._definitions_among(demand, chosen, name, ignore_case))
        query = Query(name, Mode.SYMBOL, not ignore_case)
        pending, too_large = await self._catch_up(query, keeps), await self._unparsed(query, keeps)
        paths = self._defining(f"\n{fold(name)}\n", keeps)
        located, lines = await self._on_demand(lambda demand: self._locate(demand, paths, name, ignore_case))
        return Found(located, pending, too_large, lines, self.inventory.trouble(keeps))

    async def resolve(self, query: Query, *, keeps: Keeps = None) -> Page:
        return await self._resolver.resolve(query, keeps)

    async def meaning(self, path: str, offset: int) -> Sequence[Meant]:
        return await self._resolver.meaning(path, offset)

    async def names_containing(self, part: str, *, keeps: Keeps = None) -> Names:
        query = Query(part, Mode.LITERAL, case_sensitive=False)
        pending, too_large = await self._catch_up(query, keeps), await self._unparsed(query, keeps)
        folded = fold(part)
        paths = self._defining(folded, keeps)

        def collect(demand: OnDemand) -> dict[str, list[str]]:
            names = {path: str(entry.names).split("\n") for path, entry in demand.entries(paths).items()}
            found = {path: [name for name in own if name and folded in name] for path, own in names.items()}
            return {path: matching for path, matching in found.items() if matching}

        return Names(await self._on_demand(collect), pending, too_large, self.inventory.trouble(keeps))

    async def near_names(self, name: str, limit: int = 3) -> Sequence[Located]:
        folded = fold(name)
        if not 2 < len(folded) <= MAX_NAME:
            return ()
        query = Query(name, Mode.KEYWORDS, case_sensitive=False, keywords=pieces_of(folded))
        await self._parse_likeliest(await self._pending_with(query, None), query, _FOR_SUGGESTIONS)

        def suggest(demand: OnDemand) -> list[Located]:
            self._vocabulary.learn(self.inventory)
            found: dict[str, Located] = {}
            for near, path in self._vocabulary.closest(folded, 2 * limit + 1).items():
                if len(found) >= limit:
                    break
                # A name that differs only in case may have its other spellings in other files.
                is_known = near != folded and path in self.inventory.stamps
                places = self._locate(demand, [path], near, ignore_case=True)[0] if is_known else []
                if not places:
                    paths = best_first(self._defining(f"\n{near}\n", None))[:_FILES_FOR_A_SUGGESTION]
                    places = self._locate(demand, paths, near, ignore_case=True)[0]
                for located in places:
                    if located.definition.name != name:
                        found.setdefault(located.definition.name, located)
            return list(found.values())[:limit]

        return await self._on_demand(suggest)

    async def snapshot(self) -> Snapshot:
        await self.sync.check()
        self.start_build()
        return self.inventory.snapshot()

    async def ready(self) -> Snapshot:
        await self.sync.check()
        while build := self.start_build():
            await build.result()
        return self.inventory.snapshot()

    async def changed(self, version: int) -> None:
        await self.inventory.passed(version)

    async def forget(self) -> bool:
        known = bool(self.inventory.entries)
        self.inventory.clear()
        return await to_thread.run_sync(self._parses.store.forget, self._root) or known

    def language_for(self, path: str) -> str | None:
        return self._parses.parser.language_for(path)

    def describe(self) -> str:
        unloaded = "not loaded yet; files are parsed, or taken from the cache, as calls need them"
        parses = self.inventory.summary() if self.inventory.listed else unloaded
        return " | ".join(filter(None, [parses, self._text.describe_text(self._repo)]))

    def start_build(self) -> Job[None] | None:
        """Index what is pending, if anything is."""
        if not self.inventory.pending:
            return None
        background = not current_call().waits
        return self._jobs.start((self, "build"), lambda: self._build(background))

    async def _build(self, background: bool) -> None:
        # The text index takes a twentieth of the time, and speeds up the look-ups that come meanwhile too.
        if background and len(self.inventory.pending) > FEW_FILES:
            await self._text.text_built(self._repo)
        await self._builder.build(self._root, self.inventory, background=background)

    async def _catch_up(self, query: Query, keeps: Keeps) -> int:
        """Index the pending files that match. Counts those of them that stay pending."""
        pending = await self._pending_with(query, keeps)
        left = await self._parse_likeliest(pending, query, _FOR_LOOK_UP)
        if not query.text.isascii():
            # A scan cannot find such a name in a file of a legacy encoding, so any pending file may hold it.
            pending = set(filter(keeps, self.inventory.pending))
            left = await self._parse_likeliest(pending, query, _FOR_LOOK_UP)
        # No second call follows a command, so it goes on for as long as its deadline allows.
        while left and current_call().waits and _seconds_left() > _FOR_LOOK_UP.seconds:
            before, left = left, await self._parse_likeliest(pending & self.inventory.pending, query, _FOR_LOOK_UP)
            if left >= before:
                break
        return left

    async def _pending_with(self, query: Query, keeps: Keeps) -> set[str]:
        await self.sync.check()
        # A command would end the build before it got anywhere.
        if not current_call().waits:
            self.start_build()
        return await self._matching(query, self.inventory.pending, keeps)

    async def _parse_likeliest(self, paths: Collection[str], query: Query, budget: ParseBudget) -> int:
        if not paths:
            return 0
        in_time = budget._replace(seconds=min(budget.seconds, _seconds_left() / 2))
        return (await self._on_demand(lambda demand: demand.likeliest(paths, query, in_time)))[1]

    async def _unparsed(self, query: Query, keeps: Keeps) -> int:
        """How many source files that will never be parsed hold the query's text."""
        return len(await self._matching(query, list(filter(self.language_for, self.inventory.unparsed())), keeps))

    async def _matching(self, query: Query, files: Collection[str], keeps: Keeps) -> set[str]:
        """Those of these files that hold the query's text."""
        paths = set(files)
        only = sorted(filter(keeps, paths)) if len(paths) <= _MAX_NAMED_TO_SCANNER else None
        if only == []:
            return set()
        counts = await self._scanner.count(self._repo, query, only=only)
        found = paths.intersection(counts.lines)
        if counts.trouble:
            # Reading them is what records that they cannot be read.
            found.update(await to_thread.run_sync(self._unreadable, paths))
        return set(filter(keeps, found))

    def _unreadable(self, paths: Collection[str]) -> list[str]:
        return [path for path in paths if not os.access(f"{self._root}/{path}", os.R_OK)]

    def _defining(self, needle: str, keeps: Keeps) -> list[str]:
        """The indexed files whose names hold `needle`. A plain scan takes a few milliseconds for 20,000 files."""
        inventory = self.inventory
        paths = [path for path, entry in inventory.entries.copy().items() if needle in entry.names]
        return [path for path in filter(keeps, paths) if path in inventory.stamps and path not in inventory.pending]

    def _may_define(self, among: Collection[str], name: str) -> Collection[str]:
        """Those of these files that are worth a look."""
        inventory, changed = self.inventory, self.sync.changed_since_check()
        # Where changes are unknown, a stat for each of many files would cost a fair part of the scan itself. Passing
        # over those that did not define the name when last read can only cost a new definition its place at the top.
        if changed is None and (len(among) <= _MAX_CHECKED_BESIDE_SEARCH or not inventory.listed):
            return among
        wanted, needle = set(among), f"\n{fold(name)}\n"
        # Many are visited sooner in the order in which they lie in memory.
        known = inventory.entries if len(wanted) > len(inventory.entries) / 4 else inventory.entries.keys() & wanted
        entries = ((path, inventory.entries[path]) for path in known if path in wanted)
        defining = [path for path, entry in entries if needle in entry.names or entry.reason == TOO_LARGE]
        doubtful = wanted & inventory.pending, wanted.intersection(changed or ())
        return wanted.difference(inventory.entries).union(defining, *doubtful)

    def _definitions_among(self, demand: OnDemand, among: Collection[str], name: str, ignore_case: bool) -> Found:
        exclusions = self.sync.exclusions = self.sync.exclusions.reread(demand.folder)
        needle = f"\n{fold(name)}\n"
        paths = [path for path in among if path not in exclusions] if exclusions else among
        entries = demand.unchanged(paths)
        unknown = [path for path in paths if path not in entries]
        fresh, pending = demand.likeliest(unknown, Query(name, Mode.SYMBOL, not ignore_case), _BESIDE_SEARCH)
        entries |= fresh
        defining = best_first([path for path, entry in entries.items() if needle in entry.names])
        chosen = {path: entries[path] for path in defining[:_MAX_DEFINING_BESIDE_SEARCH]}
        located, lines = self._named(demand, chosen, name, ignore_case)
        too_large = sum(entry.reason == TOO_LARGE and bool(self.language_for(path)) for path, entry in entries.items())
        return Found(located, pending + len(defining) - len(chosen), too_large, lines)

    def _locate(
        self, demand: OnDemand, paths: Collection[str], name: str, ignore_case: bool
    ) -> tuple[list[Located], list[str]]:
        entries = demand.entries(paths)
        ordered = {path: entries[path] for path in best_first(entries) if entries[path].names}
        return self._named(demand, ordered, name, ignore_case)

    def _named(
        self, demand: OnDemand, entries: Mapping[str, FileEntry], name: str, ignore_case: bool
    ) -> tuple[list[Located], list[str]]:
        located, lines = [], []
        for path, definition, line in self._parses.named(demand.folder, entries, fold(name)):
            if demand.abandoned.is_set():
                break
            if ignore_case or definition.name == name:
                located.append(Located(path, definition))
                lines.append(line)
        return located, lines

    async def _on_demand(self, work: Callable[[OnDemand], T]) -> T:
        """Run blocking work. If the call is cancelled, the work ends after its current file, whose parse is kept."""
        demand = OnDemand(self._parses, self._root, self.inventory.entries, saved_are_known=self.inventory.listed)

        def work_and_save() -> T:
            result = work(demand)
            self._parses.store.save()
            return result

        try:
            result = await to_thread.run_sync(work_and_save, abandon_on_cancel=True)
        finally:
            demand.abandoned.set()
        self.inventory.record(demand.learnt)
        return result


def _seconds_left() -> float:
    return anyio.current_effective_deadline() - anyio.current_time()
