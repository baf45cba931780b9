"""What git tracks.

The usual index file is read here, because starting git in each of many roots would cost more than their search.
git is asked for the rarer formats.
"""

import hashlib
import os
import struct
import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from anyio import from_thread

from grepmux.api import Children, GrepmuxError
from grepmux.kit.git import Git
from grepmux.repos.gitfiles import work_tree_of
from grepmux.repos.scan.contents import read_part
from grepmux.repos.scan.stamps import MISSING, Stamp, is_settled, stamp_of

_ENTRY = struct.Struct(">24xI32xH")
_SUBMODULE_MODE = 0o160000
_HAS_MORE_FLAGS, _SKIP_WORKTREE = 0x4000, 0x40
_HASH_SIZE = 20


@dataclass
class Tracked:
    files: list[str] = field(default_factory=list)
    sparse: list[str] = field(default_factory=list)
    """The files that git was told not to check out."""
    submodules: list[str] = field(default_factory=list)
    trouble: str = ""
    indexes: list[str] = field(default_factory=list)
    """The index files that this was read from."""


class TrackedFiles:
    """Keeps each index for as long as its stamp stays the same. Its methods block, and run in a worker thread."""

    def __init__(self, children: Children) -> None:
        self._children = children
        self._kept: dict[str, tuple[Stamp, Tracked]] = {}

    def below(self, folder: Path, top: Path, git_dir: Path) -> Tracked:
        """What is tracked in `folder` and in its submodules, relative to it. `submodules` are those not checked out."""
        index = f"{git_dir}/index"
        whole, prefix = self._whole(top, index), "" if folder == top else f"{folder.relative_to(top).as_posix()}/"
        found = Tracked(_below(whole.files, prefix), _below(whole.sparse, prefix), [], whole.trouble, [index])
        for path in _below(whole.submodules, prefix):
            inner = folder / path
            if not is_direct(folder, path):
                continue
            if (tree := work_tree_of(inner)) is None or tree[0] != inner:
                found.submodules += [] if _has_entries(inner) else [path]
                continue
            own = self.below(inner, *tree)
            found.files += [f"{path}/{name}" for name in own.files]
            found.sparse += [f"{path}/{name}" for name in own.sparse]
            found.submodules += [f"{path}/{name}" for name in own.submodules]
            found.indexes += own.indexes
            found.trouble = found.trouble or own.trouble
        return found

    def _whole(self, top: Path, index: str) -> Tracked:
        started, stamp = time.time_ns(), stamp_of(index)
        if stamp == MISSING:
            return Tracked()
        if (kept := self._kept.get(index)) and kept[0] == stamp:
            return kept[1]
        tracked = _parse_index(read_part(index, stamp[2])) or from_thread.run(self._ask_git, top)
        for paths in (tracked.files, tracked.sparse, tracked.submodules):
            paths.sort()
        if is_settled(stamp, started) and not tracked.trouble:
            self._kept[index] = stamp, tracked
        return tracked

    async def _ask_git(self, top: Path) -> Tracked:
        try:
            output = await Git(self._children, top).output("ls-files", "-z", "-t", "--stage", max_output=512 << 20)
        except GrepmuxError as error:
            return Tracked(trouble=f"tracked files that ignore rules hide were not searched: {error}")
        tracked = Tracked()
        for entry in os.fsdecode(output).split("\0")[:-1]:
            facts, _, path = entry.partition("\t")
            is_submodule = facts[2:8] == f"{_SUBMODULE_MODE:o}"
            (tracked.submodules if is_submodule else tracked.sparse if facts[0] == "S" else tracked.files).append(path)
        return tracked


def is_direct(folder: Path, path: str) -> bool:
    """Whether `path` leads from `folder` through no link, no `..` and no `.git`. An index may hold any name."""
    parts = path.split("/")
    if not {"", ".", "..", ".git"}.isdisjoint(parts) or (os.name == "nt" and not {"\\", ":"}.isdisjoint(path)):
        return False
    return not any(os.path.islink(f"{folder}/{'/'.join(parts[:depth])}") for depth in range(1, len(parts) + 1))


def _below(paths: Sequence[str], prefix: str) -> list[str]:
    if not prefix:
        return list(paths)
    # "0" is the character after "/".
    return [path[len(prefix) :] for path in paths[bisect_left(paths, prefix) : bisect_left(paths, prefix[:-1] + "0")]]


def _has_entries(folder: Path) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False


def _parse_index(data: bytes) -> Tracked | None:
    """None unless it is a sound index of version 2 or 3 that holds all its entries itself (gitformat-index)."""
    end = len(data) - _HASH_SIZE
    if data[:8] not in (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3"):
        return None
    if hashlib.sha1(memoryview(data)[:end], usedforsecurity=False).digest() != data[end:]:
        return None
    files: list[bytes] = []
    sparse: list[bytes] = []
    submodules: list[bytes] = []
    position = 12
    try:
        for _ in range(int.from_bytes(data[8:12])):
            mode, flags = _ENTRY.unpack_from(data, position)
            start, kind = position + _ENTRY.size, files
            if flags & _HAS_MORE_FLAGS:
                start, kind = start + 2, sparse if data[start] & _SKIP_WORKTREE else files
            stop = data.index(0, start)
            (submodules if mode == _SUBMODULE_MODE else kind).append(data[start:stop])
            position += (stop - position + 8) & ~7
    except (struct.error, ValueError, IndexError):
        return None
    while position < end:
        # An extension with a lower-case name changes what the entries mean: a split or a sparse index.
        if not data[position : position + 1].isupper():
            return None
        position += 8 + int.from_bytes(data[position + 4 : position + 8])
    decoded = [os.fsdecode(b"\0".join(names)).split("\0") if names else [] for names in (files, sparse, submodules)]
    return Tracked(decoded[0], decoded[1], decoded[2])
