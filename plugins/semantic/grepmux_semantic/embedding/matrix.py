"""A repository's vectors in one matrix of bytes, and how like a question its files are."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grepmux_semantic.embedding.embedder import Vectors
from grepmux_semantic.lexical.corpus import Corpus

_EXACT_ROWS = 3000
"""So many rows are compared exactly. In a larger matrix the signs of the components pick them."""
_BLOCK = 2048


def quantized(vectors: Vectors) -> NDArray[np.int8]:
    """Only a vector's direction matters, so each is scaled to fill a byte."""
    peaks = np.maximum(np.abs(vectors).max(1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), np.int8)


class FileVectors(NamedTuple):
    key: int
    """Of the record whose text was embedded."""
    positions: NDArray[np.int32]
    """Of each row's chunk."""
    rows: NDArray[np.int8]


class Matrix:
    """The vectors of one kind of passage."""

    def __init__(self, files: Mapping[str, FileVectors]) -> None:
        filled = {path: one for path, one in files.items() if len(one.rows)}
        self._rows = np.concatenate([one.rows for one in filled.values()] or [np.zeros((0, 0), np.int8)])
        self._starts = np.cumsum([0, *(len(one.rows) for one in filled.values())])
        self._paths = list(filled)
        self.files = dict(files)
        for path, start, end in zip(filled, self._starts, self._starts[1:], strict=False):
            self.files[path] = filled[path]._replace(rows=self._rows[start:end])
        self.size, self.width = self._rows.shape
        # Signs are taken about the mean, since some models put all their vectors on one side.
        self._mean = self._rows[:: self.size // _BLOCK + 1].sum(0) / max(1, min(self.size, _BLOCK))
        self._signs = np.zeros((-(-self.width // 64), self.size), np.uint64)
        for start in range(0, self.size, _BLOCK):
            self._signs[:, start : start + _BLOCK] = self._signs_of(self._rows[start : start + _BLOCK]).T

    def nearest(self, vector: Vectors) -> dict[str, float]:
        """The best cosine of each of the files with the nearest rows."""
        rows = np.arange(self.size)
        if self.size > _EXACT_ROWS:
            distances = np.zeros(self.size, np.uint16)
            for column, signs in zip(self._signs, self._signs_of(quantized(vector[None]))[0], strict=True):
                distances += np.bitwise_count(column ^ signs)
            reach = np.searchsorted(np.cumsum(np.bincount(distances)), _EXACT_ROWS // 2)
            rows = np.flatnonzero(distances <= reach)[: 2 * _EXACT_ROWS]
        best = np.zeros(len(self._paths))
        np.maximum.at(best, np.searchsorted(self._starts, rows, "right") - 1, cosines(self._rows[rows], vector))
        return {self._paths[file]: best[file] for file in np.flatnonzero(best).tolist()}

    def _signs_of(self, rows: NDArray[np.int8]) -> NDArray[np.uint64]:
        above = np.zeros((len(rows), 64 * len(self._signs)), np.bool_)
        above[:, : self.width] = rows > self._mean.astype(np.int8)
        return np.packbits(above, axis=1).view(np.uint64)


def cosines(rows: NDArray[np.int8], vector: Vectors) -> NDArray[np.float64]:
    result = np.zeros(len(rows))
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK].astype(np.float32)
        norms = np.sqrt(np.einsum("ij,ij->i", block, block)) * np.linalg.norm(vector)
        result[start : start + _BLOCK] = np.einsum("ij,j->i", block, vector) / np.maximum(norms, 1e-12)
    return result


class Similarity(NamedTuple):
    """A question's vector beside a repository's."""

    vector: Vectors
    summaries: Matrix
    chunks: Matrix | None

    def roughly(self, corpus: Corpus) -> NDArray[np.float64]:
        """A cosine for each slot; 0 for the files that are not among the nearest."""
        scores = np.zeros(len(corpus.entries))
        for matrix in filter(None, (self.summaries, self.chunks)):
            for path, cosine in matrix.nearest(self.vector).items():
                if (slot := corpus.slots.get(path)) is not None:
                    scores[slot] = max(scores[slot], cosine)
        return scores
