"""From ripgrep's regex dialect to a Go regex that matches at least the same lines. The caller checks each line.

Passing a regex through would lose hits in silence. Go's `\\w`, `\\s` and `\\b` know only ASCII, its `$` does not
look past a `\\r`, its classes cross lines, and Zoekt searches for `(?i)word` as `WORD`.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from grepmux.api import BadInput, Mode, Query
from grepmux_zoekt.atoms import literal

_MAX_COUNT = 100
"""Zoekt unrolls a count into nested groups, and a shard crashes on several hundred."""
_NON_ASCII = r"\x{80}-\x{10ffff}"
_TOKEN = re.compile(
    r"""(?P<set>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*+\] | \\[pP](?:\{[^}]*\}|.) | \\[wWdDsSh] | \\N\{[^}]*\})
    | (?P<code>\\[xuU]\{[0-9a-fA-F]{1,6}\} | \\x[0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} | \\U[0-9a-fA-F]{8})
    | (?P<unseen>\(\?\#[^)]*\) | \\b\{[a-z-]+\} | \\[B<>mMGK] | \(\*[A-Z]+\))
    | (?P<reference>\\[0-9]+ | \\[gk]<[^>]*> | \(\?(?:P[=>]\w+|&\w+|R|[-+]?[0-9]+)\))
    | (?P<escape>\\.)
    | (?P<flags>\(\?[a-zA-Z01-]+[:)])
    | (?P<look>\(\?<?[=!])
    | (?P<condition>\(\?(?=\())
    | (?P<open>\((?:\?(?:[:>|]|P?<\w+>))?)
    | (?P<repeat>(?:[*+?]|\{(?=[0-9,])(?P<least>[0-9]*)(?P<comma>,?)(?P<most>[0-9]*)\})[?+]?)
    | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_LINE_START, _LINE_END = r"^\x{feff}?", r"\r?$"
_SYNTAX = {"^": _LINE_START, r"\A": _LINE_START, "$": _LINE_END, r"\z": _LINE_END, r"\Z": _LINE_END, ".": "."}
_CONTROLS = {r"\a": "\a", r"\f": "\f", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\v": "\v"}


class Pattern(NamedTuple):
    text: str
    case_sensitive: bool


class _Piece(NamedTuple):
    text: str
    word: bool = False
    """It surely starts and ends with an ASCII word character."""
    counted: bool = False
    """It holds a repeat count. Go limits the product of nested ones."""


_BOUNDARY, _UNKNOWN = _Piece(r"\b"), _Piece(".*")


@dataclass
class _Group:
    kind: str
    verbose: bool
    pieces: list[_Piece] = field(default_factory=list)

    def closed(self) -> _Piece:
        if self.kind in ("look", "condition"):
            return _Piece("") if self.kind == "look" else _UNKNOWN
        # Go's `\b` agrees with Unicode's wherever that one stands next to an ASCII word character.
        padded = [_UNKNOWN, *self.pieces, _UNKNOWN]
        kept = (
            piece.text
            for before, piece, after in zip(padded, padded[1:], padded[2:], strict=False)
            if piece is not _BOUNDARY or before.word or after.word
        )
        return _Piece(f"(?:{''.join(kept)})", counted=any(piece.counted for piece in self.pieces))


def go_pattern(query: Query) -> Pattern:
    """Raises `BadInput` if the regex is invalid."""
    query.find("")
    source, position, sensitive = query.text, 0, query.case_sensitive
    groups = [_Group("open", verbose=False)]
    sets: dict[str, _Piece] = {}
    while found := _TOKEN.match(source, position):
        token, kind, position, group = found[0], found.lastgroup, found.end(), groups[-1]
        if group.verbose and (token.isspace() or token == "#"):
            position = len(source) if token == "#" else position
        elif kind == "flags":
            on, _, off = token[2:-1].partition("-")
            sensitive = sensitive and "i" not in on
            if token.endswith(":"):
                groups.append(_Group("open", group.verbose))
            groups[-1].verbose = ("x" in on or group.verbose) and "x" not in off
        elif kind in ("open", "look", "condition"):
            groups.append(_Group(kind, group.verbose))
        elif token == ")" and len(groups) > 1:
            groups[-2].pieces.append(group.closed())
            groups.pop()
        elif kind == "repeat" and group.pieces:
            group.pieces.append(_repeated(group.pieces.pop(), found))
        elif kind == "set":
            group.pieces.append(sets.get(token) or sets.setdefault(token, _set(token)))
        elif not token.startswith("(?#"):
            group.pieces.append(_single(token, kind))
    # The rest of the line makes one match of each line, and keeps Zoekt from reading `[Aa]` as a literal `A`.
    return Pattern((groups[0].closed().text if len(groups) == 1 else "") + ".*", sensitive)


def _single(token: str, kind: str | None) -> _Piece:
    if token == r"\b":
        return _BOUNDARY
    if kind == "unseen":
        return _Piece("")
    if token == "|" or token in _SYNTAX:
        return _Piece(_SYNTAX.get(token, token))
    if kind == "code":
        char = chr(min(int(token[2:].strip("{}"), 16), 0x10FFFF))
    elif kind == "other" or token in _CONTROLS or (kind == "escape" and not token[1].isalnum()):
        char = _CONTROLS.get(token, token[-1])
    else:
        return _UNKNOWN
    # No line holds a line break, so any stand-in will do, and a real one would join two lines.
    return _Piece(literal("\0" if char == "\n" else char), word=char.isascii() and (char.isalnum() or char == "_"))


def _set(token: str) -> _Piece:
    """A class's ASCII members exactly, and all else unless it is plainly ASCII. No dialect's names reach Go."""
    try:
        probe = Query(token, Mode.REGEX)
        members = [code for code in range(128) if code != 10 and probe.find(chr(code)) is not None]
    except BadInput:
        return _UNKNOWN
    plain = token.isascii() and not re.search(r"^\[\^|\[:|\\[a-zA-Z0-9]", token)
    runs: list[list[int]] = []
    for code in members:
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    ascii_part = "".join(rf"\x{first:02x}-\x{last:02x}" for first, last in runs)
    return _Piece(f"[{ascii_part}{'' if plain and members else _NON_ASCII}]")


def _repeated(piece: _Piece, found: re.Match[str]) -> _Piece:
    sign = found[0][0]
    if sign != "{":
        return _Piece(f"(?:{piece.text}){sign}", piece.word and sign == "+", piece.counted)
    least = int(found["least"] or 0)
    most = int(found["most"]) if found["most"] else None if found["comma"] else least
    if piece.counted:
        count = "+" if least else "*"
    elif most is None or most > _MAX_COUNT:
        count = f"{{{min(least, _MAX_COUNT)},}}"
    else:
        count = f"{{{least},{most}}}"
    return _Piece(f"(?:{piece.text}){count}", piece.word and least > 0, counted=True)
