"""What ripgrep printed in its last scan, which spares a second run for the lines of a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grepmux.api import Query
from grepmux.repos.scan.stamps import MISSING, is_settled, stamp_of


@dataclass(frozen=True, slots=True)
class Printout:
    query: Query
    started_ns: int
    blocks: Mapping[str, bytes]
    """Each file's matching lines, as they were printed."""

    def current(self, query: Query, files: Sequence[str], most: int) -> dict[str, bytes]:
        """The first `most` lines of those of these files that have not changed since before the scan."""
        kept = (file for file in files if query == self.query and file in self.blocks and self._is_older(file))
        return {file: b"\n".join(self.blocks[file].split(b"\n", most)[:most]) for file in kept}

    def _is_older(self, file: str) -> bool:
        stamp = stamp_of(file)
        return stamp != MISSING and is_settled(stamp, self.started_ns)
