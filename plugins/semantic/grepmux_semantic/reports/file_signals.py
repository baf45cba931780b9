"""The signals that say which file a report is about. More is always better."""

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Category
from grepmux_semantic.lexical.path_words import path_words, title_terms
from grepmux_semantic.lexical.record import LineKind, Sort
from grepmux_semantic.ranking.candidates import Floats, saturated
from grepmux_semantic.ranking.paths import PathFits
from grepmux_semantic.ranking.pool import postings
from grepmux_semantic.ranking.priors import prior_signals
from grepmux_semantic.reports.evidence import Evidence
from grepmux_semantic.reports.sections import Section

_PRIORS = (
    *("functions", "mostly_comments", "not_code", "no_definitions", "declarations", "entry_point", "depth"),
    *("aside", "test", "docs", "generated"),
)
_OF_BEST_DEFINITION = (
    *("text", "name_words", "name_words_title", "parent_words"),
    *("quoted", "linked", "called_by_named", "calls_named"),
)
_TEST_WORDS = frozenset({"test", "tests", "spec"})


def file_signals(evidence: Evidence, of_definitions: dict[str, Floats]) -> dict[str, Floats]:
    pool, priors = evidence.pool, prior_signals(evidence.pool, evidence.views)
    signals = _text(evidence) | _paths(evidence) | _names(evidence) | {name: priors[name] for name in _PRIORS}
    for name in _OF_BEST_DEFINITION:
        signals[f"definition_{name}"] = pool.best(pool.definition_file, of_definitions[name])
    signals |= _neighbours(evidence, signals)
    if any(view.history.activity for view in evidence.views):
        signals |= _history(evidence, signals)
    return signals


def _scaled(values: Floats, floor: float) -> Floats:
    """Against the best candidate. `floor` keeps the best of a poor lot from looking good."""
    return np.asarray(values / max(values.max(), floor))


def _text(evidence: Evidence) -> dict[str, Floats]:
    pool, lengths = evidence.pool, evidence.pool.candidates.lengths[:, None]
    counts = pool.table(pool.hit_file, pool.hit_word, pool.hit_strength, pool.size)
    in_code = pool.table(pool.hit_file, pool.hit_word, pool.hit_strength * (pool.hit_kind == LineKind.CODE), pool.size)
    held, title = saturated(counts, lengths), evidence.shares(Section.TITLE)
    source = pool.candidates.categories == Category.SOURCE
    # A word that few source files have points at them, however many tests and documents use it.
    own = counts / (counts[source].sum(0) + 1) * source[:, None]
    return {
        "text": _scaled(held @ pool.shares, 0.1),
        "text_title": _scaled(held @ title, 0.2),
        "text_prose": _scaled(held @ evidence.shares(Section.PROSE), 0.1),
        "text_code": _scaled(held @ evidence.shares(Section.CODE), 0.1),
        "text_error": _scaled(held @ evidence.shares(Section.ERROR), 0.3),
        "text_often": _scaled(saturated(in_code, lengths, k=5, b=0.5) @ pool.shares, 0.05),
        "text_owned": _scaled(np.sqrt(own) @ pool.shares, 0.1),
        "title_owned": _scaled(np.sqrt(own) @ title, 0.2),
    }


def _paths(evidence: Evidence) -> dict[str, Floats]:
    pool, fits, title = evidence.pool, PathFits.of(evidence.pool), evidence.shares(Section.TITLE)
    mentioned, frames = np.zeros(pool.size), np.zeros(pool.size)
    for mention, file, certainty in evidence.mentioned:
        if mention.section is not Section.FRAME:
            # Code names the modules that it imports, whether or not they are to blame.
            in_code = mention.section in (Section.CODE, Section.ERROR) and not mention.line
            mentioned[file] = max(mentioned[file], certainty * (0.4 if in_code else 1))
    for _, file, worth in evidence.frames:
        frames[file] = max(frames[file], worth)
    # A word of the title that few paths have nearly names its file.
    in_path = np.maximum(fits.in_title, fits.in_folders)
    rare = in_path * (title > 0) / np.sqrt(in_path.sum(0) + 1)
    return {
        "name_in_title": np.sqrt(fits.in_title @ title * fits.covered),
        "name_in_text": _scaled(fits.in_title @ pool.shares * fits.covered, 0.1),
        "folder_in_title": np.sqrt(fits.in_folders @ title),
        "folder_in_text": _scaled(fits.in_folders @ pool.shares, 0.1),
        "path_rare_in_title": 2 * rare.max(1, initial=0),
        "mentioned": mentioned,
        "frame": frames,
    }


