"""What can be told from a pattern's text alone, without ast-grep."""

import re
from collections.abc import Mapping

from grepmux.api import BadInput

METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$")
_KEYWORDS = frozenset(
    "async await break case catch class const continue def default defer else except export extends false finally for "
    "from func function impl import interface let match new nil none null private public raise return self static "
    "string struct switch this throw true try var void while with yield".split()
)


def required_words(pattern: str) -> list[str]:
    """Lower-case words that every match holds, those likeliest to be rare first. Some languages ignore their case."""
    words = dict.fromkeys(re.findall(r"[a-z0-9_]{2,}", METAVARIABLE.sub(" ", pattern).lower()))
    return sorted(words, key=lambda word: (word in _KEYWORDS, -len(word)))


def not_a_pattern(causes: Mapping[str, str]) -> BadInput:
    """The error for a pattern that failed in each of these grammars, the most used first."""
    grammar, cause = next(iter(causes.items()))
    others = f" (nor as {', '.join(list(causes)[1:4])})" if len(causes) > 1 else ""
    return BadInput(
        f"The pattern does not parse as {grammar}{others}: {cause}. Write one whole expression or statement, with $X "
        "for a node and $$$ for any number of them, such as `retry($F, $$$)`. For text, use mode=literal or regex."
    )
