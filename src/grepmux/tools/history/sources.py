"""Where a history comes from: git for what is on this machine, and a `Historian` backend for a remote project."""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import anyio

from grepmux.api import GrepmuxError, Historian, State, Unavailable, Unsupported, current_call
from grepmux.host.running import Outcome, Report, RunningBackend
from grepmux.repos.selection import Selection
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.targets import Part, Target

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
