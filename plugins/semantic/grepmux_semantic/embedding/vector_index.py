"""Keeps one repository's vectors in step with its corpus: the files' summaries first, then their chunks."""

import os
import time
from collections.abc import Collection
from functools import partial

import anyio
from anyio import to_thread

from grepmux.api import GrepmuxError, Job, Repo, Services
from grepmux_semantic.activity import Activity
from grepmux_semantic.embedding.passages import chunks_of, summary_of
from grepmux_semantic.embedding.provider import Provider
from grepmux_semantic.embedding.selection import files_to_embed
from grepmux_semantic.embedding.tier import Tier
from grepmux_semantic.lexical.corpus import Corpus, IndexedFile
from grepmux_semantic.lexical.word_index import WordIndex
from grepmux_semantic.store import Store, key_of

_LOADED_AT_ONCE = 256
_NEARLY_ALL = 0.95
_QUICK_FILES = {"summaries": 100, "chunks": 12}
"""So few are embedded within the moment that a question waits."""


class VectorIndex:
    def __init__(
        self,
        repo: Repo,
        services: Services,
        store: Store,
        activity: Activity,
        words: WordIndex,
        provider: Provider,
        most: int,
    ) -> None:
        self.summaries = Tier("summaries", summary_of, provider, store)
        self.chunks = Tier("chunks", partial(chunks_of, as_code=provider.embedder.remote), provider, store)
        self.trouble = ""
        self._repo, self._jobs, self._store, self._activity = repo, services.jobs, store, activity
        self._words, self._provider, self._most = words, provider, most
        self._current_with: Corpus | None = None
        self.job: Job[None] | None = None
        self._started = 0.0
        self._first: Collection[str] = ()
        self._settled = anyio.Event()
        """Set once waiting a moment longer would bring nothing."""

    @property
    def is_current(self) -> bool:
        return self._current_with is self._words.corpus and self.summaries.identity == self._provider.identity

    @property
    def progress(self) -> tuple[int, int, str]:
        """Files done and wanted of the tier that is being made, and its name."""
        tier = self.summaries if self.summaries.done < self.summaries.wanted else self.chunks
        return tier.done, tier.wanted, tier.name

    def refresh(self) -> Job[None]:
        """Catch up in the background, or join the catching up."""
        if self.job is None or self.job.done:
            self._started, self._settled = time.monotonic(), anyio.Event()
            self.job = self._jobs.start((self, self._settled), self._catch_up)
        return self.job

    def start(self, first: Collection[str] = ()) -> None:
        """The summaries of the files `first` are made, and put to use, before all others."""
        self._first = first
        if not self.is_current:
            self.refresh()

    async def settle(self, seconds: float) -> None:
        """Wait for the quick part of the work, until `seconds` after it began: later questions do not wait again."""
        if not self.is_current:
            with anyio.move_on_after(self._started + seconds - time.monotonic()):
                await self._settled.wait()

    def keys(self) -> list[int]:
        return [*self.summaries.keys(), *self.chunks.keys()]

    async def _catch_up(self) -> None:
        try:
            with self._activity.doing("embed", self._repo.root):
                while not self.is_current:
                    await self._fill(self._words.corpus)
            self.trouble = ""
        except GrepmuxError as error:
            self.trouble = str(error)
            raise
        finally:
            self._settled.set()
            # Also after a failure or a stop, or pruning would take the finished part.
            with anyio.CancelScope(shield=True):
                part = f"vectors {key_of(self.summaries.identity):x}"
                await to_thread.run_sync(self._store.claim, os.fsencode(self._repo.root), part, self.keys())

    async def _fill(self, corpus: Corpus) -> None:
        """Returns early when the corpus or the model changes, so that new files never queue behind a long build."""
        tiers, missing, identity = (self.summaries, self.chunks), {}, await self._provider.identify()
        self._current_with = None
        for tier in tiers:
            tier.use(identity)
        for tier, wanted in zip(tiers, await to_thread.run_sync(files_to_embed, corpus, self._most), strict=True):
            unknown, missing[tier] = tier.keep_to(wanted), list[IndexedFile]()
            for start in range(0, len(unknown), _LOADED_AT_ONCE):
                missing[tier] += await to_thread.run_sync(tier.load, unknown[start : start + _LOADED_AT_ONCE])
            if tier.matrix is None and tier.done >= _NEARLY_ALL * tier.wanted:
                await tier.publish()
        size = self._provider.embedder.batch // 2
        for tier in tiers:
            quick = len(missing[tier]) <= _QUICK_FILES[tier.name]
            first = [entry for entry in missing[tier] if entry.path in self._first] if tier is self.summaries else []
            missing[tier] = [*first, *(entry for entry in missing[tier] if not first or entry.path not in self._first)]
            for start in range(0, len(missing[tier]), size):
                if not quick and len(first) <= start < len(first) + size:
                    if first:
                        await tier.publish()
                    self._settled.set()
                entries = missing[tier][start : start + size]
                parses = await self._words.records.parses(entries)
                await tier.make({entry: parses[entry.path] for entry in entries if entry.path in parses})
                self.trouble = ""
                if self._words.corpus is not corpus or self._provider.identity != identity:
                    return
            await tier.publish()
        self._current_with = corpus
