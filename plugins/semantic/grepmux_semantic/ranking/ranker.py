"""The second pass: a weighted sum of signals orders the candidates."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from grepmux.api import Span
from grepmux_semantic.ranking.candidates import Floats, RepoView
from grepmux_semantic.ranking.nearness import Nearness
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.signals import signals_of
from grepmux_semantic.ranking.spans import Spans
from grepmux_semantic.ranking.weights import weighted_sum

_FAINTEST = 0.25
"""A file that has none of the words is a hit only if a vector of it is this near."""
_WITH_RIVALS = 3
"""Only the first few files may show a second definition."""


class Ranking:
    """For a short question. Files are positions in the pool."""

    subject = "files for a question"

    def __init__(self, pool: Pool, views: Sequence[RepoView]) -> None:
        self.pool, self.views = pool, views
        self.nearness = Nearness(pool, views) if any(view.similarity for view in views) else None
        self.eligible = pool.candidates.by_words.copy()
        if self.nearness is not None:
            self.eligible |= self.nearness.embedded & (self.nearness.best >= _FAINTEST)

    @cached_property
    def signals(self) -> dict[str, Floats]:
        return signals_of(self.pool, self.views) | (self.nearness.signals() if self.nearness else {})

    @cached_property
    def chances(self) -> Floats:
        """For each file, how likely it is to be the answer."""
        total = weighted_sum(self.subject, self.signals)
        odds = np.exp(total - total.max()) * self.eligible
        return np.asarray(odds / max(odds.sum(), 1e-300))

    def order(self, *, by_words: bool = True) -> list[tuple[int, float]]:
        """The files that may answer, best first, each with a score between 0 and 1."""
        scores = self.chances if by_words or self.nearness is None else self.nearness.best * self.nearness.embedded
        return [(file, float(scores[file])) for file in np.argsort(-scores, kind="stable").tolist() if scores[file] > 0]

    def spans(self, file: int, lines: Sequence[str], place: int) -> tuple[Span, ...]:
        """What to show of the file at this place in the order. `lines` is the text that its record was made from."""
        return self._spans.of(file, lines, rivals=place < _WITH_RIVALS)

    @cached_property
    def _spans(self) -> Spans:
        return Spans(self.pool, self.nearness)
