"""Noticing that a folder which grepmux filled has since been changed, by a cache cleaner or a stray edit.

A seal is a digest of the names, sizes and times of all its files, so checking one costs a `stat` for each. On Linux a
server checks a folder once, and then only when inotify has seen something happen in it.
"""

import hashlib
import os
import sys
import time
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from grepmux.api import current_call
from grepmux.kit.files import write_atomically
from grepmux.kit.inotify import OVERFLOW, WATCH_ENDED, Inotify

_AUDIT_SECONDS = 60.0
"""inotify misses a write through a hard link, or by another machine."""


def seal(folder: Path, seal_file: Path, content: str = "") -> None:
    """Record the folder as it is now. `content` says what it holds, such as a commit. Renaming it keeps the seal."""
    write_atomically(seal_file, _digest(str(folder), content, lambda _: None))


class _Check(NamedTuple):
    content: str
    inode: int
    events: tuple[int, int]
    at: float


class Seals:
    """Checks any number of folders with one inotify instance, as a user has only 128."""

    def __init__(self) -> None:
        self._passed: dict[str, _Check] = {}
        self._changes: _ChangeCounter | None = None

    def known_intact(self, folder: Path, content: str = "", *, trusted_for: float = _AUDIT_SECONDS) -> bool:
        """Whether a check has passed and nothing has happened since. It costs two system calls."""
        top = str(folder)
        check = self._passed.get(top)
        if check is None or time.monotonic() - check.at > trusted_for:
            return False
        return check == _Check(content, _inode(top), self._events(top), check.at)

    async def intact(self, folder: Path, seal_file: Path, content: str = "") -> bool:
        if self.known_intact(folder, content):
            return True
        top, one_call = str(folder), current_call().waits
        if not one_call and sys.platform == "linux":
            with suppress(OSError):  # Without a watch, every check looks at every file.
                self._changes = self._changes or _ChangeCounter()
        check = _Check(content, _inode(top), self._events(top), time.monotonic())
        changes, watched = self._changes, []

        def compare() -> bool:
            try:
                found = _digest(top, content, lambda inner: watched.append(bool(changes and changes.watch(inner, top))))
                return found == seal_file.read_bytes()
            except OSError:
                return False

        self._passed.pop(top, None)
        same = await to_thread.run_sync(compare)
        if same and (one_call or all(watched)):
            self._passed[top] = check
        return same

    def _events(self, top: str) -> tuple[int, int]:
        return self._changes.count(top) if self._changes else (0, 0)


class _ChangeCounter:
    """Counts inotify's events below each watched tree. They queue up until it is asked."""

    def __init__(self) -> None:
        self._inotify = Inotify()
        self._tops: dict[int, str] = {}
        self._counts: Counter[str | None] = Counter()
        self._overflows = 0
        weakref.finalize(self, self._inotify.close)

    def watch(self, folder: str, top: str) -> bool:
        with suppress(OSError):
            if (number := self._inotify.watch(folder, folder=True)) is not None:
                self._tops[number] = top
                return True
        return False

    def count(self, top: str) -> tuple[int, int]:
        """Differs from the last answer if anything may have changed below `top`."""
        for number, mask, _ in self._inotify.events():
            self._overflows += bool(mask & OVERFLOW)
            self._counts[self._tops.pop(number, None) if mask & WATCH_ENDED else self._tops.get(number)] += 1
        return self._counts[top], self._overflows


def _digest(top: str, content: str, entering: Callable[[str], object]) -> bytes:
    rows, waiting = [], [top]
    while waiting:
        folder = waiting.pop()
        entering(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                    continue
                # The ctime moves even when a program puts the mtime back.
                status = entry.stat(follow_symlinks=False)
                rows.append(f"{entry.path[len(top) :]}\0{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return hashlib.sha256(os.fsencode("\0".join([content, *sorted(rows)]))).hexdigest().encode()


def _inode(folder: str) -> int:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return -1
