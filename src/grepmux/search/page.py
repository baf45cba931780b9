"""Chooses what a page may show. Paging to the end shows every matching line exactly once.

A page shows a few lines of each file that no page has shown, and spends what room is left on more of their lines.
Files with lines to spare come again once all files have been seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from grepmux.search.merge import FileHit, Key

FIRST_LINES = 4
"""Of a file that comes for the first time, before any file gets more."""
_SHORTEST_LINE_BYTES = 12


@dataclass(frozen=True, slots=True)
class PageSize:
    files: int
    lines: int
    bytes: float
    before: int = 0
    after: int = 0
    names_only: bool = False


class Served(NamedTuple):
    """What earlier pages showed of a file."""

    places: frozenset[tuple[int, int]]
    lines: int
    stamp: tuple[int, ...]
    """The file's state on disk at that time."""


def upcoming(files: Sequence[FileHit], served: Mapping[Key, Served], size: PageSize) -> list[FileHit]:
    """The next files in line, at most a page of them."""
    new = (file for file in files if file[:2] not in served)
    unfinished = (file for file in files if (earlier := served.get(file[:2])) and earlier.lines < file.total)
    return list(islice(new if size.names_only else chain(new, unfinished), size.files))


def lines_to_load(files: Sequence[FileHit], served: Mapping[Key, Served], size: PageSize) -> list[tuple[FileHit, int]]:
    """Each file, with how many of its first lines must be at hand for the page to be as full as it can be."""
    room = int(max(1, min(size.lines, size.bytes / _SHORTEST_LINE_BYTES)))
    totals = [file.total for file in files if file.key not in served]
    # New files share the room evenly, and what a small one leaves goes to the larger ones.
    share = FIRST_LINES
    while share < max(totals, default=0) and sum(min(total, share) for total in totals) < room:
        share += max(1, share // 4)
    room -= sum(min(total, FIRST_LINES) for total in totals)
    wanted = []
    for file in files:
        if earlier := served.get(file.key):
            wanted.append((file, earlier.lines + room if room > 0 else 0))
            room -= file.total - earlier.lines
        else:
            wanted.append((file, share))
    return [(file, lines) for file, lines in wanted if lines]


def within_reach(files: Sequence[FileHit], size: PageSize) -> Sequence[FileHit]:
    """The files whose bare first lines fit the page. No other is worth parsing."""
    room = size.bytes
    for position, file in enumerate(files):
        if room < 0:
            return files[:position]
        shortest = sorted(len(span.text.strip()[:200]) + 4 for span in file.spans[: 3 * FIRST_LINES])
        room -= len(file.path) + 2 + sum(shortest[:FIRST_LINES])
    return files
