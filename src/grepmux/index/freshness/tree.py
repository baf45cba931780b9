"""A repository's files with their stamps, as of the last check.

After `check`, every write that returned before it began has been told to the followers. A watched tree looks only at
what the kernel names, and any other is swept: listed again, with a stat for each file.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import anyio
from anyio import to_thread

from grepmux.api import FileList, Jobs, Origin, Repo, current_call
from grepmux.index.freshness.rules import RULE_NAMES, RuleStates, remembered, rule_files
from grepmux.index.freshness.stamps import stamp_files
from grepmux.index.freshness.watcher import Changes, TreeWatch, Watcher
from grepmux.repos.scan.scanner import TextScanner

_AUDIT_SECONDS = 120.0
_MAX_LISTED_ALONE = 100


class FileTree:
    """Changed only on the event loop."""

    def __init__(self, repo: Repo, watcher: Watcher, scanner: TextScanner, jobs: Jobs) -> None:
        self.repo, self.root = repo, str(repo.root)
        self.stamps: dict[str, int] = {}
        self.listing = FileList(self.stamps.keys())  # type: ignore[arg-type]
        """Its `paths` follow `stamps`."""
        self.problem = ""
        """Why it cannot be watched, and the fix."""
        self.version = 0
        """Grows with every change, and is 0 before the first check."""
        self.followers: list[Callable[[Collection[str]], None]] = []
        """Each is called with the files that are new, gone or perhaps changed."""
        self._watcher, self._scanner, self._jobs = watcher, scanner, jobs
        self._lock = anyio.Lock()
        self._rounds = 0
        self._watch: TreeWatch | None = None
        self._rules: dict[str, object] = {}
        self._unwatched_links: set[str] = set()
        self._swept_at = 0.0

    @property
    def needs_sweep(self) -> bool:
        return self._watch is None or self._watch.changes.lost or not self.version

    @property
    def is_watched(self) -> bool:
        return self._watch is not None

    @property
    def is_quiet(self) -> bool:
        """Whether no file has changed as of the last events that were collected. The ignore rules may have."""
        return not (self._watch is None or self._watch.changes or self._lock.locked() or self._unwatched_links)

    def is_current(self, rules: RuleStates) -> bool:
        """Whether a check would find nothing. The watcher must just have collected its events."""
        if not self.is_quiet:
            return False
        if time.monotonic() - self._swept_at > _AUDIT_SECONDS:
            self._jobs.start((self, "audit"), self._audit)
        return not self._rules_changed(rules)

    def is_unwritten(self) -> bool:
        """Whether the kernel knows of no change since the last check."""
        self._watcher.collect()
        return self.is_quiet

    async def check(self) -> None:
        self._watcher.collect()
        if not self.is_current(RuleStates()):
            # A round that is under way may already have passed the caller's edit, so callers share the next one.
            may_watch = not current_call().waits
            await self._jobs.start((self, self._rounds + 1), lambda: self._round(may_watch)).result()

    async def _round(self, may_watch: bool) -> None:
        async with self._lock:
            self._rounds += 1
            try:
                changes = self._watch.take() if self._watch else Changes(lost=True)
                if changes.lost or self._root_was_replaced() or not await self._follow(changes):
                    await self._sweep(may_watch)
            except BaseException:
                # The changes that this round took from the watcher exist nowhere else.
                if self._watch is not None:
                    self._watch.changes.lost = True
                raise

    async def _sweep(self, may_watch: bool) -> None:
        # The watches come first: what happens before them is seen by the listing, and what happens after by them.
        await to_thread.run_sync(self._watch_anew, may_watch)
        paths = await self._list()
        stamps = await to_thread.run_sync(self._stamp, paths)
        self._take_in(stamps, await to_thread.run_sync(_differences, self.stamps, stamps))
        self._swept_at = time.monotonic()

    async def _follow(self, changes: Changes) -> bool:
        """Look at what the watcher named. False if the watcher gave out."""
        known, named, folders = self.stamps.keys(), changes.named, changes.folders
        if folders and not await to_thread.run_sync(self._watch_folders, folders):
            return False
        touched = changes.written | named
        suspects = known & touched
        if folders:
            inside = tuple(f"{folder}/" for folder in folders)
            suspects |= await to_thread.run_sync(lambda: {path for path in known if path.startswith(inside)})
        # A write to an unknown file needs no look: the file was passed over when it was made.
        arrived = await to_thread.run_sync(self._present, (named - suspects) | folders) if named or folders else []
        lists_all = self._must_list_all(touched | folders, arrived)
        listed = set(await self._list(arrived)) if arrived and not lists_all else set()
        # Only a whole listing tells whether its trouble is over, and counts it right.
        if lists_all or (folders and self.listing.trouble):
            listed = set(await self._list())
            dropped = known - listed
        else:
            dropped = suspects - listed - touched
        examined = (suspects | self._unwatched_links | (listed - known)) - dropped
        stamps = await to_thread.run_sync(self._stamp, examined)
        differing = {path for path in examined | dropped if stamps.get(path) != self.stamps.get(path)}
        self._take_in(stamps, differing | (known & touched))
        return True

    async def _audit(self) -> None:
        """Catch what the kernel never reports: a write through a memory map that is still open."""
        self._swept_at = time.monotonic()
        before = self.stamps.copy()
        stamps, linked = await to_thread.run_sync(stamp_files, self.root, before)
        differing = await to_thread.run_sync(_differences, before, stamps)
        if self._watch is not None:
            self._watch.changes.written.update(differing, set(linked) if self._polls_links else ())

    async def _list(self, among: Sequence[str] | None = None) -> Sequence[str]:
        """The files, or at least those at and below `among`. What else the listing says is kept."""
        if self._watch is not None:
            rules = await to_thread.run_sync(self._read_rules, self._watch)
            # A partial listing leaves an earlier change of the rules to be noticed.
            self._rules = rules | self._rules if among else rules
        listed, before = await self._scanner.listing(self.repo, among=among), self.listing
        self.listing = replace(listed, paths=before.paths)
        if among:
            self.listing = replace(
                self.listing,
                trouble=before.trouble or listed.trouble,
                links=before.links,
                unwalked=[*{*before.unwalked, *listed.unwalked}],
                overwalked=before.overwalked | listed.overwalked,
            )
        if self.version and before.gap != self.listing.gap:
            self.version += 1
        return listed.paths

    def _must_list_all(self, touched: set[str], arrived: list[str]) -> bool:
        return (
            len(arrived) > _MAX_LISTED_ALONE
            or any(path.rpartition("/")[2] in RULE_NAMES for path in touched)
            or self._rules_changed(RuleStates())
            # Links are counted by a whole listing.
            or any(os.path.islink(f"{self.root}/{path}") for path in arrived)
        )

    def _take_in(self, stamps: Mapping[str, int], changed: Collection[str]) -> None:
        for path in changed:
            if path in stamps:
                self.stamps[path] = stamps[path]
            else:
                self.stamps.pop(path, None)
                self._unwatched_links.discard(path)
        if changed or not self.version:
            self.listing = replace(
                self.listing, unwalked=[path for path in self.listing.unwalked if path in self.stamps]
            )
            self.version += 1
            for follower in self.followers:
                follower(changed)

    def _stamp(self, paths: Collection[str]) -> dict[str, int]:
        if self._watch is not None and self.repo.origin is Origin.ROOT:
            covered = self._watch.covers_links
            self._watch.add_files(paths)
            if covered and not self._watch.covers_links:
                self._unwatched_links.update(stamp_files(self.root, self.stamps)[1])
        stamps, linked = stamp_files(self.root, paths)
        if self._polls_links:
            self._unwatched_links.update(linked)
        return stamps

    @property
    def _polls_links(self) -> bool:
        return self._watch is not None and not self._watch.covers_links

    def _present(self, paths: Iterable[str]) -> list[str]:
        return sorted(path for path in paths if os.path.lexists(f"{self.root}/{path}"))

    def _read_rules(self, watch: TreeWatch) -> dict[str, object]:
        files = rule_files(self.repo.root, watch.nested_clones) if self.repo.origin is Origin.ROOT else [self.root]
        return remembered(files)

    def _rules_changed(self, now: RuleStates) -> bool:
        return list(map(now.__getitem__, self._rules)) != list(self._rules.values())

    def _root_was_replaced(self) -> bool:
        return RuleStates()[self.root] != self._rules.get(self.root)

    def _watch_anew(self, may_watch: bool) -> None:
        self._stop_watching()
        try:
            self._watch = self._watcher.watch(self.root) if may_watch and not self.problem else None
        except OSError as error:
            self._give_up_watching(error)

    def _watch_folders(self, folders: Iterable[str]) -> bool:
        try:
            if self._watch is not None:
                self._watch.add_folders(folders)
        except OSError as error:
            self._give_up_watching(error)
        return self._watch is not None

    def _give_up_watching(self, error: OSError) -> None:
        self._stop_watching()
        self.problem = (
            f"{self.repo.name} cannot be watched ({error.strerror or error}), so each look-up checks every file. "
            "Answers stay right, but are slower until the next start."
        )

    def _stop_watching(self) -> None:
        watch, self._watch, self._unwatched_links = self._watch, None, set()
        if watch is not None:
            self._watcher.end(watch)


def _differences(before: Mapping[str, int], after: Mapping[str, int]) -> Collection[str]:
    if not before:
        return after.keys()
    return () if before == after else {path for path, _ in before.items() ^ after.items()}
