"""What to tell a caller whose search missed: whether there was anything to search, and what may have been meant.

Every hint that names a call names one that works.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import anyio

from grepmux.api import (
    Category,
    GrepmuxError,
    Mode,
    Origin,
    Query,
    Repo,
    Unavailable,
    category_of,
    current_call,
    gather,
    language_of,
    printable,
)
from grepmux.kit.gaps import NOT_CODE
from grepmux.kit.names import is_qualified
from grepmux.query.reading import member_in, named_in
from grepmux.repos.local import LocalRepository
from grepmux.repos.locations import location
from grepmux.search.result import ResultPage

_SECONDS = 1.0
_MAX_REPOSITORIES = 8
"""Names are looked up in no more than these."""


async def with_hints(page: ResultPage, roots: Sequence[Repo]) -> ResultPage:
    if page.number > 1:
        return page
    search, local = page.search, page.selection.local[:_MAX_REPOSITORIES]
    lacks_definition = search.reading.mode is Mode.SYMBOL and not page.totals.definitions
    notes, near = list[str](), list[str]()
    if page.is_empty:
        page = await _with_coverage(page)
        notes += filter(None, [_subfolder_note(page), search.reading.advice, *page.account.advice])
    with anyio.move_on_after(_SECONDS), suppress(GrepmuxError):
        notes += await _member_notes(page, local, roots)
        if lacks_definition:
            notes += await _unparsed_notes(search.reading.exact[0], local)
    with anyio.move_on_after(_SECONDS), suppress(GrepmuxError):
        if (page.is_empty and search.reading.mode is not Mode.SYMBOL) or lacks_definition:
            near = await _near_names(page, local, roots)
    account = replace(page.account, notes=[*notes, *page.account.notes])
    return replace(page, account=account, did_you_mean=near)


async def _with_coverage(page: ResultPage) -> ResultPage:
    """The page, with how many local files the filters select. A search of no file must not pass for a miss."""
    search, account = page.search, page.account
    if not page.selection.local or not account.complete or (account.searched and not search.is_filtered):
        return page
    with anyio.move_on_after(2 * _SECONDS), suppress(Unavailable):
        listed = await gather(lambda own: own.scanner.files(own.repo, ignored=search.ignored), page.selection.local)
        selected = sum(search.keeps(path) for files in listed for path in files)
        if not selected:
            account = replace(account, notes=[_why_no_file(page), *account.notes])
        if search.is_filtered:
            skipped = {reason: count for reason, count in account.skipped.items() if reason != "binary"}
            account = replace(account, searched=selected, skipped=skipped)
    return replace(page, account=account)


def _why_no_file(page: ResultPage) -> str:
    search = page.search
    none = "selects no local file" if page.selection.remote else "selects no file"
    is_symbol = search.reading.mode is Mode.SYMBOL or search.show == "text"
    remedy = ("search finds them with ignored=true" if is_symbol else "pass ignored=true") * current_call().sees_ignored
    if not search.paths and not search.globs:
        hidden = "warning: no file is searchable here" + (remedy and f"; if ignore rules hide them, {remedy}")
        return f"language {none}: none is {search.language}" if search.language else hidden
    may_be_ignored = remedy and not (search.language or search.globs or search.paths.excludes or search.ignored)
    for pattern in search.paths.includes:
        for place in (os.path.join(own.repo.root, pattern.strip("/")) for own in page.selection.local):
            if os.path.islink(place):
                return f"path {none}: {printable(pattern)} is a link, which is not followed"
            if may_be_ignored and os.path.exists(place):
                return f"path {none}: {printable(pattern)} is empty or ignored ({remedy})"
    which = "path with language" if search.language else "path"
    return f"{which} {none}: a folder counts from the top, and `**/name` finds one at any depth"


def _subfolder_note(page: ResultPage) -> str:
    for root in (own.repo.root for own in page.selection.local[:_MAX_REPOSITORIES] if own.repo.origin is Origin.ROOT):
        top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), root)
        if top != root:
            return f"only the folder {printable(root.relative_to(top).as_posix())} of its git repository was searched"
    return ""


async def _member_notes(page: ResultPage, local: Sequence[LocalRepository], roots: Sequence[Repo]) -> list[str]:
    """Where the `Class.member` of a text search is defined: its own line never holds that text."""
    if page.search.reading.mode is not Mode.LITERAL or (query := member_in(page.search.reading.text)) is None:
        return []
    places = [
        f"{location(own.name, path, roots)}:{found.line}"
        for own in local
        for path, found in (await own.index.definitions(query.text)).definitions
        if is_qualified(query, found.qualified, path, found.package)
    ]
    return [f"defined at {', '.join(places[:3])}"] if places else []


async def _unparsed_notes(query: Query, local: Sequence[LocalRepository]) -> list[str]:
    """A name in a language that is not parsed has no definition, and the reply must not suggest that it has none."""
    languages = {
        language_of(path) or os.path.splitext(path)[1]
        for own in local
        for path in (await own.scanner.count(own.repo, Query(query.text, Mode.SYMBOL))).lines
        if own.index.language_for(path) is None and category_of(path) is not Category.DOCS
    }
    if not (unparsed := sorted(languages - NOT_CODE - {""})):
        return []
    return [f"the name is in {', '.join(unparsed[:4])} files, which are not parsed; show=text gives its lines"]


async def _near_names(page: ResultPage, local: Sequence[LocalRepository], roots: Sequence[Repo]) -> list[str]:
    """Definitions that the caller may have meant, each with its location."""
    reading = page.search.reading
    if reading.ranked or not reading.exact or page.account.searched == 0:
        return []
    query = reading.literal or reading.exact[0]
    if (name := query.text if query.mode is Mode.SYMBOL else named_in(query)) is None:
        return []
    near, is_narrowed = [], bool(query.qualifier or query.anchor)
    for own in local:
        # The name may be right and only its qualifier wrong. If it is used but not defined here, it is no typo.
        found = list((await own.index.definitions(name)).definitions) if is_narrowed else []
        for path, definition in found or ([] if page.totals.files else await own.index.near_names(name)):
            # The very name is no suggestion: a filter hid it.
            if is_narrowed or definition.name != name:
                near.append(f"{definition.qualified} ({location(own.name, path, roots)}:{definition.line})")
    return near[:3]
