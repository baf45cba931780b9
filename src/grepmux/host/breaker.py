"""Pauses a backend that keeps failing, so that it does not cost every call its whole deadline."""

import time
from collections.abc import Callable

_FAILURES_TO_PAUSE = 3
_FIRST_PAUSE = 5.0
_LONGEST_PAUSE = 120.0
_LONGEST_RETRY_AFTER = 3600.0


class Breaker:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures = 0
        self._pause = _FIRST_PAUSE
        self._until = 0.0
        self.cause = ""

    @property
    def paused_for(self) -> float:
        """Seconds until the backend is tried again; 0 if it may be tried now."""
        return max(0.0, self._until - self._clock())

    def succeeded(self) -> None:
        self._failures, self._pause, self._until = 0, _FIRST_PAUSE, 0.0

    def failed(self, cause: str, retry_after: float | None = None) -> None:
        self.cause = cause
        # Calls that were under way when the pause began say nothing new.
        if not self.paused_for:
            self._failures += 1
            if self._failures >= _FAILURES_TO_PAUSE:
                self._until = self._clock() + self._pause
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        if retry_after:
            self._until = max(self._until, self._clock() + min(retry_after, _LONGEST_RETRY_AFTER))
