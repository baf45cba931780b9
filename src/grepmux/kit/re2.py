"""Go regexes that match at least what a query or a path filter does, for Zoekt and Sourcegraph. The caller checks.

Passing a regex through would lose hits in silence. Go's `\\w`, `\\s` and `\\b` know only ASCII, its `$` does not
look past a `\\r`, its classes cross lines, and Zoekt searches for `(?i)word` as `WORD`.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from grepmux.api import BadInput, Mode, PathFilter, Query, endings_of, escape_regex
from grepmux.kit.regexes import Assertion, Char, CharSet, Choice, Concat, Node, Repeat, Unknown, nodes, parse

_MAX_COUNT = 100
"""Zoekt unrolls a count into nested groups, and a shard crashes on several hundred."""
_NON_ASCII = r"\x{80}-\x{10ffff}"
_ANYTHING = "(?s:.*)"
_LINE_START, _LINE_END = r"^\x{feff}?", r"\r?$"
_EDGES = {"^": _LINE_START, r"\A": _LINE_START, "$": _LINE_END, r"\z": _LINE_END}


class Pattern(NamedTuple):
    text: str
    case_sensitive: bool


def literal(text: str) -> str:
    """A regex for exactly `text`. A byte that is not UTF-8 reaches us as a stand-in, and matches any character."""
    escaped = re.sub("[\0-\x1f\x7f]", lambda found: f"\\x{{{ord(found[0]):x}}}", escape_regex(text))
    return re.sub("[\ud800-\udfff\ufffd]", ".", escaped)


def text_pattern(query: Query) -> Pattern:
    """For a literal, a regex or a symbol. It blocks, and raises `BadInput` if the regex is invalid."""
    if query.mode is Mode.REGEX:
        query.find("")
        tree = parse(query.text)
        ignores_case = any(isinstance(node, Char | CharSet) and node.ignore_case for node in nodes(tree))
        # The rest of the line makes one match of each line, and keeps Zoekt from reading `[Aa]` as a literal `A`.
        return Pattern(f"(?:{_written(tree, query.multiline)}).*", query.case_sensitive and not ignores_case)
    text = literal(query.text)
    if query.multiline:
        text = r"\r?\n".join(map(literal, query.text.split("\n")))
    elif (query.word or query.mode is Mode.SYMBOL) and re.fullmatch(r"\w+", query.text, re.ASCII):
        text = rf"\b{text}\b"
    # A text too short for the trigram index has many matches on a line; this makes one of them.
    return Pattern(text + ".*" if len(query.text) < 3 else text, query.case_sensitive)


def path_patterns(paths: PathFilter, language: str | None = None) -> list[str]:
    """Regexes that the path of every kept file matches.

    An engine tells languages apart in its own way, so its filter for them would drop files that ripgrep keeps.
    """
    patterns = []
    if paths.includes:
        patterns.append("|".join(f"(?:{_loosely(glob)})" for glob in paths.includes))
    if paths.prefixes:
        patterns.append(rf"\A(?:{'|'.join(map(literal, paths.prefixes))})")
    if language:
        patterns.append(rf"(?i:{'|'.join(map(literal, sorted(endings_of(language))))})\z")
    return patterns


def _loosely(glob: str) -> str:
    """The fixed pieces of a glob, in order."""
    pieces = (piece.strip("/") for piece in re.split(r"(?s)\[.*\]|[*?]", glob))
    return _ANYTHING.join(literal(piece) for piece in pieces if piece) or _ANYTHING


def _written(node: Node, multiline: bool) -> str:
    match node:
        case Char("\n"):
            # Within one line nothing matches it, so any stand-in will do, and a real one would join two lines.
            return r"\r?\n" if multiline else literal("\0")
        case Char(char):
            return literal(char)
        case CharSet(source):
            return _set(source, multiline)
        case Assertion(source):
            return _EDGES.get(source, "")
        case Choice(branches):
            return f"(?:{'|'.join(_written(branch, multiline) for branch in branches)})"
        case Repeat(body):
            return f"(?:{_written(body, multiline)}){_count(node)}"
        case Concat(items):
            # Go's `\b` agrees with Unicode's wherever that one stands next to an ASCII word character.
            padded = (Unknown(""), *items, Unknown(""))
            return "".join(
                r"\b"
                if item == Assertion(r"\b") and (_is_word(before) or _is_word(after))
                else _written(item, multiline)
                for before, item, after in zip(padded, items, padded[2:], strict=False)
            )
    return _ANYTHING if multiline else ".*"


def _is_word(node: Node) -> bool:
    """Whether it surely starts and ends with an ASCII word character."""
    if isinstance(node, Repeat):
        return node.least > 0 and _is_word(node.body)
    return isinstance(node, Char) and node.char.isascii() and (node.char.isalnum() or node.char == "_")


@lru_cache(maxsize=256)
def _set(source: str, multiline: bool) -> str:
    """A class's ASCII members exactly, and all else unless it is plainly ASCII. No dialect's names reach Go."""
    if source == ".":
        return r"(?:\r?\n|.)" if multiline else "."
    try:
        probe = Query(source, Mode.REGEX, multiline=multiline)
        members = [code for code in range(128) if (multiline or code != 10) and probe.find(chr(code)) is not None]
    except BadInput:
        return _ANYTHING if multiline else ".*"
    plain = source.isascii() and not re.search(r"\[\^|\[:|\\[a-zA-Z0-9]", source)
    runs: list[list[int]] = []
    for code in members:
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    ascii_part = "".join(rf"\x{first:02x}-\x{last:02x}" for first, last in runs)
    written = f"[{ascii_part}{'' if plain and members else _NON_ASCII}]"
    return rf"(?:\r\n|{written})" if ord("\n") in members else written


def _count(repeat: Repeat) -> str:
    if not _is_counted(repeat):
        return "+" if repeat.least else "*" if repeat.most is None else "?"
    # Go limits the product of nested counts.
    if any(map(_is_counted, nodes(repeat.body))):
        return "+" if repeat.least else "*"
    if repeat.most is None or repeat.most > _MAX_COUNT:
        return f"{{{min(repeat.least, _MAX_COUNT)},}}"
    return f"{{{repeat.least},{repeat.most}}}"


def _is_counted(node: Node) -> bool:
    return isinstance(node, Repeat) and (node.least, node.most) not in ((0, 1), (0, None), (1, None))
