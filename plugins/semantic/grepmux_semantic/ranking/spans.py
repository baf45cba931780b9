"""Within a file that ranks well: the definition to lead with, and its lines that matter."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from grepmux.api import LINE_WIDTH, Role, Span, clip
from grepmux_semantic.lexical.record import LineKind, Sort
from grepmux_semantic.ranking.candidates import Floats
from grepmux_semantic.ranking.nearness import Nearness
from grepmux_semantic.ranking.pool import Pool

_MOST_LINES = 60
_FEWEST_SHOWN, _MOST_SHOWN = 3, 6
_RIVAL = 0.92
"""A second definition is shown only if it scores this much of the first."""
_NEAR_WEIGHT = 3.0
_REPEATED = 0.4
"""What a word is still worth once a shown line has it."""
# What bearing a name of the question is worth, by the definition's `Sort`.
_NAMESAKE = np.array([0.6, 0.8, 0.9, 1.0])


class Spans:
    def __init__(self, pool: Pool, nearness: Nearness | None) -> None:
        self._pool = pool
        self._by_name = self._definition_scores()
        by_name = np.zeros(len(pool.chunks))
        np.maximum.at(by_name, pool.definition_chunk, self._by_name)
        owners = pool.definition_of(pool.chunk_file, pool.chunks["definition"])
        defined = pool.chunks["definition"] >= 0
        # The later chunks of a long function share in its name.
        by_name[defined] = np.maximum(by_name[defined], 0.5 * np.minimum(self._by_name[owners[defined]], 0.5))
        tests = pool.line_kinds[pool.line_starts[pool.chunk_file] + pool.chunks["last"]] == LineKind.TEST
        self._scores = pool.chunk_scores / (pool.chunk_scores.max() + 1e-9) + by_name + 0.25 * defined - 0.5 * tests
        if nearness is not None:
            self._scores += _NEAR_WEIGHT * nearness.chunks

    def of(self, file: int, lines: Sequence[str], *, rivals: bool) -> tuple[Span, ...]:
        """`lines` is the very text that the file's record was made from."""
        first, last = self._pool.chunk_starts[file : file + 2]
        best, *others = (first + np.argsort(-self._scores[first:last], kind="stable")[:2]).tolist()
        spans = [self._span(file, best, lines)]
        if rivals and others and self._scores[others[0]] >= _RIVAL * self._scores[best] > 1:
            rival = self._span(file, others[0], lines)
            if rival.end < spans[0].start or rival.start > spans[0].end:
                spans.append(rival)
        return tuple(spans)

    def _definition_scores(self) -> Floats:
        pool, question = self._pool, self._pool.question
        scores = np.zeros(len(pool.definitions))
        which, asked, covered = pool.named
        scores[which] = asked * (0.3 + 0.7 * covered) * _NAMESAKE[pool.definitions["sort"][which]]
        scores *= 0.6 / max(scores.max(initial=0), 0.3)
        rows = pool.definitions[pool.defined]
        sure = question.sure[pool.defined_name]
        # Of a forward declaration and the real thing, the longer.
        worth = _NAMESAKE[rows["sort"]] * (1 + pool.spelled_alike) + 0.1 * np.log1p(rows["last"] - rows["line"])
        if not question.is_name:
            # In a sentence a type is mostly the setting, and the answer one of its members.
            worth *= np.where(rows["sort"] == Sort.TYPE, 0.1, 0.25)
        np.add.at(scores, pool.defined, sure * worth * (5 if question.is_name else 1))
        return scores

    def _span(self, file: int, chunk: int, lines: Sequence[str]) -> Span:
        pool, detail = self._pool, self._pool.details[file]
        top, last, _, definition = pool.chunks[chunk].item()
        first, last = min(top, len(lines)), min(last, len(lines))
        names, kinds, symbols = detail.labels
        symbol, kind, end = symbols[chunk - pool.chunk_starts[file]], None, last
        head = first if symbol and symbol in lines[first - 1] else None
        starts, stops = pool.definition_starts[file : file + 2]
        if within := np.flatnonzero(pool.definition_chunk[starts:stops] == chunk).tolist():
            definition = self._leading(file, within, definition)
        if definition >= 0:
            symbol, kind, head = names[definition], kinds[definition], None
            line, stop = detail.definitions[definition].item()[:2]
            if first <= line <= last:
                head, first, last, end = line, line, min(last, stop), min(stop, len(lines))
                # Its comment belongs to it; its neighbours in the chunk do not.
                highest = max(top, line - _MOST_LINES // 2)
                while first > highest and _introduces(lines[first - 2], detail.line_kinds[first - 1]):
                    first -= 1
        shown = self._shown(file, head, range(first, last + 1), lines)
        start = shown[0]
        end = min(max(end, shown[-1]), start + _MOST_LINES - 1)
        excerpt = tuple((number, self._clipped(lines[number - 1])) for number in shown if number <= end)
        return Span(start, end, excerpt[0][1], Role.CHUNK, symbol, kind, excerpt)

    def _clipped(self, line: str) -> str:
        """A long line is cut around the rarest of the words that it holds."""
        if len(line) <= LINE_WIDTH:
            return line
        lowered, words = line.lower(), self._pool.question.words
        places = (lowered.find(words[word].stem.removesuffix("i")) for word in np.argsort(-self._pool.shares).tolist())
        return clip(line, next((place for place in places if place >= 0), 0), LINE_WIDTH - 2)

    def _leading(self, file: int, within: Sequence[int], own: int) -> int:
        """Of the definitions that start in a chunk, and the chunk's own, the one that answers best."""
        pool, rows = self._pool, self._pool.details[file].definitions
        lines, words, strengths = self._hits(file)

        def score(definition: int) -> float:
            line, last, sort = rows[["line", "last", "sort"]][definition].item()
            inside = (lines >= line) & (lines <= last)
            counts = np.bincount(words[inside], strengths[inside], len(pool.shares))
            held = float(np.minimum(counts, 1) @ pool.shares) * (0.8 if sort in (Sort.TYPE, Sort.VALUE) else 1)
            return held + float(self._by_name[pool.definition_starts[file] + definition]) + 0.1 * (definition == own)

        best_named = sorted(within, key=lambda one: -self._by_name[pool.definition_starts[file] + one])[:8]
        return max(dict.fromkeys([own, *best_named] if own >= 0 else best_named), key=score)

    def _hits(self, file: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        pool = self._pool
        own = slice(*np.searchsorted(pool.hit_file, [file, file + 1]))
        return pool.hit_line[own] - pool.line_starts[file], pool.hit_word[own], pool.hit_strength[own]

    def _shown(self, file: int, head: int | None, among: range, lines: Sequence[str]) -> list[int]:
        """The head, then the lines that add most words that are not shown yet, then what follows the first."""
        numbers, words, strengths = self._hits(file)
        inside = (numbers >= among.start) & (numbers < among.stop)
        held: dict[int, dict[int, float]] = {}
        for number, word, strength in zip(*(one[inside].tolist() for one in (numbers, words, strengths)), strict=True):
            held.setdefault(number, {})[word] = max(strength, held.get(number, {}).get(word, 0))
        shown, worth = [] if head is None else [head], self._pool.shares.tolist()
        while len(shown) < _MOST_SHOWN:
            for word in held.pop(shown[-1], ()) if shown else ():
                worth[word] *= _REPEATED
            gains = {number: sum(worth[word] * part for word, part in one.items()) for number, one in held.items()}
            best = max(sorted(gains), key=gains.__getitem__, default=None)
            if best is None or gains[best] < (0.1 if len(shown) >= _FEWEST_SHOWN else 0.01):
                break
            shown.append(best)
        anchor = shown[0] if shown else among.start
        near = [*range(anchor, among.stop), *range(anchor - 1, (head or among.start) - 1, -1)]
        filled = (number for number in near if number not in shown and any(map(str.isalnum, lines[number - 1])))
        return sorted([*shown, *islice(filled, max(0, _FEWEST_SHOWN - len(shown)))]) or [anchor]


def _introduces(line: str, kind: int) -> bool:
    return kind == LineKind.COMMENT or line.lstrip().startswith(("@", "#[", "["))
