"""`history` with `blame`: each line under the commit that last changed it."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from grepmux.api import BadInput, Commit, Log, State, ToolResult, Unavailable, clip
from grepmux.host.running import Report
from grepmux.query.shape import Shape
from grepmux.render.paging import window
from grepmux.render.text import budget_of, counted, json_path, size_of, to_json
from grepmux.repos.git.history import GitHistory
from grepmux.repos.remote import RemoteRepository
from grepmux.tools.excerpts import excerpts_of
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.layout import Body, at_commit, commit_json, commit_line, place_text, reply, short
from grepmux.tools.history.sources import from_git, historian_of, require_an_answer
from grepmux.tools.targets import Target, missing_file


class _Line(NamedTuple):
    number: int
    text: str
    commit: Commit
    starts_run: bool


async def blame_reply(context: HistoryContext, target: Target | None, shape: Shape, cursor: str | None) -> ToolResult:
    if (
        target is None
        or not target.path
        or (not target.repository.is_remote and os.path.isdir(target.repository.repo.root / target.path))
    ):
        raise BadInput("blame needs a file as target: `file`, `file:10-40` or `file#Name`.")
    if not target.repository.is_remote and not os.path.exists(target.repository.repo.root / target.path):
        raise await missing_file(
            [context.repositories.local(target.repository.repo)], target.path, context.repositories.roots
        )
    excerpts = await excerpts_of(target, context.repositories.roots)
    texts = {number: text for excerpt in excerpts for number, text in enumerate(excerpt.lines, excerpt.first)}
    first, last = min(texts, default=1), max(texts, default=0)
    log, where = await _commits(context, target, first, last)
    lines: list[_Line] = []
    for number, text in sorted(texts.items()):
        commit = log.commits[number - first]
        lines.append(_Line(number, text, commit, not lines or lines[-1].commit.revision != commit.revision))

    def cost(line: _Line) -> int:
        if shape.json:
            return size_of(to_json(_as_json(target, line)))
        return size_of(_numbered(line)) + (size_of(commit_line(line.commit)) if line.starts_run else 0)

    # A page that starts within a run repeats its commit.
    spare = max((size_of(commit_line(commit)) for commit in set(log.commits)), default=0)
    page = window(lines, cost, budget_of(shape) - spare, cursor, shape.limit)
    shown = lines[page.start : page.end]
    body = Body([_as_text(shown)] if shown else [], [_as_json(target, line) for line in shown], page.cursor)
    count = f"{len(shown)} of " if len(shown) < len(lines) else ""
    commits = counted(len({line.commit.revision for line in lines} - {""}), "commit")
    summary = f"{place_text(target, context.repositories.roots)}: {count}{counted(len(lines), 'line')} from {commits}"
    report = Report(target.repository.name, State.PARTIAL if log.missing else State.OK, log.missing)
    return reply(
        "lines",
        summary,
        body,
        shape,
        where=[where],
        reports=[report],
        notes=[excerpts[0].note, target.repository.repo.note],
    )


async def _commits(context: HistoryContext, target: Target, first: int, last: int) -> tuple[Log, str]:
    """The commit of each line, and the repository as the header names it."""
    if isinstance(target.repository, RemoteRepository):
        historian = historian_of(target.repository.running, target.repository.name)
        commits = (
            await target.repository.running.attempt(partial(historian.blame, target.repository.repo, target.path))
        ).unwrap()
        if len(commits) < last:
            raise Unavailable(
                f"{target.repository.running.name} blames {len(commits)} lines of a longer file. Let it index again."
            )
        return Log(commits[first - 1 : last]), target.repository.name

    async def read() -> tuple[Log, str]:
        history = await GitHistory.open(context.children, target.repository.repo, target.path)
        log = await history.blame(target.path, first, last) if last else Log(())
        return log, at_commit(target.repository.name, history.start)

    outcome = await from_git(context, target.repository.name, read)
    require_an_answer([outcome])
    return outcome.unwrap()


def _numbered(line: _Line) -> str:
    return f"{line.number}: {clip(line.text)}" if line.text else f"{line.number}:"


def _as_text(lines: Sequence[_Line]) -> list[str]:
    rows: list[str] = []
    seen: set[str] = set()
    for line in lines:
        if line.starts_run or not rows:
            again = line.commit.revision and line.commit.revision in seen
            rows.append(f"{short(line.commit.revision)} again" if again else commit_line(line.commit))
            seen.add(line.commit.revision)
        rows.append(_numbered(line))
    return rows


def _as_json(target: Target, line: _Line) -> dict[str, Any]:
    place = {"repo": target.repository.name, "path": json_path(target.path), "line": line.number, "text": line.text}
    return {**place, **commit_json(line.commit), "message": line.commit.message.partition("\n")[0]}
