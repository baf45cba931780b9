"""The public names of remote projects.

YAML's `repos` says that a project is the same code as a root. Nothing is ever matched by a likeness of names or paths:
a wrong merge hides code, and a missed one only repeats it.
"""

import time
from collections.abc import Mapping, Sequence

from grepmux.api import Catalog, Project, Repo, gather
from grepmux.host.host import Host
from grepmux.host.running import Outcome, RunningBackend

_CATALOG_SECONDS = 60


class Identities:
    def __init__(self, host: Host, roots: Sequence[Repo]) -> None:
        self._host = host
        self._roots = {root.name for root in roots}
        self._catalogs: dict[str, tuple[float, Outcome[Sequence[Project]]]] = {}

    @property
    def remotes(self) -> list[RunningBackend]:
        """The backends that have projects of their own."""
        return [running for running in self._host.backends if running.backend.remote and running.backend.modes]

    async def catalogs(
        self, backends: Sequence[RunningBackend], *, share: float = 1.0, kept_for: float = _CATALOG_SECONDS
    ) -> Mapping[str, Outcome[Sequence[Project]]]:
        """The projects of those backends that have a catalog, within a `share` of each one's deadline."""

        async def fetch(running: RunningBackend) -> tuple[str, Outcome[Sequence[Project]]]:
            fetched, outcome = self._catalogs.get(running.name, (0.0, None))
            if outcome is None or time.monotonic() - fetched > kept_for:
                assert isinstance(running.backend, Catalog)
                outcome = await running.attempt(running.backend.projects, seconds=running.deadline * share)
                if outcome.error is None:
                    self._catalogs[running.name] = (time.monotonic(), outcome)
            return running.name, outcome

        return dict(await gather(fetch, [running for running in backends if isinstance(running.backend, Catalog)]))

    def public_name(self, running: RunningBackend, project: str) -> str:
        """The name in replies. A project keeps its own unless a root or an earlier backend has it."""
        mapping = running.config.common.repos
        if project in mapping:
            return mapping[project]
        bare, at, ref = project.rpartition("@")
        if at and bare in mapping:
            return f"{mapping[bare]}@{ref}"
        return f"{running.name}.{project}" if self._is_taken(bare or project, running) else project

    def project_of(self, running: RunningBackend, public_name: str) -> Repo:
        """The inverse of `public_name`."""
        name, _, ref = public_name.partition("@")
        mapped = (own for own, to in running.config.common.repos.items() if to == name)
        return Repo(next(mapped, name.removeprefix(f"{running.name}.")), ref=ref or None)

    def _is_taken(self, name: str, asker: RunningBackend) -> bool:
        if name in self._roots or any(name in running.config.common.repos.values() for running in self.remotes):
            return True
        for running in self._host.backends:
            if running is asker:
                break
            _, outcome = self._catalogs.get(running.name, (0.0, None))
            listed = outcome is not None and any(project.name == name for project in outcome.value or ())
            if listed and name not in running.config.common.repos:
                return True
        return False
