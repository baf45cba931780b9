"""The second pass: a weighted sum of signals orders the candidates. `tests/bench/fit_ranker.py` fits the weights."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from grepmux_semantic.ranking.candidates import Floats, RepoView
from grepmux_semantic.ranking.nearness import Nearness
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.signals import signals_of
from grepmux_semantic.ranking.spans import Spans

WEIGHTS = Path(__file__).with_name("weights.json")

_FAINTEST = 0.25
"""A file that has none of the words is a hit only if a vector of it is this near."""
# One signal of each kind of evidence that may be absent.
_MARKS = {"history": "activity", "summaries": "summary_near", "chunks": "best_near"}


def evidence_in(signals: Iterable[str]) -> str:
    """Each combination of evidence has weights of its own."""
    names = set(signals)
    return "+".join(["words", *(kind for kind, mark in _MARKS.items() if mark in names)])


@cache
def _weights() -> Mapping[str, Mapping[str, float]]:
    weights: Mapping[str, Mapping[str, float]] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return weights


class Ranking:
    """Files are positions in the pool."""

    def __init__(self, pool: Pool, views: Sequence[RepoView]) -> None:
        self.pool = pool
        self.nearness = Nearness(pool, views) if any(view.similarity for view in views) else None
        self.signals = signals_of(pool, views)
        self.eligible = pool.candidates.by_words.copy()
        if self.nearness is not None:
            self.signals |= self.nearness.signals()
            self.eligible |= self.nearness.embedded & (self.nearness.best >= _FAINTEST)
        self.spans = Spans(pool, self.nearness)

    def order(self, *, by_words: bool = True) -> list[tuple[int, float]]:
        """The files that may answer, best first, each with a score between 0 and 1."""
        scores: Floats
        if by_words or self.nearness is None:
            weights = _weights()[evidence_in(self.signals)]
            total = np.sum([weight * self.signals[name] for name, weight in weights.items()], axis=0)
            odds = np.exp(total - total.max()) * self.eligible
            scores = odds / max(odds.sum(), 1e-300)
        else:
            scores = self.nearness.best * self.nearness.embedded
        return [(file, float(scores[file])) for file in np.argsort(-scores, kind="stable").tolist() if scores[file] > 0]
