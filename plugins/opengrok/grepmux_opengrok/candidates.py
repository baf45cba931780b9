"""Runs the queries that grepmux itself writes, round the ways in which a server fails at them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from grepmux.api import ReplyTooLarge, Unsupported
from grepmux_opengrok.catalog import Scope
from grepmux_opengrok.client import Client, Rejected, Results
from grepmux_opengrok.superset import without_leading_wildcards

_PROJECTLESS_CAP = 125


@dataclass(frozen=True, slots=True)
class Window:
    """Some of the files that a search matches."""

    results: Results
    more: bool
    missing: str = ""
    """Why it may lack files."""


async def fetch_window(
    client: Client, scope: Scope, fields: Mapping[str, str], start: int, count: int, lined: int | None = None
) -> Window:
    """`count` files from the offset `start`. Lines are wanted for only the first `lined`: they are most of the cost."""
    lined = min(lined or count, count)
    try:
        results = await _named_files(client, scope, fields, start, count, lined)
    except Rejected:
        try:
            results = await _named_files(client, scope, _as_regexes(fields), start, count, lined)
        except Rejected as error:
            raise Unsupported(f"{error} Search for a shorter or simpler text.") from None
    missing = ""
    if (unnamed := _unnamed(results, start, count)) > 0:
        missing = f"OpenGrok counted {unnamed} more matching files than it named. Its log says why."
    elif scope.stand_in and results.total == _PROJECTLESS_CAP:
        missing = f"An older server without projects stops at {_PROJECTLESS_CAP} files. Narrow the search with path."
    return Window(results, start + count < results.total, missing)


async def _named_files(
    client: Client, scope: Scope, fields: Mapping[str, str], start: int, count: int, lined: int
) -> Results:
    # The server looks for no lines of a boosted query: it reads no file, sends no huge line and drops no file over one.
    boosted = {name: f"({text})^2" if text and name != "path" else text for name, text in fields.items()}
    try:
        first = await client.search(fields, scope.sent, start, lined)
    except ReplyTooLarge:
        return await client.search(boosted, scope.sent, start, count)
    if _unnamed(first, start, count) <= 0:
        return first
    with suppress(Rejected):
        names = await client.search(boosted, scope.sent, start, count)
        if names.total == first.total:
            return Results(first.total, {**names.files, **first.files})
    # The two answers are not of the same files, as when the index has just changed.
    return await client.search(fields, scope.sent, start, count)


def _unnamed(results: Results, start: int, count: int) -> int:
    return min(count, results.total - start) - len(results.files)


def _as_regexes(fields: Mapping[str, str]) -> Mapping[str, str]:
    changed = {
        name: text if name in ("def", "symbol") else without_leading_wildcards(text) for name, text in fields.items()
    }
    if changed.get("path") != fields.get("path"):
        # In `path` the server would escape the slashes of a regex.
        full = f"({changed['full']}) " if changed.get("full") else ""
        changed["full"] = f"{full}path:({changed.pop('path')})"
    return changed
