"""What to ask each of GitLab's three engines. A query that it takes for abuse gets an empty answer, so none is sent."""

import re
from collections.abc import Sequence

from grepmux.kit.hosts.terms import Terms, fewest

_MOST_SEARCHES = 5
_MOST_WORDS = 3
_LONGEST_TERM = 90
_STOP_WORDS = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they this "
    "to was will with".split()
)
# Runs of spaces collapse, a bar splits the query, and a filter may stand anywhere in it.
_NOT_TEXT = re.compile(r" {2,}|\||(?:(?<=filename)|(?<=path)|(?<=extension)|(?<=blob)):")


def terms_for(engine: str, alternatives: Sequence[Terms], *, ranked: bool = False) -> list[str]:
    """The searches that together find every alternative; none if that cannot be expressed."""
    choose = {"basic": _text, "zoekt": _parts_of_words, "advanced": _words}[engine]
    most = 2 if ranked else _MOST_WORDS
    return [" ".join(terms) for terms in fewest((choose(terms)[:most] for terms in alternatives), _MOST_SEARCHES)]


def is_abusive(query: str) -> bool:
    """Whether GitLab would answer it with nothing, unasked."""
    parts = [part.strip() for part in query.split("|")]
    too_long = any(len(term) > 100 for term in query.split()) or len(query.split()) > 64
    return too_long or len(parts) > 5 or any(len(part) == 1 or part in _STOP_WORDS for part in parts)


def is_searchable_ref(ref: str) -> bool:
    return re.fullmatch(r"[\w+/.!-]+", ref) is not None


def _text(terms: Terms) -> list[str]:
    """Basic search looks for one text. git grep ignores the case of ASCII letters alone."""
    pieces = [piece for text in terms.texts for piece in _NOT_TEXT.split(text)]
    uncased = [part for piece in pieces for part in "".join(map(_without_foreign_case, piece)).split("|")]
    return _longest([part for part in uncased if len(part.strip()) > 2]) or _longest(pieces)


def _without_foreign_case(char: str) -> str:
    return char if char.isascii() or char.lower() == char.upper() else "|"


def _longest(texts: Sequence[str]) -> list[str]:
    return sorted(_usable([text[:_LONGEST_TERM].strip() for text in texts]), key=len, reverse=True)[:1]


def _parts_of_words(terms: Terms) -> list[str]:
    """Plain lower-case words mean the same to Zoekt in either of its modes, on every release."""
    words = (word[:_LONGEST_TERM].lower() for word in (*terms.whole, *terms.likely, *terms.parts))
    return sorted(_usable(list(dict.fromkeys(words))), key=len, reverse=True)


def _words(terms: Terms) -> list[str]:
    return _usable(terms.whole) or _usable(terms.likely)


def _usable(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if text and len(text) <= _LONGEST_TERM and not is_abusive(text)]
