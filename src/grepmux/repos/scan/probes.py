"""Small reads of the files that a search program reported on."""

import codecs
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from grepmux.api import BINARY_PROBE, LINE_WIDTH, Query, Span, clip, decode, encoding_of, is_binary, split_lines

UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ENCODING_PROBE = 4 << 20
_WINDOW = 4 * LINE_WIDTH


def read_part(file: Path | str, size: int = -1, offset: int = 0) -> bytes:
    """Some bytes of a file; none if it cannot be read."""
    try:
        with open(file, "rb") as stream:
            stream.seek(offset)
            return stream.read(size)
    except OSError:
        return b""


def is_regular(folder: Path, path: str) -> bool:
    try:
        return stat.S_ISREG(os.lstat(f"{folder}/{path}").st_mode)
    except (OSError, ValueError):
        return False


def binary_among(folder: Path, paths: Iterable[str]) -> set[str]:
    return {path for path in paths if is_binary(read_part(f"{folder}/{path}", BINARY_PROBE))}


def matching_lines(folder: Path, paths: Iterable[str], query: Query) -> dict[str, list[Span]]:
    """Searches in this process, for the few files that the program cannot decode."""
    found: dict[str, list[Span]] = {}
    for path in paths:
        for number, line in enumerate(split_lines(decode(read_part(f"{folder}/{path}"))), 1):
            if (position := query.find(line)) is not None:
                found.setdefault(path, []).append(Span(number, number, clip(line, position)))
    return found


class LineDecoder:
    """Turns the raw matching lines of one file into text that is cut around the match."""

    def __init__(self, file: str, query: Query) -> None:
        self._file = file
        self._query = query
        self._encoding: str | None = None
        self._whole: list[str] | None = None

    def text(self, raw: bytes, column: int | None = None) -> str:
        """`column` is the match's byte offset in `raw`, where the program gives it."""
        raw = raw.removesuffix(b"\r")
        try:
            line, encoding = raw.decode(), "utf-8"
        except UnicodeDecodeError:
            encoding = self._encoding = self._encoding or encoding_of(read_part(self._file, _ENCODING_PROBE))
            line = raw.decode(encoding, "replace")
        if len(line) <= LINE_WIDTH:
            return line.removeprefix("\ufeff")
        return clip(
            line, (self._query.find(line) or 0) if column is None else len(raw[:column].decode(encoding, "ignore"))
        )

    def long_text(self, number: int, line_offset: int, column: int) -> str:
        """A line too long for the program to print, read from the file around its match."""
        start = read_part(self._file, 3)
        if start.startswith(UTF16_BOMS):
            # The program's offsets are into the transcoded text.
            self._whole = self._whole or split_lines(decode(read_part(self._file)))
            return self.text("".join(self._whole[number - 1 : number]).encode(), column)
        before = min(column, _WINDOW)
        offset = line_offset + column - before + (len(start) if start == codecs.BOM_UTF8 else 0)
        window = read_part(self._file, before + _WINDOW, offset).partition(b"\n")[0].removesuffix(b"\r")
        return clip(window.decode("utf-8", "ignore"), len(window[:before].decode("utf-8", "ignore")))
