"""How well a file's name and folders fit a question."""

from typing import NamedTuple, Self

import numpy as np

from grepmux_semantic.lexical.path_words import path_words
from grepmux_semantic.lexical.words import folded, stem
from grepmux_semantic.ranking.candidates import Floats
from grepmux_semantic.ranking.pool import Pool
from grepmux_semantic.ranking.question import Question


class _Fits(dict[str, Floats]):
    """For a part of a path, how well it stands for each of the question's words."""

    def __init__(self, question: Question) -> None:
        self.words = question.words

    def __missing__(self, part: str) -> Floats:
        own = stem(part)
        fits = np.zeros(len(self.words))
        for position, word in enumerate(self.words):
            if own == word.stem:
                fits[position] = 1.0
            elif own in word.relatives:
                fits[position] = 0.8
            elif word.joined or min(len(own), len(word.stem)) < 3:
                continue
            elif word.text.startswith(own) or part.startswith(word.stem):
                fits[position] = 0.6 if min(len(own), len(word.stem)) > 3 else 0.4
            elif len(word.stem) > 3 and word.stem in part:
                fits[position] = 0.4
        self[part] = fits
        return fits


class PathFits(NamedTuple):
    """By file and word, how well the file's name and its folders hold the word."""

    in_title: Floats
    in_folders: Floats
    covered: Floats
    """By file, the share of its name that the question's words stand for."""

    @classmethod
    def of(cls, pool: Pool) -> Self:
        places, fits = [path_words(file.path) for file in pool.candidates.files], _Fits(pool.question)
        in_title, covered = _held(fits, [place.title for place in places])
        as_whole, _ = _held(fits, [(place.whole,) if len(place.title) > 1 else () for place in places])
        in_folders, _ = _held(fits, [place.folders for place in places])
        in_title = np.maximum(in_title, (as_whole == 1) * ~pool.single)
        return cls(in_title, in_folders, np.maximum(covered, (as_whole == 1).any(1)))


def _held(fits: _Fits, texts: list[tuple[str, ...]]) -> tuple[Floats, Floats]:
    """For each file, how well its parts hold each word, and the share of them that some word stands for."""
    rows = np.repeat(np.arange(len(texts)), [len(parts) for parts in texts])
    each = np.array([fits[part] for parts in texts for part in parts]).reshape(len(rows), len(fits.words))
    best = np.zeros((len(texts), len(fits.words)))
    np.maximum.at(best, rows, each)
    return best, np.bincount(rows, each.max(1, initial=0), len(texts)) / [max(1, len(parts)) for parts in texts]


def path_signals(pool: Pool) -> dict[str, Floats]:
    question = pool.question
    places = [path_words(file.path) for file in pool.candidates.files]
    in_title, in_folders, covered = PathFits.of(pool)
    early = pool.weights * pool.single * 0.7 ** np.arange(len(question.words))
    beside = np.maximum(in_folders - in_title, 0)
    names = {folded(name.text) for name in question.names if name.sure}
    written = {word.text for word in question.words}
    parts = np.array([max(1, len(place.title)) for place in places])
    return {
        "title": in_title @ pool.shares,
        "title_covered": in_title @ pool.shares * covered,
        # A question tends to name its subject first.
        "title_early": in_title @ early * covered,
        "title_is_name": np.array([place.whole in names for place in places], np.float64),
        "title_as_written": np.array([place.whole in written for place in places], np.float64),
        "title_one_word": (parts == 1) * covered,
        "title_short": -np.log(parts),
        "folder": beside @ pool.shares,
        "folder_apart": (beside * pool.weights * (1 - (in_folders > 0).mean(0))).max(1, initial=0),
    }
