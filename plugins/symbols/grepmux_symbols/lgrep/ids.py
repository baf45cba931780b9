"""lgrep's symbols and their ids: `file:kind:name`, `file:kind:Parent.name` for a member, `@byte` for a repeat.

An id is resolved against the file as it is now, never against stored offsets.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from grepmux.api import Definition, NotFound

# lgrep knows four kinds, and calls a struct or an enum a class.
_LGREP_KINDS = {"struct": "class", "enum": "class", "trait": "interface"}
_MAX_ID = 5000
_MAX_LISTED = 10


class Reading(NamedTuple):
    """One way to split an id."""

    file: str
    kind: str
    name: str
    start_byte: int | None


def is_of_kind(definition: Definition, kind: str) -> bool:
    return kind in (definition.kind, _LGREP_KINDS.get(definition.kind))


def ids_of(file: str, definitions: Sequence[Definition]) -> dict[Definition, str]:
    """The id of each definition of a file."""
    ids, taken = {}, set()
    for definition in definitions:
        parent = _parent(definition)
        plain = f"{file}:{definition.kind}:{parent + '.' if parent else ''}{definition.name}"
        ids[definition] = f"{plain}@{definition.start_byte}" if plain in taken else plain
        taken.add(plain)
    return ids


def symbol(definition: Definition, symbol_id: str, file: str | None = None) -> dict[str, Any]:
    """An outline's symbols carry no `file`."""
    return {
        "id": symbol_id,
        "name": definition.name,
        "kind": definition.kind,
        **({} if file is None else {"file_path": file}),
        "start_line": definition.line,
        "end_line": definition.last_line,
        "start_byte": definition.start_byte,
        "end_byte": definition.end_byte,
        "docstring": definition.doc or None,
        "decorators": list(definition.decorators) or None,
        "parent": _parent(definition),
    }


def readings(symbol_id: str) -> Iterator[Reading]:
    """Both a file and a name may hold colons, so the caller takes the first reading whose file exists."""
    for kind in re.finditer(r":(?=([a-z_]+):(.+?)(?:@([0-9]{1,10}))?\Z)", symbol_id[:_MAX_ID], re.DOTALL):
        yield Reading(symbol_id[: kind.start()], kind[1], kind[2], int(kind[3]) if kind[3] else None)


def candidates(reading: Reading, definitions: Sequence[Definition]) -> list[Definition]:
    """The definitions that an id may mean, the best first."""
    named = [found for found in definitions if f".{found.qualified}".endswith(f".{reading.name}")]
    of_kind = [found for found in named if is_of_kind(found, reading.kind)] or named
    ids = ids_of(reading.file, definitions)
    plain = f"{reading.file}:{reading.kind}:{reading.name}"
    same = [found for found in of_kind if ids[found] in (plain, f"{plain}@{found.start_byte}")] or of_kind
    if reading.start_byte is None:
        return same
    if exact := [found for found in same if found.start_byte == reading.start_byte]:
        return exact
    # The file has changed. The id named a repeat, so it is clear only if there is just one.
    if len(same) > 2:
        now = ", ".join(ids[found] for found in same[:_MAX_LISTED])
        raise NotFound(f"{reading.file} has changed, and has several definitions of that name. Their ids now: {now}")
    return same[-1:]


def _parent(definition: Definition) -> str | None:
    return definition.parent and definition.parent.rpartition(".")[2]
