"""What a line must hold to match a query, in the alphabet of OpenGrok's full-text index.

A fragment is lower-case words, punctuation, spaces for what the index drops, and two marks for what is not known.
Every matching line holds one of a query's fragments. Whatever is in doubt becomes a mark, which only widens the search.
"""

import re
import string
from unicodedata import ucd_3_2_0

GAP = "\0"
"""Any text, or none."""
BREAK = "\1"
"""No word runs across this place."""

_PUNCTUATION = frozenset(string.punctuation) - frozenset("\"'`\\_")
# Letters that Java's lower-casing and a regex's case folding treat differently.
_UNSTABLE_CASE = frozenset("\u03a3\u03c3\u03c2\u0130\u0131\u00b5\u03bc\u039c\u017f")
_MAX_LENGTH = 200
_MAX_PRODUCT = 32
_MAX_BRANCHES = 100
_MAX_CLASS = 4
_MAX_DEPTH = 50

_ESCAPES = {
    **dict.fromkeys("stnrfva", " "),
    **dict.fromkeys("bAzZW", BREAK),
    **dict.fromkeys("dDwS<>", GAP),
    "B": "",
}
_LONG_ESCAPE = re.compile(r"[pPxuU]\{[^}]*\}|[pP]\w|x\w\w|u\w{4}|U\w{8}|\d+")
_GROUP_START = re.compile(r"\((?:\?(?:(?P<look><?[=!])|P?<\w+>|[imsU]*(?:-[imsU]+)?(?P<flags>[:)])))?")
_REPEAT = re.compile(r"(?:(?P<sign>[*+?])|\{(?P<least>\d*)(?P<comma>,\d*)?\})[?+]?")
_CLASS = re.compile(r"\[(\^?)(\]?(?:\[:\^?\w+:\]|\\.|[^\[\]\\])*)\]", re.DOTALL)


class _Unclear(Exception):
    """Syntax that is wrong, or that regex dialects read differently."""


def of_literal(text: str) -> str:
    return _shortened(re.sub(" +", " ", "".join(map(_indexed, text))))


def of_regex(pattern: str) -> list[str]:
    reader = _Reader(pattern)
    try:
        fragments = reader.branches(0)
    except _Unclear:
        return [GAP]
    return fragments if reader.at_end else [GAP]


def _indexed(char: str) -> str:
    if char.isascii():
        return char.lower() if char.isalnum() or char == "_" or char in _PUNCTUATION else " "
    lower = char.lower()
    # The server's Unicode tables may be older than ours.
    settled = len(lower) == 1 and all(ucd_3_2_0.category(c)[0] == "L" and c.isalpha() for c in (char, lower))
    return lower if settled and char not in _UNSTABLE_CASE and (char == "ß" or char.casefold() == lower) else GAP


def _shortened(fragment: str) -> str:
    return fragment if len(fragment) <= _MAX_LENGTH else fragment[:_MAX_LENGTH] + GAP


class _Reader:
    """Reads a regex from left to right. Each method returns the fragments of the part that it has read."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._position = pattern, 0

    @property
    def at_end(self) -> bool:
        return self._position == len(self._pattern)

    def branches(self, depth: int) -> list[str]:
        if depth > _MAX_DEPTH:
            raise _Unclear
        fragments = self._sequence(depth)
        while self._skip("|"):
            fragments += self._sequence(depth)
        distinct = list(dict.fromkeys(fragments))
        return distinct if len(distinct) <= _MAX_BRANCHES else [GAP]

    def _sequence(self, depth: int) -> list[str]:
        fragments = [""]
        while not self.at_end and self._pattern[self._position] not in "|)":
            following = self._repeated(self._atom(depth))
            if min(len(fragments), len(following)) > 1 and len(fragments) * len(following) > _MAX_PRODUCT:
                following = [GAP]
            fragments = [_shortened(left + right) for left in fragments for right in following]
        return fragments

    def _repeated(self, once: list[str]) -> list[str]:
        while repeat := self._take(_REPEAT):
            if repeat["sign"] is None and not repeat["least"]:
                raise _Unclear
            optional = repeat["sign"] in ("*", "?") or (repeat["sign"] is None and not repeat["least"].strip("0"))
            # Many spaces are indexed like one.
            if repeat["sign"] == "?" or once in ([" "], [BREAK]):
                once = [*once, ""] if optional else once
            else:
                once = [GAP] if optional else [fragment + GAP for fragment in once]
        return [GAP] if GAP in once else list(dict.fromkeys(once))

    def _atom(self, depth: int) -> list[str]:
        if group := self._take(_GROUP_START):
            if group["flags"] == ")":
                # Dialects disagree on what a repeat after `(?i)` applies to.
                if _REPEAT.match(self._pattern, self._position):
                    raise _Unclear
                return [""]
            inner = self.branches(depth + 1)
            if not self._skip(")"):
                raise _Unclear
            return [""] if group["look"] else inner
        if members := self._take(_CLASS):
            return _class(members[2], negated=bool(members[1]))
        char = self._next()
        if char in "[{*+?":
            raise _Unclear
        if char == "\\":
            return [GAP if self._take(_LONG_ESCAPE) else _escaped(self._next())]
        return [{".": GAP, "^": BREAK, "$": BREAK}.get(char) or _indexed(char)]

    def _next(self) -> str:
        if self.at_end:
            raise _Unclear
        self._position += 1
        return self._pattern[self._position - 1]

    def _skip(self, char: str) -> bool:
        found = self._pattern.startswith(char, self._position)
        self._position += found
        return found

    def _take(self, syntax: re.Pattern[str]) -> re.Match[str] | None:
        found = syntax.match(self._pattern, self._position)
        if found:
            self._position = found.end()
        return found


def _escaped(char: str) -> str:
    if char.isalnum() and char not in _ESCAPES:
        raise _Unclear
    return _ESCAPES[char] if char in _ESCAPES else _indexed(char)


def _class(members: str, *, negated: bool) -> list[str]:
    if not members:
        raise _Unclear
    if negated or re.search(r".-.|\[:|\\[^\Wst]|\\[<>]", members, re.DOTALL):
        return [GAP]
    parts = re.findall(r"\\.|.", members, re.DOTALL)
    chars = sorted({_escaped(part[1]) if len(part) == 2 else _indexed(part) for part in parts})
    if GAP in chars:
        return [GAP]
    if len(chars) <= _MAX_CLASS:
        return chars
    return [GAP] if any(char.isalnum() or char == "_" for char in chars) else [BREAK]
