"""A queue in which slow work cannot keep others waiting."""

import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio

from grepmux.api import current_call

_SLOW_SECONDS = 0.4


@dataclass(eq=False)
class _Turn:
    user: str
    admitted: anyio.Event = field(default_factory=anyio.Event)
    started: float = 0.0


class FairQueue:
    """Lets `slots` tasks run at once, and first admits the user who has the fewest running.

    A task that turns out slow gives up its slot and runs on, until twice `slots` are running. As many again are kept
    for users who have nothing running.
    """

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._waiting: list[_Turn] = []
        self._running: list[_Turn] = []

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        own = _Turn(current_call().user)
        self._waiting.append(own)
        try:
            self._admit()
            while not own.admitted.is_set():
                with anyio.move_on_after(_SLOW_SECONDS / 2):
                    await own.admitted.wait()
                self._admit()
            yield
        finally:
            (self._running if own.admitted.is_set() else self._waiting).remove(own)
            self._admit()

    def _admit(self) -> None:
        while self._waiting and len(self._running) < 3 * self._slots:
            now, held = time.monotonic(), Counter(turn.user for turn in self._running)
            first = min(self._waiting, key=lambda turn: held[turn.user])
            quick = sum(now - turn.started < _SLOW_SECONDS for turn in self._running)
            if held[first.user] and (quick >= self._slots or len(self._running) >= 2 * self._slots):
                return
            self._waiting.remove(first)
            self._running.append(first)
            first.started = now
            first.admitted.set()
