"""Sockets that send nothing, send slowly or stop reading are closed, and their number is capped.

uvicorn has a timer only between requests, and its own cap answers everyone with 503 once idle sockets have filled it.
"""

import asyncio
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from grepmux.server.http.metrics import Metrics

_REQUEST_SECONDS = 5
_STALLED_REPLY_SECONDS = 30


class Connections:
    def __init__(self, most: int, metrics: Metrics) -> None:
        self.most, self.metrics = most, metrics
        self.open: dict[BoundedProtocol, None] = {}
        """Ordered by when each was opened or last answered."""

    def admit(self, new: "BoundedProtocol") -> None:
        """Make room by closing the socket that has waited longest, so that silent ones cannot keep a client out."""
        self.open[new] = None
        if len(self.open) > self.most:
            unfinished = [each for each in self.open if each.owes_request()]
            # A few unfinished requests are ordinary traffic. Many are the cause, and idle clients are then spared.
            idle = [each for each in self.open if each.is_idle()] if len(unfinished) <= self.most // 4 else []
            (idle or unfinished or [new])[0].drop()


class BoundedProtocol(H11Protocol):
    def __init__(self, *, all_connections: Connections, **options: Any) -> None:
        super().__init__(**options)
        self._all = all_connections
        self._request_timer: asyncio.TimerHandle | None = None
        self._reply_timer: asyncio.TimerHandle | None = None

    def is_idle(self) -> bool:
        """Between two requests."""
        return self.conn.their_state is h11.IDLE and self.timeout_keep_alive_task is not None

    def owes_request(self) -> bool:
        return self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not self.is_idle()

    def drop(self) -> None:
        self._all.metrics.refused("connection")
        self._all.open.pop(self, None)
        self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_request()
        self._all.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._all.open.pop(self, None)
        for timer in filter(None, (self._request_timer, self._reply_timer)):
            timer.cancel()
        super().connection_lost(exc)

    def handle_events(self) -> None:
        super().handle_events()
        self._time_request()

    def on_response_complete(self) -> None:
        if self in self._all.open:
            self._all.open[self] = self._all.open.pop(self)
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._reply_timer = self.loop.call_later(_STALLED_REPLY_SECONDS, self.drop)
        super().pause_writing()

    def resume_writing(self) -> None:
        if self._reply_timer is not None:
            self._reply_timer.cancel()
        super().resume_writing()

    def _time_request(self) -> None:
        """One deadline for the whole request: a byte now and then does not extend it."""
        if self.owes_request():
            self._request_timer = self._request_timer or self.loop.call_later(_REQUEST_SECONDS, self.drop)
        elif self._request_timer is not None:
            self._request_timer.cancel()
            self._request_timer = None
