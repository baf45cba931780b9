"""Linux's inotify, read on demand. The kernel queues an event before the write that caused it returns.

No library serves: watchfiles delivers events late, does not report an overflow of the queue, and subscribes to every
`open`, which adds about 40% to the CPU time of each ripgrep scan.
"""

import ctypes
import errno
import os
import struct
from collections.abc import Iterator

MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
UNMOUNT, OVERFLOW, WATCH_ENDED, IS_FOLDER = 0x2000, 0x4000, 0x8000, 0x40000000
CONTENT = MODIFY | ATTRIB | CLOSE_WRITE
"""A file may hold something else. A write through a memory map shows only as `CLOSE_WRITE`."""
NAMES = MOVED_FROM | MOVED_TO | CREATE | DELETE

_ONLY_FOLDER, _NOT_THROUGH_LINK = 0x1000000, 0x2000000
_EVENT = struct.Struct("iIII")
_READ_BYTES = 1 << 16
_MAX_READS = 1000
_GONE_OR_CLOSED = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class Inotify:
    """One instance, of which a user has only about 128. Its methods raise `OSError` when a limit is reached."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "no inotify instance is left; raise fs.inotify.max_user_instances")

    def watch(self, path: str, *, folder: bool) -> int | None:
        """The number that events will carry, which is the same for all names of an inode. None if it cannot be read."""
        mask = CONTENT | (NAMES | _ONLY_FOLDER if folder else _NOT_THROUGH_LINK)
        number: int = self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), mask)
        if number >= 0:
            return number
        if ctypes.get_errno() in _GONE_OR_CLOSED:
            return None
        raise out_of_watches()

    def unwatch(self, number: int) -> None:
        self._libc.inotify_rm_watch(self._descriptor, number)

    def events(self) -> Iterator[tuple[int, int, str]]:
        """Watch number, mask and name of each event that was queued before this call."""
        for _ in range(_MAX_READS):
            try:
                data = os.read(self._descriptor, _READ_BYTES)
            except BlockingIOError:
                return
            position = 0
            while position < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                yield number, mask, os.fsdecode(data[position - length : position].rstrip(b"\0"))
            # A short read has emptied the queue; reading on could chase a busy writer for ever.
            if len(data) < _READ_BYTES // 2:
                return
        yield -1, OVERFLOW, ""

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)


def watch_limit() -> int:
    """How many watches all of this user's programs may hold together."""
    with open("/proc/sys/fs/inotify/max_user_watches") as setting:
        return int(setting.read())


def out_of_watches() -> OSError:
    return OSError(errno.ENOSPC, "no inotify watch is left; raise fs.inotify.max_user_watches")
