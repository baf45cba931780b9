"""How much may run: the size of a request, the number of calls, and the end of both at shutdown."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grepmux.config.http import HttpSettings
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.refusals import error_message, refusal

_STOPPING = "The service is shutting down. Send the request again."


@dataclass(frozen=True, slots=True)
class _Envelope:
    """The outside of a JSON-RPC message. What cannot be read counts as a call; the SDK then says what is wrong."""

    method: str = "tools/call"
    request_id: str | int | None = None

    @classmethod
    def of(cls, body: bytes) -> "_Envelope":
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):
            return cls()
        if not isinstance(message, dict) or not isinstance(message.get("method"), str):
            return cls()
        request_id = message.get("id")
        echoed = isinstance(request_id, int) or (isinstance(request_id, str) and request_id.isprintable())
        return cls(message["method"], request_id if echoed else None)


class Admission:
    """ASGI middleware. Only tool calls count towards the limit, so a busy service still connects, lists and pings."""

    def __init__(self, app: ASGIApp, settings: HttpSettings, metrics: Metrics) -> None:
        self._app = app
        self._settings = settings
        self._metrics = metrics
        self._running: dict[anyio.CancelScope, str] = {}
        self._calls = 0
        self._drain_ends = math.inf
        metrics.watch_calls(lambda: self._calls)

    def drain(self, seconds: float) -> None:
        """Give what is running `seconds` to finish."""
        self._drain_ends = anyio.current_time() + seconds
        for limit, method in self._running.items():
            limit.deadline = self._deadline_for(method)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await self._read(Request(scope, receive))
        except ClientDisconnect:
            return
        if body is None:
            self._metrics.refused("size")
            text = (
                f"The request is over {self._settings.max_request_bytes:,} bytes (http.max_request_bytes). Send less."
            )
            await refusal(413, text)(scope, receive, send)
            return
        envelope = _Envelope.of(body)
        if envelope.method == "tools/call" and self._calls >= self._settings.max_concurrent_calls:
            self._metrics.refused("busy")
            text = f"The service is busy with {self._calls} calls (http.max_concurrent_calls). Try again in a second."
            await refusal(503, text, envelope.request_id)(scope, receive, send)
            return
        exchange = _Exchange(body, receive, send)
        with self._admitted(envelope.method) as limit:
            await self._app(scope, exchange.receive, exchange.send)
        if limit.cancel_called:
            await exchange.break_off(scope, envelope.request_id)

    async def _read(self, request: Request) -> bytes | None:
        """The body, or None if it is too large."""
        most = self._settings.max_request_bytes
        if int(request.headers.get("content-length", 0)) > most:
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                return None
        return bytes(body)

    @contextmanager
    def _admitted(self, method: str) -> Iterator[anyio.CancelScope]:
        with anyio.CancelScope(deadline=self._deadline_for(method)) as limit:
            self._running[limit] = method
            self._calls += method == "tools/call"
            try:
                yield limit
            finally:
                self._calls -= method == "tools/call"
                del self._running[limit]

    def _deadline_for(self, method: str) -> float:
        # A subscription never finishes, so a drain does not wait for it.
        return -math.inf if method == "subscriptions/listen" and self._drain_ends < math.inf else self._drain_ends


class _Exchange:
    """A request whose body is already read, and how far its response has come."""

    def __init__(self, body: bytes, receive: Receive, send: Send) -> None:
        self._unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]
        self._receive, self._send = receive, send
        self._started = self._finished = False

    async def receive(self) -> Message:
        return self._unread.pop() if self._unread else await self._receive()

    async def send(self, message: Message) -> None:
        await self._send(message)
        self._started = True
        self._finished = message["type"] == "http.response.body" and not message.get("more_body")

    async def break_off(self, scope: Scope, request_id: str | int | None) -> None:
        """End the response with an error. A stream that merely stops would leave the client waiting."""
        if not self._started:
            await refusal(503, _STOPPING, request_id)(scope, self._receive, self._send)
        elif not self._finished:
            event = f"event: message\r\ndata: {json.dumps(error_message(_STOPPING, request_id))}\r\n\r\n"
            await self._send({"type": "http.response.body", "body": event.encode(), "more_body": False})
