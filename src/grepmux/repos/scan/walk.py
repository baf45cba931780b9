"""Which files of a repository to visit. Files are named in full: their folder's `prefix`, then their path."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Self

from grepmux.api import Origin, Repo
from grepmux.repos.gitfiles import nested_worktrees, work_tree_of
from grepmux.repos.scan.contents import read_part

# Windows allows 32,767 characters on a command line, and the query needs its share.
PATH_CHARACTERS = 7_000 if os.name == "nt" else 96_000
_MAX_PRUNED = 500


@lru_cache(maxsize=4096)
def prefix_of(folder: Path) -> str:
    """What the full names of a folder's files start with."""
    return folder.as_posix().rstrip("/") + "/"


@dataclass(frozen=True, slots=True)
class Walk:
    folder: Path
    prefix: str
    obeys_rules: bool
    obeys_git_rules: bool
    tree: tuple[Path, Path] | None
    """For a root in a git repository, that repository's top and its git directory."""
    pruned: tuple[str, ...]
    """Files and folders not to visit, from the top. A folder's ends in `/`."""
    can_share: bool

    @classmethod
    def of(cls, repo: Repo, ignored: bool) -> Self:
        is_root = repo.origin is Origin.ROOT
        tree = work_tree_of(repo.root) if is_root else None
        pruned = tuple(f"{path}/" for path in nested_worktrees(repo.root, tree[1])) if tree else ()
        # In a shared run, ripgrep compares the names that it was given with real ones.
        can_share = os.path.realpath(repo.root) == str(repo.root)
        prefix, obeys_rules = prefix_of(repo.root), is_root and not ignored
        obeys_git_rules = obeys_rules and (tree is not None or not _hides_everything(f"{prefix}.gitignore"))
        return cls(repo.root, prefix, obeys_rules, obeys_git_rules, tree, pruned, can_share)

    def narrowed(self, within: Sequence[str], left_out: Sequence[str] = ()) -> Self:
        """The same walk, sparing what it can of the folders beside `within` and of the files `left_out`."""
        if not within and not left_out:
            return self
        spared = [path for path in (*left_out, *_beside(self.folder, within)) if path.isprintable()]
        return replace(self, pruned=(*self.pruned, *spared[:_MAX_PRUNED])) if spared else self


def _hides_everything(rule_file: str) -> bool:
    """Such rules count on git to track the files anyway, so in an unpacked archive they would hide the project."""
    return os.path.isfile(rule_file) and not {b"*", b"/*"}.isdisjoint(read_part(rule_file, 1 << 20).splitlines())


def _beside(top: Path, within: Sequence[str]) -> list[str]:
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
            with os.scandir(top / folder) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except (OSError, ValueError):
            continue
        paths = (f"{folder}/{name}".lstrip("/") for name in names if name.isascii() and name != ".git")
        beside += [f"{path}/" for path in paths if path not in above and path not in within]
    return sorted(beside)


def folders_above(path: str) -> Iterator[str]:
    """The prefixes of a path that end in `/`, longest first, without the path itself."""
    end = len(path) - 1
    while (end := path.rfind("/", 0, end)) >= 0:
        yield path[: end + 1]


def apart(repos: Iterable[Repo]) -> list[list[Repo]]:
    """Groups in which no folder holds another, so that a file's full name tells whose it is."""
    groups: list[list[tuple[str, Repo]]] = []
    # In this order, whatever a folder holds comes straight after it.
    for prefix, repo in sorted(((prefix_of(repo.root), repo) for repo in repos), key=itemgetter(0)):
        group = next((group for group in groups if not prefix.startswith(group[-1][0])), None)
        if group is None:
            groups.append(group := [])
        group.append((prefix, repo))
    return [[repo for _, repo in group] for group in groups]


def by_folder(names: Iterable[str], prefixes: Sequence[str]) -> dict[str, list[str]]:
    """For each folder, those of the full names that lie in it, from its top."""
    ordered = sorted(names)
    # "0" is the character after "/".
    ranges = {each: (bisect_left(ordered, each), bisect_left(ordered, each[:-1] + "0")) for each in prefixes}
    return {prefix: [name[len(prefix) :] for name in ordered[start:end]] for prefix, (start, end) in ranges.items()}


def batches(paths: Sequence[str], most: int = 10_000) -> Iterator[list[str]]:
    """`paths` in groups that fit a command line."""
    batch: list[str] = []
    length = 0
    for path in paths:
        if batch and (length + len(path) > PATH_CHARACTERS or len(batch) == most):
            yield batch
            batch, length = [], 0
        batch.append(path)
        length += len(path) + 12
    if batch:
        yield batch
