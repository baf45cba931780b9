"""Which files may hold a phrase: a Bloom filter of the bytes around each space.

Every occurrence of a phrase holds all the windows that lie wholly inside it, wherever it starts or ends, so a file
that lacks one of them cannot match. Only ASCII windows are asked for, since only their case is folded here.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_REACH = 3
_BITS_A_WINDOW = 6
_MOST_ASKED = 24
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HIGH_BITS = np.uint64(0x8080808080808080)


def _windows(text: str) -> NDArray[np.uint64]:
    # The Kelvin sign and the long s are the only other characters that ripgrep folds onto ASCII letters.
    data = text.replace("\u212a", "k").replace("\u017f", "s").encode("utf-8", "replace").lower()
    size = len(data) - 2 * _REACH
    if size <= 0:
        return np.empty(0, np.uint64)
    space = np.frombuffer(data, np.uint8) == ord(" ")
    before, centre, after = (space[_REACH + shift :][:size] for shift in (-1, 0, 1))
    eights: NDArray[np.uint64] = np.ndarray((size,), "<u8", data + b"\0", strides=(1,))
    return np.asarray(eights[centre & ~before & ~after] & np.uint64((1 << 8 * (2 * _REACH + 1)) - 1))


def _hashes(windows: NDArray[np.uint64]) -> NDArray[np.int64]:
    return np.unique((windows * _MIXER) >> np.uint64(32)).astype(np.int64)


def filter_of(text: str) -> NDArray[np.uint8]:
    hashes = _hashes(_windows(text))
    bits = np.zeros(8 * (len(hashes) * _BITS_A_WINDOW // 8 + 1), np.bool_)
    bits[hashes % len(bits)] = True
    return np.packbits(bits, bitorder="little")


def probes_of(phrase: str) -> NDArray[np.int64]:
    """What to ask the filters. Empty if the phrase is too short to rule any file out."""
    windows = _windows(phrase)
    return _hashes(windows[(windows & _HIGH_BITS) == 0])[:_MOST_ASKED]


class Filters:
    """Many files' filters, asked at once."""

    def __init__(self, filters: Sequence[NDArray[np.uint8]]) -> None:
        sizes = np.array([len(one) for one in filters], np.int64)
        self._bytes = np.concatenate(filters)
        self._starts = np.cumsum(sizes) - sizes
        self._bits = 8 * sizes

    def passing(self, probes: NDArray[np.int64]) -> NDArray[np.intp]:
        """The positions of the filters that hold every probe."""
        left = np.arange(len(self._bits))
        for probe in probes:
            bit = probe % self._bits[left]
            left = left[(self._bytes[self._starts[left] + (bit >> 3)] >> (bit & 7)) & 1 == 1]
        return left
