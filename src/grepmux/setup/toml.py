"""Edits to TOML that keep comments where they are.

tomlkit counts the comments above a table as the end of the one before, so it would part them from their table or
delete them. Whole tables are therefore appended and cut as text, and tomlkit does the rest.
"""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit


def parse(text: str) -> dict[str, Any]:
    """Raises `ValueError` with the line."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid TOML ({error})") from None


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Set the value at `path`, making the tables that lead to it."""
    if isinstance(value, dict):
        table = _edited("", path, value)
        appended = f"{text.removesuffix(chr(10))}\n\n{table}" if text else table
        # It does not parse if the table is there already, or its parent is an inline one.
        with suppress(ValueError):
            parse(appended)
            return appended
    return _edited(text, path, value)


def delete(text: str, path: Sequence[str]) -> str:
    """Remove the table at `path`, if it is there."""
    if path[-1] not in _parent(parse(text), path):
        return text
    dotted = r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(key)}[\"']?" for key in path)
    # A header and its lines up to the last that is neither blank nor a comment.
    table = rf"^[ \t]*\[[ \t]*{dotted}[ \t]*[.\]].*\n?(?:(?:[ \t]*(?:#.*)?\n)*[ \t]*[^\s#\[].*\n?)*"
    cut = re.sub(rf"(?:^\n)?{table}", "", text, flags=re.MULTILINE)
    with suppress(ValueError):
        expected, found = parse(text), parse(cut)
        del _parent(expected, path)[path[-1]]
        if found | {path[0]: found.get(path[0], {})} == expected | {path[0]: expected.get(path[0], {})}:
            return cut
    return _edited(text, path, None)


def _parent(document: Any, path: Sequence[str]) -> Any:
    for key in path[:-1]:
        document = document.setdefault(key, {} if type(document) is dict else tomlkit.table(is_super_table=True))
    return document


def _edited(text: str, path: Sequence[str], value: Any) -> str:
    document = tomlkit.parse(text)
    if value is None:
        del _parent(document, path)[path[-1]]
    else:
        _parent(document, path)[path[-1]] = value
    return tomlkit.dumps(document)
