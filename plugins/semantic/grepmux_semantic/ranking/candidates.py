"""The first pass: a cheap score over every file picks the few that are worth a close look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Category
from grepmux_semantic.embedding.matrix import Similarity
from grepmux_semantic.lexical.corpus import Corpus
from grepmux_semantic.lexical.history import History
from grepmux_semantic.lexical.words import Field
from grepmux_semantic.ranking.question import Question

Floats: TypeAlias = NDArray[np.floating]

BY_WORDS = 80
BY_VECTORS = 30


@dataclass(frozen=True)
class RepoView:
    """One repository, as one question sees it."""

    corpus: Corpus
    history: History
    similarity: Similarity | None = None


class Candidate(NamedTuple):
    view: int
    path: str
    key: int


@dataclass(frozen=True)
class Candidates:
    """The arrays run over `files`, but for the two rarities: those run over the question's words and names."""

    files: Sequence[Candidate]
    by_words: NDArray[np.bool_]
    """Whether the words led to the file, and not only the vectors."""
    rarity: Floats
    """Of each word among all the files: its inverse document frequency."""
    name_rarity: Floats
    lengths: Floats
    """Relative to the average file."""
    categories: NDArray[np.uint8]
    total: int
    average_length: float

    def joined_by(self, files: Sequence[tuple[int, str]], views: Sequence[RepoView]) -> Self:
        """With these files, each a view and a path, at the end."""
        new = [(view, views[view].corpus, views[view].corpus.slots[path]) for view, path in files]
        return replace(
            self,
            files=[*self.files, *(Candidate(view, *corpus.entries[slot]) for view, corpus, slot in new)],
            by_words=np.append(self.by_words, np.ones(len(new), np.bool_)),
            lengths=np.append(self.lengths, [corpus.lengths[slot] / self.average_length for _, corpus, slot in new]),
            categories=np.array([*self.categories, *(corpus.categories[slot] for _, corpus, slot in new)], np.uint8),
        )


def saturated(counts: Floats, lengths: Floats, k: float = 1.2, b: float = 0.75) -> Floats:
    """BM25's curve, scaled to end at 1."""
    return counts / (counts + k * (1 - b + b * lengths))


def choose(question: Question, views: Sequence[RepoView], keeps: Callable[[int, str], bool]) -> Candidates:
    corpora = [view.corpus for view in views]
    starts = np.cumsum([0, *(len(corpus.entries) for corpus in corpora)])
    alive = np.concatenate([corpus.alive for corpus in corpora])
    lengths = np.concatenate([corpus.lengths for corpus in corpora]).astype(np.float64)
    average_length = max(1.0, lengths[alive].sum() / max(1, alive.sum()))
    lengths /= average_length
    categories = np.concatenate([corpus.categories for corpus in corpora])
    total = int(alive.sum())

    def look_up(terms: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        found = [corpus.postings(terms) for corpus in corpora]
        which, slots, counts = zip(*found, strict=True)
        slots = tuple(some + start for some, start in zip(slots, starts, strict=False))
        return np.concatenate(which), np.concatenate(slots), np.concatenate(counts).astype(np.float64)

    terms, words, strengths = question.forms
    width = len(question.words)
    fields = {}
    for field in (Field.TEXT, Field.NAME, Field.PATH):
        which, slots, counts = look_up(terms ^ np.uint32(field))
        fields[field] = words[which], slots, counts * strengths[which]
        if field is Field.TEXT:
            files_by_form = np.bincount(which, minlength=len(terms))
    spread = np.zeros(width)
    np.maximum.at(spread, words, files_by_form * strengths)
    rarity = _rarity(spread, total)
    shares = rarity * [word.weight or 0.3 * bool(seen) for word, seen in zip(question.words, spread, strict=True)]
    shares /= max(shares.sum(), 1e-9)

    scores = np.zeros(len(alive))
    for field, (word, slots, counts) in fields.items():
        strength = counts if field is Field.PATH else saturated(counts, lengths[slots], b=0.4)
        weight = 0.5 if field is Field.NAME else 1.0
        scores += np.bincount(slots, weight * shares[word] * strength, len(alive))
    which, slots, _ = look_up(question.name_terms ^ np.uint32(Field.DEFINES))
    definers = np.bincount(which, minlength=len(question.names))
    name_rarity = _rarity(definers.astype(np.float64), total) / np.log(2 * total + 2)
    scores += np.bincount(slots, (name_rarity * question.name_weights + question.is_name)[which], len(alive))
    for corpus, start in zip(corpora, starts, strict=False):
        for slot, certainty in question.files_named(corpus).items():
            scores[start + slot] += certainty / 2
    wanted = np.isin(categories, [Category.SOURCE, *question.asks_for])

    def candidate(position: int) -> Candidate:
        view = int(np.searchsorted(starts, position, "right")) - 1
        slot = position - int(starts[view])
        return Candidate(view, *corpora[view].entries[slot])

    chosen = _best(scores * np.where(wanted, 1.0, 0.6), BY_WORDS, candidate, keeps)
    if any(view.similarity for view in views):
        near = [
            one.similarity.roughly(one.corpus) if one.similarity else np.zeros(len(one.corpus.alive)) for one in views
        ]
        chosen |= _best(np.concatenate(near) * np.where(wanted, 1.0, 0.8), BY_VECTORS, candidate, keeps)
    positions = sorted(chosen, key=lambda position: (chosen[position].view, chosen[position].path))
    return Candidates(
        [chosen[position] for position in positions],
        scores[positions] > 0,
        np.where(spread > 0, rarity, 0),
        name_rarity,
        lengths[positions],
        categories[positions],
        total,
        average_length,
    )


def _rarity(files: Floats, total: int) -> Floats:
    return np.asarray(np.log(1 + (total - files + 0.5) / (files + 0.5)))


def _best(
    scores: Floats, most: int, candidate: Callable[[int], Candidate], keeps: Callable[[int, str], bool]
) -> dict[int, Candidate]:
    """The kept files with the highest scores above zero. Ties at the cut go by path, never by slot."""
    scores = scores.round(9)
    scored = np.flatnonzero(scores > 0)
    best: list[tuple[float, str, Candidate, int]] = []
    for position in scored[np.argsort(-scores[scored])].tolist():
        if len(best) >= most and -scores[position] > best[-1][0]:
            break
        if keeps((one := candidate(position)).view, one.path):
            best.append((-scores[position], one.path, one, position))
    return {position: one for *_, one, position in sorted(best)[:most]}
