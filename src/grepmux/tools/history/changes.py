"""`history` with nothing to look for: the uncommitted changes of the roots, by symbol."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from grepmux.api import Repo, ToolResult, gather, printable
from grepmux.host.running import Outcome
from grepmux.query.shape import Shape
from grepmux.render.text import counted, json_path
from grepmux.repos.git.changes import SymbolChange, changed_files, with_symbols
from grepmux.repos.git.history import GitHistory
from grepmux.repos.git.patches import FilePatch
from grepmux.repos.locations import location
from grepmux.tools.history.commits import Wanted
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.layout import Entry, at_commit, page_of, reply
from grepmux.tools.history.sources import from_git, require_an_answer

_A_PAGE = 50


async def changes_reply(
    context: HistoryContext, roots: Sequence[Repo], wanted: Wanted, shape: Shape, cursor: str | None
) -> ToolResult:
    async def read(root: Repo) -> tuple[GitHistory, list[FilePatch]]:
        history = await GitHistory.open(context.children, root)
        patches = await changed_files(history.git, history.start)
        return history, [patch for patch in patches if any(map(wanted.paths.matches, (patch.path, patch.old_path)))]

    async def attempt(root: Repo) -> Outcome[tuple[GitHistory, list[FilePatch]]]:
        return await from_git(context, root.name, partial(read, root))

    outcomes = await gather(attempt, roots)
    require_an_answer(outcomes)
    found = [outcome.value for outcome in outcomes if outcome.value]
    rows = [(history.git, patch) for history, patches in found for patch in patches]

    async def entry_at(position: int) -> Entry:
        git, patch = rows[position]
        patch, symbols = await with_symbols(git, context.parse, patch)
        return _entry(context.repositories.roots, git.name, patch, symbols, diff=wanted.diff)

    body = await page_of(
        [(git.name, patch.path) for git, patch in rows], entry_at, shape, shape.limit or _A_PAGE, cursor
    )
    shown = f"{len(body.values)} of " if len(body.values) < len(rows) else ""
    return reply(
        "changes",
        f"uncommitted changes: {shown}{counted(len(rows), 'file')}" if rows else "no uncommitted changes",
        body,
        shape,
        where=[at_commit(history.git.name, history.start) for history, _ in found],
        reports=[outcome.report for outcome in outcomes],
        notes=[] if rows else ["for commits give a target, such as ."],
    )


def _entry(roots: Sequence[Repo], repo: str, patch: FilePatch, symbols: Sequence[SymbolChange], *, diff: bool) -> Entry:
    edits = list(patch.edits())
    added, removed = sum(len(edit.new) for edit in edits), sum(len(edit.old) for edit in edits)
    status = f"renamed from {printable(patch.old_path)}" if patch.status == "renamed" else patch.status
    heading = f"{location(repo, patch.path, roots)} {_facts(status, added, removed, patch.binary)}"
    details = [
        f"{f'{one.line}: ' if one.line else ''}{one.symbol or 'top level'} {_facts(one.status, one.added, one.removed)}"
        for one in symbols
    ]
    data = {
        "repo": repo,
        "path": json_path(patch.path),
        "status": patch.status,
        "old_path": json_path(patch.old_path) if patch.status == "renamed" else None,
        "binary": patch.binary,
        "added": added,
        "removed": removed,
        "symbols": [asdict(one) for one in symbols],
    }
    # In a file with no definitions, "top level" would only repeat the heading.
    return Entry(heading, details if any(one.symbol for one in symbols) else [], patch.lines() if diff else None, data)


def _facts(status: str, added: int, removed: int, binary: bool = False) -> str:
    counts = " ".join(f"{sign}{count}" for sign, count in (("+", added), ("-", removed)) if count)
    return f"({', '.join(filter(None, (status, 'binary' if binary else counts)))})"
