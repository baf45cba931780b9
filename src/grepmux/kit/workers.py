"""Calling the methods of an object that lives in a child process, for work that would hold the gateway's GIL or crash.

Messages are a length and a pickle. They only ever cross the pipes between this package's two ends, never a file.
"""

import itertools
import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from grepmux.api import Children, GrepmuxError, Job, Jobs, Unavailable

LENGTH_BYTES = 8
_BROKEN = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class WorkerLost(Unavailable):
    """The process could not start, or ended before it answered."""


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(LENGTH_BYTES, "little") + body


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    """Serves `target(*arguments)`, where `target` is `module:Class`. A call starts the process if none is running."""

    def __init__(
        self, children: Children, jobs: Jobs, target: str, *arguments: object, env: Mapping[str, str] | None = None
    ) -> None:
        self._children, self._jobs = children, jobs
        self._setup = frame([folder for folder in sys.path if folder]) + frame((target, arguments))
        self._env = {"OPENBLAS_NUM_THREADS": "1", **(env or {})}
        self._numbers = itertools.count()
        self._running: tuple[_Connection, Job[None]] | None = None

    @property
    def is_idle(self) -> bool:
        return self._running is None or not self._running[0].calls

    async def call(self, method: str, *arguments: object, urgent: bool = False) -> Any:
        """An urgent call runs beside the others, which run in turn at low priority.

        A `GrepmuxError` of the method is raised here, and any other as `Unavailable`. Cancelling the call leaves the
        method running: `stop` ends it.
        """
        if self._running is None or self._running[0].ended or self._running[1].done:
            connection = _Connection()
            connection.send(self._setup)
            run = partial(connection.run, self._children, {**os.environ, **self._env})
            self._running = connection, self._jobs.start(connection, run)
        connection, number, call = self._running[0], next(self._numbers), _Call()
        connection.send(frame((urgent, number, method, arguments)))
        connection.calls[number] = call
        await call.answered.wait()
        if call.error is not None:
            raise call.error
        return call.value

    def stop(self) -> None:
        if self._running is not None:
            self._running[0].end("its worker process was stopped")
            self._running[1].cancel()
            self._running = None


@dataclass
class _Call:
    answered: anyio.Event = field(default_factory=anyio.Event)
    value: Any = None
    error: GrepmuxError | None = None


class _Connection:
    """The pipes to one process, and the calls that wait for it."""

    def __init__(self) -> None:
        self.calls: dict[int, _Call] = {}
        self.ended = False
        self._outbox: list[bytes] = []
        self._posted = anyio.Semaphore(0)
        self._stderr_tail = b""

    def send(self, message: bytes) -> None:
        self._outbox.append(message)
        self._posted.release()

    def end(self, cause: str) -> None:
        self.ended = True
        while self.calls:
            call = self.calls.popitem()[1]
            call.error = WorkerLost(cause)
            call.answered.set()

    async def run(self, children: Children, env: Mapping[str, str]) -> None:
        # -P keeps the working directory, which may be a stranger's repository, off the import path.
        argv = [sys.executable, "-P", "-m", "grepmux.kit.worker_main"]
        try:
            async with children.spawn(argv, env=env) as process, anyio.create_task_group() as tasks:
                tasks.start_soon(self._write, process)
                tasks.start_soon(self._keep_stderr_tail, process)
                with suppress(*_BROKEN):
                    await self._read(process)
                # Its last words may still be in the pipe.
                await anyio.sleep(0.05)
                tasks.cancel_scope.cancel()
            said = self._stderr_tail.decode("utf-8", "replace").strip().rpartition("\n")[2]
            self.end(f"its worker process ended ({said or 'killed'})")
        except Unavailable as error:
            self.end(str(error))
        finally:
            self.end("its worker process was stopped")

    async def _write(self, process: Process) -> None:
        # One task writes, so a cancelled caller never leaves half a message in the pipe.
        assert process.stdin is not None
        with suppress(*_BROKEN):
            while True:
                await self._posted.acquire()
                await process.stdin.send(self._outbox.pop(0))

    async def _read(self, process: Process) -> None:
        assert process.stdout is not None
        replies = BufferedByteReceiveStream(process.stdout)
        while True:
            size = int.from_bytes(await replies.receive_exactly(LENGTH_BYTES), "little")
            number, value, error = pickle.loads(await replies.receive_exactly(size))
            if call := self.calls.pop(number, None):
                call.value, call.error = value, error
                call.answered.set()

    async def _keep_stderr_tail(self, process: Process) -> None:
        assert process.stderr is not None
        async for piece in process.stderr:
            self._stderr_tail = (self._stderr_tail + piece)[-300:]
