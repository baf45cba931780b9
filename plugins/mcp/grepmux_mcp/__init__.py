"""Any other MCP server as a backend. One that is itself grepmux also joins the fan-out."""

from collections.abc import Iterable

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_mcp.settings import McpSettings


@hookimpl
def grepmux_backend_kinds() -> Iterable[BackendKind]:
    return [BackendKind("mcp", _create, McpSettings, "Another MCP server's tools, or another gateway's repositories")]


def _create(context: BackendContext[McpSettings]) -> Backend:
    from grepmux_mcp.backend import McpBackend

    return McpBackend(context)
