"""Each user's share of the service, so that one who floods it costs the others nothing."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import TTLCache

from grepmux.config.http import HttpSettings
from grepmux.server.http.accounts import Account

_OTHER_REQUESTS_AT_ONCE = 32


class OverQuota(Exception):
    def __init__(self, message: str, seconds: int = 1) -> None:
        super().__init__(f"{message}. Try again in {seconds} s.")
        self.seconds = seconds


class Quotas:
    def __init__(self) -> None:
        self._running: Counter[tuple[str, bool]] = Counter()
        # The calls that a user has left, and when that was so. A minute later they have all of them again.
        self._left: TTLCache[str, tuple[float, float]] = TTLCache(math.inf, ttl=60)

    @contextmanager
    def share(self, account: Account, settings: HttpSettings, *, is_call: bool) -> Iterator[None]:
        """Raises `OverQuota`. The shared token stands for a whole team, so it has no quota."""
        key = (account.name, is_call)
        if account.name and is_call:
            if self._running[key] >= settings.max_calls_per_user:
                raise OverQuota(f"{self._running[key]} of your calls are running (http.max_calls_per_user)")
            self._spend(account.name, account.calls_per_minute or settings.calls_per_minute)
        elif account.name and self._running[key] >= _OTHER_REQUESTS_AT_ONCE:
            raise OverQuota(f"{self._running[key]} of your subscriptions and other requests are open")
        self._running[key] += 1
        try:
            yield
        finally:
            self._running[key] -= 1
            if not self._running[key]:
                del self._running[key]

    def _spend(self, user: str, per_minute: int) -> None:
        now = time.monotonic()
        left, then = self._left.get(user, (per_minute, now))
        left = min(per_minute, left + (now - then) * per_minute / 60)
        if left < 1:
            wait = math.ceil((1 - left) * 60 / per_minute)
            raise OverQuota(f"You have used your {per_minute} calls a minute (http.calls_per_minute)", wait)
        self._left[user] = (left - 1, now)
