"""The backends of one gateway."""

from collections.abc import Callable
from typing import TypeVar

import anyio

from grepmux.api import Services, gather
from grepmux.config.model import Config
from grepmux.host.running import Observer, RunningBackend

T = TypeVar("T")
_CLOSE_SECONDS = 3


class Host:
    def __init__(self) -> None:
        self.observers: list[Observer] = []
        self.backends: list[RunningBackend] = []

    def add(self, config: Config, services: Services) -> None:
        """Make the configured backends."""
        self.backends += [RunningBackend(own, config, services, self.observers) for own in config.backends]

    def start(self) -> None:
        for running in self.backends:
            running.start()

    async def close(self) -> None:
        with anyio.move_on_after(_CLOSE_SECONDS, shield=True):
            await gather(RunningBackend.close, self.backends)

    def having(self, protocol: Callable[..., T]) -> list[tuple[RunningBackend, T]]:
        """The backends that implement an optional protocol, in the configuration's order."""
        return [(running, running.backend) for running in self.backends if isinstance(running.backend, protocol)]  # type: ignore[arg-type,misc]
