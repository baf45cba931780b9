"""What the two ways to reach a server have in common."""

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol

from grepmux.api import Unavailable

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

MAX_MESSAGE_BYTES = 64 << 20


class Lost(Unavailable):
    """The connection ended under a request. `delivered` is false if the server is sure not to have acted on it."""

    def __init__(self, message: str, *, delivered: bool = True) -> None:
        super().__init__(message)
        self.delivered = delivered


class Link(Protocol):
    """One connection's transport."""

    def streams(self) -> AbstractAsyncContextManager["TransportStreams"]: ...

    async def explain(self, error: Exception) -> Unavailable:
        """Why the connection closed under a request, and what to do."""
