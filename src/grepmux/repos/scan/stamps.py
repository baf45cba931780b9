"""Telling by one `stat` that a file or a folder has not changed since it was read."""

import os
from typing import TypeAlias

Stamp: TypeAlias = tuple[int, int, int, int]
"""The times of the last write and the last change, the size and the inode."""

MISSING: Stamp = (0, 0, -1, 0)
_SECOND_NS = 1_000_000_000
_TICK_NS = 20_000_000


def stamp_from(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def stamp_of(path: str) -> Stamp:
    try:
        return stamp_from(os.stat(path))
    except (OSError, ValueError):
        return MISSING


def is_settled(stamp: Stamp, read_at_ns: int) -> bool:
    """Whether a write after `read_at_ns` must change this stamp. File times move in ticks: two seconds on FAT."""
    tick = _TICK_NS if stamp[0] % _SECOND_NS and stamp[1] % _SECOND_NS else 2 * _SECOND_NS
    # Windows gives the time of creation in place of the last change.
    return (max(stamp[:2]) if os.name == "nt" else stamp[1]) < read_at_ns - tick
