"""Looking at files because a call needs them now, whatever the state of the rest of the index."""

import re
import threading
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from grepmux.api import Source, category_of
from grepmux.index.entries import Entry
from grepmux.index.parses import Parses

# Words that open a definition in most languages. They only decide which files are parsed first.
_OPENERS = rb"(?:def|defp|class|function|func|fn|fun|type|struct|enum|trait|interface|module|const|let|var|val|define)"


class Allowance(NamedTuple):
    """How much a call may do to files that are not indexed. Sizes and not times, so that its answer repeats."""

    files_read: int
    likely_bytes: int
    """To parse of files in which the name looks defined."""
    other_bytes: int


class Demand:
    """One call's blocking work. `learnt` collects the entries that the ledger should take in afterwards."""

    def __init__(self, parses: Parses, root: str, known: Mapping[str, Entry], *, saved_are_known: bool) -> None:
        self.folder = parses.folder(root)
        self.learnt: dict[str, Entry | None] = {}
        self.abandoned = threading.Event()
        self._parses, self._known, self._saved_are_known = parses, known, saved_are_known

    def unchanged(self, paths: Collection[str]) -> dict[str, Entry]:
        """The entries that still hold. It reads no file."""
        known = {path: entry for path in paths if (entry := self._known.get(path))}
        if not self._saved_are_known and len(known) < len(paths):
            saved = self._parses.store.entries(self.folder.root, [path for path in paths if path not in known])
            self.learnt.update(saved)
            known.update(saved)
        stamps = self.folder.stamps(known)
        return {path: entry for path, entry in known.items() if entry.holds_at(stamps.get(path))}

    def entries(self, paths: Collection[str]) -> dict[str, Entry]:
        """The entry of each of these files as it is now, parsing what has to be."""
        found = self.unchanged(paths)
        for path in paths:
            if path not in found and not self.abandoned.is_set():
                self.learnt[path] = entry = self._parses.examine(self.folder, path)
                if entry is not None:
                    found[path] = entry
        return found

    def sources(self, paths: Iterable[str]) -> dict[str, Source]:
        found = {}
        for path in paths:
            if self.abandoned.is_set():
                break
            entry, source = self._parses.source(self.folder, path)
            if entry != self._known.get(path):
                self.learnt[path] = entry
                self._parses.store.add_entries(self.folder.root, {path: entry})
            if source is not None:
                found[path] = source
        return found

    def likeliest(self, paths: Iterable[str], name: str, allowance: Allowance) -> tuple[dict[str, Entry], int]:
        """Entries for as many of these files as the allowance covers, and how many it does not."""
        word = re.escape(name.encode("utf-8", "replace"))
        looks_defined = re.compile(rb"%s[ \t*]+(?:\([^()\n]*\) |\w+[.:])?%s\b" % (_OPENERS, word), re.IGNORECASE)
        folded = name.encode("utf-8", "replace").lower()
        ordered = sorted(paths, key=lambda path: (category_of(path), path))
        found, postponed, left = {}, [], allowance.likely_bytes
        for path in ordered[: allowance.files_read]:
            if self.abandoned.is_set():
                break
            if not (read := self.folder.read(path)):
                self.learnt[path] = None
                continue
            entry, data = read
            free = not entry.digest or bool(self._parses.store.fetch("names", [entry.digest]))
            if free or (left > 0 and _near_word(looks_defined, folded, data)):
                left -= 0 if free else len(data)
                self.learnt[path] = found[path] = self._parses.complete(self.folder, path, entry, data)
            else:
                postponed.append((len(data), path))
        chosen, left = [], allowance.other_bytes
        for size, path in postponed:
            if size <= left:
                chosen.append(path)
                left -= size
        return found | self.entries(chosen), len(ordered[allowance.files_read :]) + len(postponed) - len(chosen)


def _near_word(pattern: re.Pattern[bytes], word: bytes, data: bytes) -> bool:
    """Whether `pattern` matches at an occurrence of `word`. Searching the whole file with it is many times slower."""
    lowered, position = data.lower(), 0
    for _ in range(200):
        position = lowered.find(word, position) + 1
        if not position:
            break
        if pattern.search(data, max(0, position - 60), position + len(word)):
            return True
    return False
