"""Lists and calls the tools. The server and the command line both come through here, and no error escapes."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import anyio

from grepmux.api import (
    ConfigError,
    GrepmuxError,
    NotFound,
    Tool,
    ToolResult,
    Unavailable,
    current_call,
    did_you_mean,
    sole_error,
)
from grepmux.config.model import Config
from grepmux.host.running import RunningBackend
from grepmux.query.aliases import in_own_names, with_aliases
from grepmux.tools import UNIFIED
from grepmux.tools.arguments import check_arguments
from grepmux.tools.naming import legal
from grepmux.tools.native import NativeTools, collect_native, may_offer, prefix_of, unknown_choices
from grepmux.tools.schemas import publishable

MAX_CALLS = 256
_LIST_SECONDS = 1.0
_MAX_ERROR = 4000
_READ_ONLY = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class PublishedTool:
    name: str
    description: str
    schema: dict[str, Any]
    annotations: Mapping[str, Any]


class Registry:
    def __init__(
        self, make_unified: Callable[[str], Tool | None], backends: Sequence[RunningBackend], config: Config
    ) -> None:
        self._make_unified, self._backends, self._config = make_unified, backends, config
        self._unified: dict[str, Tool | None] = {}
        self._calls = 0
        self.listeners: list[Callable[[], None]] = []
        """Told when the list of tools has changed."""

    def changed(self) -> None:
        for listener in self.listeners:
            listener()

    async def listing(self) -> list[PublishedTool]:
        # A command cannot be told of tools that turn up later, so it waits for them.
        native = await self._native(None if current_call().waits else _LIST_SECONDS)
        for complaint in unknown_choices(self._backends, self._config.native, native):
            _log.warning("%s", complaint)
        tools = {name: tool for name in UNIFIED if (tool := self._unified_tool(name))}
        tools |= {name: entry.tool for name, entry in native.served.items()}
        return [
            PublishedTool(
                name, t.description, publishable(t.schema), _READ_ONLY if t.annotations is None else t.annotations
            )
            for name, t in tools.items()
        ]

    async def problems(self) -> list[str]:
        native = await self._native(_LIST_SECONDS)
        unknown = unknown_choices(self._backends, self._config.native, native)
        return [*native.problems, *(f"{clash}. Give one another `prefix`." for clash in native.clashes), *unknown]

    async def check_clashes(self) -> None:
        """Raises `ConfigError`. Only prefixes that overlap can clash, so most starts ask no backend."""
        prefixes = [legal(prefix_of(running)).rstrip("_") for running in self._backends]
        if "" in prefixes or any(f"{a}_".startswith(f"{b}_") for a, b in permutations(prefixes, 2)):
            for clash in (await self._native(_LIST_SECONDS)).clashes:
                raise ConfigError(f"{self._config.file}: {clash}. Give one another `prefix`.")

    async def call(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        self._calls += 1
        try:
            if self._calls > MAX_CALLS:
                raise Unavailable(f"{MAX_CALLS} calls are running, which is the limit. Try again when some have ended.")
            result = await self._run(name, arguments)
        except Exception as raised:
            result = _failure(name, sole_error(raised))
        finally:
            self._calls -= 1
        return self.masked(result)

    def masked(self, result: ToolResult) -> ToolResult:
        """A result without the configuration's secrets, in valid UTF-8."""
        secrets = self._config.secrets
        text = secrets.mask(result.text) if result.is_error else secrets.mask_content(result.text)
        return replace(result, text=text.encode("utf-8", "backslashreplace").decode())

    async def _run(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        if tool := self._unified_tool(name):
            result = await tool.run(unified_arguments(name, tool.schema, arguments))
        else:
            likely = [running for running in self._backends if may_offer(running, name)]
            native = await collect_native(likely, self._config.native, _LIST_SECONDS)
            if name not in native.served and name not in native.withheld:
                native = await collect_native(likely, self._config.native, None)
            if name not in native.served:
                raise await self._unknown(name, native)
            running, own = native.served[name].running, native.served[name].tool
            checked = check_arguments(arguments, own.schema)
            result = (await running.attempt(lambda: own.run(checked), seconds=own.deadline)).unwrap()
        await anyio.lowlevel.checkpoint_if_cancelled()
        return result if isinstance(result, ToolResult) else ToolResult(str(result))

    async def _unknown(self, name: str, native: NativeTools) -> NotFound:
        if name in native.withheld:
            return NotFound(f"The tool '{name}' is not served. Set `native: all` in backends.yaml, or list it there.")
        if name in UNIFIED:
            return NotFound(
                f"'{name}' needs a backend that answers questions. Add checkout or explore to backends.yaml."
            )
        near = did_you_mean(name, [*UNIFIED, *(await self._native(0.1)).served])
        return NotFound(" ".join([f"Unknown tool '{name[:80]}'.", near, *native.problems]))

    def _unified_tool(self, name: str) -> Tool | None:
        if name in UNIFIED and name not in self._unified:
            self._unified[name] = self._make_unified(name)
        return self._unified.get(name)

    async def _native(self, wait: float | None) -> NativeTools:
        return await collect_native(self._backends, self._config.native, wait)


def unified_arguments(tool: str, schema: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The checked arguments of a unified tool, under its own names."""
    return in_own_names(tool, check_arguments(given, with_aliases(tool, schema, given)))


def _failure(name: str, error: Exception) -> ToolResult:
    if not isinstance(error, GrepmuxError):
        _log.error("The tool %s failed", name, exc_info=error)
        error = GrepmuxError(f"{name} failed with {type(error).__name__}: {error}. This is a fault in grepmux.")
    kind = next(kind for kind in type(error).__mro__ if kind.__module__ == GrepmuxError.__module__)
    return ToolResult(f"Error: {str(error)[:_MAX_ERROR]}", is_error=True, error_kind=kind.__name__)
