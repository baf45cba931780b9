"""`history` with `code`: the commits that added or removed a text, with those lines.

The cursor holds how far each repository has been searched, so a page that the deadline cuts short loses no work.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import merge
from typing import Any

import anyio

from grepmux.api import BadInput, Commit, GrepmuxError, State, ToolResult, clip, current_call, gather, printable
from grepmux.host.running import Report
from grepmux.query.shape import Shape
from grepmux.render.text import counted, json_path
from grepmux.repos.git.history import SHALLOW, GitHistory
from grepmux.repos.git.log import commits_in, diff_text, pathspec
from grepmux.repos.git.occurrences import Occurrence, occurrences
from grepmux.repos.git.pickaxe import CodeSearch, Find, Progress
from grepmux.search.cursor import digest
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.layout import Block, age, at_commit, commit_json, commit_line, fill_page, place_text, reply
from grepmux.tools.history.sources import is_folder, open_history
from grepmux.tools.history.wanted import Wanted
from grepmux.tools.targets import Target

_A_PAGE, _A_PAGE_WITH_DIFFS = 20, 5
_FILES_SHOWN, _LINES_SHOWN = 5, 6
_AT_ONCE = 4
_SEARCH_SHARE, _PAGE_SHARE = 0.7, 0.9
"""Of the deadline: for finding the commits, and for that and reading their lines."""
_PLACE = r"(?:end|(\d{1,9})(?:\+(\d{1,9}))?)"


@dataclass(slots=True)
class _Search:
    """One repository's part of a page."""

    target: Target
    progress: Progress
    inner: int = 0
    """How many rows of the first commit were on the last page."""
    history: GitHistory | None = None
    commits: list[Commit] = field(default_factory=list)
    trouble: str = ""
    error: GrepmuxError | None = None

    @property
    def name(self) -> str:
        return self.target.repository.name


async def code_reply(
    context: HistoryContext,
    targets: Sequence[Target],
    gaps: Sequence[Report],
    wanted: Wanted,
    shape: Shape,
    cursor: str | None,
) -> ToolResult:
    limit, started = shape.limit or (_A_PAGE_WITH_DIFFS if wanted.diff else _A_PAGE), anyio.current_time()
    seconds = math.inf if current_call().waits else context.deadline
    searches, places = _searches(targets, cursor), anyio.Semaphore(_AT_ONCE)

    async def run(search: _Search) -> None:
        try:
            async with places:
                await _search(context, search, wanted, limit, started + seconds * _SEARCH_SHARE)
        except GrepmuxError as error:
            search.error = error

    await gather(run, searches)
    if len(searches) == 1 and not gaps and searches[0].error and not searches[0].commits:
        raise searches[0].error
    subject = [place_text(targets[0], context.repositories.roots)] if targets and targets[0].path else []
    identity = _identity(searches, wanted)
    if cursor and cursor.strip(' "').rpartition(".")[2] != identity:
        raise BadInput(
            "The history changed since this cursor was made, or it is of another call. Ask again without it."
        )
    found = ([(one, *pair) for pair in zip(one.progress.finds, one.commits, strict=False)] for one in searches)
    rows = list(merge(*found, key=lambda row: age(row[2])))

    async def entry_at(position: int) -> Block:
        return await _entry(context, *rows[position], wanted, name_repo=len(targets) > 1)

    inner = rows[0][0].inner if rows else 0
    body = await fill_page(len(rows), entry_at, shape, limit, (0, inner), until=started + seconds * _PAGE_SHARE)
    body.cursor = _cursor(searches, rows, body.next, identity)
    count = counted(len(body.values), "more commit" if cursor else "commit")
    reports = [_report(search, is_last=not body.cursor) for search in searches]
    return reply(
        "commits",
        f"{' '.join([*subject, *wanted.describe()])}: {count if body.values else count.replace('0', 'no')}",
        body,
        shape,
        where=[at_commit(one.name, one.history.start) for one in searches if one.history],
        reports=[*reports, *gaps],
        notes=[target.repository.repo.note for target in targets],
    )


