"""What a text must hold to match a query, with enough of its surroundings to tell whole words from parts of words.

A fragment is known text and two marks for what is not known. Every match holds one of its query's fragments. Whatever
is in doubt becomes a mark, which only widens a search.
"""

import re
from collections.abc import Callable

from grepmux.api import BadInput, Mode, Query
from grepmux.kit.regexes import Assertion, Char, CharSet, Choice, Concat, Node, Repeat, parse

GAP = "\0"
"""Any text, or none."""
BREAK = "\1"
"""No word runs across this place. It may hold characters that are no part of one."""

_MAX_LENGTH = 200
_MAX_PRODUCT = 32
_MAX_BRANCHES = 100
_MAX_CLASS = 4
_BREAKS = ("^", "$", r"\A", r"\z", r"\b", r"\<", r"\>", r"\W")

Alphabet = Callable[[str], str]
"""A character as an index holds it. It gives a space for what the index drops, and `GAP` where that is not known."""


def any_case(char: str) -> str:
    """The alphabet of an index that ignores case and knows no line ends."""
    if char.isspace():
        return " " if char == " " else BREAK
    return (char.lower() if char.isascii() else char) if char.isprintable() and char != "\ufffd" else GAP


def fragments_of(query: Query, alphabet: Alphabet = any_case) -> list[str]:
    """It blocks."""
    if query.mode is not Mode.REGEX:
        found = [of_literal(query.text, alphabet)]
    else:
        try:
            found = _of_node(parse(query.text), alphabet)
        except BadInput:
            found = [GAP]
    edge = BREAK if query.word or query.mode is Mode.SYMBOL else ""
    return [edge + fragment + edge for fragment in found]


def of_literal(text: str, alphabet: Alphabet) -> str:
    return _shortened("".join(map(alphabet, text[: _MAX_LENGTH + 1])))


def _of_node(node: Node, alphabet: Alphabet) -> list[str]:
    match node:
        case Char(char):
            return [alphabet(char)]
        case CharSet(r"\s"):
            return [alphabet("\t")]
        case CharSet(source) | Assertion(source) if source in _BREAKS:
            return [BREAK]
        case CharSet(_, chars) if chars:
            return _one_of(sorted(set(map(alphabet, chars))))
        case Assertion():
            return [""]
        case Choice(branches):
            distinct = list(dict.fromkeys(text for branch in branches for text in _of_node(branch, alphabet)))
            return distinct if len(distinct) <= _MAX_BRANCHES else [GAP]
        case Concat(items):
            fragments = [""]
            for item in items:
                following = _of_node(item, alphabet)
                if min(len(fragments), len(following)) > 1 and len(fragments) * len(following) > _MAX_PRODUCT:
                    following = [GAP]
                fragments = [_shortened(left + right) for left in fragments for right in following]
            return fragments
        case Repeat(body, least, most):
            once = _of_node(body, alphabet)
            # A run of characters between words is as good as one.
            if most == 1 or once in ([alphabet("\t")], [BREAK]):
                repeated = once if least else [*once, ""]
            else:
                repeated = [fragment + GAP for fragment in once] if least else [GAP]
            return [GAP] if any(text and not text.strip(GAP) for text in repeated) else list(dict.fromkeys(repeated))
    return [GAP]


def _one_of(chars: list[str]) -> list[str]:
    if GAP in chars:
        return [GAP]
    if len(chars) <= _MAX_CLASS:
        return chars
    return [GAP] if re.search(r"\w", "".join(chars)) else [BREAK]


def _shortened(fragment: str) -> str:
    return fragment if len(fragment) <= _MAX_LENGTH else fragment[:_MAX_LENGTH] + GAP
