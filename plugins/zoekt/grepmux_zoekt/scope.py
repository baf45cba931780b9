"""Which repositories and branches a call is about.

Zoekt answers a query on an unknown repository or branch with no hits, so every name is checked against its list first.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import anyio

from grepmux.api import ConfigError, NotFound, NotReady, Repo, Unavailable, did_you_mean
from grepmux_zoekt.atoms import all_of, any_of, one_of, quoted
from grepmux_zoekt.client import Client
from grepmux_zoekt.replies import File, Repository

LIST_SECONDS = 30.0
_SHORTEST_COMMIT = 7


class Target(NamedTuple):
    """One branch of one repository."""

    name: str
    """As hits name it: `project`, or `project@ref`."""
    project: str
    branch: str | None
    """None where the repository has no second branch to tell it from."""
    default_branch: bool
    has_symbols: bool


class Scope:
    def __init__(self, targets: Iterable[Target], *, everything: bool = False) -> None:
        """`everything` says that the targets are the default branches of all repositories, which shortens the query."""
        self.targets, self.everything = tuple(targets), everything
        self._by_project: dict[str, list[Target]] = {}
        for target in self.targets:
            self._by_project.setdefault(target.project, []).append(target)

    @property
    def query(self) -> str:
        """Keeps at least the targets' files: `branch:` matches a part of a name, so `holders` has the last word."""
        projects: dict[str, list[str]] = {}
        for target in self.targets:
            # A repository that was indexed from a plain folder has no HEAD, and would not pass that filter.
            branch = "" if target.branch is None else "HEAD" if target.default_branch else target.branch
            projects.setdefault(branch, []).append(target.project)
        if self.everything and "HEAD" not in projects:
            return ""
        if self.everything and len(projects) == 1:
            return "branch:HEAD"
        clauses = [
            all_of(one_of("repo", names), quoted("branch", branch) if branch else "")
            for branch, names in projects.items()
        ]
        return clauses[0] if len(clauses) == 1 else any_of(clauses)

    def holders(self, file: File) -> Iterator[Target]:
        """The targets that have this version of the file."""
        for target in self._by_project.get(file.project, ()):
            if target.branch is None or target.branch in file.branches:
                yield target


class Directory:
    """Zoekt's list of repositories, kept for a short while."""

    def __init__(self, client: Client, defaults: Sequence[str]) -> None:
        self._client, self._defaults = client, defaults
        self._repositories: Mapping[str, Repository] = {}
        self._expires = 0.0
        self.whole = True
        """False while Zoekt is loading its index."""

    async def repositories(self, *, fresh: bool = False) -> Mapping[str, Repository]:
        if fresh or anyio.current_time() >= self._expires:
            listed, self.whole = await self._client.repositories()
            self._repositories = {found.name: found for found in sorted(listed, key=lambda found: found.name)}
            self._expires = anyio.current_time() + LIST_SECONDS if self.whole and listed else 0.0
        return self._repositories

    async def scope(self, repos: Sequence[Repo]) -> Scope:
        """The scope of these repositories, or of the default ones."""
        try:
            return self._scope(await self.repositories(), repos)
        except (NotFound, ConfigError):
            return self._scope(await self.repositories(fresh=True), repos)

    def _scope(self, known: Mapping[str, Repository], repos: Sequence[Repo]) -> Scope:
        wanted = repos or [Repo(name) for name in self._defaults or known]
        unknown = next((repo.name for repo in wanted if repo.name not in known), None)
        if not self.whole and (unknown or not known):
            raise NotReady("Zoekt is still loading its index. Ask again soon.")
        if not known:
            raise Unavailable(f"{self._client.url} has no repositories. Check the folder in its -index flag.")
        if unknown is not None:
            message = f"Zoekt has no repository '{unknown}'. {did_you_mean(unknown, known)}"
            raise NotFound(message) if repos else ConfigError(f"{message} Correct `projects`.", "projects")
        targets = sorted({_target(known[repo.name], repo.ref) for repo in wanted}, key=lambda target: target.name)
        return Scope(targets, everything=len(targets) == len(known) and not any(repo.ref for repo in wanted))


def _target(repository: Repository, ref: str | None) -> Target:
    default = next(iter(repository.branches), None)
    branch = default if ref in (None, "HEAD") else _branch(repository, ref or "")
    return Target(
        f"{repository.name}@{ref}" if ref else repository.name,
        repository.name,
        branch if len(repository.branches) > 1 else None,
        branch == default,
        repository.has_symbols,
    )


def _branch(repository: Repository, ref: str) -> str:
    """A branch by its name, or by the commit at which it was indexed."""
    if ref in repository.branches:
        return ref
    for name, commit in repository.branches.items():
        if len(ref) >= _SHORTEST_COMMIT and commit.startswith(ref):
            return name
    step = did_you_mean(ref, repository.branches) or f"It was indexed without branches; leave out @{ref}."
    raise NotFound(f"Zoekt has not indexed a branch '{ref}' of {repository.name}. {step}")
