"""What a report says about the candidates, worked out once for the signals of both files and definitions."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from grepmux_semantic.lexical.record import LineKind
from grepmux_semantic.lexical.words import Field
from grepmux_semantic.ranking.candidates import Floats, RepoView
from grepmux_semantic.ranking.english import report_fillers
from grepmux_semantic.ranking.pool import Pool, postings
from grepmux_semantic.ranking.question import weight_of
from grepmux_semantic.reports.mentions import Mention, files_mentioned
from grepmux_semantic.reports.report import Report
from grepmux_semantic.reports.sections import Section

_FEWEST_QUOTED = 3


class Evidence:
    def __init__(self, report: Report, pool: Pool, views: Sequence[RepoView]) -> None:
        self.report, self.pool, self.views = report, pool, views
        self.size = len(pool.definitions)
        owners = np.concatenate([one.line_owners for one in pool.details])
        offsets = np.repeat(pool.definition_starts[:-1], np.diff(pool.line_starts))
        self.line_owners = np.where(owners >= 0, owners + offsets, self.size)
        """Lines outside any definition belong to one more, past the last."""
        positions = {(file.view, file.path): at for at, file in enumerate(pool.candidates.files)}
        self.mentioned: list[tuple[Mention, int, float]] = [
            (mention, positions[number, path], certainty)
            for number, view in enumerate(views)
            for mention, slot, certainty in files_mentioned(report.mentions, view.corpus)
            if (number, path := view.corpus.entries[slot].path) in positions
        ]

    def shares(self, *sections: Section) -> Floats:
        """Each word's part in these sections. A section with little to say has shares that add up to little."""
        counts = self.report.word_counts[list(sections)].sum(0)
        worth = np.sqrt(counts) * self.pool.candidates.rarity * self._meaningful
        return np.asarray(worth / max(worth.sum(), 8))

    def named_in(self, *sections: Section) -> Floats:
        """For each of the pool's `defined`: how surely these sections mean that very definition."""
        pool, counts = self.pool, self.report.name_counts[list(sections)].sum(0)
        worth = counts / (counts + 1) * np.where(self.report.sure, 2, 0.6) * pool.candidates.name_rarity**2
        return np.asarray(worth[pool.defined_name] * np.where(pool.spelled_alike, 1, 0.3))

    def by_definition(self, definitions: NDArray[np.intp], values: Floats) -> Floats:
        """For each definition, the highest of its values, or 0."""
        result = np.zeros(self.size + 1)
        np.maximum.at(result, definitions, values)
        return result[:-1]

    @cached_property
    def frames(self) -> list[tuple[Mention, int, float]]:
        """Those in the candidates, each worth less than the one within it."""
        frames = [one for one in self.mentioned if one[0].section is Section.FRAME]
        depths = {mention: depth for depth, mention in enumerate(dict.fromkeys(mention for mention, *_ in frames))}
        return [(mention, file, certainty / (1 + depths[mention] / 2)) for mention, file, certainty in frames]

    @cached_property
    def quoted(self) -> tuple[NDArray[np.intp], Floats]:
        """The lines that share several words with one line of the report, and how telling those are together."""
        pool, stems = self.pool, [word.stem for word in self.report.words]
        quotes = np.array([[own in quote for quote in self.report.quotes] for own in stems], np.float32)
        busy = np.bincount(pool.hit_line, minlength=len(self.line_owners)) >= _FEWEST_QUOTED
        busy[: len(pool.line_kinds)] &= pool.line_kinds == LineKind.CODE
        lines, kept = np.flatnonzero(busy), busy[pool.hit_line]
        held = np.zeros((len(lines), len(stems)), np.float32)
        held[np.searchsorted(lines, pool.hit_line[kept]), pool.hit_word[kept]] = 1
        # The parts of one identifier come together anyway, so the whole does not count again.
        weighted = quotes * (pool.candidates.rarity * pool.single)[:, None].astype(np.float32)
        shared = held @ weighted
        scores = shared * shared / (weighted.sum(0) + 4) * (held @ quotes >= _FEWEST_QUOTED)
        return lines, np.tanh(scores.max(1, initial=0) / 12)

    @cached_property
    def callers(self) -> tuple[NDArray[np.intp], Floats]:
        """The lines that call a name of the report, and how much that says."""
        pool, report = self.pool, self.report
        which, files, lines = postings(pool.details, report.name_terms ^ np.uint32(Field.CALLS))
        worth = report.name_weights / 0.15 / np.sqrt(np.bincount(which, minlength=len(report.names)) + 2)
        return np.minimum(lines + pool.line_starts[files], len(self.line_owners) - 1), worth[which]

    def callees(self, worth: Floats, most: int = 10) -> Floats:
        """For each definition, how much it is called by those with the highest `worth`. Calls go by name."""
        pool, result = self.pool, np.zeros(self.size)
        distinct, which, namesakes = np.unique(pool.definitions["name"], return_inverse=True, return_counts=True)
        for caller in np.argsort(-worth, kind="stable")[:most].tolist():
            if worth[caller] > 0:
                file = pool.definition_file[caller]
                terms = pool.details[file].names_called(*pool.definitions[["line", "last"]][caller].item())
                at = np.minimum(np.searchsorted(distinct, terms), len(distinct) - 1)
                called = np.zeros(len(distinct))
                called[at[distinct[at] == terms]] = 1
                # Of several definitions of a name, the one in the caller's own file is likely meant.
                shares = called[which] * np.where(pool.definition_file == file, 1, 1 / namesakes[which])
                shares[caller] = 0
                result += worth[caller] * shares / np.sqrt(called.sum() + 1)
        return result

    @cached_property
    def _meaningful(self) -> Floats:
        return np.array([0.3 if word.stem in report_fillers() else weight_of(word.text) for word in self.report.words])
