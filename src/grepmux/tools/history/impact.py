"""What a change may break: the callers that it did not touch, and the tests that reach it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grepmux.api import (
    Anchor,
    Category,
    Certainty,
    CodeIndex,
    Mode,
    Page,
    Query,
    Relation,
    Role,
    Span,
    State,
    category_of,
)
from grepmux.repos.git.definitions import ADDED, REMOVED, SymbolChange

CALLERS, TESTS, INDIRECT = "callers", "tests", "indirect callers"
_MAX_DEFINITIONS = 300


class Reached(NamedTuple):
    line: int
    symbol: str | None
    depth: int
    """0 for a test that the change itself touched."""
    via: str
    certainty: Certainty


@dataclass(slots=True)
class Impact:
    """It is filled as the work goes on, so that what was found by the deadline can be shown."""

    reached: dict[tuple[str, str | int], Reached] = field(default_factory=dict)
    """By path and definition, or by line outside any."""
    trouble: str = ""

    def by_file(self) -> Iterator[tuple[str, str, list[Reached]]]:
        """The section, the path and the places, in the order in which they matter."""
        groups: dict[tuple[str, str], list[Reached]] = {}
        for (path, _), found in sorted(self.reached.items(), key=lambda item: (item[0][0], item[1].line)):
            section = TESTS if category_of(path) is Category.TEST else CALLERS if found.depth == 1 else INDIRECT
            groups.setdefault((section, path), []).append(found)
        for section in (CALLERS, TESTS, INDIRECT):
            own = [(path, places) for (its, path), places in groups.items() if its == section]
            for path, places in sorted(own, key=lambda pair: min(map(_distance, pair[1]))):
                yield section, path, places

    def add(self, path: str, found: Reached) -> None:
        key = (path, found.symbol or found.line)
        if key not in self.reached or _distance(found) < _distance(self.reached[key]):
            self.reached[key] = found


async def find_impact(index: CodeIndex, changes: Mapping[str, Sequence[SymbolChange]], impact: Impact) -> None:
    """`index` is of the changed version."""
    named = [(path, change) for path, own in changes.items() for change in own if change.symbol]
    touched = {(path, name) for path, change in named for name in _names(change)}
    for path, change in named:
        if category_of(path) is Category.TEST and change.line:
            impact.add(path, Reached(change.line, change.symbol, 0, change.status, Certainty.SURE))
    # Only the change can call a new function. A new method may override an old one.
    asked = [(path, change) for path, change in named if change.status != ADDED or "." in (change.symbol or "")]
    if len(asked) > _MAX_DEFINITIONS:
        impact.trouble = f"followed {_MAX_DEFINITIONS} of {len(asked)} changed definitions; narrow with path"
    for path, change in asked[:_MAX_DEFINITIONS]:
        for page in await _pages(index, path, change):
            if page.state is not State.OK:
                impact.trouble = impact.trouble or page.detail or "still indexing; ask again soon"
            for hit in page.hits:
                for span in hit.spans:
                    if (hit.path, span.symbol) not in touched and (found := _reached(span, change)):
                        impact.add(hit.path, found)


async def _pages(index: CodeIndex, path: str, change: SymbolChange) -> list[Page]:
    if change.status == REMOVED:
        return [await index.resolve(Query((change.symbol or "").rpartition(".")[2], Mode.SYMBOL, definitions=False))]
    outline = (await index.outlines([path])).get(path)
    if outline is None:
        return [Page(state=State.PARTIAL, detail=f"{path} is not indexed, so its callers are unknown")]
    # The lines come from the index, as the working tree may have moved on from the commit.
    own = (found for found in outline.definitions if found.qualified == change.symbol)
    queries = (
        Query(found.name, Mode.SYMBOL, anchor=Anchor(path, found.line), relation=Relation.IMPACT) for found in own
    )
    return [await index.resolve(query) for query in queries]


def _reached(span: Span, change: SymbolChange) -> Reached | None:
    if change.status != REMOVED:
        via = span.via or f"uses {change.symbol}"
        return (
            Reached(span.start, span.symbol, span.depth, via, span.certainty or Certainty.SURE) if span.depth else None
        )
    # A use that is sure is of another definition of that name, which still exists.
    if span.role is not Role.REFERENCE or span.certainty is Certainty.SURE:
        return None
    return Reached(span.start, span.symbol, 1, f"uses the removed {change.symbol}", Certainty.POSSIBLE)


def _names(change: SymbolChange) -> list[str | None]:
    return [change.symbol, *(f"{change.symbol}.{member}" for member in change.members)]


def _distance(found: Reached) -> tuple[int, bool]:
    return found.depth, found.certainty is not Certainty.SURE
