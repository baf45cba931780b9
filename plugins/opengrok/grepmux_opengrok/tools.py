"""The native tools: OpenGrok's own query fields, with the arguments of the server that this backend replaces."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from grepmux.api import (
    BadInput,
    PathFilter,
    Tool,
    ToolResult,
    clip,
    decode,
    is_binary,
    object_schema,
    parameter,
    printable,
    split_lines,
)
from grepmux_opengrok.catalog import Catalog, Scope
from grepmux_opengrok.client import Client, Line, Rejected
from grepmux_opengrok.listing import indexed_files
from grepmux_opengrok.pathquery import EVERY_FILE, path_query
from grepmux_opengrok.settings import OpenGrokSettings

_FIELDS = ("full", "def", "symbol", "path", "hist", "type")
_LINES_A_FILE = 10
_UNCAPPED_FILES = 100
_MAX_QUERY_BYTES = 2000
_ROOM_FOR_HEADER = 300
_SYNTAX_HELP = (
    'The fields take Lucene syntax: quote text with punctuation ("foo(bar", "src/net"), close every bracket and '
    "/regex/, and do not end in AND, OR or NOT. The server may also forbid a leading *. For plain text use search."
)


def _scope_and_paging(max_results: int) -> dict[str, Any]:
    return {
        "type": parameter("string", "Analyzer, e.g. cxx, golang"),
        "projects": parameter("array"),
        "all_projects": parameter("boolean", "Not only the default ones"),
        "start": parameter("integer", default=0, minimum=0, maximum=1_000_000_000),
        "max_results": parameter("integer", "Files", default=max_results, minimum=1, maximum=100),
    }


class NativeTools:
    def __init__(self, client: Client, catalog: Catalog, settings: OpenGrokSettings) -> None:
        self._client, self._catalog = client, catalog
        self._room = settings.max_result_chars - _ROOM_FOR_HEADER
        self._deadline = settings.timeout_ms / 1000 + 1 if settings.timeout_ms else None

    def tools(self) -> list[Tool]:
        fields = {
            "full": parameter("string", "Text"),
            "def": parameter("string", "Defined name"),
            "symbol": parameter("string", "Used name"),
            "path": parameter("string"),
            "hist": parameter("string", "Commit text"),
        }
        line = parameter("integer", minimum=1)
        tool = partial(Tool, deadline=self._deadline)
        return [
            tool(
                "search",
                "Raw OpenGrok query: Lucene syntax, whole tokens, fields ANDed. Gives files with up to 10 lines each. "
                "For plain text or a regex use search.",
                object_schema({**fields, **_scope_and_paging(20)}),
                self._search,
            ),
            tool(
                "find_file",
                "Find files in OpenGrok by part of a path, or a glob such as *test*.py. Gives /project/path.",
                object_schema({"path_pattern": parameter("string"), **_scope_and_paging(30)}, "path_pattern"),
                self._find_file,
            ),
            tool(
                "get_file",
                "Read /project/path from OpenGrok, as numbered lines.",
                object_schema({"file_path": parameter("string"), "start_line": line, "end_line": line}, "file_path"),
                self._get_file,
            ),
            tool("list_projects", "List OpenGrok's projects.", object_schema({}), self._list_projects),
        ]

    async def _search(self, arguments: dict[str, Any]) -> ToolResult:
        fields = {name: text for name in _FIELDS if (text := arguments.get(name, "").strip())}
        if not fields:
            raise BadInput(f"Give at least one of {', '.join(_FIELDS)}.")
        if (size := len("".join(fields.values()).encode("utf-8", "replace"))) > _MAX_QUERY_BYTES:
            raise BadInput(f"The query is {size:,} bytes long; the limit is {_MAX_QUERY_BYTES:,}. Shorten it.")
        scope, start, count = await self._scope(arguments), arguments["start"], arguments["max_results"]
        if scope.sent != scope.names:
            raise BadInput(f"{len(scope.names)} projects do not fit in a request. Name fewer, or set all_projects.")
        try:
            results = await self._client.search(fields, scope.sent, start, count)
        except Rejected as error:
            raise BadInput(f"{error} {_SYNTAX_HELP}") from None
        if not results.total:
            hint = "Terms match whole tokens (try *part*), and def and symbol keep case."
            return ToolResult(f"No files match in {_described(scope)}. {hint}", empty=True)
        covered = max(0, min(count, results.total - start))
        # The keys of old servers come in no order, so a page cannot be resumed in the middle: it is thinned instead.
        for most in (_LINES_A_FILE, 3, 1, 0):
            blocks = [_block(key, lines, fields, most) for key, lines in results.files.items()]
            if len("\n".join(blocks)) <= self._room:
                break
        kept = self._fitting(blocks)
        notes = [f"Only {len(kept)} of these files fit; lower max_results."] if len(kept) < len(blocks) else []
        if len(blocks) < covered:
            notes.append(f"OpenGrok did not name {covered - len(blocks)} of these files.")
        if results.total > _UNCAPPED_FILES and any(results.files.values()):
            notes.append("With so many files, older servers cut each one's lines short.")
        return _paged(scope, results.total, start, covered, notes, kept)

    async def _find_file(self, arguments: dict[str, Any]) -> ToolResult:
        pattern = arguments["path_pattern"].strip().strip('"').replace("\\", "/").lower()
        if not pattern.strip("/"):
            raise BadInput("path_pattern is empty. Give part of a path, or a glob such as *test*.py.")
        scope, start = await self._scope(arguments), arguments["start"]
        is_glob = bool(re.search(r"[*?{]", pattern))
        globs = PathFilter.parse(pattern if is_glob else "*" + re.sub(r"[\[,]", "?", pattern) + "*")
        anywhere = PathFilter(tuple("**/" + glob.lstrip("/") for glob in globs.includes), globs.excludes)

        def keeps(project: str, path: str) -> bool:
            key = scope.key(project, path).lower()
            return anywhere.matches(key[1:]) if is_glob else pattern in key

        fields = {"path": path_query(globs) or EVERY_FILE, "type": arguments.get("type", "").strip()}
        found, missing = await indexed_files(self._client, scope, fields, keeps)
        if not found:
            return ToolResult(f"No files match in {_described(scope)}. {missing}".strip(), empty=True)
        page = self._fitting([printable(scope.key(*where)) for where in found[start:][: arguments["max_results"]]])
        return _paged(scope, len(found), start, len(page), [missing], page)

    async def _get_file(self, arguments: dict[str, Any]) -> str:
        key = "/" + arguments["file_path"].strip().replace("\\", "/").strip("/")
        first, last = arguments.get("start_line", 1), arguments.get("end_line")
        if last is not None and last < first:
            raise BadInput(f"end_line {last} is before start_line {first}. Swap them.")
        data = await self._client.file(key)
        if is_binary(data, key):
            raise BadInput(f"{printable(key)} is a binary file of {len(data):,} bytes, so it cannot be shown.")
        lines = split_lines(decode(data))
        if first > max(1, len(lines)):
            raise BadInput(f"{printable(key)} has only {len(lines)} lines. Lower start_line.")
        # A line takes at least three characters, so no more than these can fit.
        wanted = lines[first - 1 : last][: self._room // 3]
        shown = self._fitting([f"{n}: {clip(line, width=self._room // 2)}" for n, line in enumerate(wanted, first)])
        end = first + len(shown) - 1
        header = f"{printable(key)}: lines {first}-{end} of {len(lines)}" if lines else f"{printable(key)}: empty"
        more = f" | cut for size; next: start_line={end + 1}" if end < min(last or len(lines), len(lines)) else ""
        return "\n".join([header + more, *shown])

    async def _list_projects(self, arguments: dict[str, Any]) -> str:
        listed = (await self._catalog.site(max_age=0)).projects
        if listed is None:
            raise self._catalog.unlisted()
        if not listed:
            return "This server has no projects: every search covers all of its files."
        names = self._fitting([name + " (default)" * (name in self._catalog.defaults) for name in listed])
        cut = f", of which {len(names)} fit here" if len(names) < len(listed) else ""
        return "\n".join([f"{len(listed)} projects{cut}", *names])

    async def _scope(self, arguments: Mapping[str, Any]) -> Scope:
        await self._catalog.check_type(arguments.get("type", "").strip())
        named = [name.strip() for entry in arguments.get("projects", ()) for name in entry.split(",") if name.strip()]
        defaults = () if arguments.get("all_projects") else self._catalog.defaults
        return await self._catalog.scope(named or defaults, strict=True)

    def _fitting(self, items: Sequence[str]) -> list[str]:
        """As many whole items as the size limit allows, and at least one."""
        room = self._room
        for count, item in enumerate(items):
            room -= len(item) + 1
            if room < 0:
                return list(items[: max(1, count)])
        return list(items)


def _described(scope: Scope) -> str:
    return clip(", ".join(scope.names), width=80) or "all projects"


def _paged(scope: Scope, total: int, start: int, count: int, notes: Sequence[str], items: Sequence[str]) -> ToolResult:
    shown = f"showing {start + 1}-{start + count}" if count else f"none from start={start}"
    following = f" | next: start={start + count}" if start + count < total else ""
    header = f"{total} matching file{'s' * (total != 1)} in {_described(scope)}, {shown}{following}"
    return ToolResult("\n".join([header, *filter(None, notes), *items]))


def _block(key: str, lines: Sequence[Line], fields: Mapping[str, str], most: int) -> str:
    words = re.findall(r"\w+", " ".join(text for name, text in fields.items() if name not in ("path", "type")).lower())
    rows = [printable(key)]
    distinct = list(dict.fromkeys(lines))
    for number, whole, tag in distinct[:most]:
        text = whole.strip()
        around = next((at for word in words if (at := text.lower().find(word)) >= 0), 0)
        rows.append(f"  {f'{number}: ' if number else ''}{clip(text, around)}{f'  <{tag}>' if tag else ''}")
    if len(distinct) > most:
        rows.append(f"  (+{len(distinct) - most} lines)")
    return "\n".join(rows)
