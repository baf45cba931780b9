"""The upstream's tools as native tools. The host makes their names and schemas safe."""

import json
from functools import partial
from typing import TYPE_CHECKING, Any

from grepmux.api import Tool, ToolResult, current_call
from grepmux_mcp.profile import Profile, UpstreamTool
from grepmux_mcp.upstream import Upstream

if TYPE_CHECKING:
    from mcp_types import CallToolResult, ContentBlock

_ON_A_GATEWAY = "On the gateway "


def native_tools(backend: str, profile: Profile, upstream: Upstream, max_chars: int) -> list[Tool]:
    async def run(tool: UpstreamTool, arguments: dict[str, Any]) -> ToolResult:
        repeatable = tool.annotations.get("readOnlyHint") is True
        result = await upstream.call(tool.name, arguments, repeatable=repeatable, progress=current_call().progress)
        return ToolResult(_cut(text_of(result), max_chars), result.is_error)

    # The label tells another gateway's `search` from this one's. Tools that already have it are not passed on a
    # second time, or two gateways that name each other would lengthen each other's lists for ever.
    label = f"{_ON_A_GATEWAY}{backend} alone: " if profile.is_gateway else ""
    return [
        Tool(tool.name, label + tool.description, tool.schema, partial(run, tool), annotations=tool.annotations)
        for tool in profile.tools
        if not (label and tool.description.startswith(_ON_A_GATEWAY))
    ]


def text_of(result: "CallToolResult") -> str:
    """A result as one block of text."""
    blocks = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        blocks.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(blocks)


def _block_text(block: "ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[link: {block.name} {block.uri}]"
    if block.type != "resource":
        return f"[{block.mime_type}, left out: grepmux passes on text alone]"
    text: str | None = getattr(block.resource, "text", None)
    uri = block.resource.uri
    return f"[{uri}, left out: grepmux passes on text alone]" if text is None else f"[{uri}]\n{text}"


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return (
        f"CUT: the first {most:,} of {len(text):,} characters. Ask for less, or raise max_result_chars.\n{text[:most]}"
    )
