"""Text that was typed for another engine: grep's basic regexes, JavaScript's lax ones, and search sites' filters."""

import json
import re
from contextlib import suppress

from grepmux.api import BadInput, escape_regex, language_named

_SIGNS = re.compile(
    r"\\[bBwWdDsSpPn.()\[\]{}|*+?^$<>]|\.[*+]|\.\{\d|\(\?[a-z:<=!]|\[\^.+\]|\[[^\]]*(?:a-z|A-Z|0-9|a-f|:\])[^\]]*\]"
    r"|\][*+{]|^\^.|[^\s$]\$$|[^\s|]\|[^\s|=]"
)
_STRONG_SIGNS = re.compile(r"\\[bwds|(\[<]|\.[*+]|^\^|[^\s|]\|[^\s|=]")
_PIECE = re.compile(
    r"\\[pPxu]\{[^}]*\}|\\b\{(?:start|end)\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\{\d+(?:,\d*)?\}|.", re.DOTALL
)
_BASIC_SIGNS = re.compile(r"\\\||\\\{\d+(?:,\d*)?\\\}|(?:\]|\\[wsd)]|\.)\\[+?]|\\\(.*\\\)(?:\*|.*\\1)")
_METAVARIABLE = re.compile(r"\$\$\$|[(,] ?\$[A-Z]+[,)]|\$[A-Z]+\.\w+\(")
_FILTER = re.compile(r"(?<!\S)(-?)(lang|language|path|file|filename|f|repo|r|case|ext|extension):(\S+)")


def has_regex_signs(text: str) -> bool:
    return _SIGNS.search(text) is not None


def has_strong_regex_signs(text: str) -> bool:
    """Marks that code and prose hardly ever hold."""
    return _STRONG_SIGNS.search(text) is not None


def from_basic(text: str) -> str | None:
    """The regex that grep without -E reads, if the text has the marks of that syntax."""
    if not _BASIC_SIGNS.search(text):
        return None
    # Many write `\|` for "or" and still escape a call's parenthesis. Only a pair of them is a group.
    groups = text.count("\\(") == text.count("\\)") and "\\(\\)" not in text and bool(re.search(r"\\\(.*\\[|)].", text))
    swapped = "|+?{}()" if groups else "|+?{}"

    def swap(found: re.Match[str]) -> str:
        piece = found[0]
        if len(piece) == 2 and piece[1] in swapped:
            return piece[1]
        return escape_regex(piece) if piece in ("|", "(", ")") else piece

    return repaired(_PIECE.sub(swap, text))


def repaired(text: str) -> str:
    """The regex with its unpaired brackets and stray braces taken as text, and `\\<` and `\\>` as word edges."""
    pieces, unclosed = _PIECE.findall(text), []
    for position, piece in enumerate(pieces):
        if piece == "(":
            unclosed.append(position)
        elif piece == ")" and unclosed:
            unclosed.pop()
        elif piece in (")", "{", "}", "["):
            pieces[position] = "\\" + piece
        elif piece in ("\\<", "\\>"):
            pieces[position] = "\\b"
        elif len(piece) == 2 and piece[0] == "\\" and piece[1] in "\"'/:=!@%,;` ":
            pieces[position] = piece[1]
    for position in unclosed:
        pieces[position] = "\\("
    return "".join(pieces)


def call_meant(text: str) -> str:
    """For a query in a search site's or ast-grep's syntax, the call that asks the same. Empty for any other text."""
    arguments: dict[str, str] = {}

    def take(found: re.Match[str]) -> str:
        negated, key, value = found[1], found[2], found[3].strip("\"'")
        if key in ("lang", "language"):
            with suppress(BadInput):
                arguments["language"] = language_named(value)
        elif key in ("repo", "r"):
            arguments["repo"] = value.strip("^$").replace("\\.", ".").removeprefix("github.com/")
        elif key == "case":
            arguments["case"] = "sensitive" if value == "yes" else "ignore"
        else:
            glob = f"*.{value.lstrip('.')}" if key.startswith("ext") else _as_glob(value)
            arguments["path"] = ",".join(filter(None, [arguments.get("path"), "!" * bool(negated) + glob]))
        return ""

    rest = " ".join(_FILTER.sub(take, text).split()) if _FILTER.search(text) else text.strip()
    if quoted := re.fullmatch(r"([\"'`])((?:(?!\1).)+)\1|/(.+)/", rest):
        rest, arguments["mode"] = (quoted[2], "literal") if quoted[1] else (quoted[3], "regex")
    elif re.fullmatch(r"\S+(?: OR \S+)+", rest):
        rest, arguments["mode"] = "|".join(map(escape_regex, rest.split(" OR "))), "regex"
    elif _METAVARIABLE.search(rest):
        arguments["mode"] = "structural"
    if not arguments or not rest:
        return ""
    pairs = {"query": rest, **arguments}.items()
    return "try: search " + " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in pairs)


def has_filters(text: str) -> bool:
    return _FILTER.search(text) is not None


def _as_glob(value: str) -> str:
    """Sourcegraph and Zoekt take a regex for a path, and GitHub a glob."""
    plain = value.replace("\\.", ".").replace(".*", "*").removeprefix("^")
    return plain[:-1] if plain.endswith("$") and not plain.startswith(".") else re.sub(r"^(\.\w+)\$$", r"*\1", plain)
