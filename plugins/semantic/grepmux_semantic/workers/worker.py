"""The gateway's end of a worker. The process starts with the first call, and again after it has ended."""

import itertools
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream

from grepmux.api import Job, Services, Unavailable
from grepmux_semantic.workers.frames import HEADER, frame, size_in

_QUIET = {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
_BROKEN = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


@dataclass
class _Call:
    answered: anyio.Event = field(default_factory=anyio.Event)
    value: Any = None
    error: str | None = None


class _Session:
    """One process's life."""

    def __init__(self) -> None:
        self.calls: dict[int, _Call] = {}
        self.outbox: list[bytes] = []
        self.posted = anyio.Semaphore(0)
        self._last_words = b""

    async def run(self, services: Services, argv: list[str]) -> None:
        failure = "its worker process was stopped"
        try:
            async with services.children.spawn(argv, env={**os.environ, **_QUIET}) as process:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._write, process)
                    tasks.start_soon(self._drain, process.stderr)
                    with suppress(*_BROKEN):
                        await self._read(process.stdout)
                    await anyio.sleep(0.05)
                    tasks.cancel_scope.cancel()
                said = self._last_words.decode("utf-8", "replace").strip().rpartition("\n")[2]
                failure = f"its worker process ended ({said or 'killed'})"
        except Unavailable as error:
            failure = str(error)
        finally:
            for call in self.calls.values():
                call.error = failure
                call.answered.set()

    async def _write(self, process: Process) -> None:
        # One task writes, so a cancelled caller never leaves half a frame in the pipe.
        assert process.stdin is not None
        with suppress(*_BROKEN):
            while True:
                await self.posted.acquire()
                await process.stdin.send(self.outbox.pop(0))

    async def _read(self, stream: ByteReceiveStream | None) -> None:
        assert stream is not None
        replies = BufferedByteReceiveStream(stream)
        while True:
            size = size_in(await replies.receive_exactly(HEADER))
            number, value, error = pickle.loads(await replies.receive_exactly(size))
            if call := self.calls.pop(number, None):
                call.value, call.error = value, error
                call.answered.set()

    async def _drain(self, stream: ByteReceiveStream | None) -> None:
        assert stream is not None
        async for piece in stream:
            self._last_words = (self._last_words + piece)[-300:]


class Worker:
    """Serves the methods of `target` (`module:Class`), made from `arguments`, in a child process."""

    def __init__(self, services: Services, target: str, *arguments: str) -> None:
        self._services = services
        # -P keeps the working directory, which is a searched folder, off the import path.
        self._argv = [sys.executable, "-P", "-m", "grepmux_semantic.workers.child", target, *arguments]
        self._numbers = itertools.count()
        self._running: tuple[_Session, Job[None]] | None = None

    @property
    def is_idle(self) -> bool:
        return self._running is None or not self._running[0].calls

    async def call(self, method: str, *arguments: Any, urgent: bool = False) -> Any:
        """An urgent call runs beside the others, which run in turn at low priority. A failure is `Unavailable`."""
        if self._running is None or self._running[1].done:
            session = _Session()
            job = self._services.jobs.start(session, partial(session.run, self._services, self._argv))
            self._running = session, job
        session, number, call = self._running[0], next(self._numbers), _Call()
        session.calls[number] = call
        session.outbox.append(frame((urgent, number, method, arguments)))
        session.posted.release()
        await call.answered.wait()
        if call.error is not None:
            raise Unavailable(call.error)
        return call.value

    def stop(self) -> None:
        if self._running is not None:
            self._running[1].cancel()
            self._running = None
