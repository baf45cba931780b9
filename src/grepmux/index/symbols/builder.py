"""Indexing pending files in the background, with worker processes that live only while there is work."""

import random
from collections.abc import Sequence

import anyio
from anyio import to_thread

from grepmux.api import Children, Jobs, Language, Unavailable
from grepmux.index.parses import Parses
from grepmux.index.symbols.entries import UNREADABLE, FileEntry
from grepmux.index.symbols.inventory import Inventory
from grepmux.kit.workers import Worker, usable_cores

FEW_FILES = 100
"""So many are parsed sooner than a worker starts."""

_BATCH = 48
_BATCH_SECONDS = 300.0


class Builder:
    """One for a gateway, so that all its repositories together use each core once."""

    def __init__(self, parses: Parses, children: Children, jobs: Jobs, languages: Sequence[Language]) -> None:
        self.problems: list[str] = []
        """The workers' troubles in the last build."""
        self.made = 0
        """How many files the workers have parsed."""
        self._parses, self._children, self._jobs, self._languages = parses, children, jobs, languages
        self._cores = usable_cores()
        self._slots = anyio.Semaphore(self._cores)

    async def build(self, root: str, inventory: Inventory, *, background: bool) -> None:
        """Index until nothing is pending."""
        while inventory.pending:
            paths = sorted(inventory.pending)
            batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
            # Gateways that index one tree at once then share the work, since each skips what the others have stored.
            random.shuffle(batches)
            if len(paths) > FEW_FILES:
                self.problems = []
                async with anyio.create_task_group() as workers:
                    for _ in range(min(self._cores, 1 + len(paths) // (2 * FEW_FILES))):
                        workers.start_soon(self._keep_worker, root, inventory, batches, background)
            for batch in batches:
                inventory.record(await to_thread.run_sync(self._examine_here, root, batch))

    def _examine_here(self, root: str, paths: Sequence[str]) -> dict[str, FileEntry | None]:
        folder = self._parses.folder(root)
        entries = {path: self._parses.examine(folder, path) for path in paths}
        self._parses.store.save(patience=0.2)
        return entries

    async def _keep_worker(self, root: str, inventory: Inventory, batches: list[list[str]], background: bool) -> None:
        """Work off `batches`, starting a worker anew when one dies. If none can start, the batches are left."""
        store = self._parses.store.database.path
        worker = Worker(self._children, self._jobs, "grepmux.index.symbols.worker:ParseWorker", self._languages, store)
        async with self._slots:
            try:
                while batches:
                    # An empty batch tells a worker that cannot start from a file that kills it.
                    await worker.call("examine", root, [], urgent=not background)
                    await self._feed(worker, root, inventory, batches, background)
            except Unavailable as error:
                self.problems = [f"Index workers cannot start, so indexing uses one core: {error}"]
            finally:
                worker.stop()

    async def _feed(
        self, worker: Worker, root: str, inventory: Inventory, batches: list[list[str]], background: bool
    ) -> None:
        while batches:
            batch = [path for path in batches.pop() if path in inventory.pending]
            try:
                with anyio.fail_after(_BATCH_SECONDS):
                    entries, made, problems = await worker.call("examine", root, batch, urgent=not background)
            except (Unavailable, TimeoutError):
                if not worker.is_idle:
                    worker.stop()
                # A file may have killed the worker. Halve the batch until that file stands alone, then leave it out.
                if len(batch) > 1:
                    batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
                else:
                    stamps = await to_thread.run_sync(self._parses.folder(root).stamps, batch)
                    lost = {path: FileEntry(stamp, True, "", UNREADABLE) for path, stamp in stamps.items()}
                    inventory.record({path: lost.get(path) for path in batch})
                return
            self.made += made
            self.problems = list(dict.fromkeys([*self.problems, *problems]))
            inventory.record(entries)
