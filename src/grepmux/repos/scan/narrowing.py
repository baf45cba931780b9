"""How a text index spares the scanner the files that cannot match."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from grepmux.api import Coverage, FileList, Query, Repo


@dataclass(frozen=True, slots=True)
class Narrowed:
    """What an index knows of one repository. All of it holds for the files as they were when the call began."""

    listing: FileList
    coverage: Coverage | None
    """Its `left` are the only files that can match. None if any can."""
    binary: Collection[str]
    """The listed files that are binary."""
    irregular: Collection[str]
    """The text files that are not `is_plain`, and those that the index has not read as they are now."""


class TextIndex(Protocol):
    async def narrow(self, repos: Sequence[Repo], query: Query) -> Mapping[Path, Narrowed]:
        """By `Repo.root`, for the repositories whose index is ready. It must not wait for the others."""
