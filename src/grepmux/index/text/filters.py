"""Making the Bloom filters of texts. Only here is numpy needed, so the gateway never loads it for text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from grepmux.api import decode
from grepmux.api.text import WIDE_BOMS
from grepmux.index.text.grams import MULTIPLIERS, fold

_MAX_SHARE_OF_SOURCE = 0.15
_MIN_BITS = 64
# numpy's temporaries for so many bytes stay in the processor's cache.
_CHUNK_BYTES = 1 << 15


def filter_rows(texts: Sequence[bytes]) -> tuple[int, bytes]:
    """The bits of each filter, and that many rows, each with one bit of every text's filter."""
    row_bytes, size = (len(texts) + 7) // 8, sum(map(len, texts))
    # The number of different grams grows more slowly than a text does.
    wanted = 12 * (size / len(texts)) ** 0.75
    bits = max(_MIN_BITS, int(min(wanted, _MAX_SHARE_OF_SOURCE * size / row_bytes)))
    by_column = np.zeros((row_bytes, bits), np.uint8)
    for column, text in enumerate(texts):
        by_column[column // 8] |= _filter_of(text, bits, 1 << column % 8)
    return bits, by_column.T.tobytes()


def _filter_of(data: bytes, bits: int, value: int) -> NDArray[np.uint8]:
    """A byte for each bit of a text's filter: `value` where the bit is set."""
    own = np.zeros(bits, np.uint8)
    folded = data.lower() if data.isascii() else b"\n".join(map(fold, _readings(data)))
    # The padding lets the last three bytes be read as four.
    fours = np.ndarray((max(0, len(folded) - 2),), "<u4", folded + b"\0\0\0\0", strides=(1,))
    for start in range(0, len(fours), _CHUNK_BYTES):
        chunk = fours[start : start + _CHUNK_BYTES].copy()
        for length, grams in ((4, chunk), (3, chunk & 0xFFFFFF)):
            grams *= np.uint32(MULTIPLIERS[length])
            numbers = np.multiply(grams, bits, dtype=np.int64)
            numbers >>= 32
            own[numbers] = value
    return own


def _readings(data: bytes) -> set[str]:
    """The texts as which a file may be searched: ripgrep's reading of it, and the gateway's."""
    codec = ("utf-16", "replace") if data.startswith(WIDE_BOMS) else ("utf-8", "surrogateescape")
    return {data.decode(*codec), decode(data)}
