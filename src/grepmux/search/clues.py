"""Follows what a pasted text says about its own origin: the frames of a trace, and the wording of a message."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import anyio

from grepmux.api import (
    Category,
    GrepmuxError,
    Mode,
    Query,
    Role,
    Span,
    State,
    category_of,
    gather,
    is_installed,
    split_lines,
)
from grepmux.host.running import Report
from grepmux.kit.names import is_qualified
from grepmux.query.frames import Frame, frames_in
from grepmux.query.messages import formatted_share, is_log_line, message_query
from grepmux.query.request import Search
from grepmux.repos.frames import FilesByName, dependency_target, place_in
from grepmux.repos.local import LOCAL, LocalRepository
from grepmux.search.gather import Answer

_SECONDS = 4.0
_FRAMES_SHOWN = 12
_NAMESAKES_TRIED = 5
_FILES_FOR_A_MESSAGE = 150
_FORMATTERS_SHOWN = 3
_LEAST_SHARE = 0.55


@dataclass(frozen=True, slots=True)
class Clue:
    repo: str
    path: str
    span: Span
    is_frame: bool


@dataclass(frozen=True, slots=True)
class Clues:
    found: Sequence[Clue] = ()
    """In the order in which they are shown."""
    notes: Sequence[str] = ()
    troubles: Sequence[Report] = ()


async def follow_clues(search: Search, local: Sequence[LocalRepository], answers: Sequence[Answer]) -> Clues:
    question = search.reading.ranked
    if question is None or not local or search.backends:
        return Clues()
    cause = f"timed out ({_SECONDS:g} s)"
    try:
        with anyio.move_on_after(_SECONDS):
            if frames := frames_in(question.text):
                return await _follow_frames(frames, search, local)
            return Clues(await _find_formatters(question.text, search, local, answers))
    except GrepmuxError as error:
        cause = str(error)
    return Clues(
        troubles=[Report(LOCAL, State.PARTIAL, f"could not look for the text's frames or its format: {cause}")]
    )


async def _follow_frames(frames: Sequence[Frame], search: Search, local: Sequence[LocalRepository]) -> Clues:
    listings = await gather(lambda own: own.scanner.files(own.repo), local)
    indexes = [FilesByName(filter(search.keeps, paths), frames) for paths in listings]
    clues: dict[tuple[str, str, str | int], Clue] = {}
    dependencies: list[str] = []
    for frame in frames:
        for repository, files in zip(local, indexes, strict=True):
            if clue := await _place(frame, repository, files):
                numbered = replace(clue, span=replace(clue.span, via=f"frame {len(clues) + 1}"))
                clues.setdefault((clue.repo, clue.path, clue.span.symbol or clue.span.start), numbered)
                break
        else:
            dependencies += filter(None, [dependency_target(frame)])
        if len(clues) == _FRAMES_SHOWN:
            break
    notes = [f"in dependencies: {', '.join(list(dict.fromkeys(dependencies))[:2])}"] if dependencies else []
    return Clues([*clues.values()], notes)


async def _place(frame: Frame, repository: LocalRepository, files: FilesByName) -> Clue | None:
    paths, is_proven = files.for_frame(frame) if frame.path else (await _defining(frame, repository), False)
    sources = await repository.index.sources(paths[:_NAMESAKES_TRIED], references=False) if paths else {}
    clues = []
    for path in (path for path in paths if path in sources):
        lines = split_lines(sources[path].text) or [""]
        line, definition, has_name = place_in(frame, sources[path].parsed, lines)
        span = Span(line, line, lines[line - 1], Role.CHUNK, definition and definition.qualified)
        if has_name or is_proven or (len(paths) == 1 and not frame.names):
            clues.append((not has_name, Clue(repository.name, path, span, is_frame=True)))
    return min(clues, key=lambda pair: pair[0])[1] if clues else None


async def _defining(frame: Frame, repository: LocalRepository) -> list[str]:
    """The files for a frame that names only its function and the type that has it."""
    if len(frame.names) < 2:
        return []
    query = Query(frame.names[-1], Mode.SYMBOL, qualifier=frame.names[:-1])
    found = (await repository.index.definitions(query.text)).definitions
    return [path for path, own in found if own.parent and is_qualified(query, own.qualified, path, own.package)]


async def _find_formatters(
    message: str, search: Search, local: Sequence[LocalRepository], answers: Sequence[Answer]
) -> list[Clue]:
    if (query := message_query(message)) is None:
        return []
    # Most sentences are no messages, and a scan for pairs of everyday words costs several times their ranking.
    pages = (answer.page for answer in answers if answer.ask.is_ranked and not answer.ask.is_remote)
    ranked = [hit for page in pages if page for hit in page.hits]
    scans_all = is_log_line(message) or not ranked

    async def in_repository(repository: LocalRepository) -> list[tuple[float, Clue]]:
        only = None if scans_all else [hit.path for hit in ranked if hit.repo == repository.name]
        counts = await repository.scanner.count(repository.repo, query, within=search.paths.prefixes, only=only)
        paths = [path for path in counts.lines if search.keeps(path) and not is_installed(path)]
        paths = sorted(paths, key=lambda path: (category_of(path), path))[:_FILES_FOR_A_MESSAGE]
        spans = counts.spans or await repository.scanner.lines(repository.repo, query, paths, 50)
        return await anyio.to_thread.run_sync(_rate, message, repository, {path: spans.get(path, ()) for path in paths})

    rated = [pair for found in await gather(in_repository, local) for pair in found if pair[0] >= _LEAST_SHARE]
    rated.sort(key=lambda pair: (category_of(pair[1].path), -pair[0]))
    return [clue for share, clue in rated[:_FORMATTERS_SHOWN] if share >= 0.9 * rated[0][0]]


def _rate(message: str, repository: LocalRepository, spans: dict[str, Sequence[Span]]) -> list[tuple[float, Clue]]:
    """Blocking. For each file, the line that accounts for most of the message."""
    rated = []
    for path, own in spans.items():
        # A line that holds the whole message is an exact hit, and prose formats nothing.
        likely = [span for span in own if message not in span.text and formatted_share(message, span.text)]
        lines = repository.lines(path) if likely and category_of(path) is not Category.DOCS else None
        # A long message is split over neighbouring lines.
        shares = [
            (formatted_share(message, "\n".join(lines[max(0, s.start - 2) : s.start + 3])), s) for s in likely if lines
        ]
        with suppress(ValueError):
            share, span = max(shares, key=lambda pair: pair[0])
            rated.append((share, Clue(repository.name, path, replace(span, role=Role.CHUNK, via="formats it"), False)))
    return rated
