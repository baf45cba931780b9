"""The repositories that the gateway itself can have on this machine: roots, their revisions, and installed packages."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grepmux.api import Children, Jobs, Repo
from grepmux.repos.roots import Roots

if TYPE_CHECKING:
    from grepmux.repos.dependencies import Dependencies
    from grepmux.repos.revisions import Revisions


class LocalRepos:
    """Most calls need the roots alone, so the rest is imported on first use."""

    def __init__(
        self, roots: Roots, environments: Sequence[Path], cache_dir: Path, children: Children, jobs: Jobs
    ) -> None:
        self.roots = roots
        self._environments = environments
        self._cache_dir = cache_dir
        self._children = children
        self._jobs = jobs

    @cached_property
    def revisions(self) -> "Revisions":
        from grepmux.repos.revisions import Revisions

        return Revisions(self._cache_dir, self._children, self._jobs)

    @cached_property
    def dependencies(self) -> "Dependencies":
        from grepmux.repos.dependencies import Dependencies

        return Dependencies(self.roots.repos, self._environments, self._cache_dir)

    def fetched(self) -> list[Repo]:
        """The revisions and packages that calls have asked for."""
        return [*self.revisions.known(), *self.dependencies.known()]
