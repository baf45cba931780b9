"""`history` for commits: of one target, or of several repositories merged by date."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from typing import NamedTuple

from grepmux.api import (
    BadInput,
    Commit,
    GrepmuxError,
    HistoryRequest,
    Log,
    NotFound,
    PathFilter,
    State,
    ToolResult,
    clip,
    gather,
    printable,
    split_lines,
)
from grepmux.host.running import Outcome, Report
from grepmux.query.shape import Shape
from grepmux.render.text import counted, json_path
from grepmux.repos.git.history import GitHistory
from grepmux.repos.remote import RemoteRepository
from grepmux.tools.excerpts import Excerpt, excerpts_of
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.layout import Block, age, at_commit, commit_json, commit_line, page_of, place_text, reply
from grepmux.tools.history.sources import from_git, historian_of, is_folder, open_history, require_an_answer
from grepmux.tools.history.wanted import Wanted
from grepmux.tools.targets import Part, Target

_A_PAGE, _A_PAGE_WITH_DIFFS = 20, 5
_DEEPEST = 20_000
_SIFTED = 500
"""How many commits of a remote project are looked through for an author."""
_FILES_SHOWN, _FILES_IN_JSON = 3, 200


class _Read(NamedTuple):
    log: Log
    where: str
    remark: str = ""
    one_file: bool = False


async def commits_reply(
    context: HistoryContext,
    targets: Sequence[Target],
    gaps: Sequence[Report],
    wanted: Wanted,
    shape: Shape,
    cursor: str | None,
) -> ToolResult:
    limit = shape.limit or (_A_PAGE_WITH_DIFFS if wanted.diff else _A_PAGE)
    # Only a guess at how far to read: `page_of` checks the cursor.
    offset = int(found[1]) if (found := re.match(r'[ "]*([0-9]{1,9})', cursor or "")) else 0
    if offset > _DEEPEST:
        raise BadInput(f"A cursor reaches {_DEEPEST:,} commits back. Narrow the call with target, query or since.")

    async def read(target: Target) -> Outcome[_Read]:
        request = wanted.request(target, offset + limit + 1, offset if len(targets) == 1 else 0)
        if isinstance(target.repository, RemoteRepository):
            return await _from_backend(context, target, request, wanted.paths)
        return await from_git(context, target.repository.name, partial(_from_git, context, target, request, wanted))

    outcomes = await gather(read, targets)
    if outcomes or not wanted.commit:
        require_an_answer(outcomes, gaps)
    reads = [(target, outcome.value) for target, outcome in zip(targets, outcomes, strict=True) if outcome.value]
    rows = list(
        merge(*([(target, one, c) for c in one.log.commits] for target, one in reads), key=lambda row: age(row[2]))
    )

    async def entry_at(position: int) -> Block:
        target, one, commit = rows[position]
        return _entry(commit, target.repository.name, wanted, name_repo=len(targets) > 1, name_files=not one.one_file)

    body = await page_of(
        [(target.repository.name, c.revision) for target, _, c in rows], entry_at, shape, limit, cursor
    )
    count = counted(len(rows), "commit") if rows else "no commits"
    if body.cursor or cursor:
        total = f" of {len(rows)}" if len(rows) <= offset + limit else ""
        count = f"commits {offset + 1}-{offset + len(body.values)}{total}"
    place = [place_text(targets[0], context.repositories.roots)] if targets and targets[0].path else []
    return reply(
        "commits",
        f"{' '.join([*place, *wanted.describe()]) or 'history'}: {count}",
        body,
        shape,
        where=[one.where for _, one in reads],
        reports=[*dict.fromkeys(map(_report, outcomes)), *gaps],
        notes=[note for target, one in reads for note in (one.remark, target.repository.repo.note)],
    )


async def _from_git(context: HistoryContext, target: Target, request: HistoryRequest, wanted: Wanted) -> _Read:
    history = await open_history(context, target, wanted)
    exists = os.path.exists(target.repository.repo.root / target.path)
    whole_folder = await is_folder(context, history, target) and target.part == Part()
    if whole_folder:
        log = await history.of_folder(request, wanted.paths)
    elif target.part.symbol:
        log = await _of_symbol(context, history, target, request, exists)
    elif target.part != Part() and not exists:
        raise BadInput(
            f"{printable(target.path)} is gone. Leave out the lines, or name a revision that has it: repo@ref."
        )
    else:
        lines = None if target.part == Part() else _span(await excerpts_of(target, context.repositories.roots))
        log = await history.of_file(replace(request, lines=lines))
    return _Read(log, at_commit(target.repository.name, history.start), history.remark, not whole_folder)


async def _of_symbol(
    context: HistoryContext, history: GitHistory, target: Target, request: HistoryRequest, exists: bool
) -> Log:
    name = re.sub(r"::|[/#]", ".", (target.part.symbol or "").removesuffix("()"))
    absent = NotFound(f"{printable(target.path)} is gone, and its last versions define no '{name[:200]}'.")
    excerpts: list[Excerpt] = []
    try:
        excerpts = await excerpts_of(target, context.repositories.roots) if exists else []
    except NotFound as error:
        absent = error
    names = list(dict.fromkeys(excerpt.symbol or name for excerpt in excerpts)) or [name]
    if len(names) > 1:
        raise BadInput(f"{printable(target.path)} defines '{name}' several times. Say which: {', '.join(names[:10])}.")
    text = await target.repository.text(target.path) if exists else ""
    if log := await history.of_symbol(request, context.parse, names[0], text or ""):
        return log
    if not excerpts:
        raise absent
    # A document's section has lines, but is no definition.
    return await history.of_file(replace(request, lines=_span(excerpts)))


async def _from_backend(
    context: HistoryContext, target: Target, request: HistoryRequest, paths: PathFilter
) -> Outcome[_Read]:
    assert isinstance(target.repository, RemoteRepository)
    historian = historian_of(target.repository.running, target.repository.name)
    if target.part != Part():
        request = replace(request, lines=_span(await excerpts_of(target, context.repositories.roots)))
    asked = replace(request, limit=max(request.limit, _SIFTED), shown=0) if request.author else request
    outcome = await target.repository.running.attempt(partial(historian.log, asked))
    if outcome.value is None:
        try:
            outcome.unwrap()
        except GrepmuxError as error:
            return Outcome(outcome.report, error=error)
    log = outcome.unwrap()
    if request.author:
        own = [commit for commit in log.commits if commit.is_by(request.author)][: request.limit]
        cut = len(own) < request.limit and len(log.commits) >= asked.limit
        log = Log(
            own, f"{log.missing} {f'`author` was applied to the newest {asked.limit} commits only.' * cut}".strip()
        )
    if paths:
        unfiltered = "`path` is not applied to a remote history; give a folder as target."
        log = replace(log, missing=f"{log.missing} {unfiltered}".strip())
    one_file = all(commit.files in ((), (target.path,)) for commit in log.commits) or target.part != Part()
    return Outcome(outcome.report, _Read(log, target.repository.name, one_file=one_file))


def _span(excerpts: Sequence[Excerpt]) -> tuple[int, int]:
    return excerpts[0].first, max(excerpt.first + len(excerpt.lines) - 1 for excerpt in excerpts)


def _report(outcome: Outcome[_Read]) -> Report:
    missing = outcome.value.log.missing if outcome.value else ""
    return replace(outcome.report, state=State.PARTIAL, detail=missing) if missing else outcome.report


def _entry(commit: Commit, repo: str, wanted: Wanted, *, name_repo: bool, name_files: bool) -> Block:
    heading = (f"{repo}@" if name_repo else "") + commit_line(commit)
    if name_files and commit.files and not commit.diff:
        more = f" +{len(commit.files) - _FILES_SHOWN}" if len(commit.files) > _FILES_SHOWN else ""
        heading += f"  <{', '.join(printable(clip(file, width=80)) for file in commit.files[:_FILES_SHOWN])}{more}>"
    subject, *rest = split_lines(commit.message) or [""]
    details = [line for line in rest if line.strip()]
    if not wanted.diff:
        # The line that explains why the commit was found, unless its subject does.
        text = (wanted.message or "").casefold()
        details = [] if text in subject.casefold() else [line for line in details if text in line.casefold()][:1]
    data = {"repo": repo, **commit_json(commit), "files": [json_path(file) for file in commit.files[:_FILES_IN_JSON]]}
    data |= {"more_files": len(commit.files) - _FILES_IN_JSON} if len(commit.files) > _FILES_IN_JSON else {}
    return Block(heading, [f"  {line}" for line in details], split_lines(commit.diff) if wanted.diff else None, data)
