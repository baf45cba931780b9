"""All that ranking knows about one file's text. It depends on the content alone, so it is stored by digest."""

import marshal
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray


class LineKind(IntEnum):
    CODE = 0
    COMMENT = 1
    IMPORT = 2
    TEST = 3
    """In a source file's own test module."""


class Rank(IntEnum):
    """How much a definition of some kind says about its file."""

    VALUE = 0
    MEMBER = 1
    FUNCTION = 2
    TYPE = 3


RANKS = {
    **dict.fromkeys(("class", "interface", "struct", "enum", "trait", "type", "module"), Rank.TYPE),
    **dict.fromkeys(("function", "macro"), Rank.FUNCTION),
    "method": Rank.MEMBER,
}

CHUNK = np.dtype([("first", "<i4"), ("last", "<i4"), ("length", "<i4"), ("definition", "<i4")])
"""`length` counts terms. `definition` is a position among the file's definitions, or -1."""

DEFINITION = np.dtype([("line", "<i4"), ("last", "<i4"), ("spelling", "<u4"), ("rank", "u1"), ("parts", "u1")])
"""`spelling` is the hash of the name as it is written."""


@dataclass(frozen=True)
class Summary:
    """The part of a record that stays in memory for every file, to find the candidates."""

    terms: NDArray[np.uint32]
    """Sorted, and salted with their field."""
    counts: NDArray[np.uint16]
    phrases: NDArray[np.uint8]
    length: int
    chunks: int
    generated: bool
    """The text says so, or is minified."""

    def pack(self) -> bytes:
        arrays = (self.terms, self.counts, self.phrases)
        return marshal.dumps((*(array.tobytes() for array in arrays), self.length, self.chunks, self.generated))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        terms, counts, phrases, *numbers = marshal.loads(packed)
        arrays = np.frombuffer(terms, np.uint32), np.frombuffer(counts, np.uint16), np.frombuffer(phrases, np.uint8)
        return cls(*arrays, *numbers)


@dataclass(frozen=True)
class Detail:
    """The part that is read only for a question's candidates."""

    terms: NDArray[np.uint32]
    counts: NDArray[np.uint16]
    places: NDArray[np.unsignedinteger]
    """For each term in turn, `counts` places: lines for the text, positions among `definitions` for the names."""
    line_kinds: NDArray[np.uint8]
    """By line number, so the first is unused."""
    chunks: NDArray[np.void]
    definitions: NDArray[np.void]
    packed_labels: bytes

    @cached_property
    def labels(self) -> tuple[list[str], list[str], list[str | None]]:
        """The definitions' dotted names and kinds, and the chunks' symbols. Unpacked only for the files shown."""
        names, kinds, symbols = marshal.loads(self.packed_labels)
        return names, kinds, symbols

    def pack(self) -> bytes:
        arrays = (self.terms, self.counts, self.places, self.line_kinds, self.chunks, self.definitions)
        return marshal.dumps((*(array.tobytes() for array in arrays), self.places.itemsize, self.packed_labels))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        terms, counts, places, line_kinds, chunks, definitions, width, labels = marshal.loads(packed)
        return cls(
            np.frombuffer(terms, np.uint32),
            np.frombuffer(counts, np.uint16),
            np.frombuffer(places, f"u{width}"),
            np.frombuffer(line_kinds, np.uint8),
            np.frombuffer(chunks, CHUNK),
            np.frombuffer(definitions, DEFINITION),
            labels,
        )
