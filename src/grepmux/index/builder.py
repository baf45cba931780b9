"""Indexing pending files in the background, with worker processes that live only while there is work."""

import dataclasses
import json
import os
import random
import sys
from collections.abc import Sequence
from typing import Any

import anyio
from anyio import to_thread
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from grepmux.api import Children, Language, Unavailable
from grepmux.index.entries import UNREADABLE, Entry
from grepmux.index.ledger import Ledger
from grepmux.index.parses import Parses

FEW_FILES = 100
"""So many are parsed sooner than a worker starts."""

_BATCH = 48
_BATCH_SECONDS = 300.0
_MAX_REPLY = 1 << 30
_WORKER_LOST = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError, ValueError)


class Builder:
    """One for a gateway, so that all its repositories together use each core once."""

    def __init__(self, parses: Parses, children: Children, languages: Sequence[Language]) -> None:
        self.problems: list[str] = []
        """The workers' troubles in the last build."""
        self.made = 0
        """How many files the workers have parsed."""
        self._parses, self._children, self._languages = parses, children, languages
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._slots = anyio.Semaphore(self._cores)

    async def build(self, root: str, ledger: Ledger, *, background: bool) -> None:
        """Index until nothing is pending."""
        while ledger.pending:
            paths = sorted(ledger.pending)
            batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
            # Gateways that index one tree at once then share the work, since each skips what the others have stored.
            random.shuffle(batches)
            if len(paths) > FEW_FILES:
                self.problems = []
                async with anyio.create_task_group() as workers:
                    for _ in range(min(self._cores, 1 + len(paths) // (2 * FEW_FILES))):
                        workers.start_soon(self._keep_worker, root, ledger, batches, background)
            for batch in batches:
                ledger.record(await to_thread.run_sync(self._examine_here, root, batch))

    def _examine_here(self, root: str, paths: Sequence[str]) -> dict[str, Entry | None]:
        folder = self._parses.folder(root)
        entries = {path: self._parses.examine(folder, path) for path in paths}
        self._parses.store.save(patience=0.2)
        return entries

    async def _keep_worker(self, root: str, ledger: Ledger, batches: list[list[str]], background: bool) -> None:
        """Work off `batches`, starting a worker anew when one dies. If none can start, the batches are left."""
        setup = {
            "root": root,
            "store": self._parses.store.database.path,
            "languages": [dataclasses.asdict(language) for language in self._languages],
            "sys_path": [folder for folder in sys.path if folder],
            "background": background,
        }
        # -P keeps the working directory, which may be a stranger's repository, off the import path.
        argv = [sys.executable, "-P", "-m", "grepmux.index.worker"]
        async with self._slots:
            try:
                while batches:
                    async with self._children.spawn(argv) as process:
                        channel = _Channel(process)
                        if await channel.ask(setup) is None:
                            break
                        await self._feed(channel, root, ledger, batches)
                else:
                    return
            except Unavailable:
                pass
        self.problems = [
            f"Index workers cannot start, so indexing uses one core. Check that `{' '.join(argv)}` can be run."
        ]

    async def _feed(self, channel: "_Channel", root: str, ledger: Ledger, batches: list[list[str]]) -> None:
        while batches:
            batch = [path for path in batches.pop() if path in ledger.pending]
            reply = await channel.ask(batch)
            if reply is not None:
                self.made += reply["made"]
                self.problems = list(dict.fromkeys([*self.problems, *reply["problems"]]))
                ledger.record({path: row and Entry._make(row) for path, row in reply["entries"].items()})
                continue
            # A file may have killed the worker. Halve the batch until that file stands alone, then leave it out.
            if len(batch) > 1:
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            else:
                stamps = await to_thread.run_sync(self._parses.folder(root).stamps, batch)
                lost = {path: Entry(stamp, True, "", UNREADABLE) for path, stamp in stamps.items()}
                ledger.record({path: lost.get(path) for path in batch})
            return


class _Channel:
    """Lines of JSON to and from a worker."""

    def __init__(self, process: Process) -> None:
        assert process.stdin is not None and process.stdout is not None
        self._input, self._output = process.stdin, BufferedByteReceiveStream(process.stdout)

    async def ask(self, message: object) -> Any:
        """The reply, or None if the worker died or hangs."""
        try:
            with anyio.fail_after(_BATCH_SECONDS):
                await self._input.send(json.dumps(message, default=str).encode() + b"\n")
                return json.loads(await self._output.receive_until(b"\n", _MAX_REPLY))
        except _WORKER_LOST:
            return None
