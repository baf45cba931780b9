"""What is known of one file, and the stamp that tells whether it still holds."""

import os
import time
from typing import NamedTuple

MAX_FILE_BYTES = 4 << 20
"""A larger file takes seconds and hundreds of megabytes to parse, and is nearly always generated."""

BINARY = "binary"
TOO_LARGE = "too large"
EXCLUDED = "excluded"
UNREADABLE = "unreadable"

_FINE_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000


class Entry(NamedTuple):
    """A file as it was last read."""

    stamp: int
    settled: bool
    """False if it was read so soon after a change that a second change could leave the same stamp."""
    digest: str
    """Empty for a file that is left out."""
    reason: str = ""
    """Why it is left out."""
    names: str = ""
    """As in `Record.names`."""

    def holds_at(self, stamp: int | None) -> bool:
        return self.settled and self.stamp == stamp


def stamp_of(status: os.stat_result) -> int:
    """One number that changes with a file. The change time shows even an edit that restores the modification time."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def has_settled(status: os.stat_result) -> bool:
    """Whether the file system's clock has ticked since the file last changed. Ask before reading the file."""
    now = time.time_ns()
    tick = _FINE_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    return abs(now - status.st_mtime_ns) > tick and abs(now - status.st_ctime_ns) > tick
