"""MCP over stdin and stdout."""

from typing import TextIO

import anyio
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server

from grepmux.gateway import Gateway
from grepmux.server.protocol import build_server


async def serve_stdio(gateway: Gateway, stdin: TextIO, stdout: TextIO) -> None:
    """Serve until `stdin` closes. The streams are private copies: see `cli.streams`."""
    server = build_server(gateway)
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    # Threads of their own, so that the protocol never waits behind file reads and parsing.
    reader, writer = (anyio.wrap_file(stream, limiter=anyio.CapacityLimiter(1)) for stream in (stdin, stdout))
    try:
        async with stdio_server(reader, writer) as (incoming, outgoing):
            await server.run(incoming, outgoing, options)
    except* BrokenPipeError:
        pass  # The client went away with a call under way, which is an ordinary end.
