"""The arguments that decide where a page ends."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Shape:
    """0 stands for the default."""

    json: bool = False
    limit: int = 0
    max_tokens: int = 0
    before: int = 0
    after: int = 0
    head_limit: int = 0
    """Lines, or files where a reply has no lines."""

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        context = arguments.get("context", 0)
        return cls(
            arguments.get("format") == "json",
            min(arguments.get("limit", 0), 10_000),
            min(arguments.get("max_tokens", 0), 10_000_000),
            arguments.get("before", context),
            arguments.get("after", context),
            min(arguments.get("head_limit", 0), 10_000),
        )

    def __str__(self) -> str:
        sizes = zip("ltbah", (self.limit, self.max_tokens, self.before, self.after, self.head_limit), strict=True)
        return "j" * self.json + "".join(f"{letter}{size}" for letter, size in sizes if size)
