"""Targets of `read` that name no file of this machine: a frame of a trace, the end of a path, or a bare name."""

import re
from contextlib import suppress

import anyio

from grepmux.api import BadInput, NotFound, Origin, category_of, gather, language_of, printable, split_lines
from grepmux.kit.names import qualifier_fit
from grepmux.query.frames import Frame, frames_in
from grepmux.query.names import read_name
from grepmux.repos.frames import FilesByName, dependency_target, place_in
from grepmux.repos.local import LocalRepository
from grepmux.repos.locations import location
from grepmux.repos.repositories import Repositories
from grepmux.tools.targets import Part, Target, readings_of, resolve_target

_MAX_DEFINITIONS = 3
"""A name with more is ambiguous."""
_CHOICES_NAMED = 8
_LOOK_UP_SECONDS = 8.0


async def resolve_loosely(repositories: Repositories, text: str, repo: str | None) -> list[Target]:
    """What `text` means as a file, else as a frame, else as a name."""
    refusal, target = None, None
    try:
        target = await resolve_target(repositories, text, repo)
        if target.root is None:
            return [target]
    except BadInput as error:
        refusal = error
    local = list((await repositories.select(repo)).local)
    with anyio.move_on_after(_LOOK_UP_SECONDS):
        if found := await _by_frame(repositories, local, text) or await _by_name(repositories, local, text):
            return found
    if target is None:
        raise refusal or NotFound(text)
    return [target]


async def _by_frame(repositories: Repositories, local: list[LocalRepository], text: str) -> list[Target]:
    """A frame, or a path of another machine, if just one file ends that way."""
    file, part = [*readings_of(text.strip())][:2][-1]
    frame = next(iter(frames_in(text)), None) if part.symbol is None and part.first is None else None
    if frame is None and not re.match(r"[/\\]|[A-Za-z]:[/\\]", file):
        return []
    frame = frame or Frame(file.replace("\\", "/"), part.around)
    listings = await gather(lambda own: own.scanner.files(own.repo), local)
    matches = [(own, *FilesByName(paths, [frame]).for_frame(frame)) for own, paths in zip(local, listings, strict=True)]
    found = [(own, path) for own, paths, is_proven in matches if is_proven or frame.names for path in paths]
    if not found and (in_package := dependency_target(frame)):
        with suppress(NotFound):
            return [await resolve_target(repositories, in_package)]
    if len(found) > 1:
        raise _ambiguous(text, [location(own.name, path, repositories.roots) for own, path in found])
    for own, path in found:
        if frame.line and (source := await own.text(path)):
            part = Part(around=place_in(frame, await own.parse(path, source), split_lines(source))[0])
        return [Target(own, path, part)]
    return []


async def _by_name(repositories: Repositories, local: list[LocalRepository], text: str) -> list[Target]:
    if "/" in text or (language_of(text.strip().partition("#")[0].partition(":")[0]) and not text.strip()[0].isupper()):
        return []
    try:
        query = read_name(text)
    except BadInput:
        return []
    fits = {
        (own, path, one.qualified): (
            qualifier_fit(query, one.qualified, path, one.package),
            own.repo.origin is Origin.ROOT,
        )
        for own in local
        for path, one in (await own.index.definitions(query.text)).definitions
    }
    best = max(fits.values(), default=None)
    found = [place for place, fit in fits.items() if fit == best and fit[0]]
    # A test's double of a class is not what its name stands for.
    nearest = min((category_of(path) for _, path, _ in found), default=None)
    found = [place for place in found if category_of(place[1]) is nearest]
    if len(found) > _MAX_DEFINITIONS:
        raise _ambiguous(text, [f"{location(own.name, path, repositories.roots)}#{name}" for own, path, name in found])
    return [Target(own, path, Part(symbol=name)) for own, path, name in found]


def _ambiguous(text: str, choices: list[str]) -> BadInput:
    more = f", or one of {len(choices) - _CHOICES_NAMED} more" if len(choices) > _CHOICES_NAMED else ""
    return BadInput(
        f"'{printable(text[:200])}' fits several places. Say which: {', '.join(choices[:_CHOICES_NAMED])}{more}."
    )
