"""What to tell a caller whose text search missed: whether there was anything to search, and which names are near."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import anyio

from grepmux.api import Mode, SearchRequest, Unavailable, gather, printable
from grepmux.kit.names import is_qualified
from grepmux.query.names import read_name
from grepmux.query.reading import named_in
from grepmux.search.search import Served
from grepmux.tools.shared import location

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

_SECONDS = 2.0
_MEMBER = re.compile(r"(?:\w+(?:\.|::))*[A-Z]\w*(?:\.|::|#)\w+")


async def with_coverage(gateway: "Gateway", page: Served, filters: SearchRequest) -> Served:
    """The page, with how many local files the filters select. A search of no file must not pass for a miss."""
    filtered = bool(filters.paths or filters.language)
    if not page.scope.local or not page.complete or (page.searched and not filtered):
        return page
    with anyio.move_on_after(_SECONDS):
        try:
            listed = await gather(partial(gateway.scanner().files, ignored=filters.ignored), page.scope.local)
        except Unavailable:
            return page
        selected = sum(filters.keeps(path) for files in listed for path in files)
        if not selected:
            page = replace(page, notes=[_why_no_file(page, filters), *page.notes])
        if filtered:
            skipped = {reason: count for reason, count in page.skipped.items() if reason != "binary"}
            return replace(page, searched=selected, skipped=skipped)
    return page


def _why_no_file(page: Served, filters: SearchRequest) -> str:
    none = "selects no local file" if page.scope.remote else "selects no file"
    if not filters.paths:
        hidden = "warning: no file is searchable here; if ignore rules hide them, pass ignored=true"
        return f"language {none}: none is {filters.language}" if filters.language else hidden
    for pattern in filters.paths.includes:
        for place in (os.path.join(repo.root, pattern.strip("/")) for repo in page.scope.local):
            if os.path.islink(place):
                return f"path {none}: {printable(pattern)} is a link, which is not followed"
            if os.path.exists(place) and not (filters.language or filters.paths.excludes or filters.ignored):
                return f"path {none}: {printable(pattern)} is empty or ignored (try ignored=true)"
    which = "path with language" if filters.language else "path"
    return f"{which} {none}: a folder counts from the top, and `**/name` finds one at any depth"


async def with_member(gateway: "Gateway", page: Served) -> Served:
    """The page of a search for `Class.member`, with where that is defined: its own line never holds that text."""
    literal = page.reading.query
    is_member = literal.mode is Mode.LITERAL and len(literal.text) <= 200 and _MEMBER.fullmatch(literal.text)
    if not is_member or page.number > 1:
        return page
    query, places = read_name(literal.text), []
    with anyio.move_on_after(_SECONDS / 2), suppress(Unavailable):
        for repo in page.scope.local:
            for path, found in (await gateway.index(repo).definitions(query.text)).definitions:
                if is_qualified(query, found.qualified, path):
                    places.append(f"{location(repo.name, path, gateway.roots)}:{found.line}")
    return replace(page, notes=[f"defined at {', '.join(places[:3])}", *page.notes]) if places else page


async def near_names(gateway: "Gateway", page: Served) -> list[str]:
    """Definitions that the caller may have meant, each with its location."""
    query = page.reading.query
    name = query.text if query.mode is Mode.SYMBOL else named_in(query)
    if name is None or page.reading.ranked or page.number > 1:
        return []
    near = []
    with anyio.move_on_after(_SECONDS / 2):
        for repo in page.scope.local:
            index = gateway.index(repo)
            # The name may be right and only its qualifier wrong. If it is used but not defined here, it is no typo.
            found = list((await index.definitions(name)).definitions) if query.qualifier else []
            for path, definition in found or ([] if page.total_files else await index.near_names(name)):
                # The very name is no suggestion: a filter hid it.
                if query.qualifier or definition.name != name:
                    near.append(
                        f"{definition.qualified} ({location(repo.name, path, gateway.roots)}:{definition.line})"
                    )
    return near[:3]
