"""The queues that search programs wait in."""

import os

from grepmux.api import Mode, Query
from grepmux.kit.queues import FairQueue


class Queues:
    """Regexes have their own, since only they can be slow on any tree.

    Scans and fetches are apart so that a call that has done its scan is not sent to the back to fetch its lines.
    """

    def __init__(self) -> None:
        slots = max(3, min(8, os.cpu_count() or 1))
        self.scans, self.regex_scans = FairQueue(slots), FairQueue(slots)
        self.fetches, self.regex_fetches = FairQueue(3), FairQueue(3)

    def for_scan(self, query: Query) -> FairQueue:
        return self.regex_scans if query.mode is Mode.REGEX else self.scans

    def for_fetch(self, query: Query) -> FairQueue:
        return self.regex_fetches if query.mode is Mode.REGEX else self.fetches
