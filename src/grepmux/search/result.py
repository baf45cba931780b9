"""A page of a search, with all that its reply says."""

from collections.abc import Sequence
from dataclasses import dataclass

from grepmux.api import Certainty, Mode, Role, Span
from grepmux.query.request import Search
from grepmux.repos.selection import Selection
from grepmux.search.account import Account
from grepmux.search.fill import FileOnPage
from grepmux.search.merge import FileHit, Key
from grepmux.search.survey import Survey, holds


@dataclass(frozen=True, slots=True)
class Totals:
    """Over all pages."""

    files: int = 0
    lines: int = 0
    exact: bool = True
    """False while a backend has more to give."""
    readings: tuple[Mode, ...] = ()
    """Where a text was searched both as a literal and as a regex, those of the two that have hits."""
    definitions: Sequence[tuple[Key, Span]] = ()
    """Of a symbol, whether they are shown or not."""
    possible: int = 0
    """The lines of a symbol that are not sure."""


@dataclass(frozen=True, slots=True)
class ResultPage:
    search: Search
    selection: Selection
    files: Sequence[FileOnPage]
    totals: Totals
    account: Account
    has_more: bool
    number: int = 1
    cursor: str | None = None
    did_you_mean: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not self.totals.files and not self.has_more

    @property
    def mode(self) -> Mode:
        """The reading that found the hits."""
        return self.totals.readings[0] if len(self.totals.readings) == 1 else self.search.reading.mode


def totals_of(files: Sequence[FileHit], found: Survey, search: Search, *, exact: bool) -> Totals:
    lines = sum(file.total if file.spans else file.counted for file in files)
    if search.reading.mode is Mode.SYMBOL:
        spans = ((file.key, span) for file in found.files for span in file.spans)
        definitions = [(key, span) for key, span in spans if span.role is Role.DEFINITION and not span.depth]
        possible = sum(span.certainty is Certainty.POSSIBLE for file in files for span in file.spans)
        return Totals(len(files), lines, exact, (), definitions, possible)
    readings: tuple[Mode, ...] = ()
    if (literal := search.reading.literal) and found.literal is not None and files:
        others = (not holds(literal, span) for file in files for span in file.spans)
        has_others = len(found.literal) < len(files) or any(others)
        readings = (Mode.LITERAL,) * bool(found.literal) + (Mode.REGEX,) * has_others
    return Totals(len(files), lines, exact, readings)
