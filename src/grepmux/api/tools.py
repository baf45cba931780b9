"""Tools, their results, and the call that is being served."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias

Progress: TypeAlias = Callable[[float, float | None, str], Awaitable[None]]
"""Reports work done, the total if known, and a short message."""


async def _report_nothing(done: float, total: float | None, message: str) -> None:
    """The progress of a caller that asked for none."""


@dataclass(frozen=True, slots=True)
class Call:
    """Who is asking: how long they wait, and what they may see and delete."""

    transport: Literal["stdio", "http", "cli"] = "stdio"
    progress: Progress = _report_nothing
    via: tuple[str, ...] = ()
    """The gateways that the call has passed through, to detect a cycle."""
    user: str = ""
    repos: tuple[str, ...] | None = None
    """The names and globs of the repositories that a confined user may see. None is all of them."""
    sees_ignored: bool = True
    """Whether the files that ignore rules hide may be read and searched."""
    touched: set[str] = field(default_factory=set, compare=False)
    """The repositories that the call has reached, for the audit log."""

    @property
    def waits(self) -> bool:
        """True if no later call follows, so that an index or a clone is waited for and nothing is left running."""
        return self.transport == "cli"

    @property
    def may_delete(self) -> bool:
        """Whether housekeeping tools may delete from the cache."""
        return self.transport != "http"

    def may_see(self, repo: str) -> bool:
        """Whether the caller may see the repository of this public name, at any revision."""
        name = repo if repo.startswith("dep:") else repo.partition("@")[0]
        return self.repos is None or any(fnmatchcase(name, pattern) for pattern in self.repos)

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
    confined: bool = False
    """True if it reaches code only through `Services`. No other native tool is offered to a confined user."""


def parameter(kind: str, description: str = "", **keywords: Any) -> dict[str, Any]:
    """The schema of one argument: `parameter("integer", "Files a page", default=20, minimum=1)`.

    An `array` holds strings unless `items` says otherwise.
    """
    items = {"items": {"type": "string"}} if kind == "array" else {}
    return {"type": kind, **({"description": description} if description else {}), **items, **keywords}


def object_schema(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    """The schema of a tool's arguments."""
    return {"type": "object", "properties": dict(properties), **({"required": list(required)} if required else {})}
