"""Text to terms, the same way for code and for questions.

A term is the hash of a stem. An identifier gives a term for each of its parts and one for the parts run together, so
that `thread_pool`, `ThreadPool`, `threadpool` and "thread pool" all meet.
"""

import re
import threading
import unicodedata
from enum import IntEnum
from functools import lru_cache
from zlib import crc32

import snowballstemmer

WORD = re.compile(r"\w+")

_LONGEST_WORD = 80
_HAN, _HANGUL = "\u3005\u3400-\u9fff\U00020000-\U0003134f", "\uac00-\ud7af"
_UNSPACED = f"\u0e00-\u0e7f\u3040-\u30ff{_HAN}{_HANGUL}"
_PART = re.compile(rf"[A-Z]{{2,}}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z{_UNSPACED}]+|\d+|[{_UNSPACED}]+")
is_unspaced = re.compile(f"[{_UNSPACED}]").match
# What may be a word by itself: any Chinese character, and the syllable before a Korean particle.
_LONE_WORD = re.compile(f"[{_HAN}]|^[{_HANGUL}]")
# A stemmer must not be shared between threads.
_THREAD = threading.local()


class Field(IntEnum):
    """Where a term stands. One index holds them all: a term is salted with its field."""

    TEXT = 0
    NAME = 0x9E3779B9
    """A part of a definition's name."""
    DEFINES = 0x85EBCA6B
    """A definition's whole name, folded but not stemmed."""
    PATH = 0xC2B2AE35
    CALLS = 0x27D4EB2F
    """A whole name before an opening bracket, folded but not stemmed."""


def parts_of(word: str) -> list[str]:
    """`HTTPServer2_name` as `http`, `server`, `2`, `name`. Scripts without spaces give each pair of letters."""
    parts = [part.lower() for part in _PART.findall(word)]
    if word.isascii():
        return parts
    return [piece for part in parts for piece in (_pairs(part) if is_unspaced(part) else [part])]


def _pairs(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    return [*(run[start : start + 2] for start in range(len(run) - 1)), *_LONE_WORD.findall(run)]


def words_in(text: str) -> list[str]:
    return WORD.findall(normalised(text))


def normalised(text: str) -> str:
    """Full-width and half-width letters, and those saved in pieces, in their usual form."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def stem(part: str) -> str:
    if not hasattr(_THREAD, "stemmer"):
        _THREAD.stemmer = snowballstemmer.stemmer("english")
    return str(_THREAD.stemmer.stemWord(part))


def hashed(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


@lru_cache(maxsize=1 << 14)
def term_of(part: str) -> int:
    return hashed(stem(part))


def terms_of(word: str) -> tuple[int, ...]:
    """The terms of the parts of a word, then that of the whole if it has several."""
    if len(word) > _LONGEST_WORD and word.isascii():
        return ()
    parts = parts_of(word)
    if len(parts) < 2 or is_unspaced(parts[0]):
        return tuple(map(term_of, parts))
    return (*(term_of(part) for part in parts if len(part) > 1), hashed(stem("".join(parts))))


def folded(name: str) -> str:
    """A name without its case and separators."""
    return "".join(WORD.findall(name)).replace("_", "").lower()
