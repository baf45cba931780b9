"""Background work that outlives the call that asked for it, shared by all who ask meanwhile."""

import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Generic, TypeVar

import anyio
from anyio.abc import TaskGroup

from grepmux.api import GrepmuxError, NotReady, sole_error

T = TypeVar("T")
_log = logging.getLogger(__name__)


class BackgroundJob(Generic[T]):
    def __init__(self, work: Callable[[], Awaitable[T]]) -> None:
        self._work = work
        self._scope = anyio.CancelScope()
        self._finished = anyio.Event()
        self._values: list[T] = []
        self._error: Exception = NotReady("The work was cancelled. Ask again to restart it.")

    @property
    def done(self) -> bool:
        return self._finished.is_set()

    async def result(self) -> T:
        await self._finished.wait()
        if not self._values:
            raise self._error
        return self._values[0]

    def cancel(self) -> None:
        self._scope.cancel()

    async def run(self) -> None:
        try:
            with self._scope:
                self._values.append(await self._work())
        except Exception as error:
            self._error = sole_error(error)
            if not isinstance(self._error, GrepmuxError):
                _log.exception("A background job failed")
        finally:
            self._finished.set()


class JobRunner:
    """Implements `Jobs` on the gateway's task group. A job's error reaches its waiters and nothing else."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._running: dict[Hashable, BackgroundJob[Any]] = {}

    def start(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> BackgroundJob[T]:
        if key not in self._running:
            job = BackgroundJob(work)
            self._tasks.start_soon(self._run, key, job)
            self._running[key] = job
        return self._running[key]

    async def _run(self, key: Hashable, job: BackgroundJob[Any]) -> None:
        try:
            await job.run()
        finally:
            del self._running[key]
