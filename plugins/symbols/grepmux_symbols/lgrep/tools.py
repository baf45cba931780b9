"""The twelve tools: their schemas, and the JSON that frames every answer."""

import time
from collections.abc import Mapping
from typing import Any

from grepmux.api import GrepmuxError, Services, Tool, ToolResult, object_schema, parameter
from grepmux_symbols.lgrep.browsing import Browsing, UnknownSymbol
from grepmux_symbols.lgrep.copies import Copies
from grepmux_symbols.lgrep.housekeeping import Housekeeping
from grepmux_symbols.lgrep.results import Handler
from grepmux_symbols.lgrep.scopes import Scopes
from grepmux_symbols.lgrep.searching import MAX_REFERENCES, Searching
from grepmux_symbols.limits import fitted, to_json
from grepmux_symbols.settings import SymbolsSettings

_INDEXING_SECONDS = 600.0
# lgrep estimates these. They are kept for clients that read them, and claim nothing.
_SAVINGS = {"tokens_saved": 0, "session_tokens": 0, "total_tokens": 0, "cost_avoided_usd": 0}
_BUILDS = {"readOnlyHint": False, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
_DELETES = {**_BUILDS, "destructiveHint": True}

_PATH = parameter("string", "A folder in a root")
_ID_PATH = parameter("string", "The folder that ids are relative to")
_MAX_FILES = parameter("integer", default=500, minimum=1)


def tools(services: Services, settings: SymbolsSettings, copies: Copies) -> list[Tool]:
    scopes = Scopes(services, copies)
    browsing, searching = Browsing(scopes, settings.max_result_chars), Searching(services, scopes)
    housekeeping = Housekeeping(services, settings, scopes, copies)

    def tool(handler: Handler, description: str, properties: Mapping[str, Any], *required: str, **options: Any) -> Tool:
        async def run(arguments: dict[str, Any]) -> ToolResult:
            return await _answer(handler, arguments, settings.max_result_chars)

        # The housekeeping tools reach the whole cache and GitHub, past what `Services` would allow a user.
        is_confined = not hasattr(Housekeeping, handler.__name__)
        options = {"main": False, "deadline": settings.tool_timeout, "confined": is_confined, **options}
        return Tool(handler.__name__, description, object_schema(properties, *required), run, **options)

    return [
        tool(
            searching.search_symbols,
            "Definitions whose name contains query, in any case, best first. JSON, with ids for get_symbol.",
            {
                "query": parameter("string"),
                "path": _PATH,
                "limit": parameter("integer", default=20, minimum=1),
                "kind": parameter("string", "function, method, class, ..."),
            },
            "query",
            "path",
            main=True,
        ),
        tool(
            searching.search_references,
            "Uses of a whole name in code, in any case, each with its line and enclosing symbol. JSON.",
            {
                "query": parameter("string"),
                "path": _PATH,
                "limit": parameter("integer", f"At most {MAX_REFERENCES}", default=20, minimum=1),
                "usage_filter": parameter(
                    "string", default="production_first", enum=["production_first", "include_tests", "tests_only"]
                ),
                "kind": parameter("string", enum=["call", "attribute", "import", "reference"]),
            },
            "query",
            "path",
            main=True,
        ),
        tool(
            browsing.get_symbol,
            "The current source of one definition, by id. JSON.",
            {"symbol_id": parameter("string", "Like src/a.py:method:Auth.login"), "path": _ID_PATH},
            "symbol_id",
            "path",
            main=True,
        ),
        tool(
            browsing.get_file_outline,
            "Every definition in one file, with ids, lines and docstrings. JSON.",
            {"path": parameter("string", "A file"), "repo_root": _ID_PATH},
            "path",
            main=True,
        ),
        tool(
            browsing.get_symbols,
            "The current source of several definitions, by id. An unknown id gets `error` in its place. JSON.",
            {"symbol_ids": parameter("array"), "path": _ID_PATH},
            "symbol_ids",
            "path",
        ),
        tool(
            browsing.get_file_tree,
            "The files below a folder, less ignored ones, and their total. JSON.",
            {"path": _PATH, "max_files": _MAX_FILES},
            "path",
        ),
        tool(
            browsing.get_repo_outline,
            "The outline of each source file below a folder. Large; for one file use get_file_outline. JSON.",
            {"path": _PATH, "max_files": _MAX_FILES},
            "path",
        ),
        tool(
            searching.search_text,
            "Lines that contain query as plain text, in path order. JSON.",
            {
                "query": parameter("string"),
                "path": _PATH,
                "max_results": parameter("integer", default=50, minimum=1),
                "case_sensitive": parameter("boolean", default=False),
            },
            "query",
            "path",
        ),
        tool(
            housekeeping.index_symbols_folder,
            "Wait until a folder is indexed, and count its files and symbols. No other tool needs this first. JSON.",
            {
                "path": _PATH,
                "max_files": parameter("integer", "Not applied: every file is indexed", default=500),
                "incremental": parameter("boolean", "Count files unchanged since the last call apart", default=True),
            },
            "path",
            deadline=_INDEXING_SECONDS,
            annotations=_BUILDS,
        ),
        tool(
            housekeeping.index_symbols_repo,
            "Index a GitHub repository's source files through the REST API, with no clone. "
            "Then pass github:owner/name@ref as path to the other tools that take one. JSON.",
            {
                "repo": parameter("string", "owner/name"),
                "ref": parameter("string", "A branch, tag or commit", default="HEAD"),
                "max_files": _MAX_FILES,
                "github_token": parameter("string", "For a private repository or a higher rate limit"),
            },
            "repo",
            deadline=_INDEXING_SECONDS,
            annotations={**_BUILDS, "openWorldHint": True},
        ),
        tool(housekeeping.list_repos, "The roots and the indexed GitHub repositories, each usable as path. JSON.", {}),
        tool(
            housekeeping.invalidate_cache,
            "Delete the cached index of a root or a GitHub repository. Edits never call for this. JSON.",
            {"path": _PATH},
            "path",
            annotations=_DELETES,
        ),
        tool(
            housekeeping.prune_symbols,
            "List the cached indexes of folders that are gone or long unused; delete them if dry_run is false. JSON.",
            {"dry_run": parameter("boolean", default=True)},
            annotations=_DELETES,
        ),
    ]


async def _answer(handler: Handler, arguments: Mapping[str, Any], max_chars: int) -> ToolResult:
    started = time.perf_counter()
    try:
        value, items, warnings = await handler(**arguments)
    except GrepmuxError as error:
        # Returned and not raised: lgrep's clients read the `error` key, and GitHub being down must not pause look-ups.
        unknown = isinstance(error, UnknownSymbol)
        return ToolResult(to_json({"error": str(error)}), is_error=not unknown, empty=unknown)
    # First, because clients cut the middle and the end of a long reply.
    warning = {"warning": text} if (text := "; ".join(filter(None, warnings))) else {}
    meta = {"tool": handler.__name__, "timing_ms": round((time.perf_counter() - started) * 1000, 2), **_SAVINGS}
    reply = {**warning, **value, "_meta": meta}
    return ToolResult(fitted(reply, items, max_chars) if items else to_json(reply), empty=value.get("results") == [])
