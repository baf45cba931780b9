"""One repository's two indexes, and when they are brought up to date."""

import math
from contextlib import suppress

import anyio

from grepmux.api import GrepmuxError, Job, Progress, Repo, Services, Snapshot, current_call
from grepmux_semantic.activity import Activity
from grepmux_semantic.embedding.provider import Provider
from grepmux_semantic.embedding.vector_index import VectorIndex
from grepmux_semantic.lexical.word_index import WordIndex
from grepmux_semantic.settings import SemanticSettings
from grepmux_semantic.store import Store

# How long a question waits for the word index, by the most files that are behind. Past these it hardly waits.
_PATIENCE = ((300, 4.0), (1500, 2.0))
_GLANCE = 0.05
_REPORT_SECONDS = 0.25


def within_deadline(seconds: float, share: float = 0.5) -> float:
    """At most a share of what is left of the call, so that waiting never costs the answer."""
    return min(seconds, (anyio.current_effective_deadline() - anyio.current_time()) * share)


class Project:
    def __init__(
        self,
        repo: Repo,
        settings: SemanticSettings,
        services: Services,
        store: Store,
        activity: Activity,
        provider: Provider | None,
    ) -> None:
        self.repo = repo
        self.words = WordIndex(repo, services, store, activity, history=settings.history)
        self.vectors: VectorIndex | None = None
        if provider is not None:
            self.vectors = VectorIndex(repo, services, store, activity, self.words, provider, settings.max_vectors)
        self.watch_trouble = ""
        self._jobs = services.jobs
        self._watch: Job[None] | None = None

    @property
    def watching(self) -> bool:
        return self._watch is not None and not self._watch.done

    @property
    def counts(self) -> tuple[int, int]:
        """Files and chunks."""
        corpus = self.words.corpus
        return int(corpus.alive.sum()), int(corpus.chunks[corpus.alive].sum())

    @property
    def tokens(self) -> int:
        """Embedded by this gateway."""
        return self.vectors.summaries.tokens + self.vectors.chunks.tokens if self.vectors else 0

    def keys(self) -> list[int]:
        """Of the blobs that it uses."""
        return [*self.words.keys(), *(self.vectors.keys() if self.vectors else ())]

    def describe(self) -> str:
        if self.words.is_busy:
            return f"indexing, {self.words.analysed:,} files so far"
        said = "{:,} files, {:,} chunks".format(*self.counts)
        if self.vectors is None:
            return said
        if self.vectors.is_current:
            tiers = (self.vectors.summaries, self.vectors.chunks)
            return f"{said}, {sum(tier.matrix.size for tier in tiers if tier.matrix):,} vectors"
        done, wanted, tier = self.vectors.progress
        return f"{said}, {tier} of {done:,} of {wanted:,} files embedded" if wanted else f"{said}, vectors not loaded"

    async def current(self) -> Snapshot:
        """The state of the disk, after as long a wait for the word index as suits the caller."""
        snapshot = await self.words.snapshot()
        behind = len(self.words.behind(snapshot))
        patience = next((seconds for most, seconds in _PATIENCE if behind <= most), _GLANCE)
        with anyio.move_on_after(math.inf if current_call().waits else within_deadline(patience)):
            return await self._caught_up_soon(snapshot)
        return await self.words.snapshot()

    async def build(self, progress: Progress) -> None:
        """Index to the end. A failure of the embedder is left in `vectors.trouble`, and what is finished is kept."""
        snapshot = await self.words.snapshot()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._report, progress, len(snapshot.digests) + len(snapshot.pending))
            await self._caught_up_soon(snapshot)
            if self.vectors is not None:
                with suppress(GrepmuxError):
                    await self.vectors.refresh().result()
            tasks.cancel_scope.cancel()

    async def catch_up(self, *, vectors: bool) -> None:
        """For the background. A question will meet any trouble again, and can tell of it."""
        with suppress(GrepmuxError):
            await self.words.caught_up(await self.words.snapshot())
            if vectors and self.vectors is not None:
                self.vectors.start()

    def watch(self) -> None:
        if not self.watching:
            self._watch = self._jobs.start(object(), self._follow_edits)

    def stop_watching(self) -> bool:
        was, watch, self._watch = self.watching, self._watch, None
        if watch is not None:
            watch.cancel()
        return was

    def stop(self) -> None:
        self.stop_watching()
        for job in self._indexing():
            job.cancel()

    async def stopped(self) -> None:
        for job in self._indexing():
            with suppress(GrepmuxError):
                await job.result()

    def _indexing(self) -> list[Job[None]]:
        return list(filter(None, [self.words.job, self.vectors.job if self.vectors else None]))

    async def _caught_up_soon(self, snapshot: Snapshot) -> Snapshot:
        self.words.records.waiting += 1
        try:
            return await self.words.caught_up(snapshot)
        finally:
            self.words.records.waiting -= 1

    async def _report(self, progress: Progress, files: int) -> None:
        while True:
            if self.vectors is not None and self.vectors.summaries.wanted and not self.words.is_busy:
                done, wanted, tier = self.vectors.progress
                await progress(done, wanted, f"embedding {tier}")
            else:
                await progress(min(self.words.analysed, files), files, "indexing words")
            await anyio.sleep(_REPORT_SECONDS)

    async def _follow_edits(self) -> None:
        """The shared index looks at the disk only when it is asked, so this asks after each burst of edits."""
        from watchfiles import awatch

        edited = anyio.Semaphore(1)

        async def follow() -> None:
            while True:
                await edited.acquire()
                await self.catch_up(vectors=True)

        self.watch_trouble = ""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow)
            try:
                async for _ in awatch(self.repo.root, step=300, ignore_permission_denied=True):
                    if not edited.value:
                        edited.release()
            except (OSError, RuntimeError) as error:
                self.watch_trouble = f"{self.repo.name} cannot be watched ({error}); questions still refresh it"
            tasks.cancel_scope.cancel()
