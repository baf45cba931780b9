"""How much may run: the size of a request, the number of calls, and their end by cancellation or shutdown.

Clients of the handshake revisions get a session id that stands for no state, so every replica accepts it. It only
tells whose request a cancellation names, since all clients count their requests from the same number.
"""

import json
import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grepmux.config.http import HttpSettings
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.refusals import error_message, refusal

SESSION_HEADER = "mcp-session-id"
_STOPPING = "The service is shutting down. Send the request again."


@dataclass(frozen=True, slots=True)
class _Envelope:
    """The outside of a JSON-RPC message. What cannot be read counts as a call; the SDK then says what is wrong."""

    session: str | None
    method: str = "tools/call"
    request_id: str | int | None = None
    cancels: object = None

    @classmethod
    def of(cls, body: bytes, session: str | None) -> "_Envelope":
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):
            return cls(session)
        if not isinstance(message, dict) or not isinstance(message.get("method"), str):
            return cls(session)
        method, request_id, params = message["method"], message.get("id"), message.get("params")
        echoed = isinstance(request_id, int) or (isinstance(request_id, str) and request_id.isprintable())
        cancels = params.get("requestId") if method == "notifications/cancelled" and isinstance(params, dict) else None
        return cls(session, method, request_id if echoed else None, cancels)


class Admission:
    """ASGI middleware. Only tool calls count towards the limit, so a busy service still connects, lists and pings."""

    def __init__(self, app: ASGIApp, settings: HttpSettings, metrics: Metrics) -> None:
        self._app = app
        self._settings = settings
        self._metrics = metrics
        self._running: dict[anyio.CancelScope, _Envelope] = {}
        self._calls = 0
        self._drain_ends = math.inf
        metrics.watch_calls(lambda: self._calls)

    def drain(self, seconds: float) -> None:
        """Give what is running `seconds` to finish."""
        self._drain_ends = anyio.current_time() + seconds
        for limit, envelope in self._running.items():
            limit.deadline = self._deadline_for(envelope.method)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await self._read(request)
        except ClientDisconnect:
            return
        if body is None:
            self._metrics.refused("size")
            text = (
                f"The request is over {self._settings.max_request_bytes:,} bytes (http.max_request_bytes). Send less."
            )
            await refusal(413, text)(scope, receive, send)
            return
        envelope = _Envelope.of(body, request.headers.get(SESSION_HEADER))
        if envelope.method == "tools/call" and self._calls >= self._settings.max_concurrent_calls:
            self._metrics.refused("busy")
            text = f"The service is busy with {self._calls} calls (http.max_concurrent_calls). Try again in a second."
            await refusal(503, text, envelope.request_id)(scope, receive, send)
            return
        if envelope.session and envelope.cancels is not None:
            self._cancel(envelope.session, envelope.cancels)
        exchange = _Exchange(body, receive, send, opens_session=envelope.method == "initialize")
        with self._admitted(envelope) as limit:
            await self._app(scope, exchange.receive, exchange.send)
        if limit.cancel_called:
            await exchange.break_off(scope, envelope.request_id, _STOPPING if self._drain_ends < math.inf else None)

    def _cancel(self, session: str, request_id: object) -> None:
        for limit, envelope in self._running.items():
            if (envelope.session, envelope.request_id) == (session, request_id):
                limit.cancel()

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
    def _admitted(self, envelope: _Envelope) -> Iterator[anyio.CancelScope]:
        method = envelope.method
        with anyio.CancelScope(deadline=self._deadline_for(method)) as limit:
            self._running[limit] = envelope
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

    def __init__(self, body: bytes, receive: Receive, send: Send, *, opens_session: bool) -> None:
        self._opens_session = opens_session
        self._unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]
        self._receive, self._send = receive, send
        self._started = self._finished = False

    async def receive(self) -> Message:
        return self._unread.pop() if self._unread else await self._receive()

    async def send(self, message: Message) -> None:
        if self._opens_session and message["type"] == "http.response.start":
            session = (SESSION_HEADER.encode(), secrets.token_hex(16).encode())
            message = {**message, "headers": [*message["headers"], session]}
        await self._send(message)
        self._started = True
        self._finished = message["type"] == "http.response.body" and not message.get("more_body")

    async def break_off(self, scope: Scope, request_id: str | int | None, reason: str | None) -> None:
        """End the response. A client that has not cancelled needs a `reason`, or it would go on waiting."""
        if not self._started:
            response = refusal(503, reason, request_id) if reason else Response(media_type="text/event-stream")
            await response(scope, self._receive, self._send)
        elif not self._finished:
            event = f"event: message\r\ndata: {json.dumps(error_message(reason, request_id))}\r\n\r\n" if reason else ""
            await self._send({"type": "http.response.body", "body": event.encode(), "more_body": False})
