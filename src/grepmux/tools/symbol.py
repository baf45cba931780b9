"""The `symbol` tool."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from grepmux.api import SearchRequest, Tool, ToolResult, object_schema, parameter
from grepmux.query.names import read_name
from grepmux.query.reading import Reading
from grepmux.search.search import Question
from grepmux.tools.reply import answer
from grepmux.tools.shared import LIMIT, PAGING, PATH, REPO, path_filter

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

DESCRIPTION = (
    "Where a function, class or other name is defined, and who uses or calls it. Needs no file. Returns each "
    "definition with its signature, then every whole-word reference with its enclosing function, tests apart. "
    "For a part of a name, or any other text, use search."
)
SCHEMA = object_schema(
    {
        "name": parameter("string", "send, Client.send or Client::send"),
        "show": parameter("string", enum=["all", "definitions", "references", "tests"]),
        "repo": REPO,
        "path": PATH,
        "limit": LIMIT,
        **PAGING,
    },
    "name",
)


def tool(gateway: "Gateway") -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        paths, named = path_filter(arguments.get("path", ""), gateway.roots)
        show = arguments.get("show", "all")
        # Definitions are always asked for: their lines are no references.
        reading = Reading(replace(read_name(arguments["name"]), references=show != "definitions"))
        question = Question(
            reading, SearchRequest(reading.query, paths=paths), arguments.get("repo") or named, show=show
        )
        return await answer(gateway, [question], arguments)

    return Tool("symbol", DESCRIPTION, SCHEMA, run)