def _names(evidence: Evidence) -> dict[str, Floats]:
    pool = evidence.pool
    files, sorts = pool.definition_file[pool.defined], pool.definitions["sort"][pool.defined]

    def defines(*sections: Section) -> Floats:
        worth = evidence.named_in(*sections) * np.where(sorts == Sort.VALUE, 0.5, 1)
        by_name = np.zeros((pool.size, len(evidence.report.names)))
        np.maximum.at(by_name, (files, pool.defined_name), worth)
        lengths: Floats = np.linalg.norm(by_name, axis=1)
        return lengths

    return {
        "defines_in_title": defines(Section.TITLE),
        "defines_in_prose": defines(Section.PROSE),
        "defines_in_code": defines(Section.CODE, Section.ERROR),
    }


def _neighbours(evidence: Evidence, signals: dict[str, Floats]) -> dict[str, Floats]:
    """A report is in the words of the tests and of the public interface, and those lead to the code behind them."""
    pool = evidence.pool
    paths = [file.path for file in pool.candidates.files]
    likeliest, odds = _likeliest(evidence, signals, Category.SOURCE)
    named, by, _ = postings([pool.details[file] for file in likeliest], title_terms(paths))
    others = named != likeliest[by]
    mentions = np.bincount(by[others] * pool.size + named[others], minlength=len(likeliest) * pool.size)
    uses = (mentions / (mentions + 3)).reshape(-1, pool.size)
    places = [path_words(path) for path in paths]
    tested = np.zeros(pool.size)
    for test, share in zip(*_likeliest(evidence, signals, Category.TEST), strict=True):
        subject = "".join(part for part in places[test].title if part not in _TEST_WORDS)
        tested += share * np.array([place.whole == subject for place in places])
    return {"used_by_best": np.sqrt(odds @ (uses / np.sqrt(uses.sum(0) + 1))), "tested": np.sqrt(tested)}


def _history(evidence: Evidence, signals: dict[str, Floats]) -> dict[str, Floats]:
    pool, views = evidence.pool, evidence.views
    files = pool.candidates.files
    activity = np.array([views[file.view].history.activity.get(file.path, 0.0) for file in files])
    terms, words, strengths = evidence.report.forms

    def similar(weights: Floats) -> Floats:
        by_term = dict(zip(terms.tolist(), (weights[words] * strengths).tolist(), strict=True))
        votes = [view.history.files_of_commits_like(by_term) for view in views]
        return np.sqrt([votes[file.view].get(file.path, 0.0) for file in files])

    with_tests = np.zeros(pool.size)
    for test, share in zip(*_likeliest(evidence, signals, Category.TEST), strict=True):
        view, path, _ = files[test]
        partners = views[view].history.changed_with(path)
        with_tests += [share * partners.get(file.path, 0.0) * (file.view == view) for file in files]
    return {
        "activity": np.log(activity / (activity.mean() + 1e-9) + 0.2) / 2,
        "similar_commits": similar(pool.weights),
        "similar_to_title": similar(2 * pool.weights * (evidence.report.word_counts[Section.TITLE] > 0)),
        "changed_with_tests": np.sqrt(with_tests),
    }


def _likeliest(evidence: Evidence, signals: dict[str, Floats], category: Category) -> tuple[NDArray[np.intp], Floats]:
    """The few files that fit best by their words, and their shares of the odds. Other categories have none."""
    fit = signals["text"] + signals["text_title"] + signals["definition_text"] + signals["name_in_title"]
    odds = np.exp(3 * fit) * (evidence.pool.candidates.categories == category)
    files = np.argsort(-odds, kind="stable")[:6]
    return files, odds[files] / max(odds.sum(), 1e-9)