async def _search(context: HistoryContext, search: _Search, wanted: Wanted, limit: int, until: float) -> None:
    target, progress, first = search.target, search.progress, search.progress.position
    history = search.history = await open_history(context, target, wanted)
    if progress.finished or history.start is None:
        progress.finished = True
        return
    git, prefix, began = history.git, history.prefix, anyio.current_time()
    request = wanted.request(target, limit + 1)
    work = CodeSearch(git, wanted.code or "", request, lambda path: wanted.paths.matches(prefix + path), progress)
    whole_folder = await is_folder(context, history, target)
    with anyio.CancelScope(deadline=until) as scope:
        try:
            if whole_folder:
                within = () if prefix else wanted.paths.prefixes
                await work.in_folders(history.range, await pathspec(git, history.inner(target.path), within))
            else:
                await work.in_file(history.range, await history.committed_name(target.path))
        except GrepmuxError as error:
            search.error = error  # The newer commits that it has found are shown all the same.
    ids = [find.commit for find in progress.finds]
    # One git gives the finds, and the date that the search has reached.
    asked = dict.fromkeys([*ids, *filter(None, [progress.last])])
    commits = await commits_in(git, "--no-walk=unsorted", *asked, "--") if asked else []
    search.commits = commits[: len(ids)]
    if not scope.cancelled_caught or len(ids) >= limit:
        return
    if commits:
        reached = f"{commits[-1].date:%Y-%m-%d}" if commits[-1].date else commits[-1].revision[:7]
        search.trouble = f"searched back to {reached} by the deadline; the cursor goes on"
    elif progress.current and progress.position == first and until - began > context.deadline / 2:
        # Or no later page would get past it either.
        progress.position += 1
        search.trouble = f"{progress.current[:7]} is too large to search in time, and is passed over; narrow with path"
    else:
        search.trouble = "not searched by the deadline; go on with the cursor, or narrow with since or path"


def _searches(targets: Sequence[Target], cursor: str | None) -> list[_Search]:
    texts = cursor.strip(' "').rpartition(".")[0].split("-") if cursor else ["0"] * len(targets)
    places = [found for text in texts if (found := re.fullmatch(_PLACE, text, re.ASCII))]
    if not len(texts) == len(places) == len(targets):
        raise BadInput(
            f"'{(cursor or '')[:40]}' is no cursor of this call. Copy it from the last reply, or leave it out."
        )
    return [
        _Search(target, Progress(int(place[1] or 0), finished=not place[1]), int(place[2] or 0))
        for target, place in zip(targets, places, strict=True)
    ]


def _identity(searches: Sequence[_Search], wanted: Wanted) -> str:
    """Positions hold only for the same commits and filters."""
    sources = [(one.name, one.target.path, one.history and one.history.range) for one in searches]
    return digest([sources, wanted.code, wanted.message, wanted.author, wanted.paths.prefixes], length=5)


def _cursor(
    searches: Sequence[_Search],
    rows: Sequence[tuple[_Search, Find, Commit]],
    rest: tuple[int, int] | None,
    identity: str,
) -> str | None:
    first, inner = rest or (len(rows), 0)
    places = {one.name: "end" if one.progress.finished else str(one.progress.position) for one in searches}
    for position in reversed(range(first, len(rows))):
        search, find, _ = rows[position]
        places[search.name] = f"{find.position}+{inner}" if inner and position == first else str(find.position)
    # One that failed is tried, and named, on every later page, but is no reason for one.
    more = rest or any(places[one.name] != "end" and not one.error for one in searches)
    return f"{'-'.join(places.values())}.{identity}" if more else None


def _report(search: _Search, *, is_last: bool) -> Report:
    if search.error:
        return Report(search.name, State.FAILED, str(search.error))
    trouble = search.trouble or (SHALLOW if is_last and search.history and search.history.shallow else "")
    return Report(search.name, State.PARTIAL if trouble else State.OK, trouble)


async def _entry(
    context: HistoryContext, search: _Search, find: Find, commit: Commit, wanted: Wanted, *, name_repo: bool
) -> Block:
    assert search.history is not None
    git, prefix = search.history.git, search.history.prefix
    details, patches = [], []
    lines: list[dict[str, Any]] = []
    shown = find.changes[:_FILES_SHOWN]
    for change in shown:
        patch, found = await occurrences(git, context.parse, wanted.code or "", find.commit, change)
        path = prefix + change.path
        patches += [patch] if patch else []
        details += [printable(path) + ("" if patch else " (binary or too large to show)"), *_rows(found)]
        lines += [_as_json(path, one) for one in found]
    if more := len(find.changes) - len(shown):
        details.append(f"and {counted(more, 'more file')}; narrow with path")
    data = {
        "repo": search.name,
        **commit_json(commit),
        "files": [json_path(prefix + change.path) for change in find.changes],
        "lines": lines,
    }
    heading = (f"{search.name}@" if name_repo else "") + commit_line(commit)
    return Block(heading, details, diff_text(patches).split("\n") if wanted.diff else None, data)


def _rows(found: Sequence[Occurrence]) -> list[str]:
    """Each side gets its share, so that many removed lines cannot hide the added ones."""
    rows = []
    for sign, side in (("-", [one for one in found if not one.added]), ("+", [one for one in found if one.added])):
        rows += [
            f"{sign}{one.line}: {clip(one.text.strip(), width=160)}{f'  <{one.symbol}>' if one.symbol else ''}"
            for one in side[:_LINES_SHOWN]
        ]
        rows += [f"{sign} and {len(side) - _LINES_SHOWN} more"] if len(side) > _LINES_SHOWN else []
    return rows


def _as_json(path: str, found: Occurrence) -> dict[str, Any]:
    status = "added" if found.added else "removed"
    return {
        "path": json_path(path),
        "status": status,
        "line": found.line,
        "text": clip(found.text),
        "symbol": found.symbol,
    }
