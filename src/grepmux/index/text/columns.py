"""Where each file of one tree stands in the text index. No I/O; it is changed only on the event loop."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from grepmux.index.freshness.stamps import rough_size
from grepmux.index.freshness.tree import FileTree
from grepmux.index.text.store import IRREGULAR, Manifest, Segment, split_slot

BINARY = -1
"""The slot of a file that is never searched."""
UNFILTERED = -2
"""The slot of a file that has no filter and is always searched: it is huge, or could not be read."""


class Columns:
    """Each file of the tree is either pending or has a slot that holds for its present content."""

    def __init__(self, tree: FileTree) -> None:
        self.tree = tree
        self.pending = set(tree.stamps)
        self.slots: dict[str, int] = {}
        self.paths: dict[int, dict[int, tuple[str, ...]]] = {}
        """By segment and column. Files with the same content share a column."""
        self.special: dict[int, set[str]] = {BINARY: set(), UNFILTERED: set()}
        self.irregular: set[str] = set()
        self.is_saved = True
        tree.followers.append(self.release)

    def place(self, files: Iterable[tuple[str, int, int]], segments: Mapping[int, Segment]) -> None:
        """Give these paths their slots, if the stamps at which they were read still hold."""
        stamps, pending = self.tree.stamps, self.pending
        for path, stamp, slot in files:
            if path not in pending or stamps[path] != stamp:
                continue
            segment, column = split_slot(slot)
            if slot in self.special:
                self.special[slot].add(path)
            elif segment in segments and column < segments[segment].columns:
                columns = self.paths.setdefault(segment, {})
                columns[column] = (*columns.get(column, ()), path)
                if slot & IRREGULAR:
                    self.irregular.add(path)
            else:
                continue
            self.slots[path] = slot
            pending.discard(path)

    def release(self, paths: Collection[str]) -> None:
        """Make these files pending, or forget those that the tree no longer has."""
        for path in paths:
            (self.pending.add if path in self.tree.stamps else self.pending.discard)(path)
            if (slot := self.slots.pop(path, None)) is None:
                continue
            if slot in self.special:
                self.special[slot].discard(path)
                continue
            segment, column = split_slot(slot)
            columns = self.paths[segment]
            self.irregular.discard(path)
            if others := tuple(own for own in columns.pop(column) if own != path):
                columns[column] = others
            elif not columns:
                del self.paths[segment]

    def release_segments(self, ids: Iterable[int]) -> None:
        self.release([path for own in ids for paths in self.paths.get(own, {}).values() for path in paths])

    def candidates(self, passing: Mapping[int, set[int]]) -> list[str]:
        """The files that can match, given the passing columns of segments. One that is not given rules nothing out."""
        found = [*self.pending, *self.special[UNFILTERED]]
        for segment, columns in self.paths.items():
            if segment not in passing:
                found += chain.from_iterable(columns.values())
            elif common := columns.keys() & passing[segment]:
                found += chain.from_iterable(map(columns.__getitem__, common))
        return found

    def manifest(self) -> Manifest:
        return Manifest(list(self.slots), list(map(self.tree.stamps.__getitem__, self.slots)), [*self.slots.values()])


def text_bytes(manifest: Manifest) -> int:
    return sum(rough_size(stamp) for stamp, slot in zip(manifest.stamps, manifest.slots, strict=True) if slot != BINARY)
