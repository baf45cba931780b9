"""The `history` tool."""

from typing import Any

from grepmux.api import Tool, ToolResult, object_schema, parameter
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.parameters import PAGING, PATH, REPO

DESCRIPTION = (
    "How code came to be: the commits that touched a target, or added or removed `code`; what a `commit` or branch "
    "changed, by definition. With no arguments: the uncommitted changes."
)
SCHEMA = object_schema(
    {
        "target": parameter("string", "`file`, `folder`, `file:10-40` or `file#Class.method`; `.` for all"),
        "query": parameter("string", "Text in the message"),
        "code": parameter("string", "Text that a commit added or removed"),
        "commit": parameter("string", "Hash, ref or `main...HEAD`; `main...` adds uncommitted work"),
        "impact": parameter("boolean", "Add the change's outside callers and the tests to run. Use before a commit"),
        "author": parameter("string"),
        "since": parameter("string", "2026-01-31, or 2 weeks"),
        "diff": parameter("boolean"),
        "blame": parameter("boolean", "Who last changed each line of target"),
        "repo": REPO,
        "path": PATH,
        "limit": parameter("integer", "Commits or files a page", minimum=1),
        **PAGING,
    }
)


def tool(context: HistoryContext) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        # Imported here, so that listing the tools loads nothing of git.
        from grepmux.tools.history.call import answer

        return await answer(context, arguments)

    return Tool("history", DESCRIPTION, SCHEMA, run)
