"""The code behind a report's names: files that a function which it names calls into, whatever their words."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from grepmux.api import Category
from grepmux_semantic.lexical.record import Sort, TermPlaces
from grepmux_semantic.lexical.words import Field
from grepmux_semantic.ranking.candidates import Candidates, RepoView
from grepmux_semantic.reports.report import Report

_MOST_CALLERS = 10
_MOST_NAMESAKES = 2
"""Calls go by name, so one that more files define leads nowhere."""
_MOST_FILES = 8


def with_leads(
    report: Report,
    candidates: Candidates,
    details: Sequence[TermPlaces],
    views: Sequence[RepoView],
    keeps: Callable[[int, str], bool],
) -> Candidates:
    worth = (report.name_weights * candidates.name_rarity * report.sure).tolist()
    named = {term: weight for term, weight in zip(report.name_terms.tolist(), worth, strict=True) if weight}
    callers = [
        (named[name], file, first, last)
        for file in np.flatnonzero(candidates.categories == Category.SOURCE).tolist()
        for name, sort, first, last in details[file].definitions[["name", "sort", "line", "last"]].tolist()
        if name in named and sort in (Sort.FUNCTION, Sort.MEMBER)
    ]
    known = {(file.view, file.path) for file in candidates.files}
    votes = Counter[tuple[int, str]]()
    for weight, file, first, last in sorted(callers, reverse=True)[:_MOST_CALLERS]:
        view = candidates.files[file].view
        corpus = views[view].corpus
        which, slots, _ = corpus.postings(details[file].names_called(first, last) ^ np.uint32(Field.DEFINES))
        is_plain = (np.bincount(which)[which] <= _MOST_NAMESAKES) & (corpus.categories[slots] == Category.SOURCE)
        votes.update({(view, corpus.entries[slot].path): weight for slot in slots[is_plain].tolist()})
    new = sorted((one for one in votes if one not in known and keeps(*one)), key=lambda one: (-votes[one], one))
    return candidates.joined_by(new[:_MOST_FILES], views)
