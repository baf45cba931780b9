"""Looking at files because a call needs them now, whatever the state of the rest of the index."""

import os
import threading
import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from grepmux.api import Query, Source, category_of, decode
from grepmux.index.parses import Parses
from grepmux.index.symbols.entries import UNREADABLE, FileEntry
from grepmux.index.symbols.likelihood import Likelihood, likelihood_of


class ParseBudget(NamedTuple):
    """How much a call may do to files that are not indexed. Sizes come first, so that its answer repeats."""

    files_read: int
    likely_bytes: int
    """To parse of files in which the name looks defined."""
    other_bytes: int
    seconds: float
    """For a slow machine: a partial answer is worth more than a missed deadline."""


class OnDemand:
    """One call's blocking work. `learnt` collects the entries that the inventory should take in afterwards."""

    def __init__(self, parses: Parses, root: str, known: Mapping[str, FileEntry], *, saved_are_known: bool) -> None:
        self.folder = parses.folder(root)
        self.learnt: dict[str, FileEntry | None] = {}
        self.abandoned = threading.Event()
        self._parses, self._known, self._saved_are_known = parses, known, saved_are_known

    def unchanged(self, paths: Collection[str]) -> dict[str, FileEntry]:
        """The entries that still hold. It reads no file."""
        known = {path: entry for path in paths if (entry := self._known.get(path))}
        saved = {}
        if not self._saved_are_known and len(known) < len(paths):
            saved = self._parses.store.entries(self.folder.root, [path for path in paths if path not in known])
            known.update(saved)
        stamps = self.folder.stamps(known)
        holding = {path: entry for path, entry in known.items() if entry.holds_at(stamps.get(path))}
        self.learnt.update({path: holding[path] for path in saved if path in holding})
        return holding

    def entries(self, paths: Collection[str]) -> dict[str, FileEntry]:
        """The entry of each of these files as it is now, parsing what has to be."""
        found = self.unchanged(paths)
        for path in paths:
            if path not in found and not self.abandoned.is_set():
                self.learnt[path] = entry = self._parses.examine(self.folder, path)
                if entry is not None:
                    found[path] = entry
        return found

    def sources(self, paths: Iterable[str], *, references: bool) -> dict[str, Source]:
        found = {}
        for path in paths:
            if self.abandoned.is_set():
                break
            # A file that killed a worker would kill the gateway too.
            if (known := self._known.get(path)) and known.reason == UNREADABLE and self.unchanged([path]):
                continue
            entry, source = self._parses.source(self.folder, path, references=references)
            if entry != known:
                self.learnt[path] = entry
                self._parses.store.add_entries(self.folder.root, {path: entry})
            if source is not None:
                found[path] = source
        return found

    def texts(self, paths: Iterable[str]) -> dict[str, tuple[str, str]]:
        reads = ((path, self.folder.read(path)) for path in paths)
        return {path: (read[0].digest, decode(read[1])) for path, read in reads if read and read[0].digest}

    def likeliest(self, paths: Collection[str], query: Query, budget: ParseBudget) -> tuple[dict[str, FileEntry], int]:
        """Entries for as many of the source files among these as the budget covers, and how many it does not."""
        # A file with no ending may be a script, which only its first line tells.
        paths = [path for path in paths if self._parses.parser.language_for(path) or not os.path.splitext(path)[1]]
        give_up = time.monotonic() + budget.seconds
        done: dict[str, FileEntry | None] = {}
        postponed, ruled_out, left = [], 0, budget.likely_bytes
        for path in best_first(paths)[: budget.files_read]:
            if self.abandoned.is_set() or time.monotonic() > give_up:
                break
            read = self.folder.read(path)
            if read and read[0].digest and not self._parses.store.fetch("names", [read[0].digest]):
                likelihood = likelihood_of(read[1], query)
                if likelihood is Likelihood.NONE:
                    ruled_out += 1
                    continue
                if left <= 0 or likelihood is Likelihood.POSSIBLE:
                    postponed.append((path, len(read[1])))
                    continue
                left -= len(read[1])
            done[path] = read and self._parses.complete(self.folder, path, *read)
        left = budget.other_bytes
        for path, size in postponed:
            if size <= left and not self.abandoned.is_set() and time.monotonic() <= give_up:
                left -= size
                done[path] = self._parses.examine(self.folder, path)
        self.learnt.update(done)
        return {path: entry for path, entry in done.items() if entry}, len(paths) - len(done) - ruled_out


def best_first(paths: Iterable[str]) -> list[str]:
    """Source before tests, docs and generated files."""
    return sorted(paths, key=lambda path: (category_of(path), path))
