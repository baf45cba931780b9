"""The arguments that several unified tools share, and the reply budget."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from grepmux.api import BadInput, PathFilter, Repo, parameter, printable
from grepmux.host.running import Report
from grepmux.search.cursor import Shape

DEFAULT_TOKENS = 2000
_BYTES_A_TOKEN = 3.6
_MAX_TEXT_BYTES = 35_000
_HEADER_BYTES = 200
_MAX_TROUBLE = 700
_LIST = {"x-join": ","}

REPO = parameter("string", "Comma list of: a name, name@ref, owner/name[@ref], dep:<package>. Default: all", **_LIST)
PATH = parameter("string", "Folders or globs, comma-separated; ! excludes: src,*.py,!tests", **_LIST)
LIMIT = parameter("integer", "Files a page", minimum=1)
PAGING = {
    "max_tokens": parameter("integer", "Reply size, default 2000", minimum=1),
    "cursor": parameter("string", "From the last reply; repeat the other arguments"),
    "format": parameter("string", enum=["text", "json"]),
}
"""The last arguments of every tool that pages."""


def shape_of(arguments: Mapping[str, Any]) -> Shape:
    limit, tokens = min(arguments.get("limit", 0), 10_000), min(arguments.get("max_tokens", 0), 10_000_000)
    return Shape(arguments.get("format") == "json", limit, tokens, arguments.get("context", 0))


def budget_of(shape: Shape) -> float:
    """The bytes for a reply's body. The header's share is fixed, so that its wording never moves a page's end."""
    if shape.json and not shape.max_tokens:
        return math.inf
    whole = (shape.max_tokens or DEFAULT_TOKENS) * _BYTES_A_TOKEN
    return whole - 2 * _HEADER_BYTES if shape.json else min(whole, _MAX_TEXT_BYTES) - _HEADER_BYTES


def size_of(text: str) -> int:
    """The bytes that a line takes in a reply."""
    return 1 + (len(text) if text.isascii() else len(text.encode("utf-8", "backslashreplace")))


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def path_filter(text: str, roots: Sequence[Repo]) -> tuple[PathFilter, str | None]:
    """The `path` argument, and the repository that it names, if it does: `shop:src`, or an absolute path in a root."""
    entries, named = [], set()
    for entry in PathFilter.entries(text):
        mark, pattern = ("!", entry[1:]) if entry.startswith("!") else ("", entry)
        name, colon, rest = pattern.partition(":")
        if colon and any(root.name == name for root in roots):
            named.add(name)
            pattern = rest or "."
        elif os.path.isabs(full := os.path.expanduser(pattern)) and "\0" not in full:
            places = (Path(full), Path(os.path.realpath(full)))
            inside = [(root, place) for place in places for root in roots if place.is_relative_to(root.root)]
            if inside:
                root, place = inside[0]
                named.add(root.name)
                pattern = "/" + place.relative_to(root.root).as_posix()
            elif (
                pattern.strip("/")
                and os.path.exists(full)
                and not any(os.path.exists(f"{r.root}{full}") for r in roots)
            ):
                folders = ", ".join(str(root.root) for root in roots)
                raise BadInput(f"The path '{pattern}' is outside the roots ({folders}). Give one from a root's top.")
        entries.append(mark + pattern)
    return PathFilter.parse(",".join(entries)), ",".join(sorted(named)) or None


def location(repo: str, path: str, roots: Sequence[Repo], *, remote_only: bool = False) -> str:
    """A file as replies print it and `read` takes it."""
    in_only_root = len(roots) == 1 and roots[0].name == repo and not remote_only
    return printable(path if in_only_root else f"{repo}:{path}")


def verdict(reports: Sequence[Report]) -> str:
    """`complete`, or `PARTIAL:` with each backend that fell short."""
    troubles = [" ".join(str(report).split()) for report in reports if not report.whole]
    if not troubles:
        return "complete"
    width = max(50, _MAX_TROUBLE // len(troubles))
    shown = [text if len(text) <= width else text[: width - 1] + "…" for text in troubles[:12]]
    return "PARTIAL: " + "; ".join(shown) + (f"; and {len(troubles) - 12} more" if len(troubles) > 12 else "")


def reports_json(reports: Sequence[Report]) -> list[dict[str, str]]:
    return [{"name": report.name, "state": report.state, "detail": report.detail} for report in reports]


def next_page(cursor: object) -> str:
    return f'next: cursor="{cursor}"' if cursor else ""


def header(*parts: str) -> str:
    return " | ".join(part for part in parts if part)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def json_path(path: str) -> str:
    """A path for JSON: as it is, unless it holds bytes that are not UTF-8."""
    return path if path.encode("utf-8", "ignore").decode() == path else printable(path)
