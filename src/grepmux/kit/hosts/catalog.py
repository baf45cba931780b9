"""Which projects a call is about. A host answers "no results" for one that it lacks, so every name is checked."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from cachetools import TTLCache

from grepmux.api import NotFound, Project, Repo, gather
from grepmux.kit.hosts.addresses import checked_ref
from grepmux.kit.hosts.client import CATALOG_SECONDS

MOST_PROJECTS = 10_000
_ABSENT_SECONDS = 10


class HostProject(NamedTuple):
    name: str
    """As the host spells it now."""
    id: str = ""
    default_branch: str = "HEAD"
    clone_url: str = ""


class Target(NamedTuple):
    """One revision of one project."""

    name: str
    """As hits name it: `project`, or `project@ref`."""
    project: HostProject
    ref: str | None = None

    @property
    def revision(self) -> str:
        return self.ref or self.project.default_branch

    @property
    def is_indexed(self) -> bool:
        return self.revision in ("HEAD", self.project.default_branch)


class Scope(NamedTuple):
    targets: Sequence[Target]
    trouble: str = ""
    """Why some of the projects that were asked for are left out."""


class HostCatalog(ABC):
    def __init__(self, title: str, defaults: Sequence[str]) -> None:
        self._title, self.defaults = title, defaults
        self._known: TTLCache[str, HostProject] = TTLCache(4 * MOST_PROJECTS, CATALOG_SECONDS)
        self._absent: TTLCache[str, bool] = TTLCache(1000, _ABSENT_SECONDS)

    @abstractmethod
    async def listed(self, pattern: str) -> Sequence[HostProject]:
        """At least the projects that match a pattern with a `*`; for `""`, the token's own. Cut past the limit."""

    @abstractmethod
    async def looked_up(self, name: str) -> HostProject | None:
        """None if the name is of no project that the token can see."""

    async def projects(self) -> list[Project]:
        """A misspelt default stays in, so that a search reports it and does not quietly cover less."""
        found = await gather(self._matching, self.defaults or [""])
        names = {project.name for projects in found for project in projects}
        names |= {
            name for name, projects in zip(self.defaults, found, strict=False) if not projects and "*" not in name
        }
        return [Project(name) for name in sorted(names)]

    async def named(self, name: str) -> HostProject | None:
        key = name.casefold()
        if (project := self._known.get(key)) or key in self._absent:
            return project
        if project := await self.looked_up(name):
            self._known[key] = project
        else:
            self._absent[key] = True
        return project

    async def target(self, repo: Repo) -> Target:
        return (await self.scope([repo])).targets[0]

    async def scope(self, repos: Sequence[Repo]) -> Scope:
        """These projects, or the default ones. Raises if none of them is there."""
        if repos:
            found = await gather(self.named, [repo.name for repo in repos])
            targets = [_target(repo, project) for repo, project in zip(repos, found, strict=True) if project]
            trouble = self._unknown([repo.name for repo, project in zip(repos, found, strict=True) if not project])
        else:
            lists = await gather(self._matching, self.defaults or [""])
            targets = sorted({Target(project.name, project) for projects in lists for project in projects})
            empty = [name for name, projects in zip(self.defaults, lists, strict=False) if not projects]
            trouble = self._unknown(empty, " (from default_projects)")
            if any(len(projects) > MOST_PROJECTS for projects in lists):
                trouble = f"Only {MOST_PROJECTS:,} projects are covered. Narrow default_projects."
        if trouble and not targets:
            raise NotFound(trouble)
        return Scope(targets, trouble)

    async def _matching(self, pattern: str) -> list[HostProject]:
        if pattern and "*" not in pattern:
            return [project] if (project := await self.named(pattern)) else []
        listed = await self.listed(pattern)
        self._known.update((project.name.casefold(), project) for project in listed)
        return [project for project in listed if fnmatchcase(project.name.casefold(), pattern.casefold() or "*")]

    def _unknown(self, names: Sequence[str], origin: str = "") -> str:
        shown = ", ".join(f"'{name[:80]}'" for name in names[:5])
        return shown and f"{self._title} has no project {shown}{origin}, or the token cannot see it. Check the name."


def owner_in(pattern: str) -> str:
    """The fixed folders before the first `*`: `a/b` of `a/b/c*`."""
    return pattern.partition("*")[0].rpartition("/")[0]


def is_path_of_names(name: str) -> bool:
    """Whether it can be a project's name, and so can stand in a route or a query."""
    return re.fullmatch(r"(?:(?!\.+/)[\w.+-]+/)+(?!\.+$)[\w.+-]+", name, re.ASCII) is not None and len(name) < 500


def by_owner(targets: Iterable[Target]) -> dict[str, tuple[Target, ...]]:
    groups: dict[str, list[Target]] = {}
    for target in targets:
        groups.setdefault(target.project.name.partition("/")[0], []).append(target)
    return {owner: tuple(group) for owner, group in groups.items()}


def _target(repo: Repo, project: HostProject) -> Target:
    return Target(f"{repo.name}@{repo.ref}", project, checked_ref(repo.ref)) if repo.ref else Target(repo.name, project)
