"""The gateway as an MCP server, for every revision of the protocol and either transport."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypeAlias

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
from grepmux.server.client_roots import adopt_client_roots
from grepmux.tools import UNIFIED

_VIA, _ERROR = "grepmux/via", "grepmux/error"
_MAX_HOPS = 8
_CYCLE = "Error: a cycle of gateways: this call has come back to one that it passed. Remove one `mcp` backend."
_FIRST_STATELESS_REVISION = "2026-07-28"
_INSTRUCTIONS = """\
Read-only code search over local and remote repositories. Use it instead of grep, find and reading whole files. \
Nothing needs indexing first.
- Text, a regex, a question in words, or a pasted error, stack trace or bug report: search, with the text as it is.
- Code of a shape, such as retry($F, attempts=$N): search with mode=structural.
- Where is this defined, and who calls it: symbol.
- What breaks if I change this: symbol with show=impact. For a whole branch: history with commit="main..." and \
impact=true.
- When did this text appear or go: history with code. Why is it so: history of the file, range or definition.
- The code itself: read (file:10-40, file#Class.method). Folders and outlines: list.
The first line of a reply says `complete`, or what was not searched: trust "no hits" only when it is complete. \
Pass `cursor` for the next page. Any tools with a backend's prefix are for that engine's own options."""
# Claude Code otherwise loads a tool's schema only after a search for it, and the agent uses its own grep instead.
_ALWAYS_LOAD = {"anthropic/alwaysLoad": True}

CallObserver: TypeAlias = Callable[[Call, str, ToolResult | None, float], None]
"""Gets each call, its tool, its result unless it was cancelled, and the seconds that it took."""


def build_server(
    gateway: Gateway,
    transport: Literal["stdio", "http"] = "stdio",
    *,
    on_call: CallObserver | None = None,
    backend_instructions: bool = True,
) -> Server[Any]:
    """Over HTTP each request must bring its caller's rights, as `request.state.call`."""
    bus = InMemorySubscriptionBus()
    # Older revisions hear of new tools on their session. Over HTTP there is none to keep.
    sessions: list[ServerSession] = []

    def caller(context: ServerRequestContext[Any, Any]) -> Call:
        if transport == "stdio":
            return Call(transport)
        assert context.request is not None
        call: Call = context.request.state.call
        return call

    async def list_tools(context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        if transport == "stdio" and context.protocol_version < _FIRST_STATELESS_REVISION:
            sessions[:] = [context.session]
        with caller(context).active():
            listed = await gateway.tools.listing()
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations.model_validate(tool.annotations),
                    _meta=_ALWAYS_LOAD if tool.name in UNIFIED else None,
                )
                for tool in listed
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if transport == "stdio" and (question := await adopt_client_roots(gateway, context, params)):
            return question
        hops = dict(context.meta or {}).get(_VIA)
        via = tuple(map(str, hops)) if isinstance(hops, list) else ()
        call = replace(caller(context), progress=context.session.report_progress, via=via)
        started, result = time.monotonic(), None
        try:
            if gateway.instance in via or len(via) > _MAX_HOPS:
                result = ToolResult(_CYCLE, is_error=True, error_kind="Unsupported")
            else:
                with call.active():
                    result = await gateway.tools.call(params.name, params.arguments or {})
        finally:
            if on_call is not None:
                on_call(call, params.name, result, time.monotonic() - started)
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
        instructions="\n".join([_INSTRUCTIONS, *(own if backend_instructions else ())]),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(bus),
        # Without this the SDK lists all tools before each call over HTTP.
        get_tool_input_schema=lambda name: None,
    )
