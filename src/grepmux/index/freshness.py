"""Bringing a ledger up to date with the disk: by a sweep of a small tree, by a watcher on a large one."""

import os
import time
from collections.abc import Collection, Mapping

import anyio
from anyio import to_thread

from grepmux.api import Jobs, Repo, Scanner, current_call
from grepmux.index.entries import Entry
from grepmux.index.exclusions import EXCLUSION_FILES, Exclusions
from grepmux.index.folder import Folder
from grepmux.index.ledger import Ledger
from grepmux.index.parses import Parses
from grepmux.index.watcher import Watcher, watch

WATCH_ABOVE = 3000
"""Files. A sweep of this many takes about 50 ms. A count, unlike a timing, decides alike on a busy machine."""

_RULE_FILES = frozenset({".gitignore", ".ignore", ".rgignore", ".git", *EXCLUSION_FILES})
_GIT_EXCLUDE = ".git/info/exclude"
_AUDIT_SECONDS = 60.0
_MAX_HIDDEN = 50_000


class Freshness:
    def __init__(self, repo: Repo, ledger: Ledger, parses: Parses, scanner: Scanner, jobs: Jobs) -> None:
        self.exclusions = Exclusions()
        self.problem = ""
        self._repo, self._ledger, self._parses, self._scanner, self._jobs = repo, ledger, parses, scanner, jobs
        self._root = str(repo.root)
        self._lock = anyio.Lock()
        self._rounds = self._generation = 0
        self._swept_at: float | None = None
        """None when the next check has to be a sweep."""
        self._watcher: Watcher | None = None
        self._watched_inode = 0
        self._hidden: set[str] = set()
        """Files that changed and that a sweep then did not list. A busy log must not cost a sweep each time."""

    @property
    def watched(self) -> bool:
        return self._watcher is not None

    async def check(self) -> None:
        """Make the ledger reflect all that happened before this call."""
        # A round that is under way may already have passed the caller's edit, so callers share the next one.
        may_watch = not current_call().waits
        await self._jobs.start((self, self._rounds + 1), lambda: self._round(may_watch)).result()
        if self.watched and self._swept_at is not None and time.monotonic() - self._swept_at > _AUDIT_SECONDS:
            self._jobs.start((self, "audit"), self._audit)

    def close(self) -> None:
        watcher, self._watcher = self._watcher, None
        if watcher is not None:
            watcher.close()

    async def _audit(self) -> None:
        """Catch what no watcher sees: another machine's writes to a network drive, or a global ignore file."""
        async with self._lock:
            self._swept_at = time.monotonic()
            await self._sweep(may_watch=False)

    async def _round(self, may_watch: bool) -> None:
        async with self._lock:
            self._rounds += 1
            generation = self._parses.store.database.generation
            if self._ledger.listed and generation != self._generation:
                # The cache lost its parses. Let the build make them again, not each look-up.
                self._ledger.clear()
            self._generation = generation
            # Until this round has succeeded, the changes that it took from the watcher exist nowhere else.
            swept_at, self._swept_at = self._swept_at, None
            touched = await to_thread.run_sync(self._touched) if self.watched else None
            if touched is None or swept_at is None or any(map(_changes_rules, touched)):
                self._hidden.clear()
                await self._sweep(may_watch)
            elif strangers := await self._follow(touched):
                # Only a file that was there all through the sweep was passed over on purpose.
                before = await to_thread.run_sync(self._unlisted_files, strangers)
                await self._sweep(may_watch)
                self._hidden |= await to_thread.run_sync(self._unlisted_files, before)
            else:
                self._swept_at = swept_at

    def _touched(self) -> set[str] | None:
        try:
            if self._watcher is None or _inode(self._root) != self._watched_inode:
                self.close()
                return None
            touched = self._watcher.changes()
        except OSError as error:
            self._give_up_watching(error)
            return None
        return touched and {path for path in touched if path == _GIT_EXCLUDE or "/.git/" not in f"/{path}"}

    async def _follow(self, touched: set[str]) -> set[str]:
        """Look at the known files among `touched`. Gives the paths that only a sweep can judge."""
        ledger = self._ledger
        known = {path for path in touched | ledger.doubtful if path in ledger.stamps}
        others = touched - known - self._hidden
        if not known and not others:
            return set()
        stamps = await self._examine(known)
        gone = known - stamps.keys()
        ledger.update(stamps, gone)
        self._parses.store.add_entries(self._root, dict.fromkeys(gone))
        return await to_thread.run_sync(self._strangers, others | gone) if others or gone else set()

    def _strangers(self, paths: set[str]) -> set[str]:
        """Those of these paths that exist, or that were excluded files or folders of listed files."""
        present = {path for path in paths if os.path.lexists(os.path.join(self._root, path))}
        if present or not paths.isdisjoint(self._ledger.excluded):
            return paths
        folders = {path.rpartition("/")[0] for path in [*self._ledger.stamps, *self._ledger.excluded]}
        above = tuple(f"{path}/" for path in paths)
        return paths if any(f"{folder}/".startswith(above) for folder in folders) else set()

    def _unlisted_files(self, paths: set[str]) -> set[str]:
        if len(self._hidden) + len(paths) > _MAX_HIDDEN:
            return set()
        return set(self._folder().stamps(paths - self._ledger.stamps.keys() - self._ledger.excluded))

    async def _sweep(self, may_watch: bool) -> None:
        ledger = self._ledger
        paths = await self._scanner.files(self._repo)
        if may_watch and len(paths) > WATCH_ABOVE and not self.watched and not self.problem:
            await to_thread.run_sync(self._start_watching)
            # Files made before the watcher began are in neither its events nor the first listing.
            paths = await self._scanner.files(self._repo)
        if not ledger.listed:
            ledger.entries = await to_thread.run_sync(self._saved_entries) | ledger.entries
        excluded = await to_thread.run_sync(self._excluded, paths)
        stamps = await self._examine([path for path in paths if path not in excluded] if excluded else paths)
        gone = (ledger.stamps.keys() | ledger.entries.keys()) - stamps.keys()
        ledger.update(stamps, gone, excluded)
        self._parses.store.add_entries(self._root, dict.fromkeys(gone))
        self._swept_at = time.monotonic()

    def _saved_entries(self) -> dict[str, Entry]:
        self._parses.store.touch(self._root)
        return self._parses.store.entries(self._root)

    def _excluded(self, paths: Collection[str]) -> frozenset[str]:
        exclusions = self.exclusions = self.exclusions.reread(self._folder())
        return frozenset(path for path in paths if path in exclusions) if exclusions else frozenset()

    async def _examine(self, paths: Collection[str]) -> dict[str, int]:
        """These files' stamps. Where a stamp proves nothing, the bytes are compared and the entry is put right."""
        self._ledger.doubtful.clear()
        stamps, unsettled, confirmed = await to_thread.run_sync(self._compare, paths, self._ledger.entries)
        for path, entry in unsettled.items():
            if self._ledger.entries.get(path) is entry:
                del self._ledger.entries[path]
                if path in confirmed:
                    self._ledger.entries[path] = confirmed[path]
        return stamps

    def _compare(
        self, paths: Collection[str], entries: Mapping[str, Entry]
    ) -> tuple[dict[str, int], dict[str, Entry], dict[str, Entry]]:
        folder = self._folder()
        stamps = folder.stamps(paths)
        unsettled = {path: entry for path in stamps if (entry := entries.get(path)) and not entry.settled}
        confirmed = {
            path: read[0]._replace(names=entry.names)
            for path, entry in unsettled.items()
            if (read := folder.read(path)) and (read[0].digest, read[0].reason) == (entry.digest, entry.reason)
        }
        self._parses.store.add_entries(self._root, {path: entry for path, entry in confirmed.items() if entry.settled})
        return stamps, unsettled, confirmed

    def _start_watching(self) -> None:
        try:
            self._watched_inode = _inode(self._root)
            self._watcher = watch(self._root)
        except OSError as error:
            self._give_up_watching(error)

    def _give_up_watching(self, error: OSError) -> None:
        self.close()
        self.problem = (
            f"{self._repo.name} cannot be watched ({error.strerror or error}), so each look-up checks every file. "
            "Answers stay right, but are slower until the next start."
        )

    def _folder(self) -> Folder:
        return self._parses.folder(self._root)


def _changes_rules(path: str) -> bool:
    return path == _GIT_EXCLUDE or path.rpartition("/")[2] in _RULE_FILES


def _inode(folder: str) -> int:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return 0
