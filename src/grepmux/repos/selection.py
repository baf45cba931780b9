"""Which repositories a call is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from grepmux.api import Repo
from grepmux.host.running import Report
from grepmux.repos.local import LocalRepository


@dataclass(frozen=True)
class Selection:
    """The `repo` argument, resolved."""

    named: bool
    """Whether the caller named the repositories."""
    local: Sequence[LocalRepository] = ()
    remote: Mapping[str, Sequence[Repo]] = field(default_factory=dict)
    """By backend, its own projects. None at all stands for its default ones."""
    gaps: Sequence[Report] = ()
    """Why a repository that belongs here is missing."""
    unconfirmed: Sequence[tuple[str, str]] = ()
    """The backend and the project, for each name that went to a backend which cannot say what it has."""
    mappings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By backend, the repository that each of its projects is the same code as."""

    @cached_property
    def local_by_name(self) -> Mapping[str, LocalRepository]:
        return {repository.name: repository for repository in self.local}

    @classmethod
    def joined(cls, parts: Sequence["Selection"], *, named: bool) -> "Selection":
        remote: dict[str, Sequence[Repo]] = {}
        for backend, projects in (pair for part in parts for pair in part.remote.items()):
            remote[backend] = tuple(dict.fromkeys([*remote.get(backend, ()), *projects]))
        local = {repository.name: repository for part in parts for repository in part.local}
        gaps = [gap for part in parts for gap in part.gaps]
        return cls(named, [*local.values()], remote, gaps, [pair for part in parts for pair in part.unconfirmed])
