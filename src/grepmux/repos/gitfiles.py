"""Facts that every search needs from git, read from its files: starting git would cost more than the search."""

import os
import re
from contextlib import suppress
from pathlib import Path


def work_tree_of(folder: Path) -> tuple[Path, Path] | None:
    """The top and the git directory of the working tree that holds `folder`."""
    top, below = str(folder), None
    while top != below:
        marker = os.path.join(top, ".git")
        if os.path.isdir(marker):
            return Path(top), Path(marker)
        if (pointer := _read(marker)).startswith("gitdir:"):
            return Path(top), Path(top, pointer.removeprefix("gitdir:").strip())
        top, below = os.path.dirname(top), top
    return None


def git_dir_of(folder: Path) -> Path | None:
    """The git directory of the working tree that holds `folder`."""
    found = work_tree_of(folder)
    return found[1] if found else None


def head_commit(folder: Path) -> str | None:
    """The commit that is checked out, if plain files say so."""
    if (git_dir := git_dir_of(folder)) is None:
        return None
    head = _read(git_dir / "HEAD")
    if not head.startswith("ref: "):
        return head or None
    ref, common = head.removeprefix("ref: "), common_dir(git_dir)
    if loose := _read(common / ref):
        return loose
    before, found, _ = (_read(common / "packed-refs") + "\n").partition(f" {ref}\n")
    return before.rpartition("\n")[2] if found else None


def remote_urls(folder: Path) -> list[str]:
    """The address of each remote, if `folder` is the top of a working tree."""
    if not os.path.lexists(folder / ".git") or (git_dir := git_dir_of(folder)) is None:
        return []
    sections = re.findall(r'(?ims)^\s*\[remote\s+"[^\n]*?"\](.*?)(?=^\s*\[|\Z)', _read(common_dir(git_dir) / "config"))
    return [url for section in sections for url in re.findall(r'(?im)^\s*url\s*=\s*"?([^\s";#]+)', section)]


def nested_worktrees(folder: Path, git_dir: Path) -> list[str]:
    """The other working trees of the same repository that lie inside `folder`, relative to it."""
    nested = []
    with suppress(OSError):
        for entry in (common_dir(git_dir) / "worktrees").iterdir():
            marker = (entry / _read(entry / "gitdir")).resolve()
            if marker.name == ".git" and marker.is_file() and folder in marker.parent.parents:
                nested.append(marker.parent.relative_to(folder).as_posix())
    return nested


def common_dir(git_dir: Path) -> Path:
    """What all working trees of a repository share."""
    return git_dir / _read(git_dir / "commondir")


def _read(file: Path | str) -> str:
    try:
        if not os.path.isfile(file):
            return ""
        with open(file, "rb") as stream:
            return os.fsdecode(stream.read()).strip()
    except (OSError, ValueError):
        return ""
