"""The one tokeniser for ripgrep's regex dialect. It also reads what PCRE2 adds, which ripgrep uses for look-around.

Every engine is given a pattern that is written out from these tokens, so all read it the way that this module does.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from grepmux.api.errors import BadInput

REGEX_SYNTAX = frozenset("\\.+*?()|[]{}^$")


class Kind(Enum):
    CHAR = auto()
    """One character, which is the token's `value`."""
    SET = auto()
    """Any one of several characters: `.`, `\\w`, `\\p{L}`, `[a-z]`."""
    ASSERTION = auto()
    """Its `value` is one of `^ $ \\A \\z \\b \\B \\< \\>`, or as typed for the rarer ones."""
    FLAGS = auto()
    OPEN = auto()
    """A group. Its `value` holds the flags of `(?i:`."""
    LOOK = auto()
    CLOSE = auto()
    BAR = auto()
    REPEAT = auto()
    """Its `value` is `least,most`, with nothing after the comma for no limit."""
    REFERENCE = auto()
    OPAQUE = auto()
    """Syntax of which nothing is known here: recursion, a verb, an unknown escape."""


class Token(NamedTuple):
    kind: Kind
    text: str
    value: str = ""
    foreign: str = ""
    """Why ripgrep's own engine refuses it, if it does."""


_CODE = r"\\[xuU]\{[0-9a-fA-F]{1,8}\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}"
_PROPERTY = r"\\[pP](?:\{[^}]{1,80}\}|[A-Za-z])|\\[wWdDsS]"
_TOKEN = rf"""(?xs)
      (?P<code>{_CODE})
    | (?P<set>{_PROPERTY}|\.)
    | (?P<assertion>[$^]|\\b\{{(?:start|end)(?:-half)?\}}|\\[AzbB<>])
    | (?P<reference>\\[1-9][0-9]*|\\k(?:<\w+>|\{{\w+\}}|'\w+')|\\g(?:\{{-?\w+\}}|-?[0-9]+)|\(\?P=\w+\))
    | \\Q(?P<quoted>.*?)(?:\\E|\Z)
    | (?P<comment>\(\?\#[^)]*\))
    | (?P<opaque>\\[gNo](?:\{{[^}}]{{0,80}}\}}|<\w+>|'\w+')|\\0[0-7]{{0,2}}|\\c.|\\x[0-9a-fA-F]?
        |\(\?(?:P>\w+|&\w+|[-+]?[0-9]+)\)|\(\*[A-Z_]+(?:[:=]\w*)?\))
    | (?P<escape>\\.)
    | (?P<flags>\(\?(?=[a-zA-Z-])[a-zA-Z]*(?:-[a-zA-Z]+)?[:)])
    | (?P<look>\(\?<?[=!])
    | (?P<special>\(\?(?:[>|]|\((?!\?)[^()]{{1,80}}\)|(?=\()))
    | (?P<open>\((?:\?(?::|P?<[A-Za-z_]\w*>))?)
    | (?P<repeat>(?:[*+?]|\{{[ ]*(?P<least>[0-9]+)[ ]*(?:(?P<comma>,)[ ]*(?P<most>[0-9]*)[ ]*)?\}})\??)
    | (?P<other>.)"""
_MEMBER = rf"""(?xs)
      (?P<code>{_CODE})|(?P<set>{_PROPERTY}|\[:\^?[a-z]+:\])|(?P<escape>\\.)
    | (?P<open>\[\^?)|(?P<operator>&&|--|~~)|(?P<other>.)"""
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_SIGNS = {"*": "0,", "+": "1,", "?": "0,1"}
_WORD_EDGES = {r"\b{start}": r"\<", r"\b{end}": r"\>"}
_PLAIN = {")": Kind.CLOSE, "|": Kind.BAR}
_MAX_SET_DEPTH = 20


def invalid(cause: str) -> BadInput:
    return BadInput(f"Invalid regex: {cause}. Fix it, or pass mode=literal to search for the text.")


def tokens(pattern: str) -> Iterator[Token]:
    """The pattern's tokens, without comments and the white space that `(?x)` drops."""
    syntax, position, verbose = re.compile(_TOKEN), 0, [False]
    while found := syntax.match(pattern, position):
        text, position = found[0], found.end()
        if verbose[-1] and text == "#":
            position = pattern.find("\n", position) + 1 or len(pattern)
        elif text == "[":
            position = _set_end(pattern, found.start())
            source = pattern[found.start() : position]
            yield Token(Kind.SET, re.sub(r"(?s)(\\.)|\s", r"\1", source) if verbose[-1] else source)
        elif found["quoted"] is not None:
            yield from (Token(Kind.CHAR, char, char, r"unrecognized escape \Q") for char in found["quoted"])
        elif not found["comment"] and not (verbose[-1] and text.isspace()):
            token = _token(found)
            if token.kind in (Kind.OPEN, Kind.LOOK):
                verbose.append(verbose[-1])
            elif token.kind is Kind.CLOSE and len(verbose) > 1:
                verbose.pop()
            if token.kind in (Kind.OPEN, Kind.FLAGS):
                verbose[-1] = flag_after(token, "x", verbose[-1])
            yield token


