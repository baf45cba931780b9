"""What an lgrep tool hands back before it becomes JSON."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias


class Result(NamedTuple):
    value: dict[str, Any]
    items: str | None = None
    """The key of the list that may be cut to fit the reply."""
    warnings: tuple[str, ...] = ()
    """What the answer lacks. Empty ones are dropped."""


Handler: TypeAlias = Callable[..., Awaitable[Result]]
"""Takes a tool's arguments as keywords."""
