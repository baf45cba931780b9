"""The signals that a file's score is a weighted sum of. More is always better, so no weight is negative."""

from collections.abc import Mapping, Sequence

import numpy as np

from grepmux_semantic.lexical.path_words import title_terms
from grepmux_semantic.lexical.record import LineKind, Sort
from grepmux_semantic.ranking.candidates import Floats, RepoView, saturated
from grepmux_semantic.ranking.paths import path_signals
from grepmux_semantic.ranking.pool import Pool, postings
from grepmux_semantic.ranking.priors import prior_signals

_HEAD_LINES = 12
"""Comments before this many lines of code are about the whole file."""
_USUAL_WORDS = 3.7


def signals_of(pool: Pool, views: Sequence[RepoView]) -> dict[str, Floats]:
    signals = _text(pool)
    signals |= _names(pool, signals["chunk"]) | path_signals(pool) | prior_signals(pool, views)
    signals |= _neighbours(pool, signals)
    if any(view.history.activity for view in views):
        signals |= _history(pool, views)
    return signals


def _relative(values: Floats, floor: float) -> Floats:
    """Against the best candidate. `floor` keeps the best of a poor lot from looking good."""
    return np.sqrt(values / max(values.max(), floor))


def _text(pool: Pool) -> dict[str, Floats]:
    shares, lengths = pool.shares, pool.candidates.lengths[:, None]

    def counted(kept: Floats | bool) -> Floats:
        return pool.table(pool.hit_file, pool.hit_word, pool.hit_strength * kept, pool.size)

    comment = (pool.hit_kind == LineKind.COMMENT) * 1.0
    code_so_far = np.cumsum(pool.line_kinds == LineKind.CODE)
    early = code_so_far[pool.hit_line] - code_so_far[pool.line_starts[pool.hit_file]] < _HEAD_LINES
    in_text, in_head = counted(True), counted(comment * early)
    even = pool.weights * pool.single / max((pool.weights * pool.single).sum(), 1e-9)

    lines, rows = np.unique(pool.hit_line, return_inverse=True)
    line_file = np.searchsorted(pool.line_starts, lines, "right") - 1
    on_line = np.minimum(pool.table(rows, pool.hit_word, pool.hit_strength, len(lines)), 1)
    line_scores, singles = on_line @ shares, on_line[:, pool.single]
    # Two words that follow each other in the question, on one line.
    side_by_side = pool.summed(line_file, singles[:, 1:] * singles[:, :-1])
    pair_rarity = np.log(1 + pool.candidates.total / ((side_by_side > 0).sum(0) + 0.5))
    phrases = saturated(side_by_side, lengths, k=1, b=0.3) @ pair_rarity / max(1, len(pair_rarity))

    scores = pool.chunk_scores
    chunk = _relative(pool.best(pool.chunk_file, scores), 0.3)
    return {
        "text": _relative(saturated(in_text, lengths) @ shares, 0.3),
        "text_evenly": _relative(saturated(in_text, lengths, k=3) @ even, 0.3),
        "text_most": _relative(in_text / (in_text.max(0) + 1e-9) @ shares, 0.3),
        "comments": _relative(saturated(counted(comment), lengths, b=0.3) @ shares, 0.3),
        "head": _relative(in_head / (in_head + 1) @ shares, 0.15),
        "chunk": chunk,
        "chunk_for_long": chunk * max(0.0, np.log(max(1, pool.single.sum()) / _USUAL_WORDS)),
        "chunk_holds_all": pool.held**2,
        "chunks": _relative(np.log1p(pool.summed(pool.chunk_file, (scores / (scores.max() + 1e-9)) ** 6)), 0.7),
        "lines": _relative(np.log1p(pool.summed(line_file, line_scores**2 * ((singles > 0).sum(1) > 1))), 0.5),
        "phrases": phrases / 5,
        "phrases_most": _relative(phrases, 0.5),
    }


