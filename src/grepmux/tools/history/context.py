"""What `history` works with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grepmux.api import Children, ParsedFile
from grepmux.repos.repositories import Repositories


@dataclass(frozen=True, slots=True)
class HistoryContext:
    repositories: Repositories
    children: Children
    parse: Callable[[str, str], Awaitable[ParsedFile]]
    deadline: float
