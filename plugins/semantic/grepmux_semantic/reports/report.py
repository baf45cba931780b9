"""A report, read into weighted words, names and mentions of files."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from grepmux_semantic.lexical.corpus import Corpus
from grepmux_semantic.lexical.words import WORD, folded, hashed, is_unspaced, normalised, parts_of, stem
from grepmux_semantic.ranking.english import STOP_WORDS, relatives, report_fillers
from grepmux_semantic.ranking.question import Name, Question, Word, weight_of, written_as_code
from grepmux_semantic.reports.mentions import Mention, files_mentioned, mentions_in
from grepmux_semantic.reports.sections import Section, sections_of

_LONGEST = 16_000
_MOST_READ, _MOST_WORDS, _MOST_NAMES, _MOST_LINES = 300, 64, 100, 60
_WORTH = np.array([1.5, 0.5, 0.25, 0.5, 0.1])
"""Of a word in each `Section`."""
_LINK = re.compile(
    r"!?\[[^\]\n]{0,80}\]\((?=https?:)|https?://[^\s)]+|</?(?:img|a|b|br|details|summary|p|pre|code)\b[^>\n]{0,300}>"
)
_QUALIFIED = re.compile(r"(?<!\w)(\w+)(?:\(\))?(?=(?:\.|::|#|->)(\w+))")


def is_report(text: str) -> bool:
    """Whether a text is more than a question: several lines of some length, or a whole paragraph."""
    words = len(text.split()) + sum(1 for letter in text[:400] if is_unspaced(letter)) / 3
    return words >= 30 or (words >= 10 and "\n" in text.strip())


@dataclass(frozen=True, eq=False)
class Report(Question):
    word_counts: NDArray[np.float64]
    """By section and word."""
    name_counts: NDArray[np.float64]
    """By section and name."""
    members: frozenset[tuple[int, int]]
    """The hashes of both folded names in each `Cart.total`."""
    mentions: tuple[Mention, ...]
    quotes: tuple[frozenset[str], ...]
    """The stems on each line that may have been copied from the code."""
    title: str
    prose: str

    @classmethod
    def read(cls, text: str) -> Self:
        text = normalised(text[:_LONGEST]).strip()
        lines = list(sections_of(text))
        mentions = mentions_in(lines)
        lines = [(section, _LINK.sub(" ", line)) for section, line in lines]
        tokens = [Counter[str]() for _ in Section]
        names: dict[str, NDArray[np.float64]] = {}
        sure, quotes = set(), []
        for section, line in lines:
            found = list(WORD.finditer(line))
            tokens[section].update(one[0] for one in found)
            for one in found if section is not Section.FRAME else ():
                word = one[0]
                as_code = written_as_code(one) or (word[0].isupper() and section is Section.CODE)
                if len(word) > 1 and not word[0].isdigit() and (as_code or word.lower() not in STOP_WORDS):
                    if as_code or section is Section.TITLE or (word[0].isupper() and one.start()):
                        names.setdefault(word, np.zeros(len(Section)))[section] += 1
                    if as_code:
                        sure.add(word)
            if section in (Section.CODE, Section.ERROR, Section.TITLE) or '"' in line or "`" in line:
                quotes.append(frozenset(stem for one in found for _, stem, _ in _forms(one[0])))
        words, word_counts = _words(tokens, [line for section, line in lines if section is Section.TITLE])
        kept = sorted(names, key=lambda name: -(np.minimum(names[name], 2) @ _WORTH) * (1 + (name in sure)))[
            :_MOST_NAMES
        ]
        pairs = (pair for section, line in lines if section is not Section.FRAME for pair in _QUALIFIED.findall(line))
        title, prose = (" ".join(line for of, line in lines if of is one) for one in (Section.TITLE, Section.PROSE))
        return cls(
            text,
            words,
            tuple(Name(name, name in sure) for name in kept),
            False,
            frozenset(),
            word_counts,
            np.array([names[name] for name in kept]).reshape(-1, len(Section)).T,
            frozenset((hashed(folded(owner)), hashed(folded(member))) for owner, member in pairs),
            mentions,
            tuple(dict.fromkeys(quote for quote in quotes if len(quote) > 2))[:_MOST_LINES],
            title,
            prose,
        )

    @property
    def gist(self) -> str:
        return f"{self.title}. {self.prose}"

    @cached_property
    def name_weights(self) -> NDArray[np.float64]:
        return np.asarray(np.minimum(_WORTH @ np.sqrt(self.name_counts), 1) * np.where(self.sure, 0.15, 0.03))

    def narrowed(self, corpora: Sequence[Corpus]) -> Self:
        """With only the words that tell most about these repositories, so that length costs little time."""
        terms = np.array([hashed(word.stem) for word in self.words], np.uint32)
        files = np.sum([corpus.spread_of(terms) for corpus in corpora], axis=0)
        total = sum(len(corpus.slots) for corpus in corpora)
        worth = np.log(1 + total / (files + 1)) * [word.weight for word in self.words]
        usable = (files > 0) | (self.word_counts[Section.TITLE] > 0)
        kept = np.sort(np.argsort(-worth * usable, kind="stable")[: min(_MOST_WORDS, usable.sum())])
        return replace(self, words=tuple(self.words[at] for at in kept), word_counts=self.word_counts[:, kept])

    def files_named(self, corpus: Corpus) -> Mapping[int, float]:
        return {file.slot: file.certainty for file in files_mentioned(self.mentions, corpus)}


@lru_cache(maxsize=1 << 12)
def _forms(token: str) -> tuple[tuple[str, str, bool], ...]:
    """The text and stem of each part of a token that may mean something, then of the whole, which is marked."""
    parts = parts_of(token) if len(token) <= 80 or not token.isascii() else []
    meant = [
        part
        for part in parts
        if part not in STOP_WORDS and not part.isdigit() and (len(part) > 1 or not part.isascii())
    ]
    whole = [("".join(parts), stem("".join(parts)), True)] if len(parts) > 1 and token.isascii() else []
    return (*((part, stem(part), False) for part in meant), *whole)


def _words(tokens: Sequence[Counter[str]], titles: Sequence[str]) -> tuple[tuple[Word, ...], NDArray[np.float64]]:
    first: dict[str, tuple[str, bool]] = {}
    cells = Counter[tuple[str, int]]()
    for section, counted in enumerate(tokens):
        for token, count in counted.items():
            for text, own, joined in _forms(token):
                first.setdefault(own, (text, joined))
                cells[own, section] += count
    # "Bulk update" may be `bulk_update`.
    for pair in pairwise(word.lower() for title in titles for word in WORD.findall(title)):
        if "".join(pair).isascii() and (own := stem("".join(pair))) not in first:
            first[own], cells[own, Section.TITLE] = ("".join(pair), True), 1
    stems = list(first)
    counts = np.array([[cells[own, section] for own in stems] for section in Section], np.float64)
    weights = np.sqrt(_WORTH**2 @ counts) * [
        0.3 if own in report_fillers() else weight_of(first[own][0]) for own in stems
    ]
    kept = np.sort(np.argsort(-weights, kind="stable")[:_MOST_READ])
    words = []
    for at in kept.tolist():
        text, joined = first[stems[at]]
        others = relatives(text) if counts[Section.TITLE, at] and not joined else ()
        words.append(Word(text, stems[at], tuple(others), float(weights[at]), joined))
    return tuple(words), counts[:, kept]
