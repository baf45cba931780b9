"""How near the candidates' vectors are to the question's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Category
from grepmux_semantic.embedding.matrix import Matrix, cosines
from grepmux_semantic.ranking.candidates import Floats, RepoView
from grepmux_semantic.ranking.pool import Pool

_SHARPNESS = 15
_MATCHED = 0.5
"""Once a chunk holds this much of the question, its words are a fair guide."""
_ASIDE = 0.03


class Nearness:
    def __init__(self, pool: Pool, views: Sequence[RepoView]) -> None:
        self._pool, self._scopes = pool, views
        self.has_chunks = any(view.similarity and view.similarity.chunks for view in views)
        files, _, near = self._compare([view.similarity and view.similarity.summaries for view in views])
        self.embedded = np.bincount(files, minlength=pool.size) > 0
        # A file without a vector is neither helped nor hurt by that.
        self.summaries: Floats = np.full(pool.size, near.mean() if len(near) else 0.0)
        self.summaries[files] = near
        self._files, chunks, self._near = self._compare([one.similarity and one.similarity.chunks for one in views])
        self.chunks: Floats = np.zeros(len(pool.chunks))
        self.chunks[chunks[chunks >= 0]] = self._near[chunks >= 0]
        self.best = np.maximum(self.summaries, pool.best(self._files, self._near))

    def signals(self) -> dict[str, Floats]:
        signals = {"summary_near": self.summaries}
        if self.has_chunks:
            size, top = self._pool.size, self.best.max()
            mass = np.exp(_SHARPNESS * (self.summaries - top))
            mass += np.bincount(self._files, np.exp(_SHARPNESS * (self._near - top)), size)
            signals |= {"best_near": self.best, "soft_near": np.log(mass) / _SHARPNESS, "much_near": np.log1p(mass)}
        # The less of the question any file holds, the more the vectors must decide.
        near = (self.best + self.summaries) / 2 - _ASIDE * (self._pool.candidates.categories != Category.SOURCE)
        signals["near_for_unmatched"] = near * max(0.0, _MATCHED - self._pool.held.max())
        return signals

    def _compare(self, matrices: Sequence[Matrix | None]) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        """For each vector of a candidate: its file, its chunk, and its cosine.

        An edited file keeps its old vectors until the new ones are made, but their chunks are then unknown: -1.
        """
        files, chunks, rows = [np.empty(0, np.intp)], [np.empty(0, np.intp)], []
        for position, file in enumerate(self._pool.candidates.files):
            if (matrix := matrices[file.view]) and (held := matrix.files.get(file.path)) and len(held.rows):
                files.append(np.full(len(held.rows), position))
                first = self._pool.chunk_starts[position]
                chunks.append(held.positions + first if held.key == file.key else np.full(len(held.rows), -1))
                rows.append(held.rows)
        vector = next(view.similarity.vector for view in self._scopes if view.similarity)
        near = cosines(np.concatenate(rows), vector) if rows else np.empty(0)
        return np.concatenate(files), np.concatenate(chunks), near
