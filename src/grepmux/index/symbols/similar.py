"""Names that are close to one that was not found."""

import re
import threading
from collections import defaultdict
from collections.abc import Mapping

from grepmux.index.symbols.inventory import Inventory
from grepmux.index.symbols.on_demand import best_first

MAX_NAME = 100
_CUTOFF = 0.75
_MAX_COMPARED = 300
# Bounds the memory that learning takes for a moment.
_NAMES_AT_ONCE = 200_000


def pieces_of(name: str) -> tuple[str, str, str]:
    """A name's start, middle and end, of which a slip or two leave at least one intact."""
    size = max(2, len(name) // 3)
    return name[:size], name[size:-size] if len(name) >= 3 * size else name[:size], name[-size:]


class Vocabulary:
    """The folded names that a repository has defined, each with a file. It only grows, so check that a name is there.

    Blocking, and safe to use from any thread. The names of one length share a string, a tenth of a set's size.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._version = -1
        self._digests: set[str] = set()
        self._by_length: dict[int, tuple[str, list[str]]] = {}

    def learn(self, inventory: Inventory) -> None:
        with self._lock:
            if self._version == inventory.version:
                return
            self._version = inventory.version
            entries = inventory.entries.copy()
            # Packed names are those of generated tables, which make poor suggestions.
            new = {
                path: entry.names
                for path, entry in entries.items()
                if entry.digest not in self._digests and entry.names and isinstance(entry.names, str)
            }
            self._digests.update(entries[path].digest for path in new)
            files: dict[str, str] = {}
            for path in reversed(best_first(new)):
                files.update(dict.fromkeys(new[path].split("\n"), path))
                if len(files) > _NAMES_AT_ONCE:
                    self._add(files)
                    files = {}
            self._add(files)

    def closest(self, folded: str, limit: int) -> dict[str, str]:
        """Best first, each with the file that is best to show it in."""
        from difflib import get_close_matches

        start, middle, end = map(re.escape, pieces_of(folded))
        slack, files = max(2, len(folded) // 3), dict[str, str]()
        for length in range(max(1, len(folded) - slack), len(folded) + slack + 1):
            (text, paths), width = self._by_length.get(length, ("", [])), length + 1
            # `shift` leads from where a pattern matches into the name. A name's place then follows from its width.
            patterns = ((f"\n{start}", 0), (middle, -1), (f"{end}\n", -1))
            rows = {(found.start() + shift) // width for own, shift in patterns for found in re.finditer(own, text)}
            files.update({text[row * width + 1 : (row + 1) * width]: paths[row] for row in sorted(rows)})
        # difflib is slow, so a rough measure picks what it compares.
        letters = set(folded)
        nearest = sorted(files, key=lambda name: (len(letters ^ set(name)) + abs(len(name) - len(folded)), name))
        return {name: files[name] for name in get_close_matches(folded, nearest[:_MAX_COMPARED], limit, _CUTOFF)}

    def _add(self, files: Mapping[str, str]) -> None:
        by_length = defaultdict(list)
        for name in files:
            by_length[len(name)].append(name)
        for length, names in by_length.items():
            text, paths = self._by_length.get(length, ("\n", []))
            paths += map(files.__getitem__, names)
            self._by_length[length] = text + "\n".join(names) + "\n", paths
