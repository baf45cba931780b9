"""Names that are close to one that was not found."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable

from grepmux.index.symbols.entries import FileEntry

MAX_NAME = 100
_CUTOFF = 0.75
_MAX_COMPARED = 300


def pieces_of(name: str) -> tuple[str, str, str]:
    """A name's start, middle and end, of which a slip or two leave at least one intact."""
    size = max(2, len(name) // 3)
    return name[:size], name[size:-size] if len(name) >= 3 * size else name[:size], name[-size:]


class Vocabulary:
    """Every folded name that a repository has defined. It only grows, so check that a name still exists.

    Blocking, and safe to use from any thread. The names of one length share a string, a tenth of a set's size.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._digests: set[str] = set()
        self._by_length: dict[int, str] = {}

    def learn(self, entries: Iterable[FileEntry]) -> None:
        with self._lock:
            names: set[str] = set()
            for entry in entries:
                if entry.digest not in self._digests:
                    self._digests.add(entry.digest)
                    names.update(entry.names.split("\n"))
            by_length = defaultdict(list)
            for name in names:
                by_length[len(name)].append(name)
            for length, group in by_length.items():
                self._by_length[length] = self._by_length.get(length, "\n") + "\n".join(group) + "\n"

    def closest(self, folded: str, limit: int) -> list[str]:
        """Best first."""
        from difflib import get_close_matches

        start, middle, end = map(re.escape, pieces_of(folded))
        slack, candidates = max(2, len(folded) // 3), set()
        for length in range(max(1, len(folded) - slack), len(folded) + slack + 1):
            text, width = self._by_length.get(length, ""), length + 1
            # `shift` leads from where a pattern matches into the name. A name's place then follows from its width.
            for pattern, shift in ((f"\n{start}", 0), (middle, -1), (f"{end}\n", -1)):
                firsts = {(found.start() + shift) // width * width + 1 for found in re.finditer(pattern, text)}
                candidates.update([text[first : first + length] for first in firsts])
        # difflib is slow, so a rough measure picks what it compares.
        letters = set(folded)
        nearest = sorted(candidates, key=lambda name: (len(letters ^ set(name)) + abs(len(name) - len(folded)), name))
        return get_close_matches(folded, nearest[:_MAX_COMPARED], limit, _CUTOFF)
