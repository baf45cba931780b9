"""rg's output as mcp-ripgrep prints it, in a stable order."""

import json
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from grepmux.api import Completed, clip, decode
from grepmux_ripgrep.native.place import Place

LINE_FLAGS = [
    "--no-heading",
    "--line-number",
    "--column",
    "--no-context-separator",
    "--field-match-separator=\\x01",
    "--field-context-separator=\\x02",
]
"""Separators that no text has, so that a line's fields are never in doubt."""
_RECORD = re.compile(rb"([^\0]*)\0(\d+)([\x01\x02])(?:(\d+)\x01)?([^\n]*)\n")
_BINARY_NOTICE = re.compile(rb"^[^\0\n]*(?:binary file matches|stopped searching binary file)[^\n]*\n", re.MULTILINE)
_STATS = re.compile(rb"(\d+) matches\s+\d+ matched lines\s+(\d+) files contained matches\s+(\d+) files searched")
_LONG_LINE = 2000
_TIP = "Tip: Use fileType, glob, maxResults, or maxDepth to narrow the search scope."


class Line(NamedTuple):
    path: str
    number: int
    is_match: bool
    text: str


def parse_lines(output: bytes, width: int | None) -> list[Line]:
    """A line longer than `width` is cut around its match."""
    lines, output, position = [], _BINARY_NOTICE.sub(b"", output), 0
    while record := _RECORD.match(output, position):
        path, number, mark, column, raw = record.groups()
        text = decode(raw).removesuffix("\r")
        around = len(raw[: int(column or 1) - 1].decode(errors="ignore"))
        lines.append(Line(os.fsdecode(path), int(number), mark == b"\x01", clip(text, around, width or _LONG_LINE)))
        position = record.end()
    return lines


def print_lines(lines: Iterable[Line], place: Place, *, in_groups: bool) -> str:
    printed, last = [], None
    for line in lines:
        if in_groups and last and (last.path != line.path or line.number > last.number + 1):
            printed.append("--")
        mark, last = ":" if line.is_match else "-", line
        printed.append(f"{'' if place.file else place.shown(line.path) + mark}{line.number}{mark}{line.text}")
    return "\n".join(printed)


def binary_notices(output: bytes) -> list[str]:
    return [os.fsdecode(notice).replace("\\0", "NUL").strip() for notice in _BINARY_NOTICE.findall(output)]


def statistics(done: Completed) -> str:
    found = None if done.truncated else _STATS.search(done.stdout[-400:])
    if found is None:
        return ""
    matches, files, searched = map(int, found.groups())
    return f"[{matches} matches, {files} files contained matches, {searched} files searched]\n\n"


def json_lines(output: bytes, place: Place, *, by_path: bool) -> str:
    """rg's JSON Lines, with the paths as the caller gave them."""
    events = []
    for line in output.split(b"\n")[:-1]:
        event = json.loads(line)
        path = event["data"].get("path", {})
        if "text" in path:
            path["text"] = place.full(path["text"])
        events.append(((not path, path_order(path.get("text") or path.get("bytes", "")) if by_path else []), event))
    events.sort(key=lambda entry: entry[0])
    return "\n".join(json.dumps(event, ensure_ascii=False, separators=(",", ":")) for _, event in events)


def path_order(path: str) -> list[str]:
    return path.split("/")


def limited(body: str, limit: int, *, capped: bool, warnings: Iterable[str]) -> str:
    """`body` cut at its last whole line that fits, with the trailers that say what is missing."""
    trailers = []
    if len(body) > limit:
        trailers.append(f"--- Result truncated ---\nShowing: {limit} / {len(body)} characters\n{_TIP}")
        body = body[: limit + 1].rpartition("\n")[0] or body[:limit]
    if capped:
        trailers.append(f"--- Output truncated (memory limit) ---\nThe search was stopped before its end.\n{_TIP}")
    if warning := "\n".join(warnings).strip():
        trailers.append(f"--- Warning (stderr) ---\n{warning[:2000]}")
    return "\n\n".join([body.rstrip("\n"), *trailers]) if trailers else body
