"""What one search has to do in each repository: which files to walk, which to name, and which to look at first."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from grepmux.api import FileList, Repo
from grepmux.repos.scan.fileset import Snapshot, lies_within
from grepmux.repos.scan.narrowing import Narrowed
from grepmux.repos.scan.walk import Walk, prefix_of

# Past this many files, and a third of its tree, naming them costs more than a walk.
_MANY_FILES = 2000


@dataclass(frozen=True, slots=True)
class Scope:
    """The files that a search is about."""

    within: Sequence[str] = ()
    keeps: Callable[[str], bool] | None = None

    def kept(self, paths: Iterable[str]) -> list[str]:
        if not self.within and self.keeps is None:
            return list(paths)
        return [path for path in paths if lies_within(path, self.within) and (not self.keeps or self.keeps(path))]

    def absent(self, listing: FileList) -> list[str]:
        """What is missing from the disk and might have matched. A submodule might hold any file."""
        submodules = [path for path in listing.absent if path.endswith("/")]
        reached = [
            path
            for path in submodules
            if lies_within(path[:-1], self.within) or any(folder.startswith(path) for folder in self.within)
        ]
        return [*self.kept(path for path in listing.absent if not path.endswith("/")), *reached]


@dataclass(frozen=True, slots=True)
class Plan:
    prefix: str
    walk: Walk | None = None
    named: Sequence[str] = ()
    suspects: Sequence[str] = ()
    """The files whose bytes must be looked at, since the program may misread them or must not open them."""
    listing: FileList | None = None
    snapshot: Snapshot | None = None
    binary: int | None = None

    @classmethod
    def for_files(cls, repo: Repo, paths: Sequence[str]) -> "Plan":
        return cls(prefix_of(repo.root), named=paths, suspects=paths)

    @classmethod
    def from_index(cls, repo: Repo, known: Narrowed, scope: Scope, *, can_walk: bool) -> "Plan":
        listing = known.listing
        plan = cls(prefix_of(repo.root), suspects=scope.kept(known.irregular), listing=listing, binary=known.binary)
        if known.coverage is not None:
            left = scope.kept(known.coverage.left)
            plan = replace(plan, named=left, suspects=list(set(plan.suspects).intersection(left)))
            if not can_walk or not are_many(left, listing):
                return plan
        elif not can_walk:
            return replace(plan, named=scope.kept(listing.paths))
        return replace(plan, walk=Walk.of(repo, False).narrowed(scope.within), named=scope.kept(listing.unwalked))


def are_many(paths: Sequence[str], listing: FileList) -> bool:
    return len(paths) > max(_MANY_FILES, len(listing.paths) // 3)
