"""git's patches, read into files and edits."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grepmux.api import decode, split_lines


class Edit(NamedTuple):
    """Lines that were replaced. An empty range lies just before the line at which it starts."""

    old: range
    new: range


@dataclass(frozen=True, slots=True)
class FilePatch:
    path: str
    old_path: str
    status: str
    """added, deleted, renamed or modified."""
    old_blob: str | None
    binary: bool
    hunks: bytes
    new_blob: str | None = None
    """None for a file that is deleted, or not stored yet."""

    def lines(self) -> list[str]:
        return [line for line in split_lines(decode(self.hunks)) if not line.startswith("\\")]

    def edits(self) -> Iterator[Edit]:
        old = new = old_start = new_start = 0
        for line in self.hunks.split(b"\n"):
            if line.startswith((b"-", b"+", b"\\")):
                old, new = old + line.startswith(b"-"), new + line.startswith(b"+")
                continue
            if (old, new) != (old_start, new_start):
                yield Edit(range(old_start, old), range(new_start, new))
            if header := re.match(rb"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?", line):
                old, new = int(header[1]) + bool(header[2]), int(header[3]) + bool(header[4])
            else:
                old, new = old + 1, new + 1
            old_start, new_start = old, new


def parse_patches(output: bytes) -> list[FilePatch]:
    return [_file_patch(section) for section in re.split(rb"(?m)^diff --git ", output)[1:]]


def unquoted(name: bytes) -> str:
    """A path as git prints it."""
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)


def lines_before(edits: Sequence[Edit], first: int, last: int) -> tuple[int, int] | None:
    """Where lines stood before the edits; None if all of them are new."""
    start, end = _line_before(edits, first)[0], _line_before(edits, last)[1]
    return (start, end) if start <= end else None


def _line_before(edits: Sequence[Edit], line: int) -> tuple[int, int]:
    shift = 0
    for edit in edits:
        if line < edit.new.start:
            break
        if line in edit.new and len(edit.old) != len(edit.new):
            return edit.old.start, edit.old.stop - 1
        shift = edit.old.stop - edit.new.stop
    return line + shift, line + shift


def _file_patch(section: bytes) -> FilePatch:
    header, mark, hunks = section.partition(b"\n@@ ")
    names = header.partition(b"\n")[0]
    moved = re.search(rb"(?m)^(?:rename|copy) from (.*)\n(?:rename|copy) to (.*)", header)
    # Unless the file moved, the line holds one name twice, which may itself hold spaces.
    old_path, path = map(unquoted, moved.groups()) if moved else [unquoted(names[: len(names) // 2])[2:]] * 2
    added, deleted = b"\nnew file mode" in header, b"\ndeleted file mode" in header
    is_submodule = re.search(rb"(?m)^(index|new file|deleted file) .* 160000$", header)
    blobs = None if is_submodule else re.search(rb"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)", header)
    old_blob, new_blob = (
        blob.decode() if blob.strip(b"0") else None for blob in (blobs.groups() if blobs else (b"", b""))
    )
    return FilePatch(
        path,
        old_path,
        "added" if added else "deleted" if deleted else "renamed" if moved else "modified",
        old_blob,
        b"\nBinary files " in header,
        mark[1:] + hunks,
        new_blob,
    )
