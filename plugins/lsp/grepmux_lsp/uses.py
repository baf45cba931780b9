"""Has a language server judge the uses of a definition.

A server's own list of references lacks the files that are outside its project or not loaded yet. So each line that the
index suspects is put to it too, and a line that the server cannot resolve keeps the index's verdict.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from grepmux.api import Certainty, Role, Span, gather
from grepmux_lsp.workspace import Place, Workspace, column_of

_AT_ONCE = 16
_MAX_DEFINITIONS = 8


async def judged_uses(
    workspace: Workspace, definitions: Mapping[Place, Span], suspects: Mapping[Place, Span]
) -> dict[Place, Span]:
    """The uses of the definitions. `suspects` are the lines that the index takes for uses."""
    names = {(span.symbol or "").rpartition(".")[2] for span in definitions.values()}
    for path in {place.path for place in suspects}:
        await workspace.lines(path)
    reported: dict[Place, list[int]] = {}
    for place in list(definitions)[:_MAX_DEFINITIONS]:
        for column in (await _columns(workspace, place, names))[:1]:
            for use, own_column in await workspace.references(place, column):
                reported.setdefault(use, []).append(own_column)

    async def judge(place: Place) -> Span | None:
        columns = reported.get(place) or await _columns(workspace, place, names)
        targets = [await workspace.definitions(place, column) for column in columns]
        lines = await workspace.lines(place.path)
        use = suspects.get(place) or Span(
            place.line, place.line, "".join(lines[place.line - 1 : place.line]), Role.REFERENCE
        )
        if any(_is_meant(target, definitions, place in reported) for found in targets for target in found):
            return replace(use, kind=None, certainty=Certainty.SURE)
        if place in reported:
            # It leads elsewhere: to an interface or a base class, or to an overload, of which the index is sure.
            is_sure = use.certainty is Certainty.SURE or not any(targets)
            return replace(use, certainty=Certainty.SURE if is_sure else Certainty.POSSIBLE)
        return None if targets and all(targets) else use

    places = sorted((reported.keys() | suspects.keys()) - definitions.keys())
    verdicts = [span for batch in _batches(places) for span in await gather(judge, batch)]
    return {place: span for place, span in zip(places, verdicts, strict=True) if span}


def namesakes(definitions: Mapping[Place, Span], lines: Mapping[Place, Span]) -> set[Place]:
    """The lines that only spell the name in a string or in data, and not after its class or module."""
    qualified: list[str] = []
    for place, span in definitions.items():
        owner, _, name = (span.symbol or "").rpartition(".")
        holders = [owner.rpartition(".")[2]] if owner else PurePosixPath(place.path).with_suffix("").parts
        qualified += (rf"\b{re.escape(holder)}[.:#@]+{re.escape(name)}\b" for holder in holders)
    is_qualified = re.compile("|".join(qualified)).search
    return {place for place, span in lines.items() if span.kind == "text" and not is_qualified(span.text)}


def _is_meant(target: Place, definitions: Mapping[Place, Span], is_reported: bool) -> bool:
    """A call of a class leads to its constructor, which lies within it."""
    within = (own.path == target.path and own.line <= target.line <= span.end for own, span in definitions.items())
    return target in definitions or (is_reported and any(within))


async def _columns(workspace: Workspace, place: Place, names: set[str]) -> list[int]:
    line = "".join((await workspace.lines(place.path))[place.line - 1 : place.line])
    words = re.finditer(rf"(?<![\w$])(?:{'|'.join(map(re.escape, sorted(names)))})(?![\w$])", line)
    return [column_of(line, word.start()) for word in words]


def _batches(places: Sequence[Place]) -> list[Sequence[Place]]:
    return [places[start : start + _AT_ONCE] for start in range(0, len(places), _AT_ONCE)]
