"""All that ranking knows about one file's text. It is stored under the file's name and digest."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from grepmux_semantic.lexical.words import Field


class LineKind(IntEnum):
    CODE = 0
    COMMENT = 1
    IMPORT = 2
    TEST = 3
    """In a source file's own test module."""


class Sort(IntEnum):
    """Kinds of definition, grouped by how much they say about their file."""

    VALUE = 0
    MEMBER = 1
    FUNCTION = 2
    TYPE = 3


SORTS = {
    **dict.fromkeys(("class", "interface", "struct", "enum", "trait", "type", "module"), Sort.TYPE),
    **dict.fromkeys(("function", "macro"), Sort.FUNCTION),
    "method": Sort.MEMBER,
}

CHUNK = np.dtype([("first", "<i4"), ("last", "<i4"), ("length", "<i4"), ("definition", "<i4")])
"""`length` counts terms. `definition` is a position among the file's definitions, or -1."""

DEFINITION = np.dtype(
    [
        ("line", "<i4"),
        ("last", "<i4"),
        ("spelling", "<u4"),  # The hash of its name as it is written.
        ("name", "<u4"),  # The hash of its folded name.
        ("parent", "<u4"),  # The same for what it belongs to, or 0.
        ("length", "<i4"),  # The terms on the lines that it owns.
        ("sort", "u1"),
        ("parts", "u1"),  # Of its name.
    ]
)


@dataclass(frozen=True)
class TermCounts:
    """The part of a record that stays in memory for every file, to find the candidates."""

    terms: NDArray[np.uint32]
    """Sorted, and salted with their field."""
    counts: NDArray[np.uint16]
    length: int
    chunks: int
    generated: bool
    """The text says so, or is minified."""
    secret: bool = False
    """The text holds a credential. Such a record is empty."""

    def pack(self) -> bytes:
        numbers = np.array([self.length, self.chunks, self.generated, self.secret], "<i4")
        return _joined([self.terms.tobytes(), self.counts.tobytes(), numbers.tobytes()])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        terms, counts, numbers = _split(packed, 3)
        length, chunks, generated, secret = np.frombuffer(numbers, "<i4").tolist()
        arrays = np.frombuffer(terms, np.uint32), np.frombuffer(counts, np.uint16)
        return cls(*arrays, length, chunks, bool(generated), bool(secret))


@dataclass(frozen=True)
class TermPlaces:
    """The part that is read only for a question's candidates."""

    terms: NDArray[np.uint32]
    counts: NDArray[np.uint16]
    places: NDArray[np.unsignedinteger]
    """For each term in turn, `counts` places: positions among `definitions` for the names, else lines."""
    line_kinds: NDArray[np.uint8]
    """By line number, so the first is unused."""
    line_owners: NDArray[np.int32]
    """By line number: the position of the definition that the line is a part of, or -1."""
    chunks: NDArray[np.void]
    definitions: NDArray[np.void]
    packed_labels: bytes

    @cached_property
    def labels(self) -> tuple[list[str], list[str], list[str | None]]:
        """The definitions' dotted names and kinds, and the chunks' symbols. Unpacked only for the files shown."""
        names, kinds, symbols = json.loads(self.packed_labels)
        return names, kinds, symbols

    def names_called(self, head: int, last: int) -> NDArray[np.uint32]:
        """The hashes of the folded names that are called below the line `head`, among numbers that are no name's."""
        terms = np.repeat(self.terms, self.counts)[(self.places > head) & (self.places <= last)]
        return np.unique(terms) ^ np.uint32(Field.CALLS)

    def pack(self) -> bytes:
        arrays = (
            self.terms,
            self.counts,
            self.places,
            self.line_kinds,
            self.line_owners,
            self.chunks,
            self.definitions,
        )
        return _joined([*(array.tobytes() for array in arrays), self.packed_labels, bytes([self.places.itemsize])])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        terms, counts, places, line_kinds, line_owners, chunks, definitions, labels, width = _split(packed, 9)
        return cls(
            np.frombuffer(terms, np.uint32),
            np.frombuffer(counts, np.uint16),
            np.frombuffer(places, np.uint16 if width == b"\2" else np.uint32),
            np.frombuffer(line_kinds, np.uint8),
            np.frombuffer(line_owners, np.int32),
            np.frombuffer(chunks, CHUNK),
            np.frombuffer(definitions, DEFINITION),
            labels,
        )


def _joined(fields: Sequence[bytes]) -> bytes:
    """The fields' sizes, then the fields. Reading that back builds no objects, so it is safe on any bytes."""
    return b"".join([np.array([len(field) for field in fields], "<u4").tobytes(), *fields])


def _split(packed: bytes, count: int) -> list[bytes]:
    edges = list(accumulate(np.frombuffer(packed, "<u4", count).tolist(), initial=4 * count))
    if edges[-1] != len(packed):
        raise ValueError("a damaged record")
    return [packed[start:end] for start, end in pairwise(edges)]
