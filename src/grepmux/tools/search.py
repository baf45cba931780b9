"""The `search` tool."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from grepmux.api import PathFilter, Repo, Tool, ToolResult, language_named, object_schema, parameter
from grepmux.query.reading import read_query
from grepmux.query.request import Search
from grepmux.query.shape import Shape
from grepmux.render.hits import HitLayout
from grepmux.render.results import render
from grepmux.repos.locations import path_filter
from grepmux.repos.repositories import Repositories
from grepmux.search.searches import Searches
from grepmux.tools.parameters import COMMA_LIST, LIMIT, PAGING, PATH, REPO

DESCRIPTION = (
    "Use instead of grep, with the same queries and argument names. Finds every line that grep would, definitions "
    "first, with the enclosing function, in local and remote repositories. Also takes a question in words, a log line, "
    "or a whole pasted stack trace or bug report, and finds the code behind it. For who uses a name, use symbol."
)
_AROUND = parameter("integer", minimum=0, maximum=200)
SCHEMA = object_schema(
    {
        "query": parameter("string"),
        "mode": parameter(
            "string",
            "auto tells text, regex and prose apart. structural finds a code shape: retry($F, attempts=$N)",
            enum=["auto", "literal", "regex", "semantic", "structural"],
        ),
        "case": parameter("string", enum=["smart", "sensitive", "ignore"]),
        "word": parameter("boolean", "Whole words only"),
        "multiline": parameter("boolean", "`.` also matches a line end"),
        "repo": REPO,
        "path": PATH,
        "language": parameter("string"),
        "context": {**_AROUND, "description": "Lines around each hit"},
        "before": _AROUND,
        "after": _AROUND,
        "output": parameter("string", enum=["lines", "files", "count"]),
        "ignored": parameter("boolean", "Also search git-ignored files"),
        "backends": parameter("string", "Ask only these, comma-separated", **COMMA_LIST),
        "limit": LIMIT,
        **PAGING,
    },
    "query",
)


def tool(searches: Searches, repositories: Repositories) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        return await answer(searches, search_of(arguments, repositories.roots), arguments, repositories.roots)

    return Tool("search", DESCRIPTION, SCHEMA, run)


def search_of(arguments: Mapping[str, Any], roots: Sequence[Repo]) -> Search:
    paths, named = path_filter(arguments.get("path", ""), roots)
    options = {name: arguments[name] for name in ("mode", "case", "word", "multiline") if name in arguments}
    return Search(
        read_query(arguments["query"], **options),
        repo=arguments.get("repo") or named,
        paths=paths,
        globs=PathFilter.parse(arguments.get("glob", "")),
        language=language_named(arguments["language"]) if arguments.get("language") else None,
        ignored=arguments.get("ignored", False),
        backends=tuple(name.strip() for name in arguments.get("backends", "").split(",") if name.strip()),
        output=arguments.get("output", "lines"),
    )


async def answer(searches: Searches, search: Search, arguments: Mapping[str, Any], roots: Sequence[Repo]) -> ToolResult:
    shape = Shape.of(arguments)
    page = await searches.page(search, shape, arguments.get("cursor"), partial(HitLayout, search=search, roots=roots))
    return render(page, shape, roots)
