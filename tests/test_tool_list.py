"""The list of tools: all that the replaced servers had, in a form that every client takes, at a small cost."""

import json
import re
from pathlib import Path

import pytest

from tests.plugins.opengrok.double import OpenGrokDouble

SCOPE = "fileType fileTypeNot glob includeHidden followSymlinks noIgnore maxDepth maxCharacters"
MATCH = f"pattern path fixedStrings wordMatch caseSensitive {SCOPE}"
PROJECTS = "type projects all_projects start max_results"
# By backend, each upstream tool's name and arguments.
UPSTREAM = {
    "ripgrep": {
        "search": f"{MATCH} multiline maxResults contextLines beforeContext afterContext invertMatch "
        "additionalPatterns jsonOutput maxColumns sortBy",
        "search-and-replace": f"{MATCH} replacement multiline maxResults onlyMatching",
        "search-count": f"{MATCH} countMode includeZero sortBy",
        "search-files": f"{MATCH} invertMatch sortBy",
        "list-files": f"path {SCOPE} sortBy",
        "list-file-types": "maxCharacters",
    },
    "opengrok": {
        "opengrok_search": f"full def symbol path hist {PROJECTS}",
        "opengrok_find_file": f"path_pattern {PROJECTS}",
        "opengrok_get_file": "file_path start_line end_line",
        "opengrok_list_projects": "",
    },
    "semantic": {
        "search_semantic": "query path limit hybrid q m",
        "index_semantic": "path",
        "status_semantic": "path",
        "watch_start_semantic": "path",
        "watch_stop_semantic": "path",
        "invalidate_worktree_cache": "paths",
        "prune_orphans": "dry_run",
        "lgrep_diagnostics": "",
    },
    "symbols": {
        "index_symbols_folder": "path max_files incremental",
        "index_symbols_repo": "repo ref max_files github_token",
        "list_repos": "",
        "get_file_tree": "path max_files",
        "get_file_outline": "path repo_root",
        "get_repo_outline": "path max_files",
        "search_symbols": "query path limit kind",
        "search_text": "query path max_results case_sensitive",
        "search_references": "query path limit usage_filter kind",
        "get_symbol": "symbol_id path",
        "get_symbols": "symbol_ids path",
        "invalidate_cache": "path",
        "prune_symbols": "dry_run",
        "outline": "file kind detail",
        "symbols": "dir kind name nameContains refs",
        "source": "id file name",
        "check": "file",
        "callers": "name dir",
        "map": "dir kind name nameContains",
        "definition": "name at dir",
    },
    "explore": {"explore": "question"},
    "checkout": {"ask_codebase": "question repo branch continue_session"},
}
RENAMED = {
    f"{backend}_{re.sub('^(opengrok|lgrep)_', '', old).replace('-', '_')}": (old, arguments.split())
    for backend, tools in UPSTREAM.items()
    for old, arguments in tools.items()
}
LGREP = "CACHE_DIR SYMBOLS_DIR TOOL_TIMEOUT_S WORKER_MAX_THREADS STALENESS_DEADLINE_S INDEX_MAX_WALL_S PRUNE_MIN_AGE_S "
LGREP += "WARM_PATHS AUTO_WARM_DISK AUTO_WATCH WORKTREE_DEDUP LOG_LEVEL ALLOW_DESTRUCTIVE_MCP"
FLAGS_AND_VARIABLES = " ".join(
    [
        "--allow-dir --max-result-chars --max-output-bytes",
        "OPENGROK_URL OPENGROK_DEFAULT_PROJECT OPENGROK_INSTRUCTIONS OPENGROK_TOKEN OPENGROK_USERNAME",
        "OPENGROK_PASSWORD OPENGROK_TIMEOUT_MS",
        "OPENCODE_BIN OPENCODE_AGENT OPENCODE_REPOS_DIR OPENCODE_MANIFEST_DIR OPENCODE_REPO_TTL_DAYS",
        "ASK_CODEBASE_TIMEOUT VOYAGE_API_KEY",
        *(f"LGREP_{name}" for name in LGREP.split()),
        "--transport --host --port --no-hybrid --chunk-size --force --execute --dry-run --cache-dir",
        "GROVE_REGISTRY GROVE_REGISTRY_URL --json --name-contains --at --as",
    ]
).split()
UNIFIED = ["search", "symbol", "read", "list", "history", "ask", "status"]
FIVE = ("ripgrep", "symbols", "semantic", "opengrok", "checkout")


@pytest.fixture
def listed(connect, tmp_path):
    async def listing(kinds=(*FIVE, "explore", "zoekt"), **config):
        with OpenGrokDouble({}) as server:
            remote = {"url": server.url}
            settings = {"semantic": {"embedder": "none"}, "opengrok": remote, "zoekt": remote, "explore": remote}
            backends = {kind: settings.get(kind, {}) for kind in kinds}
            async with connect(tmp_path, backends=backends, config=config) as gateway:
                return await gateway.tools(), gateway.client.instructions

    return listing


def size(tools):
    shown = [{"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools]
    return len(json.dumps(shown, separators=(",", ":"), ensure_ascii=False))


async def test_every_tool_of_the_replaced_servers_is_served_with_all_its_arguments(listed):
    tools, _ = await listed(native="all")
    assert len(RENAMED) == 6 + 4 + 21 + 7 + 1 + 1 and sorted(set(RENAMED) - set(tools)) == []
    for name, (_, arguments) in RENAMED.items():
        assert set(arguments) - set(tools[name].input_schema.get("properties", {})) == set(), name


def test_the_migration_page_lists_every_tool_flag_and_variable():
    page = (Path(__file__).parents[1] / "docs/migration.md").read_text("utf-8")
    assert [name for name, (old, _) in RENAMED.items() if f"| `{old}` | `{name}`" not in page] == []
    assert [word for word in FLAGS_AND_VARIABLES if not re.search(f"[` ]{word}[` ]", page)] == []


async def test_the_default_list_is_short(listed):
    tools, _ = await listed(FIVE)
    assert size(tools[name] for name in UNIFIED) < 8_000
    assert len(tools) <= 32 and size(tools.values()) <= 24_000


def breaches(schema, where):
    """What some client or model refuses in the schema of one argument."""
    kind = schema.get("type")
    allowed = {"type", "description", "enum", "items", "default", "minimum", "maximum"}
    found = [f"{where}: {key}" for key in set(schema) - allowed]
    if kind not in ("string", "integer", "number", "boolean", "array"):
        found.append(f"{where}: type {kind}")
    if "enum" in schema and not (
        kind == "string" and all(value and isinstance(value, str) for value in schema["enum"])
    ):
        found.append(f"{where}: an enum of other than words")
    if schema.get("default", "") is None:
        found.append(f"{where}: null")
    return found + (breaches(schema.get("items", {}), f"{where}[]") if kind == "array" else [])


async def test_every_name_and_schema_suits_every_client(listed):
    tools, instructions = await listed(native="all")
    assert 0 < len(instructions.encode()) < 2048
    for name, tool in tools.items():
        schema = tool.input_schema
        assert re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name)
        assert 0 < len(tool.description.encode()) < 2048, name
        assert tool.output_schema is None and tool.annotations.read_only_hint is not None, name
        assert schema["type"] == "object" and set(schema) <= {"type", "properties", "required"}, name
        assert set(schema.get("required", ())) <= set(schema["properties"]), name
        assert [found for key, own in schema["properties"].items() for found in breaches(own, f"{name}.{key}")] == []
    assert all(tools[name].annotations.read_only_hint for name in UNIFIED)
