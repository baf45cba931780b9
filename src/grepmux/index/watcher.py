"""Learning which paths changed without looking at all of them.

A watcher is asked, and never calls: changes queue up until the next question, so an idle gateway does no work.
Linux is served by inotify directly. There watchfiles also subscribes to every `open`, which adds about 40% to the CPU
time of each ripgrep scan, and it does not report an overflow of the queue.
"""

import ctypes
import errno
import os
import struct
import sys
from typing import Protocol

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
_UNMOUNT, _OVERFLOW, _REMOVED, _ONLY_FOLDER, _IS_FOLDER = 0x2000, 0x4000, 0x8000, 0x1000000, 0x40000000
_MASK = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _ONLY_FOLDER
_EVENT = struct.Struct("iIII")
_GONE_OR_CLOSED = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class Watcher(Protocol):
    """Blocking. Making one or asking it may raise `OSError`, after which it is of no use."""

    def changes(self) -> set[str] | None:
        """The files and folders touched since the last question, or None if some may have been missed."""

    def close(self) -> None: ...


def watch(root: str) -> Watcher:
    return InotifyWatcher(root) if sys.platform == "linux" else PortableWatcher(root)


class InotifyWatcher:
    """The kernel queues an event before the write that caused it returns, so no answer lags behind the disk."""

    def __init__(self, root: str) -> None:
        self._prefix = os.path.join(root, "")
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._folders: dict[int, str] = {}
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "no inotify instance is left; raise fs.inotify.max_user_instances")
        try:
            self._add_tree("")
        except OSError:
            self.close()
            raise

    def changes(self) -> set[str] | None:
        changed, arrived, missed = set(), set(), False
        for number, mask, name in self._events():
            folder = self._folders.pop(number, None) if mask & _REMOVED else self._folders.get(number)
            missed = missed or bool(mask & (_OVERFLOW | _UNMOUNT) or (mask & _REMOVED and folder == ""))
            if folder is not None and name:
                changed.add(folder + name)
                if mask & _IS_FOLDER and mask & (_CREATE | _MOVED_TO | _ATTRIB) and name != ".git":
                    arrived.add(f"{folder}{name}/")
        # An event names a folder's place at that time. If it has moved since, only a whole walk finds it.
        moved_on = not all(os.path.isdir(self._prefix + folder) for folder in arrived)
        for folder in [""] if missed or moved_on else arrived:
            self._add_tree(folder)
        return None if missed else changed

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def _events(self) -> list[tuple[int, int, str]]:
        events: list[tuple[int, int, str]] = []
        while True:
            try:
                data = os.read(self._descriptor, 1 << 20)
            except BlockingIOError:
                return events
            position = 0
            while position < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                events.append((number, mask, os.fsdecode(data[position - length : position].rstrip(b"\0"))))
            # A short read has emptied the queue; reading on could chase a busy writer for ever.
            if len(data) < 1 << 19:
                return events

    def _add_tree(self, top: str) -> None:
        """Watch a folder and all below it. Ignored ones too: only ripgrep can tell them from empty ones."""
        waiting = [top] if top else ["", ".git/info/"]
        while waiting:
            folder = waiting.pop()
            number = self._libc.inotify_add_watch(self._descriptor, os.fsencode(self._prefix + folder), _MASK)
            if number < 0:
                if ctypes.get_errno() in _GONE_OR_CLOSED:
                    continue
                raise OSError(ctypes.get_errno(), "no inotify watch is left; raise fs.inotify.max_user_watches")
            self._folders[number] = folder
            try:
                with os.scandir(self._prefix + folder) as children:
                    names = [child.name for child in children if child.is_dir(follow_symlinks=False)]
            except OSError:
                continue
            waiting += [f"{folder}{name}/" for name in names if name != ".git"]


class PortableWatcher:
    """FSEvents or ReadDirectoryChangesW through watchfiles. Events arrive a fraction of a second late."""

    _MOST_TRUSTED = 1000
    """The system drops events in a burst, and watchfiles does not say so."""

    def __init__(self, root: str) -> None:
        import watchfiles

        self._root = os.path.realpath(root)
        self._batches = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=1,
            step=0,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        self.changes()

    def changes(self) -> set[str] | None:
        try:
            batch = next(self._batches)
        except (RuntimeError, StopIteration) as error:
            raise OSError(errno.EIO, str(error) or "the watcher stopped") from error
        if len(batch) > self._MOST_TRUSTED:
            return None
        return {os.path.relpath(path, self._root).replace(os.sep, "/") for _, path in batch}

    def close(self) -> None:
        self._batches.close()
