"""Characters as OpenGrok's full-text index holds them."""

import string
from unicodedata import ucd_3_2_0

from grepmux.kit.fragments import GAP

_PUNCTUATION = frozenset(string.punctuation) - frozenset("\"'`\\_")
# Letters that Java's lower-casing and a regex's case folding treat differently.
_UNSTABLE_CASE = frozenset("\u03a3\u03c3\u03c2\u0130\u0131\u00b5\u03bc\u039c\u017f")


def indexed(char: str) -> str:
    """In lower case; a space for what the index drops, and `GAP` where that is in doubt."""
    if char.isascii():
        return char.lower() if char.isalnum() or char == "_" or char in _PUNCTUATION else " "
    lower = char.lower()
    # The server's Unicode tables may be older than ours.
    settled = len(lower) == 1 and all(ucd_3_2_0.category(c)[0] == "L" and c.isalpha() for c in (char, lower))
    return lower if settled and char not in _UNSTABLE_CASE and (char == "ß" or char.casefold() == lower) else GAP
