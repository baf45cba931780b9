"""How code came to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, runtime_checkable

from grepmux.api.repos import Repo


@dataclass(frozen=True, slots=True)
class HistoryRequest:
    repo: Repo
    path: str = ""
    """A file or folder; `""` is the whole repository."""
    lines: tuple[int, int] | None = None
    message: str | None = None
    """Text that the commit's message holds, in any case."""
    since: datetime | None = None
    diff: bool = False
    limit: int = 20
    shown: int = 0
    """How many of the newest commits were on earlier pages. Return them all the same; their diffs may be left out."""
    author: str | None = None
    """Text that the author's name or address holds, in any case. A backend may ignore it: the gateway filters too."""


@dataclass(frozen=True, slots=True)
class Commit:
    revision: str
    date: datetime | None
    author: str
    message: str
    files: tuple[str, ...] = ()
    diff: str = ""
    email: str = ""
    """The author's."""

    def is_by(self, author: str | None) -> bool:
        """As `git log --author` judges a plain text, in any case."""
        return not author or author.casefold() in f"{self.author} <{self.email}>".casefold()


@dataclass(frozen=True, slots=True)
class Log:
    commits: Sequence[Commit]
    """Newest first, at most the request's `limit`."""
    missing: str = ""
    """What the backend could not do, such as diffs or older commits; empty when the answer is whole."""


@runtime_checkable
class Historian(Protocol):
    """For a remote backend, so that `history` covers its projects."""

    async def log(self, request: HistoryRequest) -> Log: ...

    async def blame(self, repo: Repo, path: str) -> Sequence[Commit]:
        """For each line of the file, the commit that last changed it."""
