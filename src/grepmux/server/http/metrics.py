"""Prometheus metrics. No label holds a query, a path or anything else that a client chose."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response

from grepmux.api import State
from grepmux.server.http.refusals import refusal

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
_ERRORS = (State.FAILED, State.TIMED_OUT)
_NOT_ASKED = (State.PAUSED, State.SKIPPED)
_REFUSALS = ("host", "origin", "token", "rights", "provider", "size", "quota", "busy", "connection")


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        backend = ["backend"]
        self._latency = Histogram(
            "grepmux_backend_latency_seconds", "Time to answer", backend, buckets=_BUCKETS, registry=registry
        )
        self._requests = Counter(
            "grepmux_backend_requests", "Requests, by how they ended", [*backend, "state"], registry=registry
        )
        self._errors = Counter("grepmux_backend_errors", "Failures and timeouts", backend, registry=registry)
        self._open = Gauge("grepmux_backend_breaker_open", "1 while it is paused", backend, registry=registry)
        self._pause = Gauge("grepmux_backend_paused_seconds", "What is left of its pause", backend, registry=registry)
        self._calls = Gauge("grepmux_http_calls_running", "Tool calls that are running", registry=registry)
        self._refusals = Counter("grepmux_http_refusals", "Requests turned away", ["reason"], registry=registry)
        self.users_stale = Gauge(
            "grepmux_http_users_stale", "1 while the users cannot be read again", registry=registry
        )
        self.audit_failures = Counter("grepmux_http_audit_failures", "Lines that were not written", registry=registry)
        for reason in _REFUSALS:
            self._refusals.labels(reason)

    def watch_backend(self, name: str, paused_for: Callable[[], float]) -> None:
        """Publish a backend from the start: Prometheus cannot see the first rise of a series that begins at 1."""
        self._latency.labels(name)
        self._errors.labels(name)
        self._open.labels(name).set_function(lambda: float(paused_for() > 0))
        self._pause.labels(name).set_function(paused_for)

    def watch_calls(self, running: Callable[[], float]) -> None:
        self._calls.set_function(running)

    def observe(self, backend: str, state: State, seconds: float) -> None:
        self._requests.labels(backend, state.value).inc()
        if state not in _NOT_ASKED:
            self._latency.labels(backend).observe(seconds)
        if state in _ERRORS:
            self._errors.labels(backend).inc()

    def refused(self, reason: str) -> None:
        self._refusals.labels(reason).inc()

    async def page(self, request: Request) -> Response:
        if request.state.call.repos is not None:
            return refusal(403, "The metrics count everyone's calls, so they need a token that sees every repository.")
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"Content-Type": content_type})
