"""The projects of the remote backends, and their public names.

A project is the same code as a root if YAML's `repos` says so, or if the root is a clone of it. Nothing is ever matched
by a likeness of names or paths: a wrong merge hides code, and a missed one only repeats it.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from grepmux.api import Catalog, GitHost, Project, Repo, current_call, gather
from grepmux.host.host import Host
from grepmux.host.running import Outcome, RunningBackend
from grepmux.repos.gitfiles import remote_urls

_CATALOG_SECONDS = 60


class RemoteProjects:
    def __init__(self, host: Host, roots: Sequence[Repo]) -> None:
        self._host, self._roots = host, {root.name: root for root in roots}
        self._catalogs: dict[str, tuple[float, Outcome[Sequence[Project]]]] = {}
        self._with_hits: set[tuple[str, str]] = set()

    @property
    def backends(self) -> list[RunningBackend]:
        """Those that have projects of their own."""
        return [running for running in self._host.backends if running.backend.remote and running.backend.modes]

    async def catalogs(
        self, backends: Sequence[RunningBackend], *, share: float = 1.0, kept_for: float = _CATALOG_SECONDS
    ) -> Mapping[str, Outcome[Sequence[Project]]]:
        """The projects that the caller may see, of the backends that have a catalog, within a share of the deadline."""

        async def fetch(running: RunningBackend) -> Outcome[Sequence[Project]]:
            fetched, outcome = self._catalogs.get(running.name, (0.0, None))
            if outcome is None or time.monotonic() - fetched > kept_for:
                assert isinstance(running.backend, Catalog)
                outcome = await running.attempt(running.backend.projects, seconds=running.deadline * share)
                if outcome.error is None:
                    self._catalogs[running.name] = (time.monotonic(), outcome)
            return outcome

        listing = [running for running in backends if isinstance(running.backend, Catalog)]
        outcomes = zip(listing, await gather(fetch, listing), strict=True)
        return {running.name: self._visible(running, outcome) for running, outcome in outcomes}

    def note_hits(self, running: RunningBackend, projects: Iterable[str]) -> None:
        """For a backend with no catalog, a hit is the only proof that a project exists."""
        self._with_hits.update((running.name, project) for project in projects)

    def has_had_hits(self, backend: str, project: str) -> bool:
        return (backend, project) in self._with_hits

    def mapping(self, running: RunningBackend) -> Mapping[str, str]:
        """The public name of each project that is the same code as another repository."""
        return {**self._clones.get(running.name, {}), **running.config.common.repos}

    def public_name(self, running: RunningBackend, project: str) -> str:
        """The name in replies. A project keeps its own unless a root or an earlier backend has it."""
        mapping = self.mapping(running)
        # Code hosts ignore case, so a clone's address may spell the project otherwise.
        if name := mapping.get(project) or self._clones.get(running.name, {}).get(project.casefold()):
            return name
        bare, at, ref = project.rpartition("@")
        if at and bare in mapping:
            return f"{mapping[bare]}@{ref}"
        return f"{running.name}.{project}" if self._is_taken(bare or project, running) else project

    def project_of(self, running: RunningBackend, public_name: str) -> Repo:
        """The inverse of `public_name`."""
        name, _, ref = public_name.partition("@")
        mapped = (own for own, to in self.mapping(running).items() if to == name)
        return Repo(next(mapped, name.removeprefix(f"{running.name}.")), ref=ref or None)

    def _visible(self, running: RunningBackend, outcome: Outcome[Sequence[Project]]) -> Outcome[Sequence[Project]]:
        call = current_call()
        if call.repos is None or not outcome.value:
            return outcome
        return replace(outcome, value=[p for p in outcome.value if call.may_see(self.public_name(running, p.name))])

    @cached_property
    def _clones(self) -> dict[str, dict[str, str]]:
        """By backend, the root that is a clone of each project."""
        return {
            running.name: {
                project.casefold(): name
                for name, root in reversed(self._roots.items())
                for url in remote_urls(root.root)
                if (project := host.project_at(url))
            }
            for running, host in self._host.having(GitHost)
        }

    def _is_taken(self, name: str, asker: RunningBackend) -> bool:
        if name in self._roots or any(name in running.config.common.repos.values() for running in self.backends):
            return True
        for running in self._host.backends:
            if running is asker:
                break
            _, outcome = self._catalogs.get(running.name, (0.0, None))
            listed = outcome is not None and any(project.name == name for project in outcome.value or ())
            if listed and name not in running.config.common.repos:
                return True
        return False
