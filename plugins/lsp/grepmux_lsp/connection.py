"""JSON-RPC with a language server, through pygls, over a child process that the gateway owns."""

import asyncio
import logging
import math
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, Process
from cattrs import Converter
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async

from grepmux.api import Unavailable

_LAST_WORDS = 300
_NEEDS_NO_ANSWER = (
    *("client/registerCapability", "client/unregisterCapability", "window/workDoneProgress/create"),
    *("window/showMessageRequest", "workspace/diagnostic/refresh"),
)


def _plain_converter() -> Converter:
    """Leaves the contents of messages as dicts, where pygls's own makes a new class for each object."""
    return Converter(structure_fallback_factory=lambda _: lambda value, _: value)


class Refused(Exception):
    """The server answered one request with an error, and goes on."""


class Connection:
    def __init__(self) -> None:
        # Servers send notifications of their own, and pygls warns of each one that has no handler.
        logging.getLogger("pygls").setLevel(logging.ERROR)
        client = JsonRPCClient(converter_factory=_plain_converter)
        for method in _NEEDS_NO_ANSWER:
            client.feature(method)(lambda params: None)
        client.feature("workspace/configuration")(lambda params: [{} for _ in params["items"]])
        self._loaded = loaded = anyio.Event()
        client.feature("experimental/serverStatus")(lambda params: loaded.set() if params["quiescent"] else None)
        self.protocol = client.protocol
        self.ended = anyio.Event()
        self.last_words = ""
        """The end of what it wrote to stderr."""

    def notify(self, method: str, params: Any) -> None:
        self.protocol.notify(method, params)

    async def request(self, method: str, params: Any) -> Any:
        return await self._unless_ended(self.protocol.send_request_async(method, params))

    async def until_loaded(self) -> None:
        await self._unless_ended(asyncio.ensure_future(self._loaded.wait()))

    async def _unless_ended(self, reply: "asyncio.Future[Any]") -> Any:
        ended = asyncio.ensure_future(self.ended.wait())
        try:
            await asyncio.wait((reply, ended), return_when=asyncio.FIRST_COMPLETED)
            if not reply.done():
                raise Unavailable(f"it ended: {self.last_words.strip() or 'no message'}")
            return reply.result()
        except JsonRpcException as error:
            raise Refused(str(error)) from None
        finally:
            ended.cancel()
            reply.cancel()


class _Outbox:
    """pygls writes without waiting, so its messages queue here, in order."""

    def __init__(self) -> None:
        self._sender, self.messages = anyio.create_memory_object_stream[bytes](math.inf)

    def write(self, data: bytes) -> None:
        with suppress(anyio.ClosedResourceError):
            self._sender.send_nowait(data)

    def close(self) -> None:
        self._sender.close()
        self.messages.close()


@asynccontextmanager
async def connected(process: Process) -> AsyncIterator[Connection]:
    connection, outbox, inbox = Connection(), _Outbox(), asyncio.StreamReader()
    connection.protocol.set_writer(outbox)

    async def write() -> None:
        assert process.stdin is not None
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            async for message in outbox.messages:
                await process.stdin.send(message)

    async def read(stdout: ByteReceiveStream) -> None:
        async for data in stdout:
            inbox.feed_data(data)
        inbox.feed_eof()

    async def keep_last_words(stderr: ByteReceiveStream) -> None:
        async for data in stderr:
            connection.last_words = (connection.last_words + data.decode(errors="replace"))[-_LAST_WORDS:]

    async def dispatch() -> None:
        with suppress(asyncio.IncompleteReadError, ValueError):
            await run_async(threading.Event(), inbox, connection.protocol)
        connection.ended.set()

    assert process.stdout is not None and process.stderr is not None
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(write)
            tasks.start_soon(read, process.stdout)
            tasks.start_soon(keep_last_words, process.stderr)
            tasks.start_soon(dispatch)
            yield connection
            tasks.cancel_scope.cancel()
    finally:
        connection.ended.set()
        outbox.close()
