"""The reply of a host's native `search` tool."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from grepmux.api import BadInput, Tool, ToolResult, clip, object_schema, parameter, printable

_MAX_QUERY = 4000
_HEADER_ROOM = 500


class Block(NamedTuple):
    title: str
    """`project:path`, as `read` takes it."""
    lines: Sequence[tuple[int, str]] = ()


class Results(NamedTuple):
    blocks: Sequence[Block]
    more: bool = False
    trouble: str = ""
    left_out: str = ""


def search_tool(
    description: str,
    example: str,
    search: Callable[[dict[str, Any]], Awaitable[Results]],
    max_chars: int,
    more_parameters: Mapping[str, Any] | None = None,
) -> Tool:
    """`search` gets the arguments `query`, `limit` and `page`, and those in `more_parameters`."""

    async def run(arguments: dict[str, Any]) -> ToolResult:
        query = arguments["query"].strip()
        if not 0 < len(query) <= _MAX_QUERY:
            raise BadInput(f"query must have 1 to {_MAX_QUERY:,} characters.")
        results = await search({**arguments, "query": query})
        share = (max_chars - _HEADER_ROOM) // max(1, len(results.blocks))
        blocks = [_written(block, share) for block in results.blocks]
        gap = f"not exhaustive: {results.left_out}" if results.left_out else "complete"
        header = [
            f"{clip(query, width=80)}: {len(blocks) or 'no'} result{'s' * (len(blocks) != 1)}",
            f"PARTIAL: {results.trouble}" if results.trouble else gap,
            *([f"next: page={arguments['page'] + 1}"] if results.more else []),
        ]
        text = "\n\n".join([" | ".join(header), *blocks])
        return ToolResult(text, empty=not blocks, complete=not (results.trouble or results.left_out))

    parameters = {
        "query": parameter("string", f"e.g. {example}"),
        **(more_parameters or {}),
        "limit": parameter("integer", "Results a page", default=10, minimum=1, maximum=50),
        "page": parameter("integer", default=1, minimum=1, maximum=100),
    }
    return Tool("search", description, object_schema(parameters, "query"), run)


def _written(block: Block, room: int) -> str:
    """Every result is named, so that paging loses none; it is their lines that are cut."""
    rows = [printable(block.title)]
    room -= len(rows[0]) + len("\n+1,000 more lines\n\n")
    for number, text in block.lines:
        row = f"{number}: {clip(text)}"
        if (room := room - len(row) - 1) < 0:
            break
        rows.append(row)
    left = len(block.lines) - len(rows) + 1
    return "\n".join([*rows, *([f"+{left:,} more lines"] if left else [])])
