"""The routes, the web server, and its orderly end."""

import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from grepmux.config.http import HttpSettings
from grepmux.server.http.accounts import Accounts
from grepmux.server.http.address import Address
from grepmux.server.http.admission import SESSION_HEADER, Admission
from grepmux.server.http.audit import AuditLog
from grepmux.server.http.connections import BoundedProtocol, Connections
from grepmux.server.http.guard import Guard, allowed_origins, check_exposure
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.refusals import refusal
from grepmux.server.protocol import build_server

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

# Longer than proxies and clients keep an idle connection, so that it is never closed under a request.
_KEEP_ALIVE_SECONDS = 75
_LAST_WRITE_SECONDS = 2
# The whole backlog is accepted before any of it is counted, so a longer one could use up the file descriptors.
_BACKLOG = 256


async def serve_http(gateway: "Gateway", address: str) -> None:
    """Serve on `[HOST:]PORT` until SIGTERM or SIGINT, then let the running calls finish."""
    settings = gateway.config.http
    where = Address.parse(address)
    check_exposure(where, settings)
    metrics = Metrics()
    for backend in gateway.host.backends:
        metrics.watch_backend(backend.name, partial(getattr, backend.breaker, "paused_for"))
    gateway.host.observers.append(metrics.observe)
    accounts = Accounts(gateway.config, metrics)
    audit = AuditLog(settings.audit_log, gateway.config.secrets, metrics)
    # A backend's instructions may name its projects, so confined users talk to a server that has none of them.
    for_all, for_confined = (
        StreamableHTTPSessionManager(
            build_server(gateway, transport="http", on_call=audit.called, backend_instructions=told),
            stateless=True,
            max_request_body_size=settings.max_request_bytes,
        )
        for told in (True, False)
    )

    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        await (for_all if scope["state"]["call"].repos is None else for_confined).handle_request(scope, receive, send)

    admission = Admission(mcp, accounts, audit, metrics)
    app = _public_routes(Guard(_guarded_routes(admission, metrics), where, accounts, audit), settings)
    server = _Server(app, admission, Connections(settings.max_connections, metrics), settings.drain_seconds)
    with where.listen() as listener:
        async with for_all.run(), for_confined.run():
            await server.serve([listener])


def _guarded_routes(mcp: ASGIApp, metrics: Metrics) -> ASGIApp:
    routes = [Route("/mcp", mcp), Route("/mcp/", mcp), Route("/metrics", metrics.page)]
    not_found = refusal(404, "Nothing is served at this path. The MCP endpoint is /mcp.")
    return Router(routes, redirect_slashes=False, default=not_found)


def _public_routes(guarded: ASGIApp, settings: HttpSettings) -> ASGIApp:
    if origins := allowed_origins(settings):
        exposed = [SESSION_HEADER, "www-authenticate", "retry-after"]
        guarded = CORSMiddleware(
            guarded, origins, allow_methods=["GET", "POST"], allow_headers=["*"], expose_headers=exposed
        )
    return Router([Route("/healthz", _health)], redirect_slashes=False, default=guarded)


async def _health(request: Request) -> Response:
    """It needs no token, so it tells nothing else. A backend that is down is down for every replica."""
    return JSONResponse({"status": "ok"})


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, admission: Admission, connections: Connections, drain_seconds: float) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=cast(Any, partial(BoundedProtocol, all_connections=connections)),
            backlog=_BACKLOG,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=int(drain_seconds) + _LAST_WRITE_SECONDS,
        )
        super().__init__(config)
        self._admission = admission
        self._drain_seconds = drain_seconds

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            print(f"grepmux serves http://{Address(*listener.getsockname()[:2])}/mcp", file=sys.stderr, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._admission.drain(self._drain_seconds)
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own handler has the SDK cut every event stream, and kills the process before backends close."""

        def stop(number: int, frame: object) -> None:
            self.force_exit, self.should_exit = self.should_exit and number == signal.SIGINT, True

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
