"""The words and texts to ask a host for, when it cannot run the query itself."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grepmux.api import Mode, Query
from grepmux.kit.fragments import BREAK, GAP, fragments_of

_SHORTEST_WORD = 3


class Terms(NamedTuple):
    """What the matches of one alternative of a query hold. Each list has its longest first."""

    whole: Sequence[str]
    """Surely whole words. An index of words misses no match when it is asked for these."""
    likely: Sequence[str]
    """Words that a match may begin or end in the middle of."""
    parts: Sequence[str]
    """Plainly parts of longer words."""
    texts: Sequence[str]
    """Whole stretches, with their punctuation and spaces."""


def terms_of(query: Query) -> list[Terms]:
    """One for each alternative. It blocks."""
    if query.mode is not Mode.KEYWORDS:
        return [_terms(fragment) for fragment in fragments_of(query)]
    # A stem may end in another letter than its word: `retri`.
    starts = tuple(stem[:-1] if len(stem) > _SHORTEST_WORD else stem for stem in query.keywords)
    words = [word for word in re.findall(r"\w+", query.text.lower()) if word.startswith(starts or "")]
    stems = _longest_first(query.keywords or words)
    return [Terms((), _longest_first(words or stems), stems, stems)]


def fewest(choices: Iterable[Sequence[str]], most: int) -> list[tuple[str, ...]]:
    """At most `most` searches, each for all of its terms, that find what these would; none if there is no way."""
    distinct = list(dict.fromkeys(map(tuple, choices)))
    needed = [terms for terms in distinct if not any(set(other) < set(terms) for other in distinct)]
    if len(needed) > most:
        needed = [tuple(term for term in needed[0] if all(term in terms for terms in needed))]
    return needed if all(needed) else []


def _terms(fragment: str) -> Terms:
    whole, likely, parts = [], [], []
    padded = f"{GAP}{fragment}{GAP}"
    for found in re.finditer(r"\w+", padded):
        word, open_left, open_right = found[0], padded[found.start() - 1] == GAP, padded[found.end()] == GAP
        if (open_left and word[0] == "_" and found.start() > 1) or (open_right and word[-1] == "_"):
            parts.append(word)
        # Where words end in other scripts is each index's own secret.
        elif open_left or open_right or len(word) < _SHORTEST_WORD or not word.isascii():
            likely.append(word)
        else:
            whole.append(word)
    return Terms(*map(_longest_first, (whole, likely, parts, re.split(f"[{GAP}{BREAK}]", fragment))))


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(dict.fromkeys(filter(None, texts)), key=len, reverse=True)
