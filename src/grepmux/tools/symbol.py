"""The `symbol` tool."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from grepmux.api import (
    Anchor,
    BadInput,
    Mode,
    NotFound,
    Query,
    Relation,
    Tool,
    ToolResult,
    language_of,
    object_schema,
    parameter,
    printable,
)
from grepmux.query.limits import check_text
from grepmux.query.names import read_name, split_names
from grepmux.query.request import Reading, Search
from grepmux.repos.locations import path_filter
from grepmux.repos.repositories import Repositories
from grepmux.search.searches import Searches
from grepmux.tools.parameters import LIMIT, PAGING, PATH, REPO
from grepmux.tools.search import answer
from grepmux.tools.targets import definitions_named, readings_of, resolve_target

DESCRIPTION = (
    "Where a name is defined and who uses or calls it. References are resolved, so other things of the same name are "
    "left out and aliases are found. Before a change, show=impact gives the callers of callers and the tests to run."
)
SCHEMA = object_schema(
    {
        "name": parameter(
            "string", "send, Client.send, file#Client.send or file:25; several with commas", **{"x-join": "\n"}
        ),
        "show": parameter(
            "string",
            "text is every whole-word line, as grep",
            enum=["all", "definitions", "references", "tests", "implementations", "callees", "impact", "text"],
        ),
        "depth": parameter("integer", "Steps of callers for impact, default 3", minimum=1, maximum=10),
        "repo": REPO,
        "path": PATH,
        "limit": LIMIT,
        **PAGING,
    },
    "name",
)
_MAX_NAMES = 20


def tool(searches: Searches, repositories: Repositories) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        return await answer(searches, await search_of(arguments, repositories), arguments, repositories.roots)

    return Tool("symbol", DESCRIPTION, SCHEMA, run)


async def search_of(arguments: Mapping[str, Any], repositories: Repositories) -> Search:
    check_text(arguments["name"], "name", blank_is_fine=False)
    names, show = list(dict.fromkeys(split_names(arguments["name"]))), arguments.get("show", "all")
    if not 0 < len(names) <= _MAX_NAMES:
        raise BadInput(f"name holds {len(names)} names. Give from 1 to {_MAX_NAMES}, such as `Client.send`.")
    paths, named = path_filter(arguments.get("path", ""), repositories.roots)
    repo = arguments.get("repo") or named
    queries = [await _in_file(name, repo, repositories) or read_name(name) for name in names]
    if show == "text":
        words = dict.fromkeys(query.text for query in queries)
        pattern = "|".join(Query(word).pattern for word in words)
        exact: tuple[Query, ...] = (Query(pattern, Mode.REGEX, word=True),)
        return Search(Reading(", ".join(names), Mode.LITERAL, exact), repo, paths, show=show)
    relation = Relation(show) if show in list(Relation) else Relation.USES
    # Definitions are always asked for: their lines are no references.
    wanted = {"references": show != "definitions", "relation": relation, "depth": arguments.get("depth", 3)}
    exact = tuple(replace(query, **wanted) for query in queries)
    return Search(Reading(", ".join(names), Mode.SYMBOL, exact), repo, paths, show=show)


async def _in_file(name: str, repo: str | None, repositories: Repositories) -> Query | None:
    """The query for `file#Name` or `file:line`. None for a name with no file, such as Java's `Client#send`."""
    _, *splits = readings_of(name)
    if not any(part.symbol is None or language_of(file) for file, part in splits):
        return None
    target = await resolve_target(repositories, name, repo)
    parsed, part = await target.repository.outline(target.path), target.part
    if parsed is None:
        raise BadInput(f"{printable(target.path)} is too large to parse. Give the name without the file.")
    if part.symbol:
        found = definitions_named(parsed, part.symbol, target.path)
    else:
        line = part.around or part.first or 0
        at_line = next((one for one in parsed.definitions if one.line == line), None) or parsed.enclosing(line)
        if at_line is None:
            raise NotFound(
                f"No definition is at {printable(target.path)}:{line}. Use list with outline=true to see them."
            )
        found = [at_line]
    first, is_one = found[0], len({one.qualified for one in found}) == 1
    owners = tuple(first.parent.split(".")) if first.parent and is_one else ()
    # Overloads share a qualified name, and all of them are meant.
    is_namesake = any(one.name == first.name and one not in found for one in parsed.definitions)
    line_of_name = first.line if len(found) == 1 or (is_one and is_namesake and not owners) else None
    return Query(first.name, Mode.SYMBOL, qualifier=owners, anchor=Anchor(target.path, line_of_name))
