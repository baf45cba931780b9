"""One connection to a server, from its handshake to its end. Importing this module loads the MCP SDK."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from typing import Any, cast

import anyio
from mcp import Client
from mcp.client import IncomingMessage, MCPMessage, SendNext
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    UNSUPPORTED_PROTOCOL_VERSION,
    CallToolResult,
    Implementation,
    RequestParamsMeta,
    Tool,
    ToolListChangedNotification,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from grepmux.api import BadInput, Children, GrepmuxError, Progress, Unavailable, clip, sole_error
from grepmux_mcp.http import HttpLink
from grepmux_mcp.links import Link, Lost
from grepmux_mcp.profile import Profile, UpstreamTool
from grepmux_mcp.settings import McpSettings
from grepmux_mcp.stdio import StdioLink

_MOST_LIST_PAGES = 100
_RELIST_PAUSE = 0.2
_RESUBSCRIBE_PAUSE = 5.0
_log = logging.getLogger(__name__)


class Connection:
    def __init__(self, settings: McpSettings, children: Children, learn: Callable[[Profile], Awaitable[None]]) -> None:
        self._settings = settings
        self._children = children
        self._learn = learn
        self._link: Link = HttpLink(settings)
        self._client: Client | None = None
        self._ended = anyio.Event()
        self._tools_changed = anyio.Event()
        self._answered = anyio.Event()

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def end(self) -> None:
        self._ended.set()

    async def hold(self, on_ready: Callable[[], None]) -> None:
        """Connect, and stay connected until `end` or the server's own. Raises if it never gets ready."""
        try:
            if not self._settings.command:
                return await self._hold("auto", on_ready)
            # The handshake comes first, because old stdio servers die or fall silent at the probe that replaced it.
            try:
                await self._hold("legacy", on_ready)
            except Exception as error:
                if _code(error) not in (UNSUPPORTED_PROTOCOL_VERSION, METHOD_NOT_FOUND) or self._client:
                    raise
                self._ended = anyio.Event()
                await self._hold("auto", on_ready)
        except Exception as error:
            raise await self._start_failure(sole_error(error)) from None
        finally:
            self.end()

    async def call(
        self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any], on_progress: Progress | None
    ) -> CallToolResult:
        """Call a tool. Cancelling this cancels it on the server."""

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if on_progress:
                await on_progress(progress, total, message or "")

        try:
            result = await self._connected().call_tool(
                tool, dict(arguments), None, report if on_progress else None, meta=cast(RequestParamsMeta, meta)
            )
        except (MCPError, ValueError, RuntimeError) as error:
            raise await self._failure(error) from None
        self._answered.set()
        return result

    async def refresh(self) -> None:
        """Ask for the tools again."""
        try:
            await self._list_tools()
        except (MCPError, ValueError) as error:
            raise await self._failure(error) from None

    async def _hold(self, mode: str, on_ready: Callable[[], None]) -> None:
        if self._settings.command:
            self._link = StdioLink(self._settings, self._children, self.end)
        client = Client(
            self._link.streams(),
            mode=mode,
            client_info=Implementation(name="grepmux", version=version("grepmux")),
            message_handler=self._on_message,
            middleware=[_mend_tool_list],
            validate_tool_results=False,
            cache=None,
        )
        async with client, anyio.create_task_group() as watchers:
            self._client = client
            await self._list_tools()
            on_ready()
            watchers.start_soon(self._follow_changes)
            tools = client.server_capabilities.tools
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
                watchers.start_soon(self._subscribe, client)
            await self._ended.wait()
            watchers.cancel_scope.cancel()

    def _connected(self) -> Client:
        if self._client is None or self.ended:
            raise Lost(f"The connection to {self._settings.label} has ended. Try again.", delivered=False)
        return self._client

    async def _list_tools(self) -> None:
        client = self._connected()
        server = client.server_info or Implementation(name=self._settings.label, version="")
        declares_tools = client.server_capabilities.tools is not None
        tools: dict[str, UpstreamTool] = {}
        cursor = None
        for _ in range(_MOST_LIST_PAGES):
            try:
                page = await client.list_tools(cursor=cursor)
            except MCPError as error:
                # Some servers have tools and do not declare them, so all are asked.
                if declares_tools or error.code != METHOD_NOT_FOUND:
                    raise
                break
            tools |= {tool.name: _described(tool) for tool in page.tools}
            if not (cursor := page.next_cursor):
                break
        await self._learn(Profile(server.name, server.version, tuple(tools.values())))

    async def _on_message(self, message: IncomingMessage) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._tools_changed.set()

    async def _follow_changes(self) -> None:
        while True:
            await self._tools_changed.wait()
            self._tools_changed = anyio.Event()
            try:
                with anyio.move_on_after(self._settings.start_timeout):
                    await self.refresh()
            except GrepmuxError as error:
                _log.info("Cannot list the changed tools: %s", error)
            await anyio.sleep(_RELIST_PAUSE)

    async def _subscribe(self, client: Client) -> None:
        """Since 2026-07-28 a server tells of changes only on a stream that the client opens."""
        while True:
            try:
                async with client.listen(tools_list_changed=True) as changes:
                    # What changed before the stream opened is not sent on it.
                    self._tools_changed.set()
                    async for _ in changes:
                        self._tools_changed.set()
            except (MCPError, SubscriptionLost) as error:
                _log.debug("No subscription to %s: %s", self._settings.label, error)
            # A server that is down is not polled: the next answer shows that it is back.
            self._answered = anyio.Event()
            await anyio.sleep(_RESUBSCRIBE_PAUSE)
            await self._answered.wait()

    async def _failure(self, error: Exception) -> GrepmuxError:
        label = self._settings.label
        if isinstance(error, SessionNotFoundError):
            self.end()
            return Lost(f"{label} has forgotten the session. Try again.", delivered=False)
        if isinstance(error, ConnectionClosedError):
            return await self._link.explain(error)
        if isinstance(error, MCPError):
            kind = BadInput if error.code == INVALID_PARAMS else GrepmuxError
            return kind(f"{label} answered with an error: {clip(error.message, width=2000)}")
        return GrepmuxError(f"{label} sent a reply that is not valid MCP: {_gist(error)}")

    async def _start_failure(self, error: Exception) -> GrepmuxError:
        if isinstance(error, GrepmuxError):
            return error
        if isinstance(error, ConnectionClosedError):
            return await self._link.explain(error)
        check = "`command` and `args`" if self._settings.command else "`url`; it mostly ends in /mcp"
        return Unavailable(f"{self._settings.label} does not answer as an MCP server ({_gist(error)}). Check {check}.")


async def _mend_tool_list(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    """The SDK rejects a whole list for one schema that lacks its `type`, a slip that servers make."""
    result = await call_next(message)
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        for tool in result["tools"]:
            if isinstance(tool, dict) and isinstance(schema := tool.get("inputSchema") or {}, dict):
                tool["inputSchema"] = {**schema, "type": "object"}
                tool.pop("outputSchema", None)
    return result


def _described(tool: Tool) -> UpstreamTool:
    annotations = tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
    title = {"title": tool.title} if tool.title else {}
    return UpstreamTool(tool.name, tool.description or tool.title or "", tool.input_schema, annotations | title)


def _gist(error: Exception) -> str:
    """An error on one line, without the details and the link that pydantic adds."""
    return clip(" ".join(str(error).partition(" [type=")[0].split())) or type(error).__name__


def _code(error: Exception) -> int | None:
    first = sole_error(error)
    return first.code if isinstance(first, MCPError) else None
