"""Keeps one repository's corpus in step with the shared index."""

import os
import time
from dataclasses import replace
from functools import lru_cache

import anyio
from anyio import to_thread

from grepmux.api import Job, Repo, Services, Snapshot, is_installed, looks_secret
from grepmux_semantic.activity import Activity
from grepmux_semantic.lexical.corpus import SEGMENT_FILES, Corpus, IndexedFile, Segment
from grepmux_semantic.lexical.history import History, HistoryReader
from grepmux_semantic.lexical.records import Records, detail_key
from grepmux_semantic.store import Store

_MANY_FILES = 500
_ROUNDS = 3
_GATHERING_SECONDS = 0.5
_FILES_A_GATHERING = 5000
_CLAIM_SECONDS = 60
_HISTORY_SECONDS = 600


@lru_cache(maxsize=1 << 17)
def _is_withheld(path: str) -> bool:
    return is_installed(path) or looks_secret(path)


class WordIndex:
    def __init__(self, repo: Repo, services: Services, store: Store, activity: Activity, *, history: bool) -> None:
        self.corpus = Corpus()
        self.history = History()
        self.index = services.index(repo)
        self.records = Records(services, store, self.index)
        self._repo, self._services, self._store, self._activity = repo, services, store, activity
        self._digests: dict[str, str] = {}
        self._current_with: int | None = None
        """The version of a snapshot whose indexed files are all in the corpus."""
        self._under_way = 0
        self._commits = HistoryReader(services.children, repo) if history else None
        self._history_due = 0.0
        self._filtered: Snapshot | None = None
        self._claim_due = 0.0
        self.job: Job[None] | None = None

    @property
    def analysed(self) -> int:
        """Files, those on their way into the corpus included."""
        return len(self._digests) + self._under_way

    @property
    def is_busy(self) -> bool:
        return self.job is not None and not self.job.done

    async def snapshot(self) -> Snapshot:
        """The shared index's, in which installed dependencies and files with secret names count as excluded."""
        return self._rankable(await self.index.snapshot())

    def behind(self, snapshot: Snapshot) -> set[str]:
        """The files that the corpus lacks, or has an older text of, or has though they are gone."""
        if snapshot.version == self._current_with:
            return set(snapshot.pending)
        changed = (path for path, digest in snapshot.digests.items() if self._digests.get(path) != digest)
        return {*snapshot.pending, *changed, *(self._digests.keys() - snapshot.digests.keys())}

    def refresh(self) -> Job[None]:
        """Catch up in the background, or join the catching up."""
        self.job = self._services.jobs.start(self, self._catch_up)
        return self.job

    async def caught_up(self, snapshot: Snapshot) -> Snapshot:
        """Wait until the corpus is whole, and give the latest snapshot. A file that never rests may stay behind."""
        for _ in range(_ROUNDS):
            if not self.behind(snapshot) and self._claim_due and time.monotonic() < self._history_due:
                break
            await self.refresh().result()
            snapshot = await self.snapshot()
        return snapshot

    def secrets(self) -> set[str]:
        """The files that are left out for what their text holds."""
        return self._digests.keys() - self.corpus.slots.keys() if len(self._digests) > len(self.corpus.slots) else set()

    def keys(self) -> list[int]:
        return [key for entry in self.corpus.living() for key in (entry.key, detail_key(entry.key))]

    def _rankable(self, snapshot: Snapshot) -> Snapshot:
        if self._filtered is None or self._filtered.version != snapshot.version:
            withheld = set(filter(_is_withheld, [*snapshot.digests, *snapshot.pending, *snapshot.left_out]))
            self._filtered = replace(
                snapshot,
                digests={path: digest for path, digest in snapshot.digests.items() if path not in withheld},
                pending=set(snapshot.pending) - withheld,
                left_out={**snapshot.left_out, **dict.fromkeys(withheld, "excluded")},
            )
        kept = self._filtered
        return replace(snapshot, digests=kept.digests, pending=kept.pending, left_out=kept.left_out)

    async def _catch_up(self) -> None:
        with self._activity.doing("index_words", self._repo.root):
            try:
                async with anyio.create_task_group() as tasks:
                    # After any change, since it may be a checkout of an older commit.
                    tasks.start_soon(self._read_history)
                    await self._follow_build()
            finally:
                self.records.rest()
            if time.monotonic() >= self._claim_due:
                await to_thread.run_sync(self._store.claim, os.fsencode(self._repo.root), "words", self.keys())
                self._claim_due = time.monotonic() + _CLAIM_SECONDS

    async def _read_history(self) -> None:
        if self._commits is not None:
            self.history = await self._commits.current()
        self._history_due = time.monotonic() + _HISTORY_SECONDS

    async def _follow_build(self) -> None:
        snapshot = await self.snapshot()
        while len(snapshot.pending) > _MANY_FILES:
            await self._absorb(snapshot)
            # A snapshot passes over all the files on the event loop, so a large tree gets fewer of them.
            await anyio.sleep(_GATHERING_SECONDS * max(1, len(snapshot.digests) / _FILES_A_GATHERING))
            snapshot = await self.snapshot()
        await self._absorb(snapshot)
        if snapshot.pending:
            await self._absorb(self._rankable(await self.index.ready()))

    async def _absorb(self, snapshot: Snapshot) -> None:
        self.records.parser, self._current_with = snapshot.parser, None
        if gone := self._digests.keys() - snapshot.digests.keys():
            await self._replace(gone, {})
        changed = sorted(path for path, digest in snapshot.digests.items() if self._digests.get(path) != digest)
        whole = True
        for start in range(0, len(changed), SEGMENT_FILES):
            paths = changed[start : start + SEGMENT_FILES]
            whole &= await self._replace(set(paths), {path: snapshot.digests[path] for path in paths})
        thin = self.corpus.fragmented()
        for start in range(0, len(thin), SEGMENT_FILES):
            paths = [entry.path for entry in thin[start : start + SEGMENT_FILES]]
            whole &= await self._replace(set(paths), {path: self._digests[path] for path in paths})
        self._current_with = snapshot.version if whole else None

    async def _replace(self, removed: set[str], added: dict[str, str]) -> bool:
        """Swap files in one step. False if some have changed again, and so stay out."""

        def count(files: int) -> None:
            self._under_way += files

        try:
            entries = [IndexedFile(path, self.records.key_for(path, digest)) for path, digest in added.items()]
            summaries = await self.records.summaries(entries, count)
            entries = [entry for entry in entries if entry.path in summaries]

            def updated() -> Corpus:
                segments = [Segment(entries, [summaries[entry.path] for entry in entries])] if entries else []
                return self.corpus.updated(removed, segments)

            self.corpus = await to_thread.run_sync(updated)
        finally:
            self._under_way = 0
        for path in removed:
            self._digests.pop(path, None)
        self._digests.update((path, added[path]) for path in summaries)
        return len(summaries) == len(added)