def _names(pool: Pool, chunk: Floats) -> dict[str, Floats]:
    question = pool.question
    which, asked, covered = pool.named
    files, rows = pool.definition_file[which], pool.definitions[which]
    callable_, whole = np.isin(rows["sort"], (Sort.FUNCTION, Sort.MEMBER)), covered > 0.99
    by_words = {
        "function_name": _relative(pool.best(files, asked * covered * callable_), 0.25),
        "large_name": _relative(pool.best(files, asked * covered * np.log1p(rows["last"] - rows["line"]) / 5), 0.2),
        "whole_name": _relative(pool.best(files, asked * whole), 0.3),
        "whole_long_name": _relative(pool.best(files, asked * whole * (rows["parts"] > 1)), 0.4),
    }
    # Documents and languages whose definitions are not known must not lose by that, so their text stands in.
    nameless = np.diff(pool.definition_starts) == 0
    by_words = {name: np.where(nameless, 0.5 * chunk * pool.held, values) for name, values in by_words.items()}

    files, rows = pool.definition_file[pool.defined], pool.definitions[pool.defined]
    sure = question.sure[pool.defined_name]
    capital = np.array([name.text[0].isupper() for name in question.names], np.bool_)[pool.defined_name]
    rare, alike = pool.candidates.name_rarity[pool.defined_name], pool.spelled_alike
    # One lower-case word may be a topic as well as a name.
    certainty = question.is_name * (0.2 if question.text.isalpha() and question.text.islower() else 1)
    return {
        **by_words,
        "defines": pool.best(files, rare * sure),
        "defines_large": pool.best(files, rare * sure * alike * np.log1p(rows["last"] - rows["line"]) / 5),
        "defines_type": pool.best(files, rare * ~sure * capital * alike * (rows["sort"] == Sort.TYPE)),
        "defines_the_name": pool.best(files, certainty * (1 + alike) * (1 + (rows["sort"] != Sort.VALUE)) / 4),
    }


def _neighbours(pool: Pool, signals: dict[str, Floats]) -> dict[str, Floats]:
    """An answer that spans files tends to lie beside the likeliest file, or in what that file uses."""
    rough = sum(signals[name] for name in ("text", "chunk", "chunks", "lines", "large_name", "title_early"))
    odds = np.exp(1.5 * (rough + signals["text"] + 2 * (signals["test"] + signals["docs"])))
    odds /= odds.sum()
    paths = [file.path for file in pool.candidates.files]
    likeliest = np.argsort(-odds, kind="stable")[:8]
    named, by, _ = postings([pool.details[file] for file in likeliest], title_terms(paths))
    others = named != likeliest[by]
    mentions = np.bincount(by[others] * pool.size + named[others], minlength=len(likeliest) * pool.size)
    uses = (mentions / (mentions + 2)).reshape(-1, pool.size)
    _, folders = np.unique([path.rpartition("/")[0] for path in paths], return_inverse=True)
    return {
        "used_by_best": _relative(odds[likeliest] @ (uses / np.sqrt(uses.sum(0) + 1)), 0.1),
        "beside_best": np.bincount(folders, odds).astype(np.float64)[folders] - odds,
    }


def _history(pool: Pool, views: Sequence[RepoView]) -> dict[str, Floats]:
    files = pool.candidates.files
    activity = np.array([views[file.view].history.activity.get(file.path, 0.0) for file in files])
    said = np.zeros((pool.size, len(pool.question.words)))
    for term, word, strength in zip(*pool.question.forms, strict=True):
        tables: list[Mapping[str, float]] = [view.history.files_for(int(term)) for view in views]
        if any(tables):
            said[:, word] += [strength * tables[file.view].get(file.path, 0) for file in files]
    share = said / (said.sum(0) + 1)
    return {
        "activity": np.log(activity / (activity.mean() + 1e-9) + 0.2),
        "commit_words": _relative(said / (said + 1) @ pool.shares, 0.2),
        "commit_share": _relative(share @ pool.shares, 0.15),
        "commit_names": np.log1p(share @ ~pool.single),
    }
