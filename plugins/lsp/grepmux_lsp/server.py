"""The life of one language server for one root: started in the background, stopped when idle, and free to crash."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from grepmux.api import Job, Repo, Services, Unavailable, sole_error
from grepmux_lsp.connection import Refused, connected
from grepmux_lsp.programs import Program
from grepmux_lsp.workspace import Workspace

_START_SECONDS = 300.0
_LONGEST_PAUSE = 300.0


class LanguageServer:
    def __init__(self, program: Program, root: Repo, services: Services, idle_seconds: float) -> None:
        self.program, self.root = program, root
        self.trouble = ""
        """Why it last ended by itself."""
        self._services, self._idle_seconds = services, idle_seconds
        self._job: Job[None] | None = None
        self._workspace: Workspace | None = None
        self._settled = anyio.Event()
        self._lock = anyio.Lock()
        self._last_used = self._retry_at = 0.0
        self._crashes = 0

    @property
    def state(self) -> str:
        return "running" if self._workspace else "starting" if self._job and not self._job.done else "stopped"

    def start(self) -> None:
        self._last_used = time.monotonic()
        if self.state == "stopped" and time.monotonic() >= self._retry_at:
            self._settled = anyio.Event()
            self._job = self._services.jobs.start(object(), self._run)

    def stop(self) -> None:
        if self._job is not None:
            self._job.cancel()

    @asynccontextmanager
    async def current(self) -> AsyncIterator[Workspace]:
        """The server, once it has started and knows the files as they are now. One caller has it at a time."""
        self.start()
        await self._settled.wait()
        async with self._lock:
            if (workspace := self._workspace) is None:
                raise Unavailable(self.trouble or "it has stopped")
            try:
                await workspace.follow(await self._services.scanner().files(self.root))
                yield workspace
            finally:
                self._last_used = time.monotonic()
        self.trouble, self._crashes = "", 0

    async def _run(self) -> None:
        try:
            await self._serve()
        except Exception as raised:
            if not isinstance(error := sole_error(raised), Unavailable | Refused | TimeoutError):
                raise
            # The first crash may be chance. One that repeats must not cost every call a start.
            self.trouble = " ".join(str(error).split()) or "it did not start in time"
            self._retry_at = time.monotonic() + min(_LONGEST_PAUSE, 5 * (2**self._crashes - 1))
            self._crashes += 1
        finally:
            self._workspace = None
            self._settled.set()

    async def _serve(self) -> None:
        build_folder = self._services.cache_dir / "lsp"
        env = {**os.environ, "CARGO_TARGET_DIR": str(build_folder), "PYTHONDONTWRITEBYTECODE": "1", **self.program.env}
        async with (
            self._services.children.spawn(self.program.argv, cwd=self.root.root, env=env) as process,
            connected(process) as connection,
        ):
            workspace = Workspace(connection, self.program, self.root.root)
            with anyio.fail_after(_START_SECONDS):
                await workspace.initialize(await self._services.scanner().files(self.root))
            self._workspace = workspace
            self._settled.set()
            while (left := self._last_used + self._idle_seconds - time.monotonic()) > 0 or self._lock.locked():
                with anyio.move_on_after(max(left, 0.1)):
                    await connection.ended.wait()
                    raise Unavailable(f"it ended: {connection.last_words.strip() or 'no message'}")
            self._workspace = None
