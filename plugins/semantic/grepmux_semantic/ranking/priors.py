"""How likely a file is to be an answer, whatever its words. Each doubt lapses when the question asks for such files."""

import re
import sys
from collections.abc import Iterable, Sequence

import numpy as np

from grepmux.api import Category, language_of
from grepmux_semantic.lexical.parsed_text import DATA_LANGUAGES, PROSE_LANGUAGES
from grepmux_semantic.lexical.path_words import PathWords, path_words, title_terms
from grepmux_semantic.lexical.record import LineKind, Sort
from grepmux_semantic.lexical.words import stem
from grepmux_semantic.ranking.candidates import Floats, RepoView
from grepmux_semantic.ranking.pool import Pool

_NOT_CODE = PROSE_LANGUAGES | DATA_LANGUAGES
_DECLARATIONS = (".h", ".hpp", ".d.ts", ".pyi")
_ASKS_DECLARATIONS = ("type", "header", "interface", "declaration", "definition", "struct", "macro", "constant")
_VERSION = re.compile(r"(?:^|/)v(\d+)(?=/)")
_HOW = re.compile(r"(?i)(?:how|where|what|why|which|when)\b")
_ASIDES = (
    ("compat", "compatibility", "legacy", "deprecated"),
    ("bench", "benches", "benchmark", "benchmarks"),
    ("demo", "demos", "playground"),
)
_PLATFORMS = {
    "win32": ("win", "windows"),
    "darwin": ("darwin", "macos", "osx"),
    "linux": ("linux",),
    "other": ("aix", "solaris", "sunos", "freebsd", "netbsd", "openbsd", "haiku", "cygwin", "zos"),
}


def prior_signals(pool: Pool, views: Sequence[RepoView]) -> dict[str, Floats]:
    found, question = pool.candidates, pool.question
    paths = [file.path for file in found.files]
    places = [path_words(path) for path in paths]
    asked = {word.stem for word in question.words}
    terms = title_terms(paths)
    mentioners = np.sum([view.corpus.spread_of(terms) for view in views], axis=0)
    known = np.log1p(mentioners) / np.log(found.total + 2)
    depths = np.array([path.count("/") for path in paths])
    comments = np.add.reduceat(pool.line_kinds == LineKind.COMMENT, pool.line_starts[:-1], dtype=np.float64)
    wanted = np.isin(found.categories, list(question.asks_for))
    foreign = [names for platform, names in _PLATFORMS.items() if platform != sys.platform]
    declares = [
        path.endswith(_DECLARATIONS) or "types" in (*one.folders, one.whole)
        for path, one in zip(paths, places, strict=True)
    ]
    functions = np.isin(pool.definitions["sort"], (Sort.FUNCTION, Sort.MEMBER)) * 1.0
    return {
        "functions": np.log1p(pool.summed(pool.definition_file, functions)),
        "small": 1 / (1 + 10 * found.lengths),
        "known": known,
        # A question about how things work, or of a word or two, is about the core.
        "known_for_how": known * bool(_HOW.match(question.text)),
        "known_for_short": known * max(0, 3 - pool.single.sum()) / 2,
        "entry_point": np.array([place.entry_point for place in places], np.float64),
        "depth": -np.log1p(depths - depths.min()),
        "mostly_comments": -comments / np.diff(pool.line_starts),
        "not_code": -1.0
        * ~wanted
        * (found.categories != Category.DOCS)
        * [language_of(path) in _NOT_CODE for path in paths],
        "no_definitions": -1.0 * ~wanted * (np.diff(pool.definition_starts) == 0),
        "declarations": -1.0 * np.array(declares) * asked.isdisjoint(map(stem, _ASKS_DECLARATIONS)),
        "aside": -_marked(places, _ASIDES, asked),
        "other_platform": -_marked(places, foreign, asked),
        "old_version": -_superseded(paths, asked),
        "asked_for": 1.0 * wanted,
        **{
            category.name.lower(): -1.0 * ~wanted * (found.categories == category)
            for category in (Category.TEST, Category.DOCS, Category.GENERATED)
        },
    }


def _marked(places: Sequence[PathWords], groups: Iterable[Sequence[str]], asked: set[str]) -> Floats:
    """1 for a path that has a word of a group that the question does not mention."""
    marks = {name for names in groups if asked.isdisjoint(map(stem, names)) for name in names}
    return np.array([not marks.isdisjoint((*place.folders, *place.title[-1:])) for place in places], np.float64)


def _superseded(paths: Sequence[str], asked: set[str]) -> Floats:
    """1 for a file in a folder such as `v1` when `v2` stands beside it."""
    found = [_VERSION.search(path) for path in paths]
    versions = [(one.string[: one.start()], int(one[1])) if one else ("", -1) for one in found]
    newest = dict(sorted(versions))
    return np.array([0 <= number < newest[at] and f"v{number}" not in asked for at, number in versions], np.float64)
