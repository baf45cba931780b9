"""Compact JSON within a size limit. It is cut by whole items, so it always parses, and a cut is always stated."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grepmux.api import printable

_ADVICE = "Narrow the request, or raise max_result_chars."


def to_json(value: object) -> str:
    """Valid UTF-8: a file name's stray bytes are written as `printable` writes them."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if text.isascii() else re.sub("[\ud800-\udfff]", lambda stray: "\\" + printable(stray[0]), text)


def fitted(value: Sequence[Any] | Mapping[str, Any], items: str | None, max_chars: int) -> str:
    """`value` as JSON of at most `max_chars`. `items` is the key of the list, or text, to cut; None if it is a list.

    A cut object gains `truncated`, `omitted` and `advice`. A cut list ends with an object of those three.
    """
    if len(whole := to_json(value)) <= max_chars:
        return whole
    key = items or ""
    whole_part = value[key] if isinstance(value, Mapping) else value
    parts = whole_part.splitlines(keepends=True) if isinstance(whole_part, str) else whole_part

    def first(count: int) -> object:
        notice = {"truncated": True, "omitted": len(parts) - count, "advice": _ADVICE}
        if not isinstance(value, Mapping):
            return [*parts[:count], notice]
        return {**value, key: "".join(parts[:count]) if isinstance(whole_part, str) else parts[:count], **notice}

    return to_json(first(most_that_fit(len(parts), first, max_chars)))


def most_that_fit(count: int, first: Callable[[int], object], max_chars: int) -> int:
    """The largest number, up to `count`, for which the JSON of `first(number)` is short enough; else 0."""
    low, high = 0, min(count, max_chars)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if len(to_json(first(middle))) <= max_chars else (low, middle - 1)
    return low
