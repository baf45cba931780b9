"""Guess whether a file defines a name, so that the likely files are parsed first."""

import re
from enum import Enum

from grepmux.api import Mode, Query

# What stands before a defined name in most languages: a keyword, perhaps with a receiver, or a top-level binding.
_BEFORE = re.compile(
    rb"(?:\b(?:defp?|class|function|func|fn|fun|type|struct|enum|trait|interface|module|object|define)[ \t*]+"
    rb"(?:\([^()\n]*\) |\w+[.:])?|\n(?:export |pub )?(?:const|let|var|val|static) )\Z"
)
# A method or a C function: modifiers and a type, or nothing, then the name and its parameters.
_TYPE_BEFORE = re.compile(rb"\n[ \t]*(?!(?:return|await|new|throw|else|if|assert|yield)\b)(?:\w[\w<>\[\],:*&? \t]*)?\Z")
_HEADER_AFTER = re.compile(rb"(?:<[^\n(]*>)?\([^\n;=]*(?:\{\s*\}?|,|\()\r?\n")
_ASSIGNED = re.compile(rb" ?[:=]")
_WORD_BYTE = re.compile(rb"\w")
_MAX_OCCURRENCES = 200
_LOOK_BEHIND = 80


class Likelihood(Enum):
    NONE = "the name is only part of longer words"
    POSSIBLE = "it occurs, or the bytes cannot tell"
    LIKELY = "it looks defined"


def likelihood_of(data: bytes, query: Query) -> Likelihood:
    word = query.text.encode("utf-8", "replace")
    text, word = (data, word) if query.case_sensitive else (data.lower(), word.lower())
    # In UTF-16 and legacy encodings the word may have other bytes.
    can_rule_out = query.mode is Mode.SYMBOL and word.isascii() and word in text
    start = -1
    for _ in range(_MAX_OCCURRENCES):
        if (start := text.find(word, start + 1)) < 0:
            return Likelihood.NONE if can_rule_out else Likelihood.POSSIBLE
        end = start + len(word)
        if (start and _WORD_BYTE.match(text, start - 1)) or _WORD_BYTE.match(text, end):
            continue
        can_rule_out = False
        before = text[start - _LOOK_BEHIND : start] if start >= _LOOK_BEHIND else b"\n" + text[:start]
        if _BEFORE.search(before) or (_HEADER_AFTER.match(text, end, end + 400) and _TYPE_BEFORE.search(before)):
            return Likelihood.LIKELY
        if before.endswith(b"\n") and _ASSIGNED.match(text, end):
            return Likelihood.LIKELY
    return Likelihood.POSSIBLE
