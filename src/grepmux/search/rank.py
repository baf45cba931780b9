"""Puts the files, and the lines within each, in the order in which they are shown."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from operator import attrgetter

from grepmux.api import Category, Certainty, Mode, Relation, Role, Span, category_of
from grepmux.kit.names import FOLDERS_OWN_FILE
from grepmux.query.reading import named_in
from grepmux.query.request import Reading, Search
from grepmux.search.merge import FRAME_SCORE, FileHit
from grepmux.search.survey import FEW_FILES, Survey, holds

_KIND_ORDER = {
    **dict.fromkeys(("class", "interface", "struct", "enum", "trait", "type"), 0),
    **dict.fromkeys(("function", "macro"), 1),
    "method": 2,
    "module": 3,
}
_DATA = 4
"""The place of a constant, a variable or a field among definitions of one name."""


class _Tier(IntEnum):
    DEFINES_NAME = 0
    DEFINES_OTHER_CASE = 1
    DEFINES_PART = 2
    MATCHES = 3


def rank(found: Survey, search: Search) -> list[FileHit]:
    if search.reading.ranked:
        return sorted(found.files, key=_by_meaning)
    if search.reading.mode is Mode.SYMBOL:
        return sorted(_as_shown(found.files, search), key=_by_relevance_to_symbol)
    return _by_text(found, search.reading)


def line_order(reading: Reading) -> Callable[[Span], tuple[int, ...]]:
    """The sort key for the exact lines of one file."""
    name, literal = _name_of(reading), reading.literal

    def key(span: Span) -> tuple[int, ...]:
        is_other_reading = literal is not None and not holds(literal, span)
        if span.role is not Role.DEFINITION:
            return is_other_reading, span.depth, _Tier.MATCHES, _doubt(span), span.start
        if reading.mode is Mode.SYMBOL:
            kind = 0 if span.depth else _KIND_ORDER.get(span.kind or "", _DATA)
            return False, span.depth, _Tier.DEFINES_NAME, kind, span.start
        return is_other_reading, 0, _tier_of(span, name), 0, span.start

    return key


def _by_meaning(file: FileHit) -> tuple[object, ...]:
    """The frames of a trace, then the files that hold the very sentence, then the best by score."""
    return file.score < FRAME_SCORE, not file.total, -file.score, category_of(file.path), file.repo, file.path


def _by_text(found: Survey, reading: Reading) -> list[FileHit]:
    """The text as it was typed before its other readings; then definitions, source, tests, docs and generated files."""
    name, literal, is_few = _name_of(reading), found.literal, len(found.files) <= FEW_FILES
    folded = name.replace("_", "").lower()
    groups: defaultdict[tuple[object, ...], list[FileHit]] = defaultdict(list)
    for file in found.files:
        category, tier = category_of(file.path), _Tier.MATCHES
        if file.spans:
            tier = min((_tier_of(span, name) for span in file.spans if span.role is Role.DEFINITION), default=tier)
            # A test's name that merely holds the text, or a vendored definition, does not go before the source.
            if category is Category.GENERATED or (tier is _Tier.DEFINES_PART and category is not Category.SOURCE):
                tier = _Tier.MATCHES
        if file.chunks:
            tier = _Tier.DEFINES_NAME
        # Among many files, those with the most hits are the huge ones, and the top of the tree says more.
        weight = -file.total if is_few else file.path.count("/")
        is_other_reading = literal is not None and file[:2] not in literal
        is_namesake = category is Category.SOURCE and _is_named_after(file.path, folded)
        groups[is_other_reading, tier, category, not file.is_local, not is_namesake, weight, file.repo].append(file)
    # Comparing paths alone is quicker than comparing tuples, and there may be tens of thousands.
    return [file for key in sorted(groups) for file in sorted(groups[key], key=attrgetter("path"))]


def _is_named_after(path: str, folded_name: str) -> bool:
    """As `responses.py` or `response/mod.rs` is for `IntoResponse`: it likely re-exports or implements that."""
    folder, _, file = path.rpartition("/")
    title = file.partition(".")[0]
    title = folder.rpartition("/")[2] if title in FOLDERS_OWN_FILE else title
    return len(title) > 3 and title.replace("_", "").lower().removesuffix("s") in folded_name


def _as_shown(files: Sequence[FileHit], search: Search) -> list[FileHit]:
    """The files of a symbol, with only the lines that `show` asks for."""
    is_relation = search.reading.exact[0].relation is not Relation.USES

    def is_wanted(span: Span) -> bool:
        if is_relation:
            return span.depth > 0
        return search.show == "all" or (span.role is Role.DEFINITION) == (search.show == "definitions")

    kept = (file for file in files if search.show != "tests" or category_of(file.path) is Category.TEST)
    shown = ((file, tuple(filter(is_wanted, file.spans))) for file in kept)
    return [file._replace(spans=spans) for file, spans in shown if spans or not file.spans]


def _by_relevance_to_symbol(file: FileHit) -> tuple[object, ...]:
    """Definitions, a type before a field; sure uses before possible ones; the near before the far; tests last."""
    category = category_of(file.path)
    kinds = [_KIND_ORDER.get(s.kind or "", _DATA) for s in file.spans if s.role is Role.DEFINITION and not s.depth]
    if kinds:
        return 0, category, min(kinds), not file.is_local, file.path.count("/"), file.repo, file.path
    doubt = min(map(_doubt, file.spans), default=1)
    depth = min((span.depth for span in file.spans), default=0)
    return 1 + (category is Category.TEST), doubt, depth, category, not file.is_local, file.repo, file.path


def _doubt(use: Span) -> int:
    """A sure use, then one whose receiver is unknown, then a name that is only spelled in a string."""
    return 0 if use.certainty is not Certainty.POSSIBLE else 2 if use.kind == "text" else 1


def _name_of(reading: Reading) -> str:
    return (named_in(reading.literal or reading.exact[0]) or "") if reading.exact else ""


def _tier_of(definition: Span, name: str) -> _Tier:
    own = (definition.symbol or "").rpartition(".")[2]
    if own == name:
        return _Tier.DEFINES_NAME
    return _Tier.DEFINES_OTHER_CASE if own.lower() == name.lower() else _Tier.DEFINES_PART
