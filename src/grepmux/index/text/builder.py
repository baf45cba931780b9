"""Indexing the pending files of all trees, with worker processes that live only while there is work."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio import to_thread

from grepmux.api import Children, Jobs, gather
from grepmux.index.freshness.stamps import rough_size
from grepmux.index.text.columns import Columns
from grepmux.index.text.store import MAX_COLUMNS, Segment
from grepmux.kit.workers import Worker, usable_cores

_BATCH_BYTES = 24 << 20
_BYTES_A_WORKER = 8 << 20
_MAX_WORKERS = 6
_BATCH_SECONDS = 600
_SMALL_FILE_BYTES = 512
_FEW_FILES = 64


class _File(NamedTuple):
    size: int
    place: str
    path: str
    tree: int


class TextBuilder:
    def __init__(self, store: Path, children: Children, jobs: Jobs) -> None:
        self._store, self._children, self._jobs = store, children, jobs

    async def build(
        self, trees: Sequence[Columns], segments: dict[int, Segment], avoided: Collection[int], *, background: bool
    ) -> None:
        """Place what is pending now, and add its segments to `segments`. Small trees share theirs."""
        pending = [{path: own.tree.stamps[path] for path in own.pending} for own in trees]
        files = await to_thread.run_sync(_by_size, [own.tree.root for own in trees], pending)
        # From the end, so the small files come first, and the most files are ruled out the soonest.
        batches = list(_batches(files))[::-1]

        async def keep_worker(_: int) -> None:
            worker = Worker(self._children, self._jobs, "grepmux.index.text.worker:TextWorker", self._store)
            try:
                while batches:
                    batch = batches.pop()
                    with anyio.fail_after(_BATCH_SECONDS):
                        places = [file.place for file in batch]
                        placed, used = await worker.call("index", places, avoided, urgent=not background)
                    segments.update({segment.id: segment for segment in used})
                    for file in batch:
                        if file.place in placed:
                            stamp, slot = placed[file.place]
                            trees[file.tree].place([(file.path, stamp, slot)], segments)
                            trees[file.tree].is_saved = False
            finally:
                worker.stop()

        size = sum(file.size for file in files)
        await gather(keep_worker, range(min(usable_cores(), _MAX_WORKERS, 1 + size // _BYTES_A_WORKER)))


def _by_size(roots: Sequence[str], pending: Sequence[dict[str, int]]) -> list[_File]:
    prefixes = [os.path.join(root, "") for root in roots]
    return sorted(
        _File(rough_size(stamp), prefixes[tree] + path, path, tree)
        for tree, stamps in enumerate(pending)
        for path, stamp in stamps.items()
    )


def _batches(files: Sequence[_File]) -> Iterator[list[_File]]:
    """Groups of about one size, since the filters of a segment all have the same."""
    batch: list[_File] = []
    size = 0
    for file in files:
        outgrown = len(batch) >= _FEW_FILES and file.size > 2 * max(batch[0].size, _SMALL_FILE_BYTES)
        if batch and (outgrown or len(batch) == MAX_COLUMNS or size + file.size > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    if batch:
        yield batch
