"""One regex, written out for each engine that runs it: ripgrep's own, PCRE2 and the `regex` library."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from grepmux.api.regex_tokens import REGEX_SYNTAX, Kind, Token, invalid, members, tokens
from grepmux.api.regex_tree import parse

_SET_SYNTAX = frozenset("\\[]^-&~|")
_WORD_EDGES = {
    r"\<": r"\b(?=\w)",
    r"\>": r"\b(?<=\w)",
    r"\b{start-half}": r"(?<!\w)",
    r"\b{end-half}": r"(?!\w)",
}
# In ripgrep these hold ASCII only; in the other engines they hold every script.
_ASCII_CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": r"\t\x20",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": r"\x20-~",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\t-\r\x20",
    "[:upper:]": "A-Z",
    "[:word:]": "0-9A-Z_a-z",
}


class Dialect(Enum):
    RUST = auto()
    """ripgrep's own engine, from version 13 on."""
    PCRE = auto()
    PYTHON = auto()
    """The `regex` library, which unlike `re` knows `\\p{..}` and can be stopped."""


def needs_pcre(pattern: str) -> bool:
    """Whether it has look-around or a back-reference, which ripgrep's own engine lacks."""
    return any(token.kind in (Kind.LOOK, Kind.REFERENCE) for token in tokens(pattern))


def has_word_edges(pattern: str) -> bool:
    """Whether it has `\\<` or the like, which ripgrep's own engine knows from version 14 on."""
    return any(token.kind is Kind.ASSERTION and token.value in _WORD_EDGES for token in tokens(pattern))


def written(pattern: str, dialect: Dialect, *, crlf: bool = False) -> str:
    """The pattern for one engine. With `crlf`, a `\\n` also matches `\\r\\n`. Raises `BadInput` as `parse` does."""
    parse(pattern)
    pieces: list[str] = []
    openings: list[tuple[str, int]] = []
    item_start, last, has_suffix = 0, Kind.BAR, False
    for token in tokens(pattern):
        if token.kind in (Kind.OPEN, Kind.LOOK):
            openings.append((token.text, len(pieces)))
        elif token.kind is Kind.CLOSE:
            item_start = openings.pop()[1]
        elif token.kind is not Kind.REPEAT:
            item_start = len(pieces)
        elif last is Kind.ASSERTION or (last is Kind.REPEAT and (token.text != "+" or has_suffix)):
            # ripgrep repeats anything; the others need a group for it.
            pieces[item_start:] = ["(?:", *pieces[item_start:], ")"]
        # A look-behind must keep its fixed length.
        is_line_end = crlf and token.value == "\n" and not any(text in ("(?<=", "(?<!") for text, _ in openings)
        pieces.append(r"(?:\r?\n)" if is_line_end else _piece(token, dialect))
        has_suffix = last is Kind.REPEAT or (len(token.text) > 1 and token.text[-1] == "?")
        last = token.kind
    return "".join(pieces)


def _piece(token: Token, dialect: Dialect) -> str:
    if token.kind is Kind.CHAR:
        return _char(token, REGEX_SYNTAX)
    if token.kind is Kind.SET and token.text[0] == "[":
        read = members(token.text)
        if dialect is Dialect.RUST:
            return "".join(_char(part, _SET_SYNTAX) if part.kind is Kind.CHAR else part.text for part in read)
        return _flat_set(read[0], iter(read[1:]))
    if token.kind is Kind.ASSERTION and dialect is not Dialect.RUST:
        return r"\Z" if (token.value, dialect) == (r"\z", Dialect.PYTHON) else _WORD_EDGES.get(token.value, token.value)
    if token.kind is Kind.FLAGS or (token.kind is Kind.OPEN and token.value):
        # Tokens hold no white space for `x` to drop. Only ripgrep's own engine has `u`, and only its newest `R`.
        dropped = {Dialect.RUST: "[xR]", Dialect.PCRE: "[xRu]", Dialect.PYTHON: "[xRuU]"}[dialect]
        kept = re.sub(dropped, "", token.value).rstrip("-")
        return f"(?{kept}{token.text[-1]}" if kept or token.kind is Kind.OPEN else ""
    return re.sub(r"^\(\?<(?=\w)", "(?P<", token.text)


def _char(token: Token, syntax: frozenset[str]) -> str:
    char = token.value
    # Under `(?-u)`, `\xff` is a byte and not the character.
    if char < " " or re.fullmatch(r"\\x\w\w", token.text):
        return f"\\x{ord(char):02x}"
    return "\\" + char if char in syntax else char


def _flat_set(opening: Token, rest: Iterator[Token]) -> str:
    """A set for engines whose sets neither nest nor have operators: look-ahead stands in for both."""
    result, operator, listed = "", "", ""
    inner: list[str] = []
    for token in rest:
        if token.kind is Kind.OPEN:
            inner.append(_flat_set(token, rest))
        elif token.kind not in (Kind.BAR, Kind.CLOSE):
            listed += (
                _char(token, _SET_SYNTAX) if token.kind is Kind.CHAR else _ASCII_CLASSES.get(token.text, token.text)
            )
        elif token.kind is Kind.CLOSE and not operator and not inner:
            return f"{opening.text}{listed}]"
        else:
            union = "(?:" + ("|".join([*inner, f"[{listed}]"] if listed else inner) or "(?!)") + ")"
            result = _combined(result, operator, union)
            operator, listed, inner = token.text, "", []
            if token.kind is Kind.CLOSE:
                break
    return f"(?:(?!{result})(?s:.))" if opening.text == "[^" else result


def _combined(left: str, operator: str, right: str) -> str:
    if len(left) > 100_000:
        raise invalid("a character class has too many operators")
    if operator == "~~":
        return f"(?:(?!{right}){left}|(?!{left}){right})"
    return f"(?:(?{'=' if operator == '&&' else '!'}{right}){left})" if operator else right
