"""A search of a code host, page by page: the host names files that may match, and each one's text decides.

A search is a list of steps. The next one is taken only when the files of the earlier ones are used up, so no request
is spent that the page does not need.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Protocol

from anyio import to_thread

from grepmux.api import Hit, Mode, Page, Query, SearchRequest, Services, State, Unavailable, category_of, gather
from grepmux.kit.candidates import check_files
from grepmux.kit.hosts.catalog import Target
from grepmux.kit.hosts.client import RateLimited

BEFORE_A_DEFINITION = (
    r"\b(?:def|class|func|fn|fun|function|type|struct|enum|interface|trait|const|let|var)\b[^=\n]{0,60}"
)
"""A regex for what often stands before a name that is being defined."""

_FILES_A_PAGE = 25
_MOST_MISSES = 300


class File(NamedTuple):
    """A file that may match."""

    target: Target
    path: str
    version: str = ""
    """The blob or the commit that the host has searched, if it says so."""
    excerpt: str = ""
    """What the host shows of it, which only decides the order."""
    tags: Mapping[int, str | None] = MappingProxyType({})


class Found(NamedTuple):
    """What one step brings."""

    files: Sequence[File] = ()
    following: "Sequence[Step]" = ()
    """To be taken before the remaining steps: the next page, or narrower searches."""
    trouble: str = ""
    """What went wrong, which makes the reply partial."""
    left_out: str = ""
    """What the host's index lacks, in a few words."""
    skipped: Mapping[str, int] = MappingProxyType({})


class Step(Protocol):
    """One search. It is frozen, as it becomes a part of the token."""

    async def take(self, request: SearchRequest) -> Found: ...


class Together(NamedTuple):
    """Several searches at once, where one after the other would pass the deadline."""

    steps: Sequence[Step]

    async def take(self, request: SearchRequest) -> Found:
        results = await gather(lambda step: step.take(request), self.steps)
        return Found(
            [file for found in results for file in found.files],
            [step for found in results for step in found.following],
            " ".join(dict.fromkeys(found.trouble for found in results if found.trouble)),
        )


class Place(NamedTuple):
    """How far a search has got."""

    steps: tuple[Step, ...]
    pending: tuple[File, ...] = ()
    seen: frozenset[tuple[str, str]] = frozenset()
    misses: int = 0
    """Files in a row that were read in vain."""


async def next_page(
    services: Services, request: SearchRequest, place: Place, read: Callable[[File], Awaitable[bytes]]
) -> Page:
    found = Found()
    while place.steps and not (place.pending or found.trouble or found.left_out or found.skipped):
        found = await place.steps[0].take(request)
        place = await to_thread.run_sync(_with_files, request, place, found, abandon_on_cancel=True)
    batch, rest = place.pending[:_FILES_A_PAGE], place.pending[_FILES_A_PAGE:]
    checked = await check_files(services, request.query, batch, read)
    for _, error in checked.unread:
        # The page is asked for again later, and what was read by now is cached.
        if isinstance(error, RateLimited | Unavailable) and not checked.matching and len(checked.unread) == len(batch):
            raise error
    troubles = [found.trouble, checked.trouble]
    place = place._replace(pending=rest, misses=0 if checked.matching else place.misses + len(batch))
    if place.misses >= _MOST_MISSES and (place.pending or place.steps):
        troubles.append(
            f"Stopped after {_MOST_MISSES} files that hold its words and no match. Add a word, repo or path."
        )
        place = Place(())
    trouble = " ".join(filter(None, troubles))
    return Page(
        [Hit(file.target.name, file.path, tuple(spans)) for file, spans in checked.matching],
        place if place.pending or place.steps else None,
        State.PARTIAL if trouble else State.APPROXIMATE if found.left_out else State.OK,
        trouble or found.left_out,
        skipped={**found.skipped, **checked.skipped},
    )


def wanted(request: SearchRequest, files: Iterable[File]) -> list[File]:
    """Those that pass the filters and are not searched on this machine. It blocks."""
    kept = (file for file in files if request.keeps(file.path))
    return [file for file in kept if not request.is_decided(file.target.name.casefold(), file.path)]


def _with_files(request: SearchRequest, place: Place, found: Found) -> Place:
    new = {key: file for file in found.files if (key := (file.target.name, file.path)) not in place.seen}
    files = sorted(wanted(request, new.values()), key=_order(request.query))
    following = tuple(found.following)
    if request.query.mode is Mode.KEYWORDS and files:
        # Only the best few files are ranked.
        files, following = files[:_FILES_A_PAGE], ()
    return Place(following + place.steps[1:], tuple(files), place.seen.union(new), place.misses)


def _order(query: Query) -> Callable[[File], tuple[object, ...]]:
    """Likely definitions and source come first, since the later files may never be read."""
    name = query.text.lower() if re.fullmatch(r"\w{1,100}", query.text) else None
    defines = re.compile(rf"{BEFORE_A_DEFINITION}\b{name}\b" if name else "(?!)")

    def key(file: File) -> tuple[object, ...]:
        path, excerpt = file.path.lower(), file.excerpt[:2000].lower()
        likely = bool(defines.search(excerpt)) + bool(name and name in path.rpartition("/")[2])
        likely += sum(stem in path or stem in excerpt for stem in query.keywords)
        return -likely, category_of(file.path), file.target.name, file.path

    return key
