"""A gateway behind a real MCP client, in this process or over stdio."""

import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mcp_types as types
import yaml
from mcp import Client, StdioServerParameters

from grepmux.api import sole_error
from grepmux.gateway import Gateway, open_gateway
from grepmux.server.protocol import build_server


@dataclass(frozen=True)
class Reply:
    text: str
    is_error: bool

    def json(self) -> Any:
        """The text as JSON. An error reply fails the test with its message."""
        assert not self.is_error, self.text
        return json.loads(self.text)


@dataclass(frozen=True)
class Connection:
    client: Client
    gateway: Gateway | None
    """None over stdio, where it is in another process."""

    async def call(self, tool: str, /, **arguments: Any) -> Reply:
        result = await self.client.call_tool(tool, arguments)
        (block,) = result.content
        assert isinstance(block, types.TextContent)
        assert result.structured_content is None
        return Reply(block.text, result.is_error)

    async def pages(self, tool: str, /, **arguments: Any) -> list[Any]:
        """Every page of a call, as JSON."""
        pages = [(await self.call(tool, **arguments, format="json")).json()]
        while pages[-1]["cursor"]:
            pages.append((await self.call(tool, **arguments, format="json", cursor=pages[-1]["cursor"])).json())
        return pages

    async def tools(self) -> dict[str, types.Tool]:
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}


@asynccontextmanager
async def connect(
    *roots: str | Path,
    backends: Mapping[str, Any] | None = None,
    config: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
    stdio: bool = False,
    env: Mapping[str, str] | None = None,
    mode: Any = "legacy",
) -> AsyncIterator[Connection]:
    """Start a gateway on `roots`; with none, it has none.

    `backends` defaults to ripgrep and symbols, and `config` holds other top-level keys. `plugins` are modules or kinds
    to load besides the installed ones, in this process only. The cache is temporary unless `GREPMUX_CACHE_DIR` is set.
    `mode` is the SDK client's: `legacy` shakes hands, and `auto` speaks the newest revision.
    """
    document = {"backends": {"ripgrep": {}, "symbols": {}} if backends is None else backends, **(config or {})}
    try:
        async with AsyncExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            file = folder / "backends.yaml"
            file.write_text(yaml.safe_dump(json.loads(json.dumps(document, default=str)), sort_keys=False), "utf-8")
            variables = {
                "GREPMUX_CACHE_DIR": str(folder / "cache"),
                **os.environ,
                "CLAUDE_PROJECT_DIR": os.sep,
                **(env or {}),
            }
            if stdio:
                flags = ["--config", str(file), *(f"--root={root}" for root in roots)]
                process = StdioServerParameters(
                    command=sys.executable, args=["-m", "grepmux", "serve", *flags], env=variables
                )
                yield Connection(await stack.enter_async_context(Client(process, mode=mode)), None)
            else:
                gateway = await stack.enter_async_context(open_gateway(file, roots, env=variables, plugins=plugins))
                yield Connection(await stack.enter_async_context(Client(build_server(gateway), mode=mode)), gateway)
    except ExceptionGroup as group:
        raise sole_error(group) from None
