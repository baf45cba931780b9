"""Keeps one repository's vectors level with its corpus: the files' summaries first, then their chunks."""

import os
import time
from functools import partial

import anyio
from anyio import to_thread

from grepmux.api import GrepmuxError, Job, Repo, Services
from grepmux_semantic.activity import Activity
from grepmux_semantic.embedding.passages import chunks_of, summary_of
from grepmux_semantic.embedding.provider import Provider
from grepmux_semantic.embedding.selection import files_to_embed
from grepmux_semantic.embedding.tier import Tier
from grepmux_semantic.lexical.corpus import Corpus, Entry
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
        self._level_with: Corpus | None = None
        self.job: Job[None] | None = None
        self._started = 0.0
        self._settled = anyio.Event()
        """Set once waiting a moment longer would bring nothing."""

    @property
    def is_level(self) -> bool:
        return self._level_with is self._words.corpus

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

    def start(self) -> None:
        if not self.is_level:
            self.refresh()

    async def settle(self, seconds: float) -> None:
        """Wait for the quick part of the work, until `seconds` after it began: later questions do not wait again."""
        if not self.is_level:
            with anyio.move_on_after(self._started + seconds - time.monotonic()):
                await self._settled.wait()

    def keys(self) -> list[int]:
        return [*self.summaries.keys(), *self.chunks.keys()]

    async def _catch_up(self) -> None:
        try:
            with self._activity.doing("embed", self._repo.root):
                while not self.is_level:
                    await self._fill(self._words.corpus)
            self.trouble = ""
        except GrepmuxError as error:
            self.trouble = str(error)
            raise
        finally:
            self._settled.set()
            # Also after a failure or a stop, or pruning would take the finished part.
            with anyio.CancelScope(shield=True):
                part = f"vectors {key_of(self._provider.identity):x}"
                await to_thread.run_sync(self._store.claim, os.fsencode(self._repo.root), part, self.keys())

    async def _fill(self, corpus: Corpus) -> None:
        """Returns early when the corpus changes, so that new files never queue behind a long build."""
        tiers, missing = (self.summaries, self.chunks), {}
        for tier, wanted in zip(tiers, await to_thread.run_sync(files_to_embed, corpus, self._most), strict=True):
            unknown, missing[tier] = tier.keep_to(wanted), list[Entry]()
            for start in range(0, len(unknown), _LOADED_AT_ONCE):
                missing[tier] += await to_thread.run_sync(tier.load, unknown[start : start + _LOADED_AT_ONCE])
            if tier.matrix is None and tier.done >= _NEARLY_ALL * tier.wanted:
                await tier.publish()
        size = self._provider.embedder.batch // 2
        for tier in tiers:
            if len(missing[tier]) > _QUICK_FILES[tier.name]:
                self._settled.set()
            for start in range(0, len(missing[tier]), size):
                entries = missing[tier][start : start + size]
                drafts = await self._words.records.drafts(entries)
                await tier.make({entry: drafts[entry.path] for entry in entries if entry.path in drafts})
                self.trouble = ""
                if self._words.corpus is not corpus:
                    return
            await tier.publish()
        self._level_with = corpus
