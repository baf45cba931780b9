"""The inverted index of one repository, in memory.

A corpus never changes: an update makes a new one that shares its segments, so a search needs no lock. Nothing that a
search sees depends on how the files are spread over segments.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Category, category_of
from grepmux_semantic.lexical.record import TermCounts
from grepmux_semantic.lexical.words import WORD, Field, terms_of

SEGMENT_FILES = 2048
"""Bounds the memory and the time that making one segment takes."""


class IndexedFile(NamedTuple):
    path: str
    key: int
    """Of its record in the store."""


@lru_cache(maxsize=1 << 12)
def _path_terms(piece: str) -> frozenset[int]:
    return frozenset(term ^ Field.PATH for word in WORD.findall(piece.replace("-", "_")) for term in terms_of(word))


def _category(entry: IndexedFile, summary: TermCounts) -> Category:
    # Gettext's catalogues repeat the source's messages once for each language.
    return Category.GENERATED if summary.generated or entry.path.endswith(".po") else category_of(entry.path)


class Segment:
    def __init__(self, entries: Sequence[IndexedFile], summaries: Sequence[TermCounts]) -> None:
        self.entries = entries
        self.lengths = np.array([summary.length for summary in summaries], np.float32)
        self.chunks = np.array([summary.chunks for summary in summaries], np.int32)
        self.categories = np.array(list(map(_category, entries, summaries)), np.uint8)
        self.secret = np.array([summary.secret for summary in summaries], np.bool_)
        in_paths = [frozenset[int]().union(*map(_path_terms, entry.path.rsplit("/", 3)[-3:])) for entry in entries]
        path_terms = np.array([term for terms in in_paths for term in terms], np.uint32)
        sizes = [*(len(summary.terms) for summary in summaries), *map(len, in_paths)]
        # One sort of packed integers is far quicker than sorting three columns by one.
        rows = np.concatenate([*(summary.terms for summary in summaries), path_terms]).astype("<u8")
        rows <<= np.uint64(32)
        columns = rows.view("<u2").reshape(-1, 4)
        columns[:, 1] = np.repeat(np.tile(np.arange(len(entries), dtype=np.uint16), 2), sizes)
        columns[:, 0] = np.concatenate([*(summary.counts for summary in summaries), np.ones(len(path_terms), "u2")])
        rows.sort()
        terms = rows.view("<u4")[1::2]
        starts = np.flatnonzero(np.diff(terms, prepend=~terms[:1]))
        self._terms = terms[starts]
        self._starts = np.append(starts, len(terms)).astype(np.int32)
        self._files = columns[:, 1].copy()
        self._counts = np.minimum(columns[:, 0], 255).astype(np.uint8)

    def postings(self, terms: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.uint16], NDArray[np.uint8]]:
        """For each occurrence of one of `terms` in a file: which term, which file, and on how many lines."""
        first = self._starts[np.searchsorted(self._terms, terms, "left")]
        last = self._starts[np.searchsorted(self._terms, terms, "right")]
        which, rows = spread(first, last - first)
        return which, self._files[rows], self._counts[rows]


def spread(starts: NDArray[np.integer], sizes: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For every element of some ranges: which range it is in, and its position."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (starts - np.cumsum(sizes) + sizes)[which]


class Corpus:
    """Files are known by their slot: their position among all the segments' entries, dead ones included."""

    def __init__(self, segments: Sequence[Segment] = (), alive: Sequence[NDArray[np.bool_]] = ()) -> None:
        self._segments, self._alive = segments, alive
        self.entries = [entry for segment in segments for entry in segment.entries]
        self.alive = np.concatenate([np.empty(0, np.bool_), *alive])
        self.lengths = np.concatenate([np.empty(0, np.float32), *(segment.lengths for segment in segments)])
        self.chunks = np.concatenate([np.empty(0, np.int32), *(segment.chunks for segment in segments)])
        self.categories = np.concatenate([np.empty(0, np.uint8), *(segment.categories for segment in segments)])

    @cached_property
    def slots(self) -> Mapping[str, int]:
        """By path, for the living files."""
        return {self.entries[slot].path: slot for slot in np.flatnonzero(self.alive).tolist()}

    @cached_property
    def slots_by_title(self) -> Mapping[str, Sequence[int]]:
        """By a file's name without its ending. One such as `__init__.py` goes by its folder's name too."""
        slots: dict[str, list[int]] = {}
        for path, slot in self.slots.items():
            folder, _, name = path.rpartition("/")
            title = name.rpartition(".")[0]
            slots.setdefault(title, []).append(slot)
            if title in ("__init__", "index", "mod"):
                slots.setdefault(folder.rpartition("/")[2], []).append(slot)
        return slots

    def living(self) -> list[IndexedFile]:
        return [self.entries[slot] for slot in self.slots.values()]

    def updated(self, removed: Collection[str], added: Sequence[Segment] = ()) -> Self:
        """Without the paths `removed`, and with the files of `added` in place of any older versions."""
        alive = self.alive.copy()
        gone = [*removed, *(entry.path for segment in added for entry in segment.entries)]
        alive[[self.slots[path] for path in gone if path in self.slots]] = False
        pairs = [(segment, alive[start : start + len(segment.entries)]) for segment, start in self._placed()]
        # A secret file is dead from the start, so neither ranking nor embedding ever meets it.
        pairs += [(segment, ~segment.secret) for segment in added]
        pairs = [(segment, living) for segment, living in pairs if living.any()]
        return type(self)([segment for segment, _ in pairs], [living for _, living in pairs])

    def fragmented(self, most: int = 8) -> list[IndexedFile]:
        """The files of the thinly filled segments, once there are more than `most` of those. Add them again."""
        pairs = zip(self._segments, self._alive, strict=True)
        thin = [(segment, living) for segment, living in pairs if living.sum() < SEGMENT_FILES // 4]
        if len(thin) <= most:
            return []
        return [segment.entries[position] for segment, living in thin for position in np.flatnonzero(living).tolist()]

    def postings(self, terms: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.uint8]]:
        """Like `Segment.postings`, by slot and for the living files."""
        found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.uint8))]
        for segment, start in self._placed():
            which, files, counts = segment.postings(terms)
            found.append((which, files.astype(np.intp) + start, counts))
        which, slots, counts = (np.concatenate(column) for column in zip(*found, strict=True))
        living = self.alive[slots]
        return which[living], slots[living], counts[living]

    def spread_of(self, terms: NDArray[np.uint32]) -> NDArray[np.intp]:
        """How many files hold each term."""
        distinct, which = np.unique(terms, return_inverse=True)
        return np.bincount(self.postings(distinct)[0], minlength=len(distinct))[which]

    def _placed(self) -> Iterator[tuple[Segment, int]]:
        start = 0
        for segment in self._segments:
            yield segment, start
            start += len(segment.entries)
