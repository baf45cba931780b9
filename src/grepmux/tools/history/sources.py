"""Where a history comes from: git for what is on this machine, and a `Historian` backend for a remote project."""

import math
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import anyio

from grepmux.api import BadInput, GrepmuxError, Historian, Origin, State, Unavailable, Unsupported, current_call, gather
from grepmux.host.running import Outcome, Report, RunningBackend
from grepmux.repos.git.history import GitHistory
from grepmux.repos.git.ranges import resolve_range
from grepmux.repos.selection import Selection
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.wanted import Wanted
from grepmux.tools.targets import Part, Target, missing_file

T = TypeVar("T")

_MAX_PROJECTS = 20


async def targets_in(context: HistoryContext, selection: Selection) -> tuple[list[Target], list[Report]]:
    """Each repository of the selection as a whole, and why some are left out."""
    remotes, catalogs = await context.repositories.remotes_in(selection)
    targets = [Target(repository, "", Part()) for repository in selection.local]
    gaps = [*selection.gaps, *(report for report in catalogs if not report.whole)]
    for running in dict.fromkeys(remote.running for remote in remotes):
        own = [remote for remote in remotes if remote.running is running]
        if not isinstance(running.backend, Historian):
            gaps.append(Report(running.name, State.PARTIAL, _no_history(own[0].name, len(own) - 1)))
        elif len(own) > _MAX_PROJECTS and not selection.named:
            gaps.append(Report(running.name, State.PARTIAL, f"has {len(own)} projects; name some with repo"))
        else:
            targets += [Target(remote, "", Part()) for remote in own]
    if not targets and not gaps:
        raise context.repositories.no_root()
    return targets, gaps


async def having_commit(
    context: HistoryContext, targets: Sequence[Target], gaps: Sequence[Report], commit: str
) -> tuple[Sequence[Target], Sequence[Report]]:
    """Where a commit is meant when no repository is named: in the roots that have it, else in the others that do."""

    async def look(target: Target) -> Outcome[object]:
        async def resolve() -> object:
            return await resolve_range(await GitHistory.open(context.children, target.repository.repo), commit)

        return await from_git(context, target.repository.name, resolve)

    local = [target for target in targets if not target.repository.is_remote]
    roots = [target for target in local if target.repository.repo.origin is Origin.ROOT]
    errors: list[GrepmuxError] = []
    for group in (roots, [target for target in local if target not in roots]) if len(targets) + len(gaps) > 1 else ():
        outcomes = await gather(look, group)
        errors += [outcome.error for outcome in outcomes if outcome.error]
        if found := [
            one for one, outcome in zip(group, outcomes, strict=True) if not isinstance(outcome.error, BadInput)
        ]:
            # A hash belongs to one repository. A branch that a root lacks is worth a word.
            lacking = [] if re.fullmatch("[0-9a-f]{7,64}", commit) or group is not roots else outcomes
            return found, [replace(o.report, state=State.PARTIAL) for o in lacking if isinstance(o.error, BadInput)]
    if errors and len(local) == len(targets) and not gaps:
        raise errors[0]
    others = [target for target in targets if not errors or target not in local]
    return others, [*([Report("git", State.PARTIAL, str(errors[0]))] if errors else []), *gaps]


async def open_history(context: HistoryContext, target: Target, wanted: Wanted) -> GitHistory:
    """Of a target on this machine, narrowed to the commits that `commit` names."""
    history = await GitHistory.open(context.children, target.repository.repo, target.path)
    if wanted.commit:
        history.range = (await resolve_range(history, wanted.commit)).commits
    return history


async def is_folder(context: HistoryContext, history: GitHistory, target: Target) -> bool:
    """Whether a target on this machine is a folder, or was one. Raises if no commit has it either."""
    repo = target.repository.repo
    if os.path.exists(repo.root / target.path):
        return os.path.isdir(repo.root / target.path)
    if (was_folder := await history.was_folder(target.path)) is None:
        raise await missing_file([context.repositories.local(repo)], target.path, context.repositories.roots)
    return was_folder


def historian_of(running: RunningBackend, name: str) -> Historian:
    if not isinstance(running.backend, Historian):
        raise Unsupported(f"{running.name}: {_no_history(name, 0)}.")
    return running.backend


async def from_git(context: HistoryContext, name: str, work: Callable[[], Awaitable[T]]) -> Outcome[T]:
    """Like a backend's `attempt`. A command has no client that would give up, so it waits."""
    seconds = math.inf if current_call().waits else context.deadline
    error: GrepmuxError = Unavailable(f"timed out ({seconds:g} s); narrow it with since or limit")
    try:
        with anyio.move_on_after(seconds):
            return Outcome(Report(name, State.OK), await work())
    except GrepmuxError as raised:
        return Outcome(Report(name, State.FAILED, str(raised)), error=raised)
    return Outcome(Report(name, State.TIMED_OUT, str(error)), error=Unavailable(f"git in {name} {error}."))


def require_an_answer(outcomes: Sequence[Outcome[T]], gaps: Sequence[Report] = ()) -> None:
    """Raise if every repository failed, since an empty reply would look like an empty history."""
    if any(outcome.error is None for outcome in outcomes):
        return
    if len(outcomes) == 1 and not gaps and outcomes[0].error:
        raise outcomes[0].error
    raise Unavailable(f"No history could be read. {'; '.join(map(str, [*(o.report for o in outcomes), *gaps]))}")


def _no_history(name: str, others: int) -> str:
    return f"keeps no history for {name}{f' and {others} more' if others else ''}; name a root or a checkout as repo"
