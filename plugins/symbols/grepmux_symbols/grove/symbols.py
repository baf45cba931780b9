"""grove's Symbol, its ids and its kinds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grepmux.api import BadInput, Definition, Reference, clip, did_you_mean, printable
from grepmux_symbols.grove.places import File
from grepmux_symbols.grove.replies import Item

_CLASSES = frozenset({"class", "struct"})
_ALSO_MATCHES = {
    **dict.fromkeys(("struct", "union", "record"), _CLASSES),
    "class": _CLASSES | {"enum"},
    "interface": frozenset({"trait"}),
    "field": frozenset({"property"}),
}
_ID = re.compile(r"(?P<place>.+?)(?:@(?P<line>\d{1,9}))?", re.DOTALL)
_SEPARATORS = re.compile(r"::|[.#/\\]")
_AROUND_NAME = 400


class Id(NamedTuple):
    path: str
    name: str
    line: int | None


def symbol(file: File, found: Definition) -> Item:
    at = file, found.name, found.line, found.column, found.start_byte, found.end_byte
    parent = parent_of(found)
    return {**located(*at, kind=kind_of(file, found)), **({"parent": parent} if parent else {})}


def use(file: File, found: Reference) -> Item:
    start = file.offset(found.line, found.column)
    at = file, found.name, found.line, found.column, start, start + len(found.name.encode())
    return {**located(*at, kind=found.kind), "is_definition": False}


def located(file: File, name: str, line: int, column: int, start: int, end: int, *, kind: str) -> Item:
    return {
        "id": f"{file.parsed.language}:{file.shown}#{name}@{line}",
        "name": name,
        "kind": kind,
        "is_definition": True,
        "file": file.shown,
        "line": line,
        "col": column,
        "start_byte": start,
        "end_byte": end,
        "signature": line_text(file, line, column),
    }


def line_text(file: File, line: int, column: int) -> str:
    """The whole line, trimmed; a very long one is cut around the column."""
    whole, start = file.lines[line - 1], max(0, column - 4 * _AROUND_NAME)
    before = whole[start : column - 1].decode("utf-8", "ignore").lstrip()
    text = before + whole[column - 1 : column + 4 * _AROUND_NAME].decode("utf-8", "ignore")
    return clip(text.strip(), len(before), _AROUND_NAME)


def kind_of(file: File, found: Definition) -> str:
    """To grove, a Python method is a function with a parent."""
    return "function" if found.kind == "method" and file.parsed.language == "python" else found.kind


def parent_of(found: Definition) -> str | None:
    return found.parent and found.parent.rpartition(".")[2]


def of_kind(file: File, wanted: str | None) -> list[Definition]:
    if not (wanted := (wanted or "").strip().lower()):
        return list(file.parsed.definitions)
    kinds = {wanted, *_ALSO_MATCHES.get(wanted, ())}
    return [found for found in file.parsed.definitions if found.kind in kinds or kind_of(file, found) == wanted]


def last_name(name: str) -> str:
    """`send` of `Client.send` or `Client::send`."""
    if not name.strip() or "\n" in name.strip():
        raise BadInput("`name` must be one name, on one line.")
    return _SEPARATORS.split(name.strip())[-1] or name.strip()


def named(definitions: Sequence[Definition], name: str) -> list[Definition]:
    """Those with exactly this name, else those whose dotted name ends with it."""
    dotted = "." + _SEPARATORS.sub(".", name.strip())
    exact = [found for found in definitions if found.name == name]
    return exact or [found for found in definitions if f".{found.qualified}".endswith(dotted)]


def no_such_name(file: File, name: str) -> str:
    hint = did_you_mean(name, (found.name for found in file.parsed.definitions))
    return f"No definition named '{printable(name[:100])}' in {printable(file.shown)}. {hint or 'It has none.'}"


def read_id(text: str) -> Iterator[Id]:
    """The possible readings of `lang:path#name@line`, likeliest first: a path or a name may hold `#` or `:`."""
    found = _ID.fullmatch(text.strip())
    if found is None or "#" not in found["place"]:
        raise BadInput(f"'{printable(text[:100])}' is no id. One looks like python:app/main.py#run@41; see `outline`.")
    place, line = found["place"], int(found["line"]) if found["line"] else None
    for mark in re.finditer("#", place[:4096]):
        path, name = place[: mark.start()], place[mark.end() :]
        if language := re.match(r"[\w+-]*:", path):
            yield Id(path[language.end() :], name, line)
        yield Id(path, name, line)


def holders(file: File, uses: Sequence[Reference], among: Sequence[Definition]) -> Iterator[Definition | None]:
    """For each use, in the file's order, the smallest of these definitions around it."""
    waiting = sorted(among, key=lambda found: (-found.start_byte, found.end_byte))
    opened: list[Definition] = []
    for found in uses:
        offset = file.offset(found.line, found.column)
        while waiting and waiting[-1].start_byte <= offset:
            opened.append(waiting.pop())
        while opened and opened[-1].end_byte <= offset:
            opened.pop()
        # A field that a constructor sets is no caller: the constructor is.
        inner = opened[-1] if opened else None
        if inner and inner.kind == "property":
            around = (outer for outer in reversed(opened) if outer.kind == "method" and outer.end_byte > offset)
            inner = next((outer for outer in around if outer.parent == inner.parent), inner)
        yield inner
