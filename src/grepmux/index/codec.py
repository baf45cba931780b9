"""A parse as bytes: compressed JSON, so that a damaged or planted cache can run no code.

The outline is kept apart from the rest, one definition a line, so that a look-up decodes only the lines it wants.
"""

import dataclasses
import json
import zlib
from collections.abc import Sequence
from functools import cache
from itertools import starmap
from typing import Any, NamedTuple, get_args, get_type_hints

from grepmux.api import Definition, ParsedFile

UNDECODABLE = (zlib.error, ValueError, TypeError, KeyError, IndexError)
"""What decoding raises for damaged bytes."""

_LINE_BYTES = 1000
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Record(NamedTuple):
    """One parse as it is stored."""

    names: str
    """Each definition's folded name between line breaks, so that `in` finds a whole name or a part."""
    outline: bytes
    detail: bytes
    """The fields that are neither outline nor references."""
    uses: bytes
    """The references, which are most of a parse and seldom needed."""


def fold(name: str) -> str:
    """A name as `Record.names` holds it."""
    return " ".join(name.lower().encode("utf-8", "replace").decode().split())


@cache
def layout() -> str:
    """Changes whenever a field of a parse does, which makes stored ones unreadable."""
    return repr(
        [
            Record._fields,
            Definition._fields,
            [(name, getattr(row, "_fields", None)) for name, row in _other_fields().items()],
        ]
    )


def encode(parsed: ParsedFile, text: str) -> Record:
    names = [fold(found.name) for found in parsed.definitions]
    lines = text.encode("utf-8", "replace").split(b"\n") if names else []
    rows = [
        f"{name}\t{_to_json([_name_line(lines, found), *found])}"
        for name, found in zip(names, parsed.definitions, strict=True)
    ]
    # Columns compress far better than rows.
    detail = {
        name: list(zip(*getattr(parsed, name), strict=True)) if row else getattr(parsed, name)
        for name, row in _other_fields().items()
    }
    uses = {"references": detail.pop("references")}
    return Record(
        "\n".join(["", *names, ""]) if names else "",
        zlib.compress("\n".join([_to_json(parsed.language), *rows]).encode(), 1),
        zlib.compress(_to_json(detail).encode(), 1),
        zlib.compress(_to_json(uses).encode(), 1),
    )


def decode_outline(outline: bytes) -> ParsedFile:
    """The language and the definitions."""
    language, *rows = zlib.decompress(outline).decode().split("\n")
    values = json.loads("[" + ",".join([row.partition("\t")[2] for row in rows]) + "]")
    return ParsedFile(json.loads(language), [_definition(row) for row in values])


def decode_named(outline: bytes, folded: str) -> list[tuple[Definition, str]]:
    """The definitions with one folded name, each with its line of source."""
    pieces = zlib.decompress(outline).split(f"\n{folded}\t".encode())[1:]
    rows = [json.loads(piece.partition(b"\n")[0].decode()) for piece in pieces]
    return [(_definition(row), row[0]) for row in rows]


def decode(record: Record, *, references: bool) -> ParsedFile:
    stored = json.loads(zlib.decompress(record.detail))
    if references:
        stored |= json.loads(zlib.decompress(record.uses))
    fields: dict[str, Any] = {
        name: list(starmap(row, zip(*map(_column, stored[name]), strict=True))) if row else stored[name]
        for name, row in _other_fields().items()
        if name in stored
    }
    return dataclasses.replace(decode_outline(record.outline), **fields)


@cache
def _other_fields() -> dict[str, Any]:
    """The fields of a parse beyond its outline, each with the named tuple that it lists, or None for a plain value."""
    return {
        name: next((inner for inner in get_args(hint) if hasattr(inner, "_fields")), None)
        for name, hint in get_type_hints(ParsedFile).items()
        if name not in ("language", "definitions")
    }


def _column(values: list[Any]) -> Sequence[Any]:
    return [tuple(value) for value in values] if isinstance(values[0], list) else values


def _definition(row: list[Any]) -> Definition:
    return Definition._make([tuple(value) if type(value) is list else value for value in row[1:]])


def _name_line(lines: Sequence[bytes], found: Definition) -> str:
    line = lines[min(found.line, len(lines)) - 1]
    if len(line) <= _LINE_BYTES:
        return line.removesuffix(b"\r").decode()
    start = max(0, found.column - 60)
    end = start + 240
    return ("…" if start else "") + line[start:end].decode(errors="ignore") + ("…" if end < len(line) else "")
