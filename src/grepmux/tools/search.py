"""The `search` tool."""

from typing import TYPE_CHECKING, Any

from grepmux.api import SearchRequest, Tool, ToolResult, language_named, object_schema, parameter
from grepmux.query.reading import read_query
from grepmux.search.search import Question
from grepmux.tools.reply import answer
from grepmux.tools.shared import LIMIT, PAGING, PATH, REPO, path_filter

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

DESCRIPTION = (
    "Search code; use it instead of grep. Takes an identifier, code, a regex, an error message or a question in words, "
    "over local and remote repositories at once. Finds every line that grep would: definitions first, each hit with "
    "its enclosing function. The first line says `complete`, or `PARTIAL` and why. "
    "For one name's definition and callers use symbol; to find files by name, list."
)
SCHEMA = object_schema(
    {
        "query": parameter("string"),
        "mode": parameter("string", "auto tells them apart", enum=["auto", "literal", "regex", "semantic"]),
        "case": parameter("string", enum=["smart", "sensitive", "ignore"]),
        "repo": REPO,
        "path": PATH,
        "language": parameter("string"),
        "context": parameter("integer", "Lines around each hit", minimum=0, maximum=200),
        "output": parameter("string", enum=["lines", "files"]),
        "ignored": parameter("boolean", "Also search git-ignored files"),
        "backends": parameter("string", "Ask only these, comma-separated", **{"x-join": ","}),
        "limit": LIMIT,
        **PAGING,
    },
    "query",
)


def tool(gateway: "Gateway") -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        paths, named = path_filter(arguments.get("path", ""), gateway.roots)
        language = language_named(arguments["language"]) if arguments.get("language") else None
        questions = [
            Question(
                reading,
                SearchRequest(reading.query, paths=paths, language=language, ignored=arguments.get("ignored", False)),
                repo=arguments.get("repo") or named,
                backends=tuple(name.strip() for name in arguments.get("backends", "").split(",") if name.strip()),
                files_only=arguments.get("output") == "files",
            )
            for reading in read_query(arguments["query"], arguments.get("mode", "auto"), arguments.get("case", "smart"))
        ]
        return await answer(gateway, questions, arguments)

    return Tool("search", DESCRIPTION, SCHEMA, run)
