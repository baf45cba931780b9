"""Ranks the hits of keyword searches, from their lines alone, so that every engine's hits are scored alike."""

import math
from collections import Counter
from collections.abc import Sequence

from grepmux.api import Category, Hit, Role, Span, category_of

_WINDOW = 30
_LINES_SHOWN = 4
_LINES_READ = 400
_CATEGORY_WEIGHT = {Category.SOURCE: 1.0, Category.TEST: 0.55, Category.DOCS: 0.6, Category.GENERATED: 0.35}


def rank_by_keywords(hits: Sequence[Hit], keywords: Sequence[str]) -> list[tuple[float, Span | None]]:
    """For each hit, a score from 0 to 1 and the stretch of lines that holds the most of the words."""
    lines = [[(span, _words_in(span.text, keywords)) for span in hit.spans[:_LINES_READ]] for hit in hits]
    counts = [Counter(word for _, words in file for word in words) for file in lines]
    files_with = Counter(word for count in counts for word in count)
    rarity = {word: math.log(2 + len(hits) / (1 + files_with[word])) for word in keywords}
    whole = sum(rarity.values())

    ranked = []
    for hit, file, count in zip(hits, lines, counts, strict=True):
        folder, _, name = hit.path.rpartition("/")
        in_text = sum(rarity[word] * count[word] / (count[word] + 1.5) for word in keywords)
        in_name = sum(rarity[word] for word in _words_in(name, keywords))
        in_folder = sum(rarity[word] for word in _words_in(folder, keywords))
        together, best = _best_stretch(file, rarity)
        score = (0.4 * in_text + 0.25 * together + 0.28 * in_name + 0.07 * in_folder) / whole
        ranked.append((score * _CATEGORY_WEIGHT[category_of(hit.path)], best))
    return ranked


def _words_in(text: str, keywords: Sequence[str]) -> list[str]:
    folded = text.lower()
    return [word for word in keywords if word in folded]


def _best_stretch(lines: list[tuple[Span, list[str]]], rarity: dict[str, float]) -> tuple[float, Span | None]:
    def worth(words: set[str] | list[str]) -> float:
        return sum(rarity[word] for word in sorted(words))

    lines = sorted(lines, key=lambda line: line[0].start)
    stretches = [
        [line for line in lines[first : first + _WINDOW] if line[0].start < lines[first][0].start + _WINDOW]
        for first in range(len(lines))
    ]
    if not stretches:
        return 0.0, None
    best = max(stretches, key=lambda s: worth({word for _, words in s for word in words}) + 0.5 * worth(s[0][1]))
    shown = sorted(sorted(best, key=lambda line: -worth(line[1]))[:_LINES_SHOWN], key=lambda line: line[0].start)
    first, last = shown[0][0], shown[-1][0]
    excerpt = tuple((span.start, span.text) for span, _ in shown)
    chunk = Span(first.start, last.start, first.text, Role.CHUNK, first.symbol, excerpt=excerpt)
    return worth({word for _, words in best for word in words}), chunk
