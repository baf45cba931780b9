"""ripgrep's regex dialect in the `regex` library, which unlike `re` knows `\\p{..}` and can be stopped."""

from typing import Any

import regex

from grepmux.api.errors import BadInput

_LONG_PATTERN = 200
_TOKEN = (
    r"\\(?:[xu]\{(?P<code>[0-9a-fA-F]{1,6})\}|b\{(?:start|end)\}|.)|\[:(?P<named>\^?[a-z]+):\]|(?P<opening>\[\^?\]?)"
    r"|\]|\(\?(?P<on>[a-zA-Z]*)(?:-(?P<off>[a-zA-Z]+))?(?P<closing>[:)])|(?P<operator>&&|--|~~)"
)
_WORD_EDGES = {r"\<": r"\m", r"\b{start}": r"\m", r"\>": r"\M", r"\b{end}": r"\M"}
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
    pattern, has_set_operations = _translated(pattern)
    if len(pattern) > _LONG_PATTERN:
        # `regex` builds a table for a string that every match must hold, in cubic time and deaf to its timeout.
        pattern = f"(?!)|{pattern}"
    flags = 0 if case_sensitive else regex.IGNORECASE
    if has_set_operations:
        # Version 1 has ripgrep's nested sets and their operators. Its full case folding (ß for ss) is not ripgrep's.
        pattern, flags = f"(?-f){pattern}", flags | regex.VERSION1
    try:
        return regex.compile(pattern, flags)
    except (regex.error, RecursionError, OverflowError) as error:
        raise BadInput(f"Invalid regex: {error}. Fix it, or pass mode=literal to search for the text.") from None


def _translated(pattern: str) -> tuple[str, bool]:
    """The pattern for `regex`, and whether a set in it holds another set or an operator."""
    depth, has_set_operations = 0, False

    def translate(found: Any) -> str:
        nonlocal depth, has_set_operations
        token = str(found[0])
        if found["code"]:
            return f"\\U{int(found['code'], 16):08x}"
        if found["closing"] and not depth:
            return _flags(found["on"], found["off"] or "", found["closing"]) if {"U", "R"} & set(token) else token
        if depth and found["named"]:
            return _ASCII_CLASSES.get(found["named"], token)
        has_set_operations |= bool(depth and (found["opening"] or found["operator"]))
        depth = max(0, depth + bool(found["opening"]) - (token == "]"))
        return _WORD_EDGES.get(token, token)

    return regex.sub(_TOKEN, translate, pattern), has_set_operations


def _flags(on: str, off: str, closing: str) -> str:
    """Without `U` (lazy repeats) and `R` (CRLF), which never decide whether one line matches."""
    on, off = (regex.sub("[UR]", "", letters) for letters in (on, off))
    kept = on + (off and f"-{off}")
    return f"(?{kept}{closing}" if kept or closing == ":" else ""
