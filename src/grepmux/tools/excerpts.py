"""Fetches the lines that a target names, from this machine or from a remote backend."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import anyio

from grepmux.api import BadInput, Definition, GrepmuxError, NotFound, Repo, Unavailable, decode, printable, split_lines
from grepmux.index.parsing.documents import document_outline, sections_named
from grepmux.kit.gaps import is_unparsed
from grepmux.repos.confinement import confine
from grepmux.repos.repository import MAX_WHOLE_BYTES, Repository
from grepmux.tools.targets import Part, Target, definitions_named, missing_file

_STREAMED_LINES = 2000
_STREAMED_LINE_BYTES = 16 << 10
_LONG_DEFINITION = 150
_REACH = 15


@dataclass(frozen=True, slots=True)
class Excerpt:
    target: Target
    first: int
    lines: Sequence[str]
    total: int | None
    """The file's lines, unless it is too large to count them."""
    symbol: str | None = None
    note: str = ""


async def excerpts_of(target: Target, roots: Sequence[Repo]) -> list[Excerpt]:
    """One excerpt, or several for an overloaded name."""
    try:
        part, text = target.part, await target.repository.text(target.path)
    except GrepmuxError as error:
        for path, other in target.other_readings if isinstance(error, NotFound) else ():
            with suppress(NotFound):
                return await excerpts_of(Target(target.repository, path, other), roots)
        if target.root is None:
            raise
        missing = await missing_file([target.root], target.path, roots)
        raise missing if isinstance(error, NotFound) else Unavailable(f"{missing} ({error})") from None
    if 0 in (part.first, part.around) or (part.first and part.last is not None and part.last < part.first):
        raise BadInput(f"Lines count from 1, and a range runs upwards: {printable(target.path)}:10-40.")
    if text is None:
        return [await anyio.to_thread.run_sync(_stream, target)]
    lines = split_lines(text)

    def excerpt(first: int, last: int, symbol: str | None = None, note: str = "") -> Excerpt:
        return Excerpt(target, max(1, first), lines[max(1, first) - 1 : last], len(lines), symbol, note)

    if part.symbol:
        if named := sections_named(await anyio.to_thread.run_sync(document_outline, target.path, text), part.symbol):
            return [excerpt(section.first_line, section.last_line, section.qualified) for section in named]
        parsed = await target.repository.parse(target.path, text)
        if not parsed.definitions and (sections := [c for c in parsed.chunks if c.symbol == part.symbol]):
            return [excerpt(section.first_line, section.last_line, section.symbol) for section in sections]
        found = definitions_named(parsed, part.symbol, target.path)
        return [excerpt(definition.first_line, definition.last_line, definition.qualified) for definition in found]
    if (part.around or part.first or 0) > len(lines):
        raise BadInput(f"{printable(target.path)} has {len(lines)} lines. Ask for a line within it.")
    if part.around is None:
        return [excerpt(part.first or 1, part.last or len(lines))]
    around = (await target.repository.parse(target.path, text)).enclosing(part.around)
    if around is None:
        return [excerpt(part.around - _REACH, part.around + _REACH)]
    if (
        around.last_line - around.first_line > _LONG_DEFINITION
        and part.around - around.first_line > _LONG_DEFINITION / 2
    ):
        # The line that was asked for must be on the first page.
        note = f"part of {around.first_line}-{around.last_line}"
        return [
            excerpt(part.around - 2 * _REACH, min(around.last_line, part.around + 2 * _REACH), around.qualified, note)
        ]
    return [excerpt(around.first_line, around.last_line, around.qualified)]


async def definitions_of(repository: Repository, path: str) -> Sequence[Definition] | None:
    """What a file defines, or a document's headings and keys. None if it is too large to parse, or has no grammar."""
    parsed = await repository.outline(path)
    if parsed is None or is_unparsed(path, parsed):
        return None
    if parsed.language:
        return parsed.definitions
    return await anyio.to_thread.run_sync(document_outline, path, await repository.text(path) or "")


def _stream(target: Target) -> Excerpt:
    """Some lines of a file that is too large to hold or parse."""
    part = (
        target.part
        if target.part.around is None
        else Part(max(1, target.part.around - _REACH), target.part.around + _REACH)
    )
    if part.symbol:
        raise BadInput(f"{printable(target.path)} is too large to parse. Find the line with search, and read a range.")
    first = part.first or 1
    last = min(part.last or first + _STREAMED_LINES, first + _STREAMED_LINES - 1)
    with confine(target.repository.repo, target.path).open("rb") as stream:
        lines = [decode(line[:_STREAMED_LINE_BYTES]).rstrip("\r\n") for line in islice(stream, first - 1, last)]
    if not lines:
        raise BadInput(f"{printable(target.path)} has fewer than {first} lines. Ask for a line within it.")
    note = (
        "" if last == part.last else f"a file over {MAX_WHOLE_BYTES >> 20} MB is read {_STREAMED_LINES} lines at a time"
    )
    return Excerpt(target, first, lines, None, note=note)
