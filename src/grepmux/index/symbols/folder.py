"""Reading a repository's files: never through a link that leaves it, and never hanging on a pipe or a device."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable

from grepmux.api import BINARY_PROBE, is_binary
from grepmux.index.freshness.stamps import DENIED, has_settled, stamp_files, stamp_of
from grepmux.index.symbols.entries import BINARY, MAX_FILE_BYTES, TOO_LARGE, UNREADABLE, FileEntry

_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class Folder:
    """Blocking. Make one for each batch of work: it remembers which subfolders lie inside."""

    def __init__(self, root: str, language_for: Callable[[str], str | None]) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._language_for = language_for
        self._inside: dict[str, bool] = {}

    def stamps(self, paths: Iterable[str]) -> dict[str, int]:
        """The stamp of each of these that is a regular file."""
        return stamp_files(self.root, paths)[0]

    def read(self, path: str) -> tuple[FileEntry, bytes] | None:
        """A file's entry, without its names yet, and its bytes. None if there is no such file in this folder."""
        place = self._prefix + path
        try:
            status = os.lstat(place)
            if stat.S_ISLNK(status.st_mode) and self._holds(place):
                status = os.stat(place)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError:
            return FileEntry(DENIED, False, "", UNREADABLE), b""
        parent = os.path.dirname(place)
        if parent not in self._inside:
            self._inside[parent] = self._holds(parent)
        if not stat.S_ISREG(status.st_mode) or not self._inside[parent]:
            return None
        # The stamp is from before the read, so a write during the read shows as a change.
        entry = FileEntry(stamp_of(status), has_settled(status), "")
        too_large = status.st_size > MAX_FILE_BYTES
        try:
            data = _read(place, BINARY_PROBE if too_large else status.st_size)
        except FileNotFoundError:
            return None
        except OSError:
            return entry._replace(reason=UNREADABLE, settled=False), b""
        if is_binary(data, path):
            return entry._replace(reason=BINARY), b""
        if too_large:
            return entry._replace(reason=TOO_LARGE), b""
        return entry._replace(digest=self._digest(path, data)), data

    def _holds(self, place: str) -> bool:
        return os.path.join(os.path.realpath(place), "").startswith(os.path.join(os.path.realpath(self.root), ""))

    def _digest(self, path: str, data: bytes) -> str:
        # The same bytes parse differently in another language, and under another ending: `.h`, or a document's.
        reading = f"{self._language_for(path)}{os.path.splitext(path)[1].lower()}"
        digest = hashlib.sha256(os.fsencode(reading) + b"\0")
        digest.update(data)
        return digest.hexdigest()[:32]


def _read(place: str, size: int) -> bytes:
    with open(os.open(place, _OPEN_FLAGS), "rb") as file:
        return file.read(size)
