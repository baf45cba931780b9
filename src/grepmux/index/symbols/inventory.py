"""What a repository holds and how much of it is indexed. No I/O; it is changed only on the event loop."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import anyio

from grepmux.api import Snapshot, printable
from grepmux.index.symbols.entries import EXCLUDED, TOO_LARGE, UNREADABLE, FileEntry


class Inventory:
    def __init__(self, parser: str) -> None:
        self._parser = parser
        self.stamps: dict[str, int] = {}
        """The files that belong in the index, as the last freshness check saw them."""
        self.excluded: frozenset[str] = frozenset()
        self.entries: dict[str, FileEntry] = {}
        """Files as they were last read, which may be before or after that check."""
        self.pending: set[str] = set()
        """Files in `stamps` whose entry is missing or known to be old."""
        self.doubtful: set[str] = set()
        """Files that the next check must look at, since their stamps prove nothing yet."""
        self.listed = False
        """Whether there has been a check."""
        self.listing_trouble = ""
        self.version = 0
        self._snapshot: Snapshot | None = None
        self._changed: anyio.Event | None = None

    def record(self, entries: Mapping[str, FileEntry | None]) -> None:
        """Take in files that were just read; None for one that was gone."""
        changed = False
        for path, entry in entries.items():
            before = self.entries.pop(path, None)
            if entry is not None:
                self.entries[path] = entry
            if path not in self.stamps:
                continue
            if entry is None or not entry.holds_at(self.stamps[path]):
                self.doubtful.add(path)
            same = before and entry and (before.digest, before.reason) == (entry.digest, entry.reason)
            changed = changed or path in self.pending or not same
            self.pending.discard(path)
        if changed:
            self._advance()

    def update(self, stamps: Mapping[str, int], gone: Iterable[str], excluded: frozenset[str], trouble: str) -> None:
        """Take in a check: these files are there, and those are not any more."""
        changed = not self.listed or excluded != self.excluded or trouble != self.listing_trouble
        self.listed, self.excluded, self.listing_trouble = True, excluded, trouble
        for path in gone:
            self.entries.pop(path, None)
            self.pending.discard(path)
            changed = self.stamps.pop(path, None) is not None or changed
        for path, stamp in stamps.items():
            entry = self.entries.get(path)
            if entry is None or entry.stamp != stamp:
                changed = changed or path not in self.pending
                self.pending.add(path)
                continue
            if path in self.pending or path not in self.stamps:
                changed = True
                self.pending.discard(path)
            if not entry.settled:
                self.doubtful.add(path)
        self.stamps.update(stamps)
        if changed:
            self._advance()

    def clear(self) -> None:
        """Drop the entries, so that every file is pending."""
        self.entries, self.pending = {}, set(self.stamps)
        self._advance()

    def current(self) -> dict[str, FileEntry]:
        """The entries of the files that are indexed or left out."""
        return {path: entry for path, entry in self.entries.items() if path in self.stamps and path not in self.pending}

    def unparsed(self) -> list[str]:
        """The text files whose definitions are unknown, and will stay so."""
        left_out = self.snapshot().left_out
        unfit = [path for path, reason in left_out.items() if reason in (TOO_LARGE, UNREADABLE)]
        return [path for path in unfit if not (entry := self.entries.get(path)) or not entry.was_refused]

    def trouble(self, keeps: Callable[[str], bool] | None) -> str:
        """Why some of the files could not be listed or read."""
        entries = ((path, self.entries.get(path)) for path in filter(keeps, self.doubtful))
        refused = sorted(path for path, entry in entries if entry and entry.was_refused)
        unread = f"could not read {len(refused)} of the files ({printable(refused[0])})" if refused else ""
        return "; ".join(filter(None, [self.listing_trouble, unread]))

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            current = self.current()
            left_out = {path: entry.reason for path, entry in current.items() if entry.reason}
            self._snapshot = Snapshot(
                self.version,
                {path: entry.digest for path, entry in current.items() if entry.digest},
                frozenset(self.pending),
                left_out | dict.fromkeys(self.excluded, EXCLUDED),
                self._parser,
                self.trouble(None),
            )
        return self._snapshot

    def summary(self) -> str:
        snapshot = self.snapshot()
        parts = [f"{len(snapshot.digests):,} files indexed"]
        if snapshot.pending:
            parts.append(f"{len(snapshot.pending):,} pending")
        if reasons := sorted(Counter(snapshot.left_out.values()).items()):
            parts.append("left out: " + ", ".join(f"{count:,} {reason}" for reason, count in reasons))
        return ", ".join(parts)

    async def passed(self, version: int) -> None:
        while self.version <= version:
            self._changed = self._changed or anyio.Event()
            await self._changed.wait()

    def _advance(self) -> None:
        self.version += 1
        self._snapshot = None
        if self._changed is not None:
            self._changed.set()
            self._changed = None
