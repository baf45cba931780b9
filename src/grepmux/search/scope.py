"""The `repo` argument, resolved: which folders, and which projects of which backends, a call is about."""

import math
from dataclasses import dataclass, field
from functools import partial

import anyio

from grepmux.api import (
    BadInput,
    Catalog,
    NotFound,
    Repo,
    RepoProvider,
    State,
    Unavailable,
    current_call,
    did_you_mean,
    gather,
)
from grepmux.host.host import Host
from grepmux.host.running import Report, RunningBackend
from grepmux.repos.local import LocalRepos
from grepmux.repos.roots import HOW_TO_SET_A_ROOT
from grepmux.search.identity import Identities

_MAX_REPOS = 64
# Fetching and catalogs get only a share of the deadline, so that the repositories that are at hand are still searched.
_FETCH_SHARE = 0.7
_CATALOG_SHARE = 0.3


@dataclass
class Scope:
    named: bool
    """Whether the caller named the repositories."""
    local: list[Repo] = field(default_factory=list)
    remote: dict[str, list[Repo]] = field(default_factory=dict)
    """By backend, its own projects. An empty list stands for its default ones."""
    gaps: list[Report] = field(default_factory=list)
    """Why a repository that was named is missing."""

    def local_named(self, name: str) -> Repo | None:
        return next((repo for repo in self.local if repo.name == name), None)


class Scopes:
    def __init__(self, host: Host, local: LocalRepos, deadline: float) -> None:
        self._host = host
        self._local = local
        self._deadline = deadline
        self.identities = Identities(host, local.roots.repos)

    async def resolve(self, repo: str | None, *, patient: bool = False) -> Scope:
        """Raises for a name that nothing knows. A repository that is merely slow or down becomes a gap.

        A `patient` call waits for a fetch to end. So does a command, since the fetch would die with it.
        """
        await gather(RunningBackend.wait_until_open, self._host.backends)
        names = list(dict.fromkeys(name.strip() for name in (repo or "").split(",") if name.strip()))
        if len(names) > _MAX_REPOS:
            raise BadInput(f"repo names {len(names)} repositories; the limit is {_MAX_REPOS}. Ask in several calls.")
        if not names:
            return Scope(
                False, list(self._local.roots.repos), {running.name: [] for running in self.identities.remotes}
            )
        scope = Scope(True)
        patient = patient or current_call().waits
        for part in await gather(partial(self._resolve_name, patient=patient), names):
            scope.local += [found for found in part.local if found not in scope.local]
            scope.gaps += part.gaps
            for backend, projects in part.remote.items():
                known = scope.remote.setdefault(backend, [])
                known += [project for project in projects if project not in known]
        return scope

    async def local_repo(self, name: str) -> Repo:
        """One repository that is, or can be brought, on this machine."""
        scope = await self.resolve(name, patient=True)
        if len(scope.local) == 1:
            return scope.local[0]
        if scope.gaps:
            raise Unavailable("; ".join(map(str, scope.gaps)))
        raise BadInput(f"'{name}' is not one repository on this machine. Name a root, `owner/name` or `dep:package`.")

    def no_root(self) -> BadInput:
        return BadInput(f"No folder to search: {self._local.roots.chosen}. {HOW_TO_SET_A_ROOT}.")

    async def _resolve_name(self, full_name: str, patient: bool) -> Scope:
        scope = Scope(True)
        if full_name.startswith("dep:"):
            scope.local.append(await self._local.dependencies.package(full_name.removeprefix("dep:")))
            return scope
        name, at, given_ref = full_name.partition("@")
        if at and not given_ref:
            raise BadInput(f"'{full_name}' has no branch, tag or commit after the @. Add one, or leave out the @.")
        ref = given_ref or None
        remotes = self.identities.remotes
        name = next((r.config.common.repos[name] for r in remotes if name in r.config.common.repos), name)
        root = next((root for root in self._local.roots.repos if root.name == name), None)
        if root and ref:
            with anyio.move_on_after(math.inf if patient else self._deadline * _FETCH_SHARE):
                return Scope(True, [await self._local.revisions.tree(root, ref)])
            return Scope(True, gaps=[Report("git", State.INDEXING, f"still unpacking {full_name}; ask again soon")])
        for running in remotes:
            if projects := [Repo(own, ref=ref) for own, to in running.config.common.repos.items() if to == name]:
                scope.remote[running.name] = projects
        if root:
            scope.local.append(root)
        return scope if root or scope.remote else await self._find_elsewhere(name, ref, patient)

    async def _find_elsewhere(self, name: str, ref: str | None, patient: bool) -> Scope:
        remotes = self.identities.remotes
        provider = next(((r, offers) for r, offers in self._host.having(RepoProvider) if offers.provides(name)), None)
        at_hand = provider is not None and any(r.name.partition("@")[0] == name for r in provider[1].provided())
        known = [root.name for root in self._local.roots.repos]
        gaps: list[Report] = []
        share = 1.0 if patient else _CATALOG_SHARE if provider else _FETCH_SHARE
        # A name that the kept catalogs lack may be of a new project, so they are fetched again before giving up.
        for kept_for in () if at_hand or not remotes else (60, 2):
            catalogs = await self.identities.catalogs(remotes, share=share, kept_for=kept_for)
            for running in remotes:
                for project in (catalogs[running.name].value or ()) if running.name in catalogs else ():
                    known.append(self.identities.public_name(running, project.name))
                    if name in (known[-1], f"{running.name}.{project.name}"):
                        return Scope(True, remote={running.name: [Repo(project.name, ref=ref)]})
            if gaps := [outcome.report for outcome in catalogs.values() if outcome.error]:
                break
        if provider:
            running, offers = provider
            seconds = math.inf if patient else running.deadline * _FETCH_SHARE
            outcome = await running.attempt(lambda: offers.provide(name, ref), seconds=seconds)
            if outcome.report.state is State.TIMED_OUT:
                return Scope(
                    True, gaps=[Report(running.name, State.INDEXING, f"still fetching {name}; ask again soon")]
                )
            if outcome.error is None or isinstance(outcome.error, BadInput):
                return Scope(True, [outcome.unwrap()])
            return Scope(True, gaps=[outcome.report])
        if gaps:
            return Scope(True, gaps=[Report(g.name, g.state, f"{g.detail}, so '{name}' was not found") for g in gaps])
        if blind := [running for running in remotes if not isinstance(running.backend, Catalog)]:
            running = next((r for r in blind if name.startswith(f"{r.name}.")), blind[0])
            return Scope(True, remote={running.name: [Repo(name.removeprefix(f"{running.name}."), ref=ref)]})
        fetchable = "/" in name and not self._host.having(RepoProvider)
        advice = " To fetch `owner/name`, add the checkout backend." if fetchable else ""
        raise NotFound(f"Unknown repo '{name[:200]}'. {did_you_mean(name, known)}{advice}".strip())
