"""Fetches the lines that a target names, from this machine or from a remote backend."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from grepmux.api import (
    BINARY_PROBE,
    BadInput,
    NotFound,
    ParsedFile,
    Reader,
    Unavailable,
    Unsupported,
    decode,
    is_binary,
    printable,
    split_lines,
)
from grepmux.repos.roots import confine
from grepmux.tools.targets import Part, Target, definitions_named, missing_file

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

MAX_WHOLE_BYTES = 32 << 20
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


async def text_of(gateway: "Gateway", target: Target) -> str | None:
    """A whole file; None for a local one that is too large to hold."""
    if target.remote is None:
        data = await anyio.to_thread.run_sync(_read_local, confine(target.repo, target.path), target.path)
    else:
        data = await _read_remote(gateway, target)
    if is_binary(data):
        raise BadInput(f"{printable(target.path)} is a binary file. Only text can be read.")
    return None if target.remote is None and len(data) > MAX_WHOLE_BYTES else decode(data)


async def parse_of(gateway: "Gateway", target: Target, text: str) -> ParsedFile:
    """The parse of exactly `text`, from the index where it has it."""
    if target.remote is None:
        source = (await gateway.index(target.repo).sources([target.path])).get(target.path)
        if source is not None and source.text == text:
            return source.parsed
    return await gateway.parse(target.path, text)


async def excerpts_of(gateway: "Gateway", target: Target) -> list[Excerpt]:
    """One excerpt, or several for an overloaded name."""
    try:
        part, text = target.part, await text_of(gateway, target)
    except NotFound:
        for path, other in target.other_readings:
            with suppress(NotFound):
                return await excerpts_of(gateway, replace(target, path=path, part=other, other_readings=()))
        raise
    if 0 in (part.first, part.around) or (part.first and part.last is not None and part.last < part.first):
        raise BadInput(f"Lines count from 1, and a range runs upwards: {printable(target.path)}:10-40.")
    if text is None:
        return [await anyio.to_thread.run_sync(_stream, target)]
    lines = split_lines(text)

    def excerpt(first: int, last: int, symbol: str | None = None, note: str = "") -> Excerpt:
        return Excerpt(target, max(1, first), lines[max(1, first) - 1 : last], len(lines), symbol, note)

    if part.symbol:
        parsed = await parse_of(gateway, target, text)
        if not parsed.definitions and (sections := [c for c in parsed.chunks if c.symbol == part.symbol]):
            return [excerpt(section.first_line, section.last_line, section.symbol) for section in sections]
        found = definitions_named(parsed, part.symbol, target.path)
        return [excerpt(definition.first_line, definition.last_line, definition.qualified) for definition in found]
    if (part.around or part.first or 0) > len(lines):
        raise BadInput(f"{printable(target.path)} has {len(lines)} lines. Ask for a line within it.")
    if part.around is None:
        return [excerpt(part.first or 1, part.last or len(lines))]
    around = (await parse_of(gateway, target, text)).enclosing(part.around)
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


def _read_local(file: Path, path: str) -> bytes:
    if not file.is_file():
        raise BadInput(f"'{printable(path) or '.'}' is not a file. Use list to see a folder.")
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_WHOLE_BYTES + 1)
    except OSError as error:
        raise Unavailable(f"{printable(path)} cannot be read: {error.strerror}.") from None


async def _read_remote(gateway: "Gateway", target: Target) -> bytes:
    assert target.remote is not None
    reader = target.remote.backend
    if not isinstance(reader, Reader):
        raise Unsupported(f"{target.remote.name} cannot read files. Use search with context to see more of them.")
    outcome = await target.remote.attempt(lambda: reader.read(target.repo, target.path))
    mapped = [root for root in gateway.roots if root.name == target.repo_name]
    if mapped and outcome.error is not None:
        missing = await missing_file(gateway, mapped, target.path)
        raise missing if isinstance(outcome.error, NotFound) else Unavailable(f"{missing} ({outcome.report})")
    return outcome.unwrap()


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
    with confine(target.repo, target.path).open("rb", buffering=BINARY_PROBE) as stream:
        lines = [decode(line[:_STREAMED_LINE_BYTES]).rstrip("\r\n") for line in islice(stream, first - 1, last)]
    if not lines:
        raise BadInput(f"{printable(target.path)} has fewer than {first} lines. Ask for a line within it.")
    note = (
        "" if last == part.last else f"a file over {MAX_WHOLE_BYTES >> 20} MB is read {_STREAMED_LINES} lines at a time"
    )
    return Excerpt(target, first, lines, None, note=note)
