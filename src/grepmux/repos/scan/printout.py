"""What ripgrep printed in its last scan, which spares a second run for the lines of a page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import Query

# FAT keeps file times in steps of two seconds.
_CLOCK_SLACK_NS = 2_000_000_000


@dataclass(frozen=True, slots=True)
class Printout:
    root: Path
    query: Query
    started_ns: int
    blocks: Mapping[str, bytes]
    """Each file's matching lines, as they were printed."""

    def current(self, root: Path, query: Query, paths: Sequence[str], most: int) -> dict[str, bytes]:
        """The first `most` lines of those of these files that have not changed since well before the scan."""
        if (root, query) != (self.root, self.query):
            return {}
        kept = (path for path in paths if path in self.blocks and self._is_older(path))
        return {path: b"\n".join(self.blocks[path].split(b"\n", most)[:most]) for path in kept}

    def _is_older(self, path: str) -> bool:
        try:
            status = os.stat(f"{self.root}/{path}")
        except OSError:
            return False
        return max(status.st_mtime_ns, status.st_ctime_ns) < self.started_ns - _CLOCK_SLACK_NS
