"""Keeping an inventory in step with its file tree."""

from collections.abc import Collection, Mapping

import anyio
from anyio import to_thread

from grepmux.api import Jobs
from grepmux.index.freshness.tree import FileTree
from grepmux.index.parses import Parses
from grepmux.index.symbols.entries import FileEntry
from grepmux.index.symbols.exclusions import Exclusions
from grepmux.index.symbols.inventory import Inventory


class InventorySync:
    def __init__(self, tree: FileTree, inventory: Inventory, parses: Parses, jobs: Jobs) -> None:
        self.exclusions = Exclusions()
        self._tree, self._inventory, self._parses, self._jobs = tree, inventory, parses, jobs
        self._lock = anyio.Lock()
        self._rounds = self._generation = 0
        self._applied = self.exclusions
        self._changed = set(tree.stamps)
        tree.followers.append(self._changed.update)

    async def check(self) -> None:
        """Make the inventory reflect all that happened before this call."""
        await self._tree.check()
        # As a job, so that a cancelled call loses none of the changes that it took.
        await self._jobs.start((self, self._rounds + 1), self._round).result()

    def changed_since_check(self) -> Collection[str] | None:
        """The files whose entries may be out of date although they are not pending. None if any may be."""
        is_known = self._inventory.listed and not self._lock.locked() and self._tree.is_unwritten()
        return self._changed | self._inventory.doubtful if is_known else None

    async def _round(self) -> None:
        inventory, tree, store = self._inventory, self._tree, self._parses.store
        async with self._lock:
            self._rounds += 1
            if inventory.listed and store.database.generation != self._generation:
                # The cache lost its parses. Let the build make them again, not each look-up.
                inventory.clear()
            self._generation = store.database.generation
            saved = {} if inventory.listed else await to_thread.run_sync(self._saved_entries)
            inventory.entries = saved | inventory.entries if saved else inventory.entries
            rules = self.exclusions = self.exclusions.reread(self._parses.folder(tree.root))
            paths = self._changed | inventory.doubtful | saved.keys()
            # The first time, all files count as changed, and reading all of them would waste the saved entries.
            written = self._changed.copy() if inventory.listed else set()
            if rules is not self._applied:
                paths.update(tree.stamps)
            self._changed.clear()
            self._applied = rules
            stamps, excluded = {path: tree.stamps[path] for path in paths if path in tree.stamps}, inventory.excluded
            if paths and (rules or excluded):
                now_excluded = await to_thread.run_sync(lambda: {path for path in stamps if path in rules})
                excluded = excluded - paths | now_excluded
                stamps = {path: stamp for path, stamp in stamps.items() if path not in excluded}
            if stamps:
                await self._settle(stamps, written)
            gone = paths - stamps.keys()
            inventory.doubtful -= paths
            inventory.update(stamps, gone, excluded, tree.listing.gap)
            store.add_entries(tree.root, dict.fromkeys(gone))

    def _saved_entries(self) -> dict[str, FileEntry]:
        self._parses.store.touch(self._tree.root)
        return self._parses.store.entries(self._tree.root)

    async def _settle(self, stamps: Mapping[str, int], written: Collection[str]) -> None:
        """Where an equal stamp proves nothing, compare the bytes, and confirm or drop the entry."""
        entries = self._inventory.entries
        unproven = {
            path: entry
            for path, stamp in stamps.items()
            if (entry := entries.get(path)) and (not entry.settled or (entry.stamp == stamp and path in written))
        }
        confirmed = await to_thread.run_sync(self._confirmed, unproven) if unproven else {}
        entries = self._inventory.entries
        for path, entry in unproven.items():
            if entries.get(path) is entry:
                del entries[path]
                if path in confirmed:
                    entries[path] = confirmed[path]

    def _confirmed(self, entries: Mapping[str, FileEntry]) -> dict[str, FileEntry]:
        folder = self._parses.folder(self._tree.root)
        confirmed = {
            path: read[0]._replace(names=entry.names)
            for path, entry in entries.items()
            if (read := folder.read(path)) and (read[0].digest, read[0].reason) == (entry.digest, entry.reason)
        }
        self._parses.store.add_entries(folder.root, {path: entry for path, entry in confirmed.items() if entry.settled})
        return confirmed
