"""One configured backend at work. Every call to it goes through `attempt`, which turns any failure into a report."""

import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

import anyio

from grepmux.api import (
    Backend,
    BackendContext,
    BadInput,
    GrepmuxError,
    NotReady,
    Services,
    State,
    Unavailable,
    Unsupported,
    current_call,
    sole_error,
)
from grepmux.config.model import BackendConfig, Config
from grepmux.host.breaker import Breaker

T = TypeVar("T")
Observer = Callable[[str, State, float], None]
"""Told of each attempt: the backend's name, how it fared, and the seconds that it took."""

_log = logging.getLogger(__name__)
_START_GRACE = 2.0


@dataclass(frozen=True, slots=True)
class Report:
    """How a backend fared in one call."""

    name: str
    state: State
    detail: str = ""

    @property
    def whole(self) -> bool:
        return self.state in (State.OK, State.SKIPPED)

    def __str__(self) -> str:
        if self.state is State.TIMED_OUT or (self.state is State.APPROXIMATE and self.detail):
            return f"{self.name} {self.detail}"
        verb = "" if self.state in (State.OK, State.PARTIAL, State.APPROXIMATE) else f" {self.state}"
        return f"{self.name}{verb}: {self.detail}" if self.detail else f"{self.name} {self.state}"


@dataclass(frozen=True, slots=True)
class Outcome(Generic[T]):
    report: Report
    value: T | None = None
    error: GrepmuxError | None = None

    def unwrap(self) -> T:
        """The value; else the error, with the backend's name in it."""
        if self.error is None:
            return cast("T", self.value)
        for kind in type(self.error).__mro__:
            if kind.__module__ == GrepmuxError.__module__:
                own = isinstance(self.error, BadInput)
                raise kind(f"{self.report.name}: {self.report.detail}" if own else str(self.report))
        raise self.error


class RunningBackend:
    def __init__(self, own: BackendConfig, config: Config, services: Services, observers: Sequence[Observer]) -> None:
        self.name = own.name
        self.config = own
        self.deadline = own.common.deadline or config.deadline
        self.breaker = Breaker()
        self.broken = own.broken
        """Why there is no real backend behind it."""
        self.backend = Backend()
        self._secrets = config.secrets
        self._jobs = services.jobs
        self._observers = observers
        self._opened = False
        try:
            if own.kind is not None:
                self.backend = own.kind.create(BackendContext(own.name, own.settings, services))
        except Exception as error:
            self.broken = f"it could not be made: {self._describe(error)}"

    def start(self) -> None:
        self._jobs.start((self, "open"), self._open)

    async def close(self) -> None:
        try:
            await self.backend.close()
        except Exception as error:
            _log.warning("%s failed to close: %s", self.name, self._describe(error))

    async def wait_until_open(self) -> None:
        """Give a backend that is starting a moment, since `open` may change its modes. `attempt` reports on it."""
        if not self._opened and not self.broken and not self.breaker.paused_for:
            with anyio.move_on_after(0.05):
                await self._jobs.start((self, "open"), self._open).result()

    async def attempt(
        self,
        work: Callable[[], Awaitable[T]],
        *,
        since: float | None = None,
        seconds: float | None = None,
        probe: bool = False,
    ) -> Outcome[T]:
        """Run `work` until `seconds` (default: the deadline) after `since`. A `probe` is let through a pause."""
        seconds = seconds or self.deadline
        started = anyio.current_time()
        if self.broken:
            outcome: Outcome[T] = self._failure(State.FAILED, Unavailable(self.broken))
        elif (pause := self.breaker.paused_for) and not probe:
            detail = f"next try in {math.ceil(pause)} s ({self.breaker.cause})"
            outcome = self._failure(State.PAUSED, Unavailable(detail))
        else:
            outcome = await self._run(work, (started if since is None else since) + seconds, seconds)
            # A probe's success is no proof that searches work, but it ends a pause, so that a fix shows at once.
            if outcome.error is None and (not probe or pause):
                self.breaker.succeeded()
        for observer in self._observers:
            observer(self.name, outcome.report.state, anyio.current_time() - started)
        return outcome

    async def _run(self, work: Callable[[], Awaitable[T]], until: float, seconds: float) -> Outcome[T]:
        try:
            with anyio.CancelScope(deadline=until):
                await self._require_open(until)
                value = await work()
                return Outcome(Report(self.name, State.OK), value)
        except (Exception, SystemExit) as raised:
            return self._caught(sole_error(raised) if isinstance(raised, Exception) else raised)
        late = f"timed out ({seconds:g} s)"
        # A local engine is late because of the query or the load, and the next query may be quick.
        if self.backend.remote:
            self.breaker.failed(late)
        return self._failure(State.TIMED_OUT, Unavailable(late))

    async def _require_open(self, until: float) -> None:
        if self._opened:
            return
        # A command has no later call that could use the backend, so it waits.
        grace = math.inf if current_call().waits else min(_START_GRACE, (until - anyio.current_time()) / 2)
        with anyio.move_on_after(grace):
            if error := await self._jobs.start((self, "open"), self._open).result():
                raise error
            return
        raise NotReady("still starting; ask again soon")

    async def _open(self) -> Exception | None:
        try:
            await self.backend.open()
        except Exception as error:
            return Unavailable(f"could not start: {self._describe(sole_error(error))}")
        self._opened = True
        return None

    def _caught(self, error: BaseException) -> Outcome[T]:
        if not isinstance(error, GrepmuxError):
            _log.error("%s raised an unexpected error", self.name, exc_info=error)
            error = Unavailable(f"{self._describe(error)} (a fault in its plugin; the log has the traceback)")
        if isinstance(error, Unavailable):
            self.breaker.failed(self._describe(error), error.retry_after)
        if isinstance(error, NotReady):
            return self._failure(State.INDEXING, error)
        return self._failure(State.PARTIAL if isinstance(error, Unsupported) else State.FAILED, error)

    def _failure(self, state: State, error: GrepmuxError) -> Outcome[T]:
        return Outcome(Report(self.name, state, self._describe(error)), error=error)

    def _describe(self, error: BaseException) -> str:
        return self._secrets.mask(str(error) if isinstance(error, GrepmuxError) else f"{type(error).__name__}: {error}")
