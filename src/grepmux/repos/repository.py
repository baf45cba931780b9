"""One interface for a root, a revision, a dependency, a checkout and a remote project."""

from abc import ABC, abstractmethod

from grepmux.api import BadInput, Listing, ParsedFile, PathFilter, Repo, is_binary, printable
from grepmux.host.running import Outcome

MAX_WHOLE_BYTES = 32 << 20
"""A larger file is read by ranges."""


class Repository(ABC):
    name: str
    """The name in replies."""
    repo: Repo
    """What its backend knows it as."""
    source: str
    """The name under which replies report on it: its backend's, or `local`."""
    is_remote: bool

    @abstractmethod
    async def text(self, path: str) -> str | None:
        """A whole file, or None if it is too large to hold. Raises for one that is missing or binary."""

    @abstractmethod
    async def parse(self, path: str, text: str) -> ParsedFile:
        """The parse of exactly this text of a file."""

    @abstractmethod
    async def outline(self, path: str) -> ParsedFile | None:
        """A file's definitions, or None if it is too large to parse. Raises as `text` does."""

    @abstractmethod
    async def files(self, paths: PathFilter) -> Outcome[Listing]:
        """At least the files that the filter keeps."""

    async def entries(self, folder: str) -> Outcome[Listing] | None:
        """The files and folders directly in `folder`. None if listing all files costs no more."""
        return None

    @staticmethod
    def require_text(path: str, data: bytes) -> None:
        if is_binary(data, path):
            raise BadInput(f"{printable(path)} is a binary file. Only text can be read.")
