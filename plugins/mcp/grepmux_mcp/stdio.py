"""A server that runs as a child. The SDK's own launcher is not used: its children outlive a killed gateway."""

import json
import logging
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from grepmux.api import Children, Unavailable, clip
from grepmux_mcp.environment import environment_for
from grepmux_mcp.links import MAX_MESSAGE_BYTES, Lost
from grepmux_mcp.settings import McpSettings

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

_STDERR_KEPT = 8192
_EXIT_SECONDS = 0.5
_SHORTEST_SECRET = 8
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, anyio.IncompleteRead, OSError)
_log = logging.getLogger(__name__)


class StdioLink:
    def __init__(self, settings: McpSettings, children: Children, on_end: Callable[[], None]) -> None:
        self._settings = settings
        self._children = children
        self._on_end = on_end
        self._process: Process | None = None
        self._stderr = b""
        self._stderr_ended = anyio.Event()
        self._oversized = False

    @asynccontextmanager
    async def streams(self) -> AsyncIterator["TransportStreams"]:
        env = environment_for(self._settings)
        argv = [self._program(env), *self._settings.args]
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        # Unbounded, so that a cancellation never waits for a server that has stopped reading.
        outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](float("inf"))
        async with (
            to_client,
            incoming,
            outgoing,
            from_client,
            self._children.spawn(argv, cwd=self._settings.folder, env=env) as process,
            anyio.create_task_group() as pumps,
        ):
            assert process.stdin and process.stdout and process.stderr
            self._process = process
            pumps.start_soon(self._read, process.stdout, to_client)
            pumps.start_soon(self._write, process.stdin, from_client)
            pumps.start_soon(self._keep_stderr, process.stderr)
            pumps.start_soon(self._await_exit, process, to_client)
            try:
                yield incoming, outgoing
            finally:
                # The end of its input asks a server to save its state and leave.
                with anyio.move_on_after(_EXIT_SECONDS, shield=True), suppress(*_CLOSED):
                    await process.stdin.aclose()
                    await process.wait()
                    await self._stderr_ended.wait()
                pumps.cancel_scope.cancel()

    async def explain(self, error: Exception) -> Unavailable:
        label = self._settings.label
        if self._oversized:
            return Unavailable(f"{label} sent a message of over {MAX_MESSAGE_BYTES >> 20} MB. Ask it for less.")
        status = None
        with anyio.move_on_after(_EXIT_SECONDS):
            status = self._process and await self._process.wait()
            await self._stderr_ended.wait()
        how = "closed its output" if status is None else f"exited with status {status}"
        return Lost(f"{label} {how}{self._last_words()}. The next call starts it again.")

    def _program(self, env: dict[str, str]) -> str:
        """Looked up on the server's own PATH, and with Windows' endings: `npx` is `npx.cmd` there."""
        command, folder = os.path.expanduser(self._settings.command or ""), self._settings.cwd
        if folder and not folder.is_dir():
            raise Unavailable(f"The folder {folder} does not exist. Correct `cwd`.")
        if found := shutil.which(
            folder / command if folder and os.path.dirname(command) else command, path=env.get("PATH")
        ):
            return os.path.abspath(found)
        hint = "Put its arguments in `args`." if " " in command else "Install it, or give its full path as `command`."
        raise Unavailable(f"The program '{self._masked(command)}' was not found, or is not executable. {hint}")

    async def _read(self, stdout: ByteReceiveStream, to_client: ObjectSendStream[SessionMessage | Exception]) -> None:
        lines = BufferedByteReceiveStream(stdout)
        async with to_client:
            try:
                while True:
                    if message := _parse(await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)):
                        await to_client.send(message)
                    await anyio.lowlevel.checkpoint()
            except anyio.DelimiterNotFound:
                self._oversized = True
            except _CLOSED:
                _log.debug("%s closed its output", self._settings.label)
            self._on_end()

    async def _write(self, stdin: ByteSendStream, from_client: ObjectReceiveStream[SessionMessage]) -> None:
        try:
            async for outgoing in from_client:
                data = outgoing.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
                await stdin.send(json.dumps(data).encode() + b"\n")
        except _CLOSED:
            self._on_end()

    async def _await_exit(self, process: Process, to_client: ObjectSendStream[SessionMessage | Exception]) -> None:
        """A child of the server may hold the pipes open after the server has gone."""
        await process.wait()
        await anyio.sleep(_EXIT_SECONDS)
        self._on_end()
        await to_client.aclose()

    async def _keep_stderr(self, stderr: ByteReceiveStream) -> None:
        with suppress(*_CLOSED):
            async for chunk in stderr:
                self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]
        self._stderr_ended.set()

    def _last_words(self) -> str:
        lines = [line.strip() for line in self._masked(self._stderr.decode(errors="replace")).splitlines()]
        lines = [line for line in lines if line and not line.startswith("at ")]
        # Python ends with its error; Node follows it with a stack and its version.
        telling = [line for line in lines if "error" in line.lower()] or lines
        return f": {clip(telling[-1], width=300).rstrip('.')}" if telling else ""

    def _masked(self, text: str) -> str:
        """`env` is no secret setting, as that would mask its ordinary values in search results too."""
        for value in sorted(self._settings.env.values(), key=len, reverse=True):
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, "***")
        return text


def _parse(line: bytes) -> SessionMessage | None:
    """A protocol message; None for the banners and logs that many servers print among them."""
    if not line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{"):
        return None
    with suppress(ValueError):
        return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
    # A reply with a stray byte or half a surrogate pair is still the reply that a call waits for.
    with suppress(ValueError, RecursionError):
        repaired = json.dumps(json.loads(line.decode("utf-8-sig", "replace")), ensure_ascii=False)
        return SessionMessage(jsonrpc_message_adapter.validate_json(repaired.encode(errors="replace"), by_name=False))
    return None
