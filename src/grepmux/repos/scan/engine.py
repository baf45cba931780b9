"""What the scanner needs from a search program."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from grepmux.api import Counts, Origin, Query, Repo, Span
from grepmux.repos.gitfiles import nested_worktrees

# Windows allows 32,767 characters on a command line, and the query needs its share.
_PATH_CHARACTERS = 14_000 if os.name == "nt" else 96_000


@dataclass(frozen=True, slots=True)
class Walk:
    """Which files of a repository to visit."""

    repo: Repo
    obey_ignore_rules: bool
    pruned: tuple[str, ...]
    """Folders not to enter, from the top."""

    @classmethod
    def of(cls, repo: Repo, ignored: bool, within: Sequence[str] = ()) -> "Walk":
        is_root = repo.origin is Origin.ROOT
        worktrees = nested_worktrees(repo.root) if is_root else []
        return cls(repo, is_root and not ignored, (*worktrees, *_beside(repo, within)))


def _beside(repo: Repo, within: Sequence[str]) -> list[str]:
    """The folders that hold none of `within`.

    Pruning these keeps the rules of a whole walk. Naming `within` to the program would not: it follows a link, and
    enters an ignored folder, that it is given by name.
    """
    above = {"/".join(path.split("/")[:depth]) for path in within for depth in range(path.count("/") + 1)}
    beside = []
    for folder in above:
        if any(f"{folder}/".startswith(f"{path}/") for path in within):
            continue
        try:
            with os.scandir(repo.root / folder) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except (OSError, ValueError):
            continue
        paths = (f"{folder}/{name}".lstrip("/") for name in names if name.isascii() and name.isprintable())
        beside += [path for path in paths if path not in above and path not in within]
    return sorted(beside)[:500]


def batches(paths: Sequence[str]) -> Iterator[list[str]]:
    """`paths` in groups that fit a command line."""
    batch: list[str] = []
    length = 0
    for path in paths:
        if batch and length + len(path) > _PATH_CHARACTERS:
            yield batch
            batch, length = [], 0
        batch.append(path)
        length += len(path) + 12
    if batch:
        yield batch


class Engine(Protocol):
    binary: str
    reads_utf16: bool

    async def describe(self) -> str: ...

    async def files(self, walk: Walk) -> list[str]: ...

    async def count(self, walk: Walk, query: Query) -> Counts:
        """Matching lines of each text file. `searched` includes binary files."""

    async def count_in(self, repo: Repo, query: Query, paths: Sequence[str]) -> dict[str, int]:
        """Matching lines of these files, whatever they hold."""

    async def lines(self, repo: Repo, query: Query, paths: Sequence[str], most: int) -> dict[str, list[Span]]: ...
