"""What is known of one file, and the stamp that tells whether it still holds."""

from typing import NamedTuple

from grepmux.index.symbols.names import PackedNames

MAX_FILE_BYTES = 4 << 20
"""A larger file takes seconds and hundreds of megabytes to parse, and is nearly always generated."""

BINARY = "binary"
TOO_LARGE = "too large"
EXCLUDED = "excluded"
UNREADABLE = "unreadable"


class FileEntry(NamedTuple):
    """A file as it was last read."""

    stamp: int
    settled: bool
    """False if it was read so soon after a change that a second change could leave the same stamp."""
    digest: str
    """Empty for a file that is left out."""
    reason: str = ""
    """Why it is left out."""
    names: str | PackedNames = ""
    """As in `Record.names`."""

    def holds_at(self, stamp: int | None) -> bool:
        return self.settled and self.stamp == stamp

    @property
    def was_refused(self) -> bool:
        """The system would not let it be read. Unlike a file that defeats the parser, it is tried at every check."""
        return self.reason == UNREADABLE and not self.settled
