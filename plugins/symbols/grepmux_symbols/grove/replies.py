"""Results that span files: they fit the size limit, and say what they leave out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from grepmux.api import ToolResult
from grepmux_symbols.limits import most_that_fit, to_json

Item: TypeAlias = dict[str, Any]

_NAMED_FILES = 10
_OUT_OF_ROOM = "Narrow the request, or raise max_result_chars."
_OUT_OF_TIME = "Time ran out. Ask again, since parsed files are kept, or narrow the request."


@dataclass(slots=True)
class Gathered:
    items: list[Item]
    files_not_read: int = 0
    not_parsed: list[str] = field(default_factory=list)
    is_late: bool = False
    """Reading stopped for want of time, not of room."""


def listed(items: list[Item], notice: Item) -> object:
    """A list's notice is its last element."""
    return [*items, notice] if notice else items


def reply(gathered: Gathered, max_chars: int, shape: Callable[[list[Item], Item], object] = listed) -> ToolResult:
    """As many whole items as fit. `shape` makes the result from items and a notice, empty if all is there."""
    items = gathered.items

    def first(count: int) -> object:
        notice: Item = {}
        if count < len(items) or gathered.files_not_read:
            notice |= {"truncated": True, "omitted": len(items) - count}
            notice |= {"files_not_read": gathered.files_not_read} if gathered.files_not_read else {}
            notice["advice"] = _OUT_OF_TIME if gathered.is_late else _OUT_OF_ROOM
        if names := gathered.not_parsed:
            more = [f"{len(names) - _NAMED_FILES} more"] if len(names) > _NAMED_FILES else []
            notice |= {"not_parsed": names[:_NAMED_FILES] + more}
            notice.setdefault("advice", "`search` finds text in these files.")
        return shape(items[:count], notice)

    if len(items) > max_chars or len(text := to_json(first(len(items)))) > max_chars:
        text = to_json(first(most_that_fit(len(items), first, max_chars)))
    return ToolResult(text, empty=not items and not gathered.files_not_read)
