"""Child processes that are bounded in number and output, and never outlive their call or the gateway."""

import mmap
import os
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import anyio
from anyio.abc import Process

from grepmux.api import BadInput, Completed, Unavailable
from grepmux.kit.queues import FairQueue

OWNER_VARIABLE = "GREPMUX_OWNER"
_MAX_STDERR = 64 << 10
_GRACE_SECONDS = 0.5
_POLL_SECONDS = 0.03


class ChildProcesses:
    """Implements `Children`."""

    def __init__(self, instance: str) -> None:
        self._instance = instance
        self._queue = FairQueue(max(4, min(8, os.cpu_count() or 1)))
        self._reaper: subprocess.Popen[bytes] | None = None

    def guard(self) -> None:
        """Start the reaper. A one-shot search does without: its children end by themselves within moments."""
        if self._reaper is None and sys.platform != "win32":
            script = Path(__file__).with_name("reaper.py")
            with suppress(OSError):
                self._reaper = subprocess.Popen(
                    [sys.executable, "-I", "-S", str(script), f"{OWNER_VARIABLE}={self._instance}"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    env={name: value for name, value in os.environ.items() if name != OWNER_VARIABLE},
                    start_new_session=True,
                )

    def close(self) -> None:
        if self._reaper is not None:
            with suppress(subprocess.TimeoutExpired):
                self._reaper.communicate(timeout=2)

    async def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        max_output: int = 64 << 20,
        queued: bool = True,
    ) -> Completed:
        if not queued:
            self.guard()
        return await self.collect(
            argv, cwd=cwd, env=env, stdin=stdin, max_output=max_output, queue=self._queue if queued else None
        )

    async def collect(
        self,
        argv: Sequence[str],
        *,
        queue: FairQueue | None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        max_output: int = 64 << 20,
        max_memory: int | None = None,
        give_up: Callable[[int, float], bool] | None = None,
    ) -> Completed:
        """`run` in a queue of the caller's. `give_up(bytes written, seconds)` ends it early and drops its output.

        A child that holds more than `max_memory` bytes is ended and fails, where the system has a /proc.
        Output goes to a file in memory: through a pipe, each of rg's small writes would wake this process.
        """
        async with queue.turn() if queue else nullcontext():
            with ExitStack() as files:
                out, err = files.enter_context(_spool()), files.enter_context(_spool())
                source = files.enter_context(_spool(stdin)) if stdin else subprocess.DEVNULL
                started = time.monotonic()
                async with self._started(argv, cwd, env, source, out, err) as process:
                    while process.returncode is None and _size(out) + _size(err) <= max_output + _MAX_STDERR:
                        elapsed = time.monotonic() - started
                        if give_up and give_up(_size(out), elapsed):
                            return Completed(-1, b"", "", truncated=True)
                        if max_memory and elapsed > _POLL_SECONDS and _resident(process.pid) > max_memory:
                            return Completed(-1, b"", f"it needed more than {max_memory >> 20} MB of memory")
                        with anyio.move_on_after(min(_POLL_SECONDS if max_memory else 0.1, 0.008 + elapsed / 8)):
                            await process.wait()
                    cut = process.returncode is None or _size(out) > max_output
                stderr = _head(err, _MAX_STDERR).decode("utf-8", "replace")
                return Completed(process.returncode or 0, _head(out, max_output), stderr, cut)

    @asynccontextmanager
    async def spawn(
        self, argv: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> AsyncIterator[Process]:
        self.guard()
        async with self._started(argv, cwd, env, subprocess.PIPE, subprocess.PIPE, subprocess.PIPE) as process:
            yield process

    @asynccontextmanager
    async def _started(
        self, argv: Sequence[str], cwd: Path | None, env: Mapping[str, str] | None, *streams: int | IO[Any]
    ) -> AsyncIterator[Process]:
        await anyio.lowlevel.checkpoint_if_cancelled()
        try:
            # Shielded, or a cancellation could land between the fork and the `finally` that ends the child.
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    argv,
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    cwd=cwd,
                    env=None if env is None else {**env, OWNER_VARIABLE: self._instance},
                    start_new_session=True,
                )
        except ValueError:
            raise BadInput("An argument holds a NUL or an invalid character. Remove it.") from None
        except OSError as error:
            raise Unavailable(f"cannot start {argv[0]}: {error.strerror} ({error.filename or argv[0]})") from None
        self._tell_reaper(f"+{process.pid}\n")
        try:
            yield process
        finally:
            with anyio.CancelScope(shield=True):
                await _end_group(process)
            self._tell_reaper(f"-{process.pid}\n")

    def _tell_reaper(self, line: str) -> None:
        if self._reaper is not None and self._reaper.stdin is not None:
            with suppress(OSError, ValueError):
                self._reaper.stdin.write(line.encode())


async def _end_group(process: Process) -> None:
    if sys.platform == "win32":
        if process.returncode is None:
            await anyio.run_process(["taskkill", "/T", "/F", "/PID", str(process.pid)], check=False)
    else:
        if process.returncode is None:
            # SIGTERM first, so that git removes its lock files.
            with suppress(OSError), anyio.move_on_after(_GRACE_SECONDS):
                os.killpg(process.pid, signal.SIGTERM)
                await process.wait()
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(OSError), anyio.move_on_after(_GRACE_SECONDS):
        await process.aclose()


def _resident(pid: int) -> int:
    with suppress(OSError), open(f"/proc/{pid}/statm", "rb") as status:
        return int(status.read().split()[1]) * mmap.PAGESIZE
    return 0


def _spool(content: bytes = b"") -> IO[bytes]:
    file: IO[bytes]
    try:
        file = os.fdopen(os.memfd_create("grepmux"), "w+b")
    except (AttributeError, OSError):
        import tempfile

        file = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    file.write(content)
    file.seek(0)
    return file


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _head(file: IO[bytes], most: int) -> bytes:
    file.seek(0)
    return file.read(min(most, _size(file)))
