"""What is embedded: one summary of a file, and one passage for each of its chunks."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from grepmux.api import split_lines
from grepmux_semantic.lexical.lines import kinds_of
from grepmux_semantic.lexical.parsed_text import ParsedText, Symbol
from grepmux_semantic.lexical.path_words import path_words
from grepmux_semantic.lexical.record import SORTS, LineKind, Sort
from grepmux_semantic.lexical.words import WORD, parts_of

SUMMARY = -1
"""The position of a summary among a file's chunks."""

_SUMMARY_WORDS = 70
_CHUNK_WORDS = 40
_CODE_CHARACTERS = 4000
_LEGAL = re.compile(r"(?i)copyright|licen[cs]e|warrant|spdx|\(c\)|frozen_string|coding[:=]|^#!|permission notice")
_MARKUP = re.compile(r"https?://\S+|</?\w+>|\{?@\w+|:\w+:(?=`)")
_SYNTAX = """
abstract and as async auto await bool boolean break case char class const constexpr continue def default defp do elif
else end export extern false final fn for from func function if impl import in inline int is let mut new nil none not
null or override private protected pub public return self static std str string struct template the then this true
typename undefined unsigned use val var void while
"""
_KEYWORDS = frozenset(_SYNTAX.split())


def summary_of(path: str, parsed: ParsedText) -> dict[int, str]:
    """The file's name, what it says of itself, and what it defines."""
    lines = split_lines(parsed.text)
    named = parsed.guessed(lines)
    kinds = _kinds(parsed, lines, named)
    named = [one for one in named if one.line < len(kinds) and kinds[one.line] != LineKind.TEST]
    named.sort(key=lambda one: (-SORTS.get(one.kind, Sort.VALUE), one.name.startswith("_")))
    blocks = (
        [lines[number - 1] for number in numbers]
        for kind, numbers in groupby(range(1, min(len(kinds), 400)), kinds.__getitem__)
        if kind == LineKind.COMMENT
    )
    comments = [line for block in blocks if parsed.prose or not _LEGAL.search(" ".join(block)) for line in block[:40]]
    place = _words(" ".join(path.rpartition(".")[0].split("/")[-2:]) or path)
    names = [one.name for one in named] or [symbol for *_, symbol in parsed.chunks if symbol]
    said = _words(_MARKUP.sub(" ", " ".join(comments)[:600]))[:25]
    held = _distinct(_words(" ".join(names[:200]) or parsed.text[:2000]))
    return {SUMMARY: f"{' '.join(place)}: {' '.join(said)}. {' '.join(held[: _SUMMARY_WORDS - len(said)])}"}


def chunks_of(path: str, parsed: ParsedText, *, as_code: bool) -> dict[int, str]:
    """By position. Chunks that are only imports, a licence or tests are left out."""
    lines = split_lines(parsed.text)
    kinds = _kinds(parsed, lines, parsed.guessed(lines))
    title, passages = path_words(path).title, {}
    for position, (first, last, symbol) in enumerate(parsed.chunks):
        stretch = list(zip(lines[first - 1 : last], kinds[first : last + 1], strict=False))
        comment = " ".join(line[:200] for line, kind in stretch if kind == LineKind.COMMENT)
        code = " ".join(line[:200] for line, kind in stretch if kind == LineKind.CODE)
        if first == 1 and not parsed.prose and _LEGAL.search(comment):
            comment = ""
        name = list(dict.fromkeys([*title, *_words(" ".join((symbol or "").split(".")[-2:]))]))
        said = _words(_MARKUP.sub(" ", comment[:600]))[: _CHUNK_WORDS - 10 * bool(code.strip())]
        held = _distinct(_words(code[:1500]), [*name, *said])[: _CHUNK_WORDS - len(said)]
        if len(said) + len(held) + len(name) < 4:
            continue
        if as_code:
            passages[position] = "\n".join([path, *lines[first - 1 : last]])[:_CODE_CHARACTERS]
        else:
            passages[position] = f"{' '.join(name)}: {' '.join(said)}. {' '.join(held)}"
    return passages


def _kinds(parsed: ParsedText, lines: Sequence[str], named: Sequence[Symbol]) -> bytearray:
    return bytearray([LineKind.COMMENT]) * (len(lines) + 1) if parsed.prose else kinds_of(lines, named)


def _words(text: str) -> list[str]:
    return [part for word in WORD.findall(text) for part in (parts_of(word) if word.isascii() else [word])]


def _distinct(words: Iterable[str], said: Iterable[str] = ()) -> list[str]:
    known = _KEYWORDS.union(said)
    return [word for word in dict.fromkeys(words) if len(word) > 1 and word not in known and not word.isdigit()]
