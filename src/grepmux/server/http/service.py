"""The routes, the web server, and its orderly end."""

import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from grepmux.config.http import HttpSettings
from grepmux.server.http.address import Address
from grepmux.server.http.admission import SESSION_HEADER, Admission
from grepmux.server.http.guard import Guard, allowed_origins, check_exposure
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.refusals import refusal
from grepmux.server.protocol import build_server

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

# Longer than proxies and clients keep an idle connection, so that it is never closed under a request.
_KEEP_ALIVE_SECONDS = 75
_LAST_WRITE_SECONDS = 2


async def serve_http(gateway: "Gateway", address: str) -> None:
    """Serve on `[HOST:]PORT` until SIGTERM or SIGINT, then let the running calls finish."""
    settings = gateway.config.http
    where = Address.parse(address)
    check_exposure(where, settings)
    metrics = Metrics()
    for backend in gateway.host.backends:
        metrics.watch_backend(backend.name, partial(getattr, backend.breaker, "paused_for"))
    gateway.host.observers.append(metrics.observe)
    sessions = StreamableHTTPSessionManager(
        build_server(gateway, transport="http"), stateless=True, max_request_body_size=settings.max_request_bytes
    )
    admission = Admission(sessions.handle_request, settings, metrics)
    server = _Server(_routes(admission, where, settings, metrics), admission, settings.drain_seconds)
    with where.listen() as listener:
        async with sessions.run():
            await server.serve([listener])


def _routes(mcp: ASGIApp, address: Address, settings: HttpSettings, metrics: Metrics) -> ASGIApp:
    routes = [Route("/mcp", mcp), Route("/mcp/", mcp), Route("/metrics", metrics.page)]
    not_found = refusal(404, "Nothing is served at this path. The MCP endpoint is /mcp.")
    guarded: ASGIApp = Guard(Router(routes, redirect_slashes=False, default=not_found), address, settings, metrics)
    if origins := allowed_origins(settings):
        guarded = CORSMiddleware(
            guarded, origins, allow_methods=["GET", "POST"], allow_headers=["*"], expose_headers=[SESSION_HEADER]
        )
    return Router([Route("/healthz", _health)], redirect_slashes=False, default=guarded)


async def _health(request: Request) -> Response:
    """It needs no token, so it tells nothing else. A backend that is down is down for every replica."""
    return JSONResponse({"status": "ok"})


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, admission: Admission, drain_seconds: float) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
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
