"""Where a history comes from: git for what is on this machine, and a `Historian` backend for a remote project."""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import anyio

from grepmux.api import GrepmuxError, Historian, Repo, State, Unavailable, Unsupported, current_call
from grepmux.host.running import Outcome, Report, RunningBackend
from grepmux.search.scope import Scope
from grepmux.tools.targets import Part, Target

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

T = TypeVar("T")

_MAX_PROJECTS = 20


async def targets_in(gateway: "Gateway", scope: Scope) -> tuple[list[Target], list[Report]]:
    """Each repository of the scope as a whole, and why some are left out."""
    identities = gateway.scopes.identities
    targets = [Target(repo.name, repo, "", Part()) for repo in scope.local]
    gaps = list(scope.gaps)
    catalogs = {} if scope.named else await identities.catalogs(identities.remotes, share=0.3)
    for running in identities.remotes:
        projects = scope.remote.get(running.name, [])
        if catalog := catalogs.get(running.name):
            projects = [Repo(project.name) for project in catalog.value or () if project.default]
            gaps += [catalog.report] if catalog.error else []
        names = (identities.public_name(running, p.name) + (f"@{p.ref}" if p.ref else "") for p in projects)
        own = [Target(name, p, "", Part(), running) for name, p in zip(names, projects, strict=True)]
        own = [target for target in own if not scope.local_named(target.repo_name)]
        if own and not isinstance(running.backend, Historian):
            gaps.append(Report(running.name, State.PARTIAL, _no_history(own[0].repo_name, len(own) - 1)))
        elif len(own) > _MAX_PROJECTS and not scope.named:
            gaps.append(Report(running.name, State.PARTIAL, f"has {len(own)} projects; name some with repo"))
        else:
            targets += own
    if not targets and not gaps:
        raise gateway.scopes.no_root()
    return targets, gaps


def historian_of(running: RunningBackend, name: str) -> Historian:
    if not isinstance(running.backend, Historian):
        raise Unsupported(f"{running.name}: {_no_history(name, 0)}.")
    return running.backend


async def from_git(gateway: "Gateway", name: str, work: Callable[[], Awaitable[T]]) -> Outcome[T]:
    """Like a backend's `attempt`. A command has no client that would give up, so it waits."""
    seconds = math.inf if current_call().waits else gateway.config.deadline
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
