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

from grepmux.server.http.accounts import Account, Accounts
from grepmux.server.http.audit import AuditLog
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.quotas import OverQuota, Quotas
from grepmux.server.http.refusals import error_message, refusal

SESSION_HEADER = "mcp-session-id"
_QUEUE_SECONDS = 30
_STOPPING = "The service is shutting down. Send the request again."


@dataclass(frozen=True, slots=True)
class _Envelope:
    """The outside of a JSON-RPC message. What cannot be read counts as a call; the SDK then says what is wrong."""

    session: tuple[str, str] | None
    """The user and their session id, so that nobody can cancel another's call."""
    method: str = "tools/call"
    request_id: str | int | None = None
    cancels: object = None

    @classmethod
    def of(cls, body: bytes, session: tuple[str, str] | None) -> "_Envelope":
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
    """ASGI middleware. Only tool calls count towards the limits, so a busy service still connects, lists and pings."""

    def __init__(self, app: ASGIApp, accounts: Accounts, audit: AuditLog, metrics: Metrics) -> None:
        self._app, self._accounts, self._audit = app, accounts, audit
        self._max_bytes = accounts.settings.max_request_bytes
        self._max_calls = accounts.settings.max_concurrent_calls
        self._slots = anyio.Semaphore(self._max_calls)
        self._quotas = Quotas()
        self._running: dict[anyio.CancelScope, _Envelope] = {}
        self._drain_ends = math.inf
        metrics.watch_calls(lambda: self._max_calls - self._slots.value)

    def drain(self, seconds: float) -> None:
        """Give what is running `seconds` to finish."""
        self._drain_ends = anyio.current_time() + seconds
        for limit, envelope in self._running.items():
            limit.deadline = self._deadline_for(envelope.method)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        account: Account = request.state.account
        try:
            body = await self._read(request)
        except ClientDisconnect:
            return
        if body is None:
            self._audit.refused(account.name, "size")
            text = f"The request is over {self._max_bytes:,} bytes (http.max_request_bytes). Send less."
            await refusal(413, text)(scope, receive, send)
            return
        session = (account.name, request.headers[SESSION_HEADER]) if SESSION_HEADER in request.headers else None
        envelope = _Envelope.of(body, session) if request.method == "POST" else _Envelope(session, request.method)
        if envelope.session and envelope.cancels is not None:
            self._cancel(envelope.session, envelope.cancels)
        exchange = _Exchange(body, receive, send, opens_session=envelope.method == "initialize")
        try:
            with (
                self._quotas.share(account, self._accounts.settings, is_call=envelope.method == "tools/call"),
                self._cancellable(envelope) as limit,
            ):
                await self._serve(scope, exchange, envelope, account)
        except OverQuota as error:
            self._audit.refused(account.name, "quota")
            headers = {"Retry-After": str(error.seconds)}
            await refusal(429, str(error), envelope.request_id, headers)(scope, receive, send)
            return
        if limit.cancel_called:
            await exchange.break_off(scope, envelope.request_id, _STOPPING if self._drain_ends < math.inf else None)

    async def _serve(self, scope: Scope, exchange: "_Exchange", envelope: _Envelope, account: Account) -> None:
        if envelope.method != "tools/call":
            await self._app(scope, exchange.receive, exchange.send)
        elif await self._take_slot(account):
            try:
                await self._app(scope, exchange.receive, exchange.send)
            finally:
                self._slots.release()
        else:
            self._audit.refused(account.name, "busy")
            text = f"The service is busy with {self._max_calls} calls (http.max_concurrent_calls). Try again shortly."
            await refusal(503, text, envelope.request_id)(scope, exchange.receive, exchange.send)

    async def _take_slot(self, account: Account) -> bool:
        """Users wait in line, since their quotas bound its length. The shared token's callers have no such bound."""
        if account.name or self._slots.value:
            with anyio.move_on_after(_QUEUE_SECONDS):
                await self._slots.acquire()
                return True
        return False

    def _cancel(self, session: tuple[str, str], request_id: object) -> None:
        for limit, envelope in self._running.items():
            if (envelope.session, envelope.request_id) == (session, request_id):
                limit.cancel()

    async def _read(self, request: Request) -> bytes | None:
        """The body, or None if it is too large."""
        most = self._max_bytes
        if int(request.headers.get("content-length", 0)) > most:
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                return None
        return bytes(body)

    @contextmanager
    def _cancellable(self, envelope: _Envelope) -> Iterator[anyio.CancelScope]:
        with anyio.CancelScope(deadline=self._deadline_for(envelope.method)) as limit:
            self._running[limit] = envelope
            try:
                yield limit
            finally:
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
