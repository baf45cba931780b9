"""A question, read into the words and names to look for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Category
from grepmux_semantic.lexical.corpus import Corpus
from grepmux_semantic.lexical.words import WORD, folded, hashed, is_unspaced, normalised, parts_of, stem
from grepmux_semantic.ranking.english import STOP_WORDS, fillers, relatives

MOST_WORDS = 40
"""Later words of a longer question are left to the embedder."""

_LONGEST = 2000
_RELATIVE = 0.5
_FILLER = 0.35
_QUALIFIED_NAME = re.compile(r"[\s`$@]*\w+(?:(?:\.|::|#|\\|->|/|:)\$?\w+)*[!?]?(?:\(\))?[\s`]*")
_HIRAGANA = re.compile("[\u3040-\u309f]")
# Question words, particles and "code" in Chinese, Japanese and Korean.
_UNSPACED_FILLERS = frozenset(
    "如何 怎么 怎样 什么 哪里 哪个 在哪 是否 为什 代码 实现 函数 的 了 是 在 时 和 吗 "
    "コー ード 処理 場所 方法 実装 "
    "어디 디에 에서 어떻 떻게 무엇 하는 하나 나요 합니 니다 되나 코드".split()
)
_ASKS_FOR = {
    Category.TEST: r"\b(?:tests|tested|fixtures?|(?:unit|integration|regression) test|test (?:case|for|that|of))\b"
    r"|^\W*(?:which|what|the) test\b|\btest_",
    Category.DOCS: r"\b(?:docs|documented|readme|guide|tutorial|examples?|changelog|release notes)\b(?<!for example)"
    r"|\bdocumentation (?:for|on|about|of)\b",
    Category.GENERATED: r"\b(?:vendored|minified|lockfile)\b",
}


class Word(NamedTuple):
    text: str
    stem: str
    relatives: tuple[str, ...]
    weight: float
    joined: bool
    """It is several words run together: an identifier of the question, or two neighbours that may be one in code."""


class Name(NamedTuple):
    """A word that may be the name of a definition."""

    text: str
    sure: bool
    """It is written as code, not as an English word."""


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    words: tuple[Word, ...]
    names: tuple[Name, ...]
    is_name: bool
    """All of it is one name, perhaps with its qualifiers."""
    asks_for: frozenset[Category]

    @classmethod
    def read(cls, text: str) -> Self:
        text = normalised(text[:_LONGEST]).strip()
        found = list(WORD.finditer(text))
        is_name = bool(_QUALIFIED_NAME.fullmatch(text)) and not any(map(is_unspaced, text))
        parts = [part for match in found for part in parts_of(match[0])]
        meant = [part for part in parts if part not in STOP_WORDS and (len(part) > 1 or not part.isascii())] or parts
        wholes = [folded(match[0]) for match in found if len(parts_of(match[0])) > 1 and match[0].isascii()]
        spaced = [part for part in parts if not is_unspaced(part)]
        pairs = [pair for pair in pairwise(spaced) if pair[0] in meant or pair[1] in meant][:MOST_WORDS]
        words: dict[str, Word] = {}
        for part in meant[: MOST_WORDS * (1 if len(spaced) == len(parts) else 3)]:
            own = stem(part)
            # `threadpool` stands for both words of "thread pool".
            others = [*relatives(part), *(stem("".join(pair)) for pair in pairs if part in pair)]
            weight = _FILLER if own in fillers() else weight_of(part)
            words.setdefault(own, Word(part, own, tuple(dict.fromkeys(others)), weight, False))
        for whole in [*wholes, *map("".join, pairs)][:MOST_WORDS]:
            words.setdefault(stem(whole), Word(whole, stem(whole), (), float(whole in wholes), True))
        names = [Name(match[0], is_name or written_as_code(match)) for match in (found[-1:] if is_name else found)]
        names = [name for name in dict.fromkeys(names) if name.sure or name.text.lower() not in STOP_WORDS]
        asked = frozenset(kind for kind, pattern in _ASKS_FOR.items() if re.search(pattern, text.lower()))
        return cls(text, tuple(words.values()), tuple(names[:MOST_WORDS]), is_name, asked)

    @property
    def gist(self) -> str:
        """What the embedder gets."""
        return self.text

    def narrowed(self, corpora: Sequence[Corpus]) -> Self:
        return self

    def files_named(self, corpus: Corpus) -> Mapping[int, float]:
        """By slot, how surely the text names a file."""
        return {}

    @cached_property
    def name_weights(self) -> NDArray[np.float64]:
        """What defining each of `names` is worth when candidates are chosen."""
        return self.sure.astype(np.float64)

    @cached_property
    def forms(self) -> tuple[NDArray[np.uint32], NDArray[np.intp], NDArray[np.float64]]:
        """Each term to look up, the word that it stands for, and how well it does."""
        rows = [
            (hashed(form), position, 1.0 if form == word.stem else _RELATIVE)
            for position, word in enumerate(self.words)
            for form in (word.stem, *word.relatives)
        ]
        terms, words, strengths = zip(*rows, strict=True) if rows else ((), (), ())
        return np.array(terms, np.uint32), np.array(words, np.intp), np.array(strengths, np.float64)

    @cached_property
    def sure(self) -> NDArray[np.bool_]:
        """For each of `names`, whether it is written as code."""
        return np.array([name.sure for name in self.names], np.bool_)

    @cached_property
    def name_terms(self) -> NDArray[np.uint32]:
        return np.array([hashed(folded(name.text)) for name in self.names], np.uint32)


def weight_of(part: str) -> float:
    """Without spaces, pairs of letters stand for words. Lone letters and Japanese endings say less."""
    if part.isascii() or not is_unspaced(part):
        return 1.0
    if part in _UNSPACED_FILLERS:
        return 0.15
    return 0.3 if len(part) == 1 or _HIRAGANA.search(part) else 1.0


def written_as_code(found: re.Match[str]) -> bool:
    word, start, end = found[0], found.start(), found.end()
    before, after = found.string[max(0, start - 2) : start], found.string[end : end + 2]
    if re.search(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|_", word) or after.startswith(("(", "`")):
        return True
    return before.endswith((".", "::", "#", "->")) and not re.match(r"\.\w|::", after)
