"""The signals that say which of a file's definitions a report is about. More is always better."""

import numpy as np

from grepmux_semantic.lexical.record import Sort
from grepmux_semantic.lexical.words import folded, hashed
from grepmux_semantic.ranking.candidates import Floats, saturated
from grepmux_semantic.ranking.nearness import Nearness
from grepmux_semantic.reports.evidence import Evidence
from grepmux_semantic.reports.sections import Section

_TYPICAL_LENGTH = 100


def definition_signals(evidence: Evidence, nearness: Nearness | None) -> dict[str, Floats]:
    rows = evidence.pool.definitions
    is_function = np.isin(rows["sort"], (Sort.FUNCTION, Sort.MEMBER))
    signals = _text(evidence) | _names(evidence) | _places(evidence)
    pointed_at = (
        signals["named_in_title"] + signals["named_in_prose"] + signals["member"] + signals["frame"]
    ) * is_function
    lines, worth = evidence.callers
    signals |= {
        "size": np.log(rows["length"] + 5.0) / 3,
        "function": is_function * 1.0,
        "not_value": (rows["sort"] != Sort.VALUE) * 1.0,
        "calls_named": np.sqrt(evidence.by_definition(evidence.line_owners[lines], worth)),
        "called_by_named": np.sqrt(evidence.callees(pointed_at)),
        "called_by_matching": np.sqrt(evidence.callees(signals["text"] ** 3 * is_function)),
    }
    if nearness is not None and nearness.has_chunks:
        signals["best_near"] = _near(evidence, nearness)
    return signals


def _text(evidence: Evidence) -> dict[str, Floats]:
    pool, size = evidence.pool, evidence.size
    # Most definitions lack most words, so only the cells that are filled are worked on.
    width = len(pool.shares)
    counts = np.bincount(
        evidence.line_owners[pool.hit_line] * width + pool.hit_word, pool.hit_strength, (size + 1) * width
    )
    cells = np.flatnonzero(counts[: size * width])
    owners, words = np.divmod(cells, width)
    strengths = saturated(counts[cells].astype(np.float64), pool.definitions["length"][owners] / _TYPICAL_LENGTH, b=0.6)
    # A word that is all over a file does not tell its definitions apart.
    files = pool.definition_file[owners]
    in_file = np.bincount(files * width + words, minlength=pool.size * width)[files * width + words]
    distinctive = strengths / np.sqrt(in_file)

    def scored(shares: Floats, values: Floats = strengths, floor: float = 0.1) -> Floats:
        scores = np.bincount(owners, values * shares[words], size)
        return np.asarray(scores / max(scores.max(initial=0), floor))

    return {
        "text": scored(pool.shares),
        "text_title": scored(evidence.shares(Section.TITLE)),
        "text_prose": scored(evidence.shares(Section.PROSE)),
        "text_distinctive": scored(pool.shares, distinctive),
        "title_distinctive": scored(evidence.shares(Section.TITLE), distinctive),
    }


def _names(evidence: Evidence) -> dict[str, Floats]:
    pool, report, rows = evidence.pool, evidence.report, evidence.pool.definitions
    which, held, covered = pool.name_words

    def by_words(shares: Floats) -> Floats:
        scores = evidence.by_definition(which, held @ shares * covered)
        return np.sqrt(scores / max(scores.max(initial=0), 0.1))

    def named(*sections: Section) -> Floats:
        return evidence.by_definition(pool.defined, evidence.named_in(*sections))

    weights = report.name_weights / 0.15 * pool.candidates.name_rarity
    of_parent = np.zeros(evidence.size)
    if len(weights):
        order = np.lexsort((-weights, report.name_terms))
        at = order[np.minimum(np.searchsorted(report.name_terms[order], rows["parent"]), len(order) - 1)]
        of_parent = weights[at] * (report.name_terms[at] == rows["parent"])
    pairs = rows["parent"].astype(np.uint64) << np.uint64(32) | rows["name"]
    return {
        "name_words": by_words(pool.shares),
        "name_words_title": by_words(evidence.shares(Section.TITLE)),
        "named_in_title": named(Section.TITLE),
        "named_in_prose": named(Section.PROSE),
        "parent_named": of_parent,
        "parent_words": _of_parents(evidence, by_words(pool.shares) + by_words(evidence.shares(Section.TITLE))) / 2,
        "member": np.isin(pairs, np.array([owner << 32 | name for owner, name in report.members], np.uint64)) * 1.0,
    }


def _of_parents(evidence: Evidence, values: Floats) -> Floats:
    """For each definition, the value of the one in its file that it belongs to."""
    rows, files = evidence.pool.definitions, evidence.pool.definition_file.astype(np.uint64) << np.uint64(32)
    keys, which = np.unique(np.concatenate([files | rows["name"], files | rows["parent"]]), return_inverse=True)
    best = np.zeros(len(keys))
    np.maximum.at(best, which[: len(rows)], values)
    return best[which[len(rows) :]]


def _places(evidence: Evidence) -> dict[str, Floats]:
    pool, frame, linked = evidence.pool, np.zeros(evidence.size + 1), np.zeros(evidence.size + 1)

    def owner(file: int, line: int) -> int:
        at = pool.line_starts[file] + line
        return int(evidence.line_owners[at]) if at < pool.line_starts[file + 1] else evidence.size

    for mention, file, worth in evidence.frames:
        # The trace may be of another version, so the function's name decides and the line only chooses among namesakes.
        start, end = pool.definition_starts[file : file + 2]
        namesakes = start + np.flatnonzero(pool.definitions["name"][start:end] == hashed(folded(mention.function)))
        distances = np.abs(pool.definitions["line"][namesakes] - mention.line)
        at = owner(file, mention.line)
        at = namesakes[distances.argmin()] if len(namesakes) and at not in namesakes else at
        frame[at] = max(frame[at], worth)
    for mention, file, certainty in evidence.mentioned:
        if mention.line and mention.section is not Section.FRAME:
            linked[owner(file, mention.line)] = certainty
    lines, scores = evidence.quoted
    return {
        "frame": np.sqrt(frame[:-1]),
        "linked": linked[:-1],
        "quoted": evidence.by_definition(evidence.line_owners[lines], scores),
    }


def _near(evidence: Evidence, nearness: Nearness) -> Floats:
    pool, known = evidence.pool, nearness.chunks != 0
    usual = nearness.chunks[known].mean() if known.any() else 0.0
    chunks = np.where(known, nearness.chunks, usual)
    # The later chunks of a long function count for it too.
    later = np.flatnonzero(pool.chunks["definition"] >= 0)
    owners = pool.definition_of(pool.chunk_file[later], pool.chunks["definition"][later])
    return (
        np.asarray(np.maximum(chunks[pool.definition_chunk], evidence.by_definition(owners, chunks[later])) - usual) * 4
    )
