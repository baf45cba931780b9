"""Runs the queries that grepmux itself writes, round the ways in which a server fails at them."""

from collections.abc import Mapping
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


async def fetch_window(client: Client, scope: Scope, fields: Mapping[str, str], start: int, count: int) -> Window:
    try:
        results = await _named_files(client, scope, fields, start, count)
    except Rejected:
        try:
            results = await _named_files(client, scope, _as_regexes(fields), start, count)
        except Rejected as error:
            raise Unsupported(f"{error} Search for a shorter or simpler text.") from None
    missing = ""
    if (unnamed := _unnamed(results, start, count)) > 0:
        missing = f"OpenGrok counted {unnamed} more matching files than it named. Its log says why."
    elif scope.stand_in and results.total == _PROJECTLESS_CAP:
        missing = f"An older server without projects stops at {_PROJECTLESS_CAP} files. Narrow the search with path."
    return Window(results, start + count < results.total, missing)


async def _named_files(client: Client, scope: Scope, fields: Mapping[str, str], start: int, count: int) -> Results:
    try:
        results = await client.search(fields, scope.sent, start, count)
        if _unnamed(results, start, count) <= 0:
            return results
        shown = results.files
    except ReplyTooLarge:
        shown = {}
    # The server looks for no lines of a boosted query, so it neither sends huge ones nor drops a file over them.
    boosted = {name: f"({text})^2" if text and name != "path" else text for name, text in fields.items()}
    results = await client.search(boosted, scope.sent, start, count)
    return Results(results.total, {**results.files, **shown})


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
