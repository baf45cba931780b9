"""What kind of bytes a file holds, and UTF-8 copies of the files that a search program would misread."""

import codecs
import os
import stat
import time
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from anyio import from_thread, to_thread

from grepmux.api import BINARY_PROBE, encoding_of, is_binary
from grepmux.api.text import WIDE_BOMS
from grepmux.repos.scan.stamps import Stamp, is_settled, stamp_from

MAX_DECODED = 32 << 20
"""A larger file is searched as the bytes that it holds."""
_MAX_KEPT = 200_000
_FEW = 40


class Content(Enum):
    NO_FILE = auto()
    """Gone, or a link, a pipe or the like."""
    BINARY = auto()
    TEXT = auto()
    """UTF-8, as far as it was read. Also a file that cannot be read, so that the search program reports it."""
    MARKED = auto()
    """UTF-8 or UTF-16 with a BOM, which ripgrep decodes."""
    UTF32 = auto()
    LEGACY = auto()


class _Known(NamedTuple):
    stamp: Stamp
    content: Content
    whole: bool
    codec: str = ""


def is_plain(data: bytes) -> bool:
    """Whether a text file is UTF-8 without a BOM, which every program reads as it is."""
    return _content_of(data, "", whole=True) is Content.TEXT


def read_part(file: str, size: int, offset: int = 0) -> bytes:
    """Some bytes of a file; none if it cannot be read."""
    try:
        with open(file, "rb", buffering=0) as stream:
            if offset:
                stream.seek(offset)
            return stream.read(size)
    except OSError:
        return b""


class Contents:
    """Remembers what it has read for as long as a file's stamp stays the same. Files are named in full."""

    def __init__(self) -> None:
        self._known: dict[str, _Known] = {}

    async def unusual(self, files: Iterable[str], *, whole: bool) -> dict[str, Content]:
        """The files that are not `TEXT`. Without `whole` only their starts are read, which cannot tell `LEGACY`."""
        names = list(files)
        if len(names) <= _FEW and not whole:
            return {file: found for file in names if (found := self.of(file, whole=False)) is not Content.TEXT}
        return await to_thread.run_sync(self._unusual, names, whole) if names else {}

    def of(self, file: str, *, whole: bool) -> Content:
        try:
            status = os.lstat(file)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Content.NO_FILE
        except OSError:
            return Content.TEXT
        stamp, known = stamp_from(status), self._known.get(file)
        if known is None or known.stamp != stamp or whole > known.whole:
            if not stat.S_ISREG(status.st_mode):
                return Content.NO_FILE
            known = self._read(file, stamp, whole)
        return Content.TEXT if known.content is Content.LEGACY and not whole else known.content

    def copy_as_utf8(self, file: str, copy: str) -> None:
        """Blocks, and raises `OSError`."""
        with open(file, "rb") as stream:
            data, stamp = stream.read(), stamp_from(os.fstat(stream.fileno()))
        known = self._known.get(file)
        if known is None or known.stamp != stamp:
            codec = encoding_of(data)
        else:
            codec = known.codec or encoding_of(data)
            self._known[file] = known._replace(codec=codec)
        with open(copy, "wb") as target:
            target.write(data.decode(codec, "replace").encode(errors="replace"))

    def _unusual(self, files: list[str], whole: bool) -> dict[str, Content]:
        found: dict[str, Content] = {}
        for position, file in enumerate(files):
            if not position % 256:
                from_thread.check_cancelled()
            if (content := self.of(file, whole=whole)) is not Content.TEXT:
                found[file] = content
        return found

    def _read(self, file: str, stamp: Stamp, whole: bool) -> _Known:
        started, size = time.time_ns(), stamp[2]
        at_once = whole and size <= 16 * BINARY_PROBE
        content = _content_of(read_part(file, size if at_once else BINARY_PROBE), file, whole=at_once)
        if whole and not at_once and content is Content.TEXT and size <= MAX_DECODED:
            content = _content_of(read_part(file, size), file, whole=True)
        known = _Known(stamp, content, whole or content is not Content.TEXT)
        if len(self._known) >= _MAX_KEPT:
            self._known.clear()
        if is_settled(stamp, started):
            self._known[file] = known
        return known


def _content_of(data: bytes, path: str, *, whole: bool) -> Content:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return Content.UTF32
    if is_binary(data, path):
        return Content.BINARY
    if data.startswith((codecs.BOM_UTF8, *WIDE_BOMS)):
        return Content.MARKED
    if whole and not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError:
            return Content.LEGACY
    return Content.TEXT
