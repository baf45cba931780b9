"""Orders the files for a report, and chooses the definitions to show of each."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Role, Span, clip
from grepmux_semantic.ranking.candidates import Floats, RepoView
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.ranker import Ranking
from grepmux_semantic.ranking.weights import weighted_sum
from grepmux_semantic.reports.definition_signals import definition_signals
from grepmux_semantic.reports.evidence import Evidence
from grepmux_semantic.reports.file_signals import file_signals
from grepmux_semantic.reports.report import Report

DEFINITIONS = "definitions for a report"

_FIRST_READ = 10
"""The definitions that a reader is expected to look at."""
_MOST_A_FILE = 4
_WIDTH = 110


class ReportRanking(Ranking):
    subject = "files for a report"

    def __init__(self, report: Report, pool: Pool, views: Sequence[RepoView]) -> None:
        super().__init__(pool, views)
        self._evidence = Evidence(report, pool, views)
        self.definition_signals = definition_signals(self._evidence, self.nearness)
        self.showable = pool.definitions["length"] > 0
        """False for what is only a part of another definition, such as a field."""

    @cached_property
    def own_signals(self) -> dict[str, Floats]:
        """Those of the files that need no weights."""
        signals = file_signals(self._evidence, self.definition_signals)
        if self.nearness is not None:
            signals["summary_near"] = 4 * self.nearness.summaries
            if self.nearness.has_chunks:
                signals["best_near"] = 4 * self.nearness.best
        return signals

    @cached_property
    def signals(self) -> dict[str, Floats]:
        return self.own_signals | definition_totals(self._odds, self.pool.definition_file, self.pool.size)

    def spans(self, file: int, lines: Sequence[str], place: int) -> tuple[Span, ...]:
        start, end = self.pool.definition_starts[file : file + 2]
        best = start + np.argsort(-self._odds[start:end], kind="stable")[: self._counts.get(file, 1)]
        spans = tuple(self._span(file, one, lines) for one in best.tolist() if self.showable[one])
        return spans or self._spans.of(file, lines, rivals=False)

    @cached_property
    def _odds(self) -> Floats:
        return np.asarray(np.exp(weighted_sum(DEFINITIONS, self.definition_signals)) * self.showable)

    @cached_property
    def _counts(self) -> Mapping[int, int]:
        return definitions_to_show(self.chances, self._odds, self.pool.definition_starts)

    def _span(self, file: int, definition: int, lines: Sequence[str]) -> Span:
        """Its first line, and the one that holds most of the report."""
        pool, (names, kinds, _) = self.pool, self.pool.details[file].labels
        head, last = (min(line, len(lines)) for line in pool.definitions[["line", "last"]][definition].item())
        own = slice(*np.searchsorted(pool.hit_file, [file, file + 1]))
        numbers, worth = (
            pool.hit_line[own] - pool.line_starts[file],
            pool.shares[pool.hit_word[own]] * pool.hit_strength[own],
        )
        inside = (numbers > head) & (numbers <= last) & (self._evidence.line_owners[pool.hit_line[own]] == definition)
        shown = [head, *([int(np.bincount(numbers[inside], worth[inside]).argmax())] if worth[inside].any() else [])]
        excerpt = tuple((number, clip(lines[number - 1], width=_WIDTH)) for number in shown)
        position = definition - pool.definition_starts[file]
        return Span(head, last, lines[head - 1], Role.CHUNK, names[position], kinds[position], excerpt)


def definition_totals(odds: Floats, files: NDArray[np.intp], size: int) -> dict[str, Floats]:
    """A file's signals that come from the odds of its definitions."""
    best = np.zeros(size)
    np.maximum.at(best, files, odds)
    return {"best_definition": np.log(best + best.max() * 1e-3 + 1e-300) / 3}


def definitions_to_show(chances: Floats, odds: Floats, starts: NDArray[np.integer]) -> dict[int, int]:
    """By file, how many: so that the first ten, read from the top, most likely hold the one that is wanted."""
    files = np.argsort(-chances, kind="stable")[:_FIRST_READ].tolist()
    table = np.zeros((len(files), _MOST_A_FILE))
    for row, file in enumerate(files):
        own = np.sort(odds[starts[file] : starts[file + 1]])[::-1]
        table[row, : len(own)] = chances[file] * own[:_MOST_A_FILE] / max(own.sum(), 1e-300)

    def plan(reached: int) -> tuple[float, NDArray[np.intp]]:
        """Each file that is reached takes one place, and the other places go to the likeliest definitions."""
        others = table[:reached, 1:].ravel()
        taken = np.argsort(-others, kind="stable")[: _FIRST_READ - reached]
        return table[:reached, 0].sum() + others[taken].sum(), taken[others[taken] > 0] // (_MOST_A_FILE - 1)

    _, rows = max(map(plan, range(1, len(files) + 1)), key=lambda planned: planned[0])
    return {file: 1 + int((rows == row).sum()) for row, file in enumerate(files)}
