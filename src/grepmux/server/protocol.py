"""The gateway as an MCP server, for every revision of the protocol and either transport."""

from contextlib import suppress
from typing import Any, Literal

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ToolsListChanged

from grepmux import __version__
from grepmux.api import Call, ToolResult
from grepmux.gateway import Gateway

_VIA, _ERROR = "grepmux/via", "grepmux/error"
_MAX_HOPS = 8
_FIRST_STATELESS_REVISION = "2026-07-28"
_INSTRUCTIONS = """\
Read-only code search over local and remote repositories. Use it instead of grep, find and reading whole files. \
Nothing needs indexing first.
- search: any text, regex, error message or question in words.
- symbol: where a name is defined and who uses it.
- read: a range or one definition (file:25, file#Class.method). list: files and outlines. history: commits and blame.
The first line of a reply says `complete`, or `PARTIAL` and what was not searched: trust "no hits" only when complete. \
Pass `cursor` for the next page. Tools with a backend's prefix are for that engine's own options."""


def build_server(gateway: Gateway, transport: Literal["stdio", "http"] = "stdio") -> Server[Any]:
    bus = InMemorySubscriptionBus()
    # Older revisions hear of new tools on their session. Over HTTP there is none to keep.
    sessions: list[ServerSession] = []

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        if transport == "stdio" and context.protocol_version < _FIRST_STATELESS_REVISION:
            sessions[:] = [context.session]
        with Call(transport).active():
            listed = await gateway.tools.listing()
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations.model_validate(tool.annotations),
                )
                for tool in listed
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        hops = dict(context.meta or {}).get(_VIA)
        via = tuple(map(str, hops)) if isinstance(hops, list) else ()
        if gateway.instance in via or len(via) > _MAX_HOPS:
            message = (
                "Error: a cycle of gateways: this call has come back to one that it passed. Remove one `mcp` backend."
            )
            result = ToolResult(message, is_error=True, error_kind="Unsupported")
        else:
            with Call(transport, context.session.report_progress, via).active():
                result = await gateway.tools.call(params.name, params.arguments or {})
        reply = types.CallToolResult(
            content=[types.TextContent(type="text", text=result.text)], is_error=result.is_error
        )
        if result.error_kind:
            reply.meta = {_ERROR: result.error_kind}
        return reply

    async def announce() -> None:
        await bus.publish(ToolsListChanged())
        for session in sessions:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                await session.send_tool_list_changed()

    def on_change() -> None:
        gateway.jobs.start(object(), announce)

    gateway.tools.listeners.append(on_change)
    own = [running.backend.instructions for running in gateway.host.backends if running.backend.instructions]
    return Server(
        "grepmux",
        version=__version__,
        instructions="\n".join([_INSTRUCTIONS, *own]),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(bus),
        # Without this the SDK lists all tools before each call over HTTP.
        get_tool_input_schema=lambda name: None,
    )
