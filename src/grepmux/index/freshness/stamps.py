"""A stamp is one number that changes whenever its file does."""

import math
import os
import stat
import time
from collections.abc import Iterable

from grepmux.repos.scan.stamps import is_settled, stamp_from

DENIED = 0
"""The stamp of a file whose folder may be listed but not entered."""

_SIZE_BITS = 0xFF
_STEPS_A_DOUBLING = 6


def stamp_of(status: os.stat_result) -> int:
    """The change time shows even an edit that restores the modification time. The last byte tells the rough size."""
    changing = hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    return changing & ~_SIZE_BITS | int(math.log2(status.st_size + 1) * _STEPS_A_DOUBLING) & _SIZE_BITS


def rough_size(stamp: int) -> int:
    """The file's size in bytes, to within 6%."""
    return int(2 ** (((stamp & _SIZE_BITS) + 0.5) / _STEPS_A_DOUBLING))


def has_settled(status: os.stat_result) -> bool:
    """Whether the file system's clock has ticked since the file last changed. Ask before reading the file.

    Until then a second change could leave the same stamp.
    """
    return is_settled(stamp_from(status), time.time_ns())


def stamp_files(root: str, paths: Iterable[str]) -> tuple[dict[str, int], list[str]]:
    """The stamp of each of these that is a regular file, and those of them that have several hard links."""
    stamps, linked, prefix = {}, [], os.path.join(root, "")
    for path in paths:
        try:
            status = os.lstat(prefix + path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            continue
        except OSError:
            stamps[path] = DENIED
            continue
        if stat.S_ISREG(status.st_mode):
            stamps[path] = stamp_of(status)
            if status.st_nlink > 1:
                linked.append(path)
    return stamps, linked
