"""What a change may break: the callers that it did not touch, and the tests that reach it."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grepmux.api import (
    Anchor,
    Category,
    Certainty,
    CodeIndex,
    Hit,
    Mode,
    ParsedFile,
    Query,
    Relation,
    State,
    category_of,
    printable,
)
from grepmux.repos.git.definitions import ADDED, REMOVED, SymbolChange
from grepmux.repos.git.patches import FilePatch
from grepmux.repos.local import LocalRepository
from grepmux.tools.history.stale_imports import is_importable, stale_imports

CALLERS, TESTS, INDIRECT = "callers", "tests", "indirect callers"
_MAX_DEFINITIONS, _MAX_VACATED = 300, 50
_VACATED = {"renamed": "moved", "deleted": "deleted"}

ChangedFile = tuple[FilePatch, list[SymbolChange]]


class Reached(NamedTuple):
    line: int
    symbol: str | None
    depth: int
    """0 for a test that the change itself touched."""
    via: str
    certainty: Certainty

    @property
    def is_sure(self) -> bool:
        return self.certainty is Certainty.SURE

    @property
    def distance(self) -> tuple[bool, int]:
        return not self.is_sure, self.depth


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
            for path, places in sorted(own, key=lambda pair: min(one.distance for one in pair[1])):
                yield section, path, places

    def note(self, trouble: str) -> None:
        self.trouble = self.trouble or trouble

    def add(self, path: str, found: Reached) -> None:
        key = (path, found.symbol or found.line)
        known = self.reached.get(key)
        # By depth first, so that a direct caller stays among the callers.
        if known is None or (found.depth, not found.is_sure) < (known.depth, not known.is_sure):
            self.reached[key] = found


async def find_impact(version: LocalRepository, files: Sequence[ChangedFile], impact: Impact) -> None:
    """`version` holds the changed files."""
    named = [(patch.path, change) for patch, changes in files for change in changes if change.symbol]
    touched = {(path, name) for path, change in named for name in _names(change)}
    for path, change in named:
        if category_of(path) is Category.TEST and change.line:
            impact.add(path, Reached(change.line, change.symbol, 0, change.status, Certainty.SURE))
    await _add_importers(version, [patch for patch, _ in files], impact)
    # Only the change can call a new function. A new method may override an old one.
    asked = [(path, change) for path, change in named if change.status != ADDED or "." in (change.symbol or "")]
    if len(asked) > _MAX_DEFINITIONS:
        impact.note(f"followed {_MAX_DEFINITIONS} of {len(asked)} changed definitions; narrow with path")
    for path, change in asked[:_MAX_DEFINITIONS]:
        async for user_path, found in _users(version.index, path, change, impact):
            if found.symbol is None or (user_path, found.symbol) not in touched:
                impact.add(user_path, found)


async def _add_importers(version: LocalRepository, patches: Sequence[FilePatch], impact: Impact) -> None:
    vacated = [one for one in patches if one.status in _VACATED and is_importable(one.old_path)]
    if not vacated:
        return
    if len(vacated) > _MAX_VACATED:
        impact.note(f"sought the imports of {_MAX_VACATED} of {len(vacated)} moved or deleted files; narrow with path")
    present = set(await version.scanner.files(version.repo))
    written = {(patch.path, line) for patch in patches for edit in patch.edits() for line in edit.new}
    for patch in (one for one in vacated[:_MAX_VACATED] if one.old_path not in present):
        places, trouble = await stale_imports(version, patch.old_path, present)
        impact.note(trouble)
        via = f"imports the {_VACATED[patch.status]} {printable(patch.old_path)}"
        for path, line in set(places) - written:
            impact.add(path, Reached(line, None, 1, via, Certainty.POSSIBLE))


async def _users(
    index: CodeIndex, path: str, change: SymbolChange, impact: Impact
) -> AsyncIterator[tuple[str, Reached]]:
    outline = ParsedFile(None) if change.status == REMOVED else (await index.outlines([path])).get(path)
    if outline is None:
        impact.note(f"{printable(path)} is not indexed, so its callers are unknown")
        return
    # The lines come from the index, as the working tree may have moved on from the commit, or even lost the definition.
    own = [found for found in outline.definitions if found.qualified == change.symbol]
    for found in own:
        query = Query(found.name, Mode.SYMBOL, anchor=Anchor(path, found.line), relation=Relation.IMPACT)
        for hit in await _hits(index, query, impact):
            for span in (span for span in hit.spans if span.depth):
                via, certainty = span.via or f"uses {change.symbol}", span.certainty or Certainty.SURE
                yield hit.path, Reached(span.start, span.symbol, span.depth, via, certainty)
    if own:
        return
    hits = await _hits(index, Query((change.symbol or "").rpartition(".")[2], Mode.SYMBOL, definitions=False), impact)
    outlines, via = await index.outlines([hit.path for hit in hits]), f"uses the removed {change.symbol}"
    for hit in hits:
        # A use that is sure is of another definition of that name, which still exists.
        for span in (span for span in hit.spans if span.certainty is not Certainty.SURE):
            around = outlines[hit.path].enclosing(span.start) if hit.path in outlines else None
            yield hit.path, Reached(span.start, around and around.qualified, 1, via, Certainty.POSSIBLE)


async def _hits(index: CodeIndex, query: Query, impact: Impact) -> Sequence[Hit]:
    page = await index.resolve(query)
    if page.state is not State.OK:
        impact.note(page.detail or "still indexing; ask again soon")
    return page.hits


def _names(change: SymbolChange) -> list[str | None]:
    return [change.symbol, *(f"{change.symbol}.{member}" for member in change.members)]