def flag_after(token: Token, letter: str, before: bool) -> bool:
    """Whether a flag is on after `(?i)`, or inside `(?i:`."""
    on, _, off = token.value.partition("-")
    return (before or letter in on) and letter not in off


def members(source: str) -> list[Token]:
    """The tokens of a `[...]`: OPEN and CLOSE for brackets, BAR for an operator, REPEAT for the `-` of a range."""
    return _read_set(source, 0, nested=True)[0] or _read_set(source, 0, nested=False)[0]


def _token(found: re.Match[str]) -> Token:
    text = found[0]
    match found.lastgroup:
        case "code" | "escape" | "set":
            return _escaped(found)
        case "assertion":
            return Token(Kind.ASSERTION, text, _WORD_EDGES.get(text, text))
        case "reference":
            return Token(Kind.REFERENCE, text)
        case "opaque":
            return Token(Kind.OPAQUE, text, foreign=f"unrecognized syntax {text}")
        case "flags":
            unknown = "" if set(text[2:-1]) <= set("imsUuxR-") else f"unrecognized flag in {text}"
            return Token(Kind.OPEN if text[-1] == ":" else Kind.FLAGS, text, text[2:-1], unknown)
        case "look":
            return Token(Kind.LOOK, text)
        case "special":
            return Token(Kind.OPEN, text, foreign=f"unrecognized group {text}")
        case "open":
            return Token(Kind.OPEN, text)
        case "repeat":
            most = found["most"] if found["comma"] else found["least"]
            return Token(Kind.REPEAT, text.replace(" ", ""), _SIGNS.get(text[0]) or f"{found['least']},{most}")
    if text == "\\":
        raise invalid("it ends in a backslash")
    stray = "a { starts no repeat count; write \\{ for the character" if text == "{" else ""
    return Token(_PLAIN.get(text, Kind.CHAR), text, text, stray)


def _escaped(found: re.Match[str]) -> Token:
    text = found[0]
    if found["set"]:
        return Token(Kind.SET, text)
    if found["code"]:
        code = int(text[2:].strip("{}"), 16)
        if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            raise invalid(f"{text} is no character")
        return Token(Kind.CHAR, text, chr(code))
    if text[1] in _CONTROLS or not (text[1].isascii() and text[1].isalnum()):
        return Token(Kind.CHAR, text, _CONTROLS.get(text[1], text[1]))
    return Token(Kind.OPAQUE, text, foreign=f"unrecognized escape {text}")


def _set_end(pattern: str, start: int) -> int:
    # `[[]` is unclosed for ripgrep, whose sets nest. Every other dialect reads it as a bracket.
    if end := _read_set(pattern, start, nested=True)[1] or _read_set(pattern, start, nested=False)[1]:
        return end
    raise invalid("unclosed character class")


def _read_set(pattern: str, position: int, *, nested: bool) -> tuple[list[Token], int]:
    """The tokens of the set that starts here, and where it ends; nothing if it does not."""
    syntax, depth = re.compile(_MEMBER), 0
    read: list[Token] = []
    while depth <= _MAX_SET_DEPTH and (found := syntax.match(pattern, position)):
        text, kind, is_first = found[0], found.lastgroup, not read or read[-1].kind is Kind.OPEN
        if text[0] == "[" and (not read or (kind == "open" and nested)):
            token, depth = Token(Kind.OPEN, text if kind == "open" else "["), depth + 1
        elif kind in ("code", "escape", "set"):
            token = _escaped(found)
        elif text == "]" and not is_first:
            token, depth = Token(Kind.CLOSE, text), depth - 1
        elif kind == "operator" and not is_first and pattern[found.end() : found.end() + 1] != "]":
            token = Token(Kind.BAR, text)
        elif text == "-" and _joins_a_range(read, pattern[found.end() : found.end() + 2]):
            token = Token(Kind.REPEAT, text)
        else:
            token = Token(Kind.CHAR, text[0], text[0])
        read.append(token)
        position += len(token.text)
        if not depth:
            return read, position
    return [], 0


def _joins_a_range(before: list[Token], after: str) -> bool:
    starts = before[-1].kind is Kind.CHAR and before[-2].kind is not Kind.REPEAT
    return starts and not re.match(r"\]|\\[wWdDsSpP]", after)
