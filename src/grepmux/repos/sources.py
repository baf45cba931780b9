"""The repositories that the gateway derives from its roots: their revisions, and their installed packages."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grepmux.api import Children, Jobs, Repo

if TYPE_CHECKING:
    from grepmux.repos.dependencies import Dependencies
    from grepmux.repos.revisions import Revisions


class Sources:
    """Most calls need the roots alone, so these are imported on first use."""

    def __init__(
        self, roots: Sequence[Repo], environments: Sequence[Path], cache_dir: Path, children: Children, jobs: Jobs
    ) -> None:
        self._roots = roots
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

        return Dependencies(self._roots, self._environments, self._cache_dir)

    def fetched(self) -> list[Repo]:
        """The revisions and packages that calls have asked for."""
        return [*self.revisions.known(), *self.dependencies.known()]
