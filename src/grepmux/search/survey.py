"""Looks into the files of an exact search just far enough to rank them: which define the name, and which hold the text
as it was typed."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import anyio

from grepmux.api import BadInput, Definition, Mode, ParsedFile, Precision, Query, Role, Span, gather
from grepmux.host.running import Report
from grepmux.kit.names import is_qualified
from grepmux.query.reading import named_in
from grepmux.query.request import Reading
from grepmux.repos.local import LocalRepository
from grepmux.search.gather import Answer, Gatherer
from grepmux.search.lines import LineLoader
from grepmux.search.merge import FileHit, Key, lines_in, means, united
from grepmux.search.plan import Ask

FEW_FILES = 30
"""So many can all be parsed before they are ordered."""
_LINES_OF_FEW_FILES = 200
_SECONDS = 4.0
_MAX_MATCHES = 100


@dataclass(frozen=True, slots=True)
class Survey:
    files: Sequence[FileHit]
    """With the lines that are definitions marked as such."""
    literal: frozenset[Key] | None = None
    """The files that hold the text as it was typed, where other readings were searched with it."""
    troubles: Sequence[Report] = ()


async def survey(
    files: Sequence[FileHit], reading: Reading, answers: Sequence[Answer], loader: LineLoader, gatherer: Gatherer
) -> Survey:
    resolved: list[FileHit] = []
    if reading.mode is Mode.SYMBOL:
        backends = (answer.ask.running for answer in answers)
        resolvers = {running.name for running in backends if running.backend.precision >= Precision.SYNTAX}
        resolved = [file for file in files if not resolvers.isdisjoint(file.backends)]
        files = [file for file in files if resolvers.isdisjoint(file.backends)]
    if reading.ranked or not files:
        return Survey([*resolved, *files])
    troubles: list[Report] = []
    if len(files) <= FEW_FILES:
        files, troubles = await loader.with_lines([(file, _LINES_OF_FEW_FILES) for file in files])
        outlines = await loader.outlines(files)
        files = [with_definitions(file, outlines.get(file.key), reading) for file in files]
    if len(files) > FEW_FILES or any(lines_in(file.spans) < file.counted for file in files):
        defined = await _definitions_by_name(files, reading, loader)
        files = [f._replace(spans=united(f.spans, defined[f[:2]])) if f[:2] in defined else f for f in files]
    if reading.member and (members := await _members(files, reading.member, loader)):
        files = [f._replace(chunks=(members[f[:2]],)) if f[:2] in members else f for f in files]
    return Survey([*resolved, *files], await _holding_literal(files, reading, gatherer), troubles)


def with_definitions(file: FileHit, outline: ParsedFile | None, reading: Reading) -> FileHit:
    """The file, with each matching line marked whose match is on the name of a definition."""
    if outline is None or not outline.definitions:
        return file
    lines = {span.start: span for span in file.spans if span.role is not Role.DEFINITION and span.end == span.start}
    marked = [
        definition_span(definition, span.text)
        for definition in outline.definitions
        if (span := lines.get(definition.line))
        if any(_is_on_name(query, definition, span.text, file.path) for query in reading.exact)
    ]
    return file._replace(spans=united(file.spans, marked)) if marked else file


def definition_span(definition: Definition, line: str) -> Span:
    return Span(definition.line, definition.last_line, line, Role.DEFINITION, definition.qualified, definition.kind)


def _is_on_name(query: Query, definition: Definition, line: str, path: str) -> bool:
    if query.mode is Mode.SYMBOL:
        return definition.name == query.text and means(query, definition_span(definition, line), path)
    if query.multiline or query.mode is Mode.STRUCTURAL:
        return False
    names = [found.span() for found in re.finditer(rf"(?<!\w){re.escape(definition.name)}(?!\w)", line)][:2]
    return any(start < last and end > first for start, end in matches_in(query, line) for first, last in names)


def matches_in(query: Query, line: str) -> list[tuple[int, int]]:
    """Where a query matches a line that a backend found. A regex that is too slow to be run again gives no place."""
    with suppress(BadInput):
        return list(islice(query.ranges(line), _MAX_MATCHES))
    return []


def holds(literal: Query, span: Span) -> bool:
    """Whether a line has the text as it was typed."""
    return literal.text in span.text if literal.case_sensitive else literal.text.lower() in span.text.lower()


async def _definitions_by_name(files: Sequence[FileHit], reading: Reading, loader: LineLoader) -> dict[Key, list[Span]]:
    """The definitions of what each query names, from the index, without parsing every file."""
    found: dict[Key, list[Span]] = {}

    async def look_up(group: tuple[LocalRepository, list[str]]) -> None:
        repository, paths = group
        for query, name in names:
            own = await repository.index.definitions(name, ignore_case=not query.case_sensitive, among=set(paths))
            for (path, definition), line in zip(own.definitions, own.lines, strict=True):
                if _is_on_name(query, definition, line, path):
                    found.setdefault((repository.name, path), []).append(definition_span(definition, line))

    names = [(query, name) for query in reading.exact if (name := named_in(reading.literal or query))]
    if names:
        with anyio.move_on_after(_SECONDS):
            await gather(look_up, loader.by_repository(files))
    return found


async def _members(files: Sequence[FileHit], member: Query, loader: LineLoader) -> dict[Key, Span]:
    """The member's definition in each of the files that has one. It is shown, but is no matching line."""
    found: dict[Key, Span] = {}
    with anyio.move_on_after(_SECONDS):
        for repository, paths in loader.by_repository(files):
            own = await repository.index.definitions(member.text, among=set(paths))
            for (path, definition), line in zip(own.definitions, own.lines, strict=True):
                is_meant = is_qualified(member, definition.qualified, path, definition.package)
                if is_meant and not re.search(rf"(?:\.|::){re.escape(member.text)}\b", line):
                    found.setdefault(
                        (repository.name, path), replace(definition_span(definition, line), role=Role.CHUNK)
                    )
    return found


async def _holding_literal(files: Sequence[FileHit], reading: Reading, gatherer: Gatherer) -> frozenset[Key] | None:
    if (literal := reading.literal) is None:
        return None
    holding = {file.key for file in files if any(holds(literal, span) for span in file.spans)}
    # A text that is plainly a regex is not worth a second scan just to put its own occurrences first.
    unseen: dict[Ask, dict[str, list[str]]] = {}
    for file in files if reading.mode is Mode.LITERAL else ():
        if file.source and file.is_local and file[:2] not in holding and lines_in(file.spans) < file.counted:
            unseen.setdefault(file.source, {}).setdefault(file.repo, []).append(file.path)
    asks = [_literal_ask(source, literal, shortlist) for source, shortlist in unseen.items()]
    for page in (answer.page for answer in await gatherer.pages(asks, anyio.current_time()) if answer.page):
        holding.update((hit.repo, hit.path) for hit in page.hits)
        holding.update((repo, path) for repo, counts in page.counted.items() for path in counts)
    return frozenset(holding)


def _literal_ask(source: Ask, literal: Query, shortlist: Mapping[str, Sequence[str]]) -> Ask:
    repos = tuple(repo for repo in source.request.repos if repo.name in shortlist)
    query = replace(literal, text=literal.pattern, mode=Mode.REGEX)
    return Ask(source.running, replace(source.request, query=query, repos=repos, shortlist=shortlist), literal)
