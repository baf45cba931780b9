"""A log of background work, for `diagnostics`."""

import itertools
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Work:
    number: int
    kind: str
    folder: Path
    status: str = "running"
    started: float = field(default_factory=time.time)
    finished: float | None = None
    error: str | None = None


class Activity:
    def __init__(self) -> None:
        self.since = time.time()
        self.running: list[Work] = []
        self.recent: deque[Work] = deque(maxlen=20)
        self._numbers = itertools.count(1)

    @contextmanager
    def doing(self, kind: str, folder: Path) -> Iterator[None]:
        work = Work(next(self._numbers), kind, folder)
        self.running.append(work)
        status = "cancelled"
        try:
            yield
            status = "finished"
        except Exception as error:
            status, work.error = "failed", str(error)
            raise
        finally:
            work.status, work.finished = status, time.time()
            self.running.remove(work)
            self.recent.append(work)
