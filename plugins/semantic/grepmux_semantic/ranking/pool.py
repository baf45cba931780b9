"""The candidates' records laid end to end, so that each signal is a few array operations for all of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from grepmux_semantic.lexical.corpus import spread
from grepmux_semantic.lexical.record import CHUNK, DEFINITION, TermPlaces
from grepmux_semantic.lexical.words import Field, hashed
from grepmux_semantic.ranking.candidates import Candidates, Floats, saturated
from grepmux_semantic.ranking.question import Question

_TYPICAL_CHUNK = 120
# What a word counts for, by the `LineKind` of its line.
_LINE_WEIGHTS = np.array([1.0, 1.0, 0.25, 0.25])


class Pool:
    """Lines, chunks and definitions are numbered through all the files."""

    def __init__(self, question: Question, candidates: Candidates, details: Sequence[TermPlaces]) -> None:
        self.question, self.candidates, self.details = question, candidates, details
        self.size = len(details)
        self.line_starts = np.cumsum([0, *(len(one.line_kinds) for one in details)])
        self.chunk_starts = np.cumsum([0, *(len(one.chunks) for one in details)])
        self.definition_starts = np.cumsum([0, *(len(one.definitions) for one in details)])
        self.line_kinds = np.concatenate([one.line_kinds for one in details])
        # Joined as bytes: numpy is slow to concatenate arrays that have fields.
        self.chunks = np.frombuffer(b"".join([one.chunks.tobytes() for one in details]), CHUNK)
        self.definitions = np.frombuffer(b"".join([one.definitions.tobytes() for one in details]), DEFINITION)
        self.chunk_file = np.repeat(np.arange(self.size), np.diff(self.chunk_starts))
        self.definition_file = np.repeat(np.arange(self.size), np.diff(self.definition_starts))
        self._chunk_lines = self.chunks["first"] + self.line_starts[self.chunk_file]
        self.definition_chunk = self.chunk_of(self.definitions["line"] + self.line_starts[self.definition_file])

        terms, words, strengths = question.forms
        asked = [terms, terms ^ np.uint32(Field.NAME), question.name_terms ^ np.uint32(Field.DEFINES)]
        which, files, places = postings(details, np.concatenate(asked))
        text, whole = which < len(terms), which >= 2 * len(terms)
        part = ~text & ~whole
        self.hit_file, self.hit_word = files[text], words[which[text]]
        self.hit_line = places[text] + self.line_starts[self.hit_file]
        self.hit_kind = self.line_kinds[np.minimum(self.hit_line, len(self.line_kinds) - 1)]
        self.hit_strength = strengths[which[text]] * _LINE_WEIGHTS[self.hit_kind]
        forms = which[part] - len(terms)
        self._name_hits = self.definition_of(files[part], places[part]), words[forms], strengths[forms]
        self.defined = self.definition_of(files[whole], places[whole])
        """The definitions that have one of the question's names."""
        self.defined_name = which[whole] - 2 * len(terms)

        self.single = np.array([not word.joined for word in question.words], np.bool_)
        self.weights: Floats = np.array([word.weight for word in question.words], np.float64)
        weighted = candidates.rarity * self.weights
        self.shares: Floats = weighted / max(weighted.sum(), 1e-9)
        """Each word's part in the question. Guessed pairs have none."""

    def chunk_of(self, lines: NDArray[np.integer]) -> NDArray[np.intp]:
        return np.maximum(np.searchsorted(self._chunk_lines, lines, "right") - 1, 0)

    def definition_of(self, files: NDArray[np.intp], places: NDArray[np.intp]) -> NDArray[np.intp]:
        """Kept within bounds, since two fields' terms may share a hash."""
        return np.asarray(np.minimum(places + self.definition_starts[files], len(self.definitions) - 1))

    def table(self, rows: NDArray[np.intp], words: NDArray[np.intp], values: Floats, height: int) -> Floats:
        width = len(self.question.words)
        return np.bincount(rows * width + words, values, height * width).astype(np.float64).reshape(height, width)

    def best(self, files: NDArray[np.intp], values: Floats) -> Floats:
        """For each file, the highest of its values, or 0."""
        result = np.zeros(self.size)
        np.maximum.at(result, files, values)
        return result

    def summed(self, files: NDArray[np.intp], values: Floats) -> Floats:
        """For each file, the sum of its values or rows."""
        result = np.zeros((self.size, *values.shape[1:]))
        np.add.at(result, files, values)
        return result

    @cached_property
    def in_chunks(self) -> Floats:
        return self.table(self.chunk_of(self.hit_line), self.hit_word, self.hit_strength, len(self.chunks))

    @cached_property
    def chunk_scores(self) -> Floats:
        """BM25 among the pool's chunks, where a word that is all over the likely files tells little."""
        spread = (self.in_chunks > 0).sum(0)
        rarity = np.log(1 + len(self.chunks) / (spread + 0.5)) * (spread > 0) * self.weights
        counts = saturated(self.in_chunks, self.chunks["length"][:, None] / _TYPICAL_CHUNK, b=0.5)
        return np.asarray(counts @ (rarity / max(rarity.sum(), 1e-9)))

    @cached_property
    def held(self) -> Floats:
        """For each file, the most of the question that one chunk holds. Words that no file has count against it."""
        rarity = self.candidates.rarity
        worth = self.weights * np.where(rarity > 0, rarity, np.log(self.candidates.total + 2))
        return self.best(self.chunk_file, np.minimum(self.in_chunks, 1) @ (worth / max(worth.sum(), 1e-9)))

    @cached_property
    def name_words(self) -> tuple[NDArray[np.intp], Floats, Floats]:
        """The definitions whose names hold a word: which, how well they hold each, and how much of the name that is."""
        definitions, words, strengths = self._name_hits
        real = definitions >= 0
        which, rows = np.unique(definitions[real], return_inverse=True)
        held = np.minimum(self.table(rows, words[real], strengths[real], len(which)), 1)
        covered = np.maximum(
            held @ self.single / self.definitions["parts"][which], (held * ~self.single).max(1, initial=0)
        )
        return which, held, np.minimum(covered, 1)

    @cached_property
    def named(self) -> tuple[NDArray[np.intp], Floats, Floats]:
        """The same, with how much of the question each name holds."""
        which, held, covered = self.name_words
        return which, held @ self.shares, covered

    @cached_property
    def spelled_alike(self) -> NDArray[np.bool_]:
        """For each of `defined`, whether it is written just as in the question."""
        spellings = np.array([hashed(name.text) for name in self.question.names], np.uint32)
        return np.asarray(self.definitions["spelling"][self.defined] == spellings[self.defined_name])


def postings(
    details: Sequence[TermPlaces], terms: NDArray[np.uint32]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """For each place of one of `terms`: which term, which file, and the place."""
    files = np.arange(len(details), dtype=np.uint64) << np.uint64(32)
    keys = np.repeat(files, [len(one.terms) for one in details]) | np.concatenate([one.terms for one in details])
    starts = np.zeros(len(keys) + 1, np.intp)
    np.cumsum(np.concatenate([one.counts for one in details]), out=starts[1:])
    wanted = (files[:, None] | terms).ravel()
    first, last = (starts[np.searchsorted(keys, wanted, side)] for side in ("left", "right"))
    which, rows = spread(first, last - first)
    places = np.concatenate([one.places for one in details])[rows].astype(np.intp)
    return which % max(1, len(terms)), which // max(1, len(terms)), places
