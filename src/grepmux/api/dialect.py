"""ripgrep's regex dialect in the `regex` library, which unlike `re` knows `\\p{..}` and can be stopped."""

from typing import Any

import regex

from grepmux.api.errors import BadInput

_LONG_PATTERN = 200
_ESCAPE = r"\\(?:[xu]\{([0-9a-fA-F]{1,6})\}|b\{(?:start|end)\}|.)"
_WORD_EDGES = {r"\<": r"\m", r"\b{start}": r"\m", r"\>": r"\M", r"\b{end}": r"\M"}
_FLAGS = r"\\.|\[(?:\\.|[^]\\])*\]|\(\?([a-zA-Z]*)(?:-([a-zA-Z]+))?([:)])"
_NAMED_CLASS = r"(?<=(?<!\\)\[(?:\\.|\[:\w+:\]|[^]\\])*)\[:([a-z]+):\]"
# In ripgrep these hold ASCII only; in `regex` they hold every script.
_ASCII_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r"\t\x20",
    "cntrl": r"\x00-\x1f\x7f",
    "graph": "!-~",
    "lower": "a-z",
    "print": r"\x20-~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r\x20",
    "upper": "A-Z",
    "word": "0-9A-Z_a-z",
}


def compiled(pattern: str, *, case_sensitive: bool) -> Any:
    pattern = regex.sub(_ESCAPE, _escape, pattern)
    pattern = regex.sub(_FLAGS, _flags, pattern)
    pattern = regex.sub(_NAMED_CLASS, lambda found: _ASCII_CLASSES.get(found[1], found[0]), pattern)
    if len(pattern) > _LONG_PATTERN:
        # `regex` builds a table for a string that every match must hold, in cubic time and deaf to its timeout.
        pattern = f"(?!)|{pattern}"
    flags = 0 if case_sensitive else regex.IGNORECASE
    if regex.search(r"(?<!\\)\[[^]]*(?:&&|--|~~|(?<!\\)\[(?!:))", pattern):
        # Version 1 has ripgrep's nested sets and their operators. Its full case folding (ß for ss) is not ripgrep's.
        pattern, flags = f"(?-f){pattern}", flags | regex.VERSION1
    try:
        return regex.compile(pattern, flags)
    except (regex.error, RecursionError, OverflowError) as error:
        raise BadInput(f"Invalid regex: {error}. Fix it, or pass mode=literal to search for the text.") from None


def _escape(found: Any) -> str:
    return f"\\U{int(found[1], 16):08x}" if found[1] else _WORD_EDGES.get(found[0], str(found[0]))


def _flags(found: Any) -> str:
    """Without `U` (lazy repeats) and `R` (CRLF), which never decide whether one line matches."""
    if not found[3] or not regex.search("[UR]", found[0]):
        return str(found[0])
    on, off = (regex.sub("[UR]", "", letters or "") for letters in (found[1], found[2]))
    kept = on + (off and f"-{off}")
    return f"(?{kept}{found[3]}" if kept or found[3] == ":" else ""
