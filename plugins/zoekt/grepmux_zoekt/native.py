"""The native `search`: Zoekt's own query language and ranking."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from grepmux.api import BadInput, Tool, ToolResult, clip, did_you_mean, object_schema, parameter, printable
from grepmux_zoekt.client import Client
from grepmux_zoekt.replies import File, Repository, Result
from grepmux_zoekt.scope import Directory

_WORK = 100_000
_MAX_QUERY = 10_000
_HEADER_ROOM = 400
_DESCRIPTION = (
    "Query Zoekt in its own language: regexes joined by AND (per file), or, -not, with repo: branch: file: lang: "
    "sym: case:. Gives ranked files with lines, as indexed. For one text or regex, prefer search."
)
_SCHEMA = object_schema(
    {
        "query": parameter("string", 'e.g. sym:Client lang:go -file:_test "two words"'),
        "limit": parameter("integer", "Files", default=20, minimum=1, maximum=200),
        "offset": parameter("integer", "Files to skip", default=0, minimum=0, maximum=5000),
        "lines": parameter("integer", "Matching lines a file", default=5, minimum=0, maximum=1000),
        "context": parameter("integer", default=0, minimum=0, maximum=20),
    },
    "query",
)


def search_tool(client: Client, directory: Directory, max_chars: int) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        # Zoekt's parser stops at a line break.
        query = re.sub(r"[\r\n]+", " ", arguments["query"]).strip()
        if not 0 < len(query) <= _MAX_QUERY:
            raise BadInput(f"query must have 1 to {_MAX_QUERY:,} characters.")
        offset = arguments["offset"]
        result = await client.search(
            query, work=_WORK, MaxDocDisplayCount=offset + arguments["limit"], NumContextLines=arguments["context"]
        )
        known = await directory.repositories(fresh=not result.files)
        if not result.files and not result.trouble:
            _check_filters(query, known)
        blocks: list[str] = []
        room = max_chars - _HEADER_ROOM
        for file in result.files[offset:]:
            block = _block(file, known, arguments["lines"], room)
            if blocks and block != _block(file, known, arguments["lines"], max_chars - _HEADER_ROOM):
                break
            blocks.append(block)
            room -= len(block) + 2
            if room < _HEADER_ROOM:
                break
        text = "\n\n".join([_header(query, result, offset, len(blocks)), *blocks])
        return ToolResult(text, empty=not blocks)

    return Tool("search", _DESCRIPTION, _SCHEMA, run)


def _header(query: str, result: Result, offset: int, shown: int) -> str:
    counts = f"{result.match_count:,} matches in {result.file_count:,} files" if result.file_count else "no hits"
    if shown < result.file_count:
        counts += f", files {offset + 1} to {offset + shown} shown" if shown else ", none at this offset"
    stopped = f"Zoekt stopped after {_WORK:,} matches; narrow the search" if result.match_count > _WORK else ""
    trouble = stopped or result.trouble
    parts = [f"{clip(query, width=80)}: {counts}", f"PARTIAL: {trouble}" if trouble else "complete"]
    if shown and offset + shown < result.file_count:
        parts.append(f"next: offset={offset + shown}")
    if not result.file_count and re.search(r"(?:^|[\s(])lang:", query):
        parts.append("Zoekt also finds nothing for a lang: that it does not know")
    return " | ".join(parts)


def _block(file: File, known: Mapping[str, Repository], most: int, room: int) -> str:
    default = next(iter(known[file.project].branches), None) if file.project in known else None
    ref = f"@{file.branches[0]}" if default and file.branches and default not in file.branches else ""
    rows = [f"{file.project}{ref}:{printable(file.path)}"]
    if file.unindexed is not None:
        return f"{rows[0]}  <not indexed: {file.unindexed}>"
    lines = file.lines()
    matched = {number: index for chunk in file.chunks for number, index in chunk.matched.items() if number in lines}
    left = len(matched)
    room -= len(rows[0]) + 40
    for row, is_match in _rows(file, lines, matched, most):
        if (room := room - len(row) - 1) < 0:
            break
        rows.append(row)
        left -= is_match
    return "\n".join([*rows, *([f"+{left:,} more lines"] if left else [])])


def _rows(file: File, lines: Mapping[int, str], matched: Mapping[int, int], most: int) -> Iterator[tuple[str, bool]]:
    """The first `most` matching lines, each with the context that its chunk has."""
    starts = {chunk.first_line for chunk in file.chunks}
    for number, text in lines.items():
        if not most and (number in matched or number in starts):
            return
        most -= number in matched
        yield f"{number}{':' if number in matched else '-'} {clip(text, matched.get(number, 0))}", number in matched


def _check_filters(query: str, known: Mapping[str, Repository]) -> None:
    """Raise if a filter selects nothing, because Zoekt reports that as no hits."""
    unquoted = re.sub(r'"(?:\\.|[^"\\])*"', '""', query)
    branches = {"HEAD", *(branch for repository in known.values() for branch in repository.branches)}
    for field, value in re.findall(r"(?:^|\s)(repo|r|branch|b):([\w./-]+)(?=\s|$)", unquoted):
        what, names = ("repository", set(known)) if field[0] == "r" else ("branch", branches)
        if " or " not in unquoted and not any(re.search(value, name) for name in names):
            raise BadInput(f"Zoekt has no {what} that matches '{value}'. {did_you_mean(value, names)}")
    if re.search(r"(?:^|[\s(])sym:", unquoted) and not any(repository.has_symbols for repository in known.values()):
        raise BadInput("sym: finds nothing here, because Zoekt indexed without ctags. Search for the name as text.")
