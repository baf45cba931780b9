"""The server behind a backend: started when it is first needed, and again after it ends."""

import importlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from grepmux.api import BackendContext, GrepmuxError, Job, NotReady, Progress, Unavailable, current_call
from grepmux_mcp.links import Lost
from grepmux_mcp.profile import Profile, recall, remember
from grepmux_mcp.settings import McpSettings

if TYPE_CHECKING:
    from mcp_types import CallToolResult

    from grepmux_mcp.connection import Connection

# A wait ends this long before the caller's deadline, to say why there is no answer.
_LAST_WORD_SECONDS = 0.05
_SLOW_START_SECONDS = 5.0


class StillStarting(NotReady):
    """The server has not answered its handshake yet."""


class _Start:
    """One attempt to connect, and the connection that it led to."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self.settled = anyio.Event()
        self.connection: Connection | None = None
        self.error: GrepmuxError = Unavailable("The gateway is shutting down.")

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    @property
    def over(self) -> bool:
        return self.settled.is_set() and (self.connection is None or self.connection.ended)


class Upstream:
    def __init__(self, context: BackendContext[McpSettings], on_profile: Callable[[Profile], None]) -> None:
        self._on_profile = on_profile
        self._settings = context.settings
        self._services = context.services
        self._start: _Start | None = None
        self._job: Job[None] | None = None
        self.profile: Profile | None = None
        """None until the server has been met, by this gateway or an earlier one."""

    async def recall(self) -> Profile | None:
        """The profile, from disk if this gateway has none yet."""
        if self.profile is None:
            stored = await anyio.to_thread.run_sync(recall, self._profile_file)
            if stored and self.profile is None:
                self.profile = stored
                self._on_profile(stored)
        return self.profile

    def failure_within(self, seconds: float) -> GrepmuxError | None:
        """The error of a start that began less than `seconds` ago."""
        start = self._start
        return start.error if start and start.over and not start.connection and start.age < seconds else None

    async def connect(self, *, patient: bool = True) -> "Connection":
        """The live connection. A start is shared by all who wait for it, and goes on when they give up.

        Unless `patient`, it does not wait for a start that has already proved slow.
        """
        if self._start is None or self._start.over:
            fresh = self._start = _Start()
            self._job = self._services.jobs.start(fresh, lambda: self._run(fresh))
        start = self._start
        if not start.settled.is_set() and (patient or start.age < _SLOW_START_SECONDS):
            with anyio.CancelScope(deadline=anyio.current_effective_deadline() - _LAST_WORD_SECONDS):
                await start.settled.wait()
        if not start.settled.is_set():
            raise StillStarting(f"still starting, with no answer after {start.age:.0f} s; ask again soon")
        if start.connection is None:
            raise start.error.with_traceback(None)
        return start.connection

    async def call(
        self, tool: str, arguments: Mapping[str, Any], *, repeatable: bool, progress: Progress | None = None
    ) -> "CallToolResult":
        """Call a tool. If the connection is lost, the call is sent once more where that can do no harm."""
        meta = {"grepmux/via": [*current_call().via, self._services.instance]}
        connection = await self.connect()
        try:
            return await connection.call(tool, arguments, meta, progress)
        except Lost as lost:
            if lost.delivered and not repeatable:
                raise
        return await (await self.connect()).call(tool, arguments, meta, progress)

    async def check(self) -> None:
        """Raise unless the server answers now."""
        try:
            await (await self.connect()).refresh()
        except Lost as lost:
            if lost.delivered:
                raise
            await self.connect()

    async def close(self) -> None:
        if self._job is not None:
            self._job.cancel()

    @property
    def _profile_file(self) -> Path:
        return self._services.cache_dir / "mcp" / f"{self._settings.fingerprint}.json"

    async def _run(self, start: _Start) -> None:
        seconds = self._settings.start_timeout
        try:
            # The SDK takes a second to load, which must hold up no other backend.
            module = await anyio.to_thread.run_sync(importlib.import_module, "grepmux_mcp.connection")
            connection: Connection = module.Connection(self._settings, self._services.children, self._learn)
            with anyio.move_on_after(seconds) as patience:

                def on_ready() -> None:
                    patience.deadline = float("inf")
                    start.connection = connection
                    start.settled.set()

                await connection.hold(on_ready)
            if patience.cancelled_caught:
                start.error = Unavailable(
                    f"{self._settings.label} did not answer within {seconds:g} s of its start. "
                    "Check that it is an MCP server, or raise start_timeout."
                )
        except GrepmuxError as error:
            start.error = error
        finally:
            start.settled.set()

    async def _learn(self, profile: Profile) -> None:
        if profile != await self.recall():
            self.profile = profile
            self._on_profile(profile)
            self._services.tools_changed()
            # Shielded: a one-shot command may end at once, and the next should not have to meet the server again.
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(remember, self._profile_file, profile)
