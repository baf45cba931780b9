"""An embedder with the manners that it needs: retries, a pause after a failure, and a memory for questions."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import anyio
from cachetools import LRUCache

from grepmux.api import GrepmuxError, Job, Services, Unavailable
from grepmux_semantic.embedding.embedder import Busy, Embedded, Embedder, KeyRefused, Vectors
from grepmux_semantic.embedding.local import LocalEmbedder
from grepmux_semantic.embedding.remote import RemoteEmbedder
from grepmux_semantic.settings import SemanticSettings

_PAUSE_SECONDS = {True: 10.0, False: 300.0}
"""By whether the failure may pass by itself."""
_LONGEST_WAIT = 60.0
_LONGEST_QUESTION = 2000


@dataclass
class _Lane:
    """Passages and questions fail apart: a limit on tokens may stop the first and not the second."""

    waits: tuple[float, ...]
    trouble: str = ""
    paused_until: float = 0.0


class Provider:
    def __init__(self, settings: SemanticSettings, services: Services) -> None:
        self.embedder: Embedder = (
            LocalEmbedder(services, settings.model_name) if settings.embedder == "local" else RemoteEmbedder(settings)
        )
        self.identity = self.embedder.identity + settings.document_prefix
        self._settings, self._jobs = settings, services.jobs
        self._passages, self._questions = _Lane((1, 2, 4, 8)), _Lane((0.3,))
        self._remembered: LRUCache[str, Vectors] = LRUCache(256)

    @property
    def trouble(self) -> str:
        """Why the last attempt failed; empty after a success."""
        return self._passages.trouble or self._questions.trouble

    def resume(self) -> None:
        """Try again at once, because the user asks for it."""
        self._passages.paused_until = self._questions.paused_until = 0.0

    async def passages(self, texts: Sequence[str]) -> Embedded:
        return await self._embed([self._settings.document_prefix + text for text in texts], self._passages)

    def question(self, text: str) -> Job[Vectors]:
        """As a job, so that a slow answer is there for the next time."""
        return self._jobs.start((self, text), partial(self._question, text[:_LONGEST_QUESTION]))

    async def _question(self, text: str) -> Vectors:
        if text not in self._remembered:
            embedded = await self._embed([self._settings.query_prefix + text], self._questions)
            self._remembered[text] = embedded.vectors[0]
        return self._remembered[text]

    async def _embed(self, texts: Sequence[str], lane: _Lane) -> Embedded:
        if time.monotonic() < lane.paused_until:
            raise Unavailable(lane.trouble)
        texts = [text.encode("utf-8", "replace").decode() for text in texts]
        waits = iter(lane.waits)
        while True:
            try:
                embedded = await self.embedder.embed(texts, question=lane is self._questions)
            except GrepmuxError as error:
                lane.trouble = str(error).rstrip(".")
                passing, asked = isinstance(error, Busy), getattr(error, "retry_after", None) or 0.0
                wait = next(waits, None) if passing else None
                if wait is None or asked > (_LONGEST_WAIT if lane is self._passages else 1):
                    until = time.monotonic() + (asked or _PAUSE_SECONDS[passing])
                    for paused in (self._passages, self._questions) if isinstance(error, KeyRefused) else (lane,):
                        paused.trouble, paused.paused_until = lane.trouble, until
                    raise Unavailable(lane.trouble) from None
                await anyio.sleep(max(asked, wait * random.uniform(1, 1.25)))
            else:
                lane.trouble = ""
                return embedded
