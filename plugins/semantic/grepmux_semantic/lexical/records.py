"""Files' records: from the store, else made from their text and stored."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

import anyio
from anyio import to_thread

from grepmux.api import CodeIndex, Services, Unavailable
from grepmux.kit.workers import Worker
from grepmux_semantic.lexical.analysis import Analyser
from grepmux_semantic.lexical.corpus import IndexedFile
from grepmux_semantic.lexical.parsed_text import ParsedText
from grepmux_semantic.lexical.record import TermCounts, TermPlaces
from grepmux_semantic.store import Store, key_of

T = TypeVar("T")

FORMAT = 2
"""Raise it whenever the same text would give another record."""

_FEW_FILES = 150
"""So many are analysed sooner than a worker starts."""
_BATCH = 32


def detail_key(key: int) -> int:
    """A record's summary is stored under its key, and its detail beside it."""
    return key ^ 1


class Records:
    """One repository's access to records."""

    def __init__(self, services: Services, store: Store, index: CodeIndex) -> None:
        self.parser = ""
        """The parser's fingerprint, since a record depends on the parse."""
        self.waiting = 0
        """Callers who wait for the records. While there are none, the worker runs at low priority."""
        self._store, self._index = store, index
        self._worker = Worker(services.children, services.jobs, "grepmux_semantic.lexical.analysis:Analyser")

    def key_for(self, path: str, digest: str) -> int:
        return key_of("record", FORMAT, self.parser, path.rpartition("/")[2], digest)

    async def summaries(self, entries: Sequence[IndexedFile], made: Callable[[int], None]) -> dict[str, TermCounts]:
        """By path. A file whose text is no longer that of its entry is absent. `made` is told of progress."""
        found = await to_thread.run_sync(self._stored, {one.path: one.key for one in entries}, TermCounts.unpack)
        made(len(found))
        missing = [entry for entry in entries if entry.path not in found]
        batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
        analyser = None if len(missing) > _FEW_FILES else Analyser()

        async def work_off() -> None:
            while batches:
                batch = batches.pop()
                for path, (summary, _) in (await self._make(batch, analyser)).items():
                    found[path] = TermCounts.unpack(summary)
                made(len(batch))

        # Two at a time keep the worker busy while this process reads and saves.
        async with anyio.create_task_group() as tasks:
            for _ in range(1 if analyser else 2):
                tasks.start_soon(work_off)
        return found

    async def details(self, entries: Sequence[IndexedFile]) -> dict[str, TermPlaces]:
        keys = {entry.path: detail_key(entry.key) for entry in entries}
        found = await to_thread.run_sync(self._stored, keys, TermPlaces.unpack)
        # Another gateway may have pruned the store, or its file may have been deleted.
        if missing := [entry for entry in entries if entry.path not in found]:
            found |= {
                path: TermPlaces.unpack(pair[1]) for path, pair in (await self._make(missing, Analyser())).items()
            }
        return found

    async def parses(self, entries: Sequence[IndexedFile]) -> dict[str, ParsedText]:
        """Of the files whose text is still that of their entry."""
        sources = await self._index.sources([entry.path for entry in entries], references=False)
        return {
            path: ParsedText.of(path, sources[path])
            for path, key in entries
            if path in sources and self.key_for(path, sources[path].digest) == key
        }

    def rest(self) -> None:
        self._worker.stop()

    def _stored(self, keys: Mapping[str, int], unpack: Callable[[bytes], T]) -> dict[str, T]:
        blobs, found = self._store.get(list(keys.values())), {}
        for path, key in keys.items():
            with suppress(KeyError, ValueError):
                found[path] = unpack(blobs[key])
        return found

    async def _make(self, entries: Sequence[IndexedFile], analyser: Analyser | None) -> dict[str, tuple[bytes, bytes]]:
        parses = await self.parses(entries)
        packed = None
        if analyser is None:
            # Without a worker the gateway is slower meanwhile, but the index gets built.
            with suppress(Unavailable):
                packed = await self._worker.call("pack", list(parses.values()), urgent=self.waiting > 0)
        if packed is None:
            packed = await to_thread.run_sync((analyser or Analyser()).pack, list(parses.values()))
        records = dict(zip(parses, packed, strict=True))
        blobs = {}
        for path, key in entries:
            if path in records:
                blobs[key], blobs[detail_key(key)] = records[path]
        await to_thread.run_sync(self._store.put, blobs)
        return records
