"""Cursors for the tools whose rows can simply be made again: `read`, `list` and `history`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from grepmux.api import BadInput
from grepmux.search.cursor import digest

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Window:
    start: int
    end: int
    cursor: str | None


def cursor_at(rows: Sequence[object], offset: int, inner: int = 0) -> str:
    """A cursor to `rows[offset]`, and to a place `inner` within it. It is void once a row before it changes."""
    return f"{offset}{f'+{inner}' if inner else ''}.{digest(rows[: offset + 1], length=5)}"


def place_of(cursor: str | None, rows: Sequence[object]) -> tuple[int, int]:
    """The offset and the inner place that `cursor` points to."""
    if not cursor:
        return 0, 0
    found = re.fullmatch(r"(\d{1,9})(?:\+(\d{1,9}))?\.[a-z2-7]{5}", cursor.strip(' "'), re.ASCII)
    if found is None:
        raise BadInput(f"'{cursor[:40]}' is not a cursor of this tool. Copy it from the last reply, or leave it out.")
    offset, inner = int(found[1]), int(found[2] or 0)
    if cursor_at(rows, offset, inner) != found[0]:
        raise BadInput(
            "The results changed since this cursor was made, or it is of another call. Ask again without it."
        )
    return offset, inner


def window(rows: Sequence[T], cost: Callable[[T], int], budget: float, cursor: str | None, limit: int = 0) -> Window:
    """The rows from `cursor` that fit the budget and the limit; always at least one."""
    start = end = place_of(cursor, rows)[0]
    while end < len(rows) and (not limit or end - start < limit):
        budget -= cost(rows[end])
        if budget < 0 and end > start:
            break
        end += 1
    return Window(start, end, cursor_at(rows, end) if end < len(rows) else None)
