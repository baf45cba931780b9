"""Tools, their results, and the call that is being served."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Progress: TypeAlias = Callable[[float, float | None, str], Awaitable[None]]
"""Reports work done, the total if known, and a short message."""


async def _report_nothing(done: float, total: float | None, message: str) -> None:
    """The progress of a caller that asked for none."""


@dataclass(frozen=True, slots=True)
class Call:
    """Who is asking. Housekeeping tools delete nothing when `transport` is `http`."""

    transport: Literal["stdio", "http", "cli"] = "stdio"
    progress: Progress = _report_nothing
    via: tuple[str, ...] = ()
    """The gateways that the call has passed through, to detect a cycle."""

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the `current_call` of the running task and of those that it starts."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Call] = ContextVar("grepmux_call")


def current_call() -> Call:
    """The call that this task serves."""
    return _CURRENT.get(Call())


@dataclass(frozen=True, slots=True)
class ToolResult:
    """One block of text."""

    text: str
    is_error: bool = False
    empty: bool = False
    """It found nothing: the command line exits with 1, or with 2 if it is not `complete`."""
    complete: bool = True
    error_kind: str = ""
    """For an error, the name of its class among the API's errors, so that another gateway can raise the same."""


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool. A backend's is served as `<prefix>_<name>`, made legal and short enough for every client."""

    name: str
    description: str
    schema: Mapping[str, Any]
    """JSON Schema of an object. It is published in a flat form; arguments are checked and converted back to this."""
    run: Callable[[dict[str, Any]], Awaitable[str | ToolResult]]
    """Gets the checked arguments, with the schema's defaults filled in. May raise a `GrepmuxError`."""
    main: bool = True
    """Served under `native: main`."""
    deadline: float | None = None
    """Seconds that a call may take, where the backend's deadline is too short: indexing, or asking a model."""
    annotations: Mapping[str, Any] | None = None
    """MCP annotations by their wire names. None declares it read-only."""


def parameter(kind: str, description: str = "", **keywords: Any) -> dict[str, Any]:
    """The schema of one argument: `parameter("integer", "Files a page", default=20, minimum=1)`.

    An `array` holds strings unless `items` says otherwise.
    """
    items = {"items": {"type": "string"}} if kind == "array" else {}
    return {"type": kind, **({"description": description} if description else {}), **items, **keywords}


def object_schema(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    """The schema of a tool's arguments."""
    return {"type": "object", "properties": dict(properties), **({"required": list(required)} if required else {})}
