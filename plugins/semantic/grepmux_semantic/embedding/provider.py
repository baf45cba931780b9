"""An embedder with what every one needs: retries, a pause after a failure, and a memory for questions."""

import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import anyio
from cachetools import LRUCache

from grepmux.api import GrepmuxError, Job, Services, Unavailable
from grepmux_semantic.embedding.embedder import AccountRefused, Busy, Embedded, Embedder, RateLimited
from grepmux_semantic.embedding.local import LocalEmbedder
from grepmux_semantic.embedding.remote import RemoteEmbedder
from grepmux_semantic.settings import SemanticSettings

T = TypeVar("T")

_PAUSE_SECONDS = {True: 10.0, False: 300.0}
"""By whether the failure may pass by itself."""
_LONGEST_WAIT = 60.0
_LONGEST_QUESTION = 2000


@dataclass
class _Lane:
    """Passages and questions fail apart: a limit on tokens may stop the first and not the second."""

    waits: tuple[float, ...]
    rate_waits: tuple[float, ...]
    """Further waits, for a rate limit."""
    trouble: str = ""
    paused_until: float = 0.0


class Provider:
    def __init__(self, settings: SemanticSettings, services: Services) -> None:
        self.embedder: Embedder = (
            LocalEmbedder(services, settings) if settings.embedder == "local" else RemoteEmbedder(settings)
        )
        self.identity = ""
        """Of the model that answered last. Vectors of another are of no use."""
        self._settings, self._jobs = settings, services.jobs
        self._passages, self._questions = _Lane((1, 2, 4, 8), (16, 32, 60)), _Lane((0.3,), ())
        self._remembered: LRUCache[str, Embedded] = LRUCache(256)

    @property
    def trouble(self) -> str:
        """Why the last attempt failed; empty after a success."""
        return self._passages.trouble or self._questions.trouble

    def understands(self, question: str) -> bool:
        """The default model knows only English, and its vector for another script would mislead."""
        letters = "".join(filter(str.isalpha, question[:_LONGEST_QUESTION]))
        return not self._settings.has_default_model or sum(letter > "\u024f" for letter in letters) <= len(letters) / 4

    def resume(self) -> None:
        """Try again at once, because the user asks for it."""
        self._passages.paused_until = self._questions.paused_until = 0.0

    async def identify(self) -> str:
        if not self.identity:
            self.identity = await self._attempt(self.embedder.identify, self._passages) + self._settings.document_prefix
        return self.identity

    async def passages(self, texts: Sequence[str]) -> Embedded:
        """The vectors of the first texts, and of at least one."""
        return await self._embed([self._settings.document_prefix + text for text in texts], self._passages)

    def question(self, text: str) -> Job[Embedded]:
        """As a job, so that a slow answer is there for the next time."""
        return self._jobs.start((self, text), partial(self._question, text[:_LONGEST_QUESTION]))

    async def _question(self, text: str) -> Embedded:
        embedded = self._remembered.get(text)
        if embedded is None or embedded.identity != self.identity:
            embedded = await self._embed([self._settings.query_prefix + text], self._questions)
            self._remembered[text] = embedded
        return embedded

    async def _embed(self, texts: Sequence[str], lane: _Lane) -> Embedded:
        texts = [text.encode("utf-8", "replace").decode() for text in texts]
        embedded = await self._attempt(partial(self.embedder.embed, texts, question=lane is self._questions), lane)
        self.identity = embedded.identity + self._settings.document_prefix
        return embedded._replace(identity=self.identity)

    async def _attempt(self, request: Callable[[], Awaitable[T]], lane: _Lane) -> T:
        if time.monotonic() < lane.paused_until:
            raise Unavailable(lane.trouble)
        waits, rate_waits = iter(lane.waits), iter(lane.rate_waits)
        while True:
            try:
                answer = await request()
            except GrepmuxError as error:
                lane.trouble = str(error).rstrip(".")
                passing, asked = isinstance(error, Busy), getattr(error, "retry_after", None) or 0.0
                wait = next(waits, None) if passing else None
                if wait is None and isinstance(error, RateLimited):
                    wait = next(rate_waits, None)
                if wait is None or asked > (_LONGEST_WAIT if lane is self._passages else 1):
                    until = time.monotonic() + (asked or _PAUSE_SECONDS[passing])
                    for paused in (self._passages, self._questions) if isinstance(error, AccountRefused) else (lane,):
                        paused.trouble, paused.paused_until = lane.trouble, until
                    raise Unavailable(lane.trouble) from None
                await anyio.sleep(max(asked, wait * random.uniform(1, 1.25)))
            else:
                lane.trouble = ""
                return answer
