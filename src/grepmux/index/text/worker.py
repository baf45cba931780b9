"""What a worker process does to make segments."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from grepmux.api import BINARY_PROBE, Unavailable, is_binary
from grepmux.index.freshness.stamps import DENIED, has_settled, stamp_of
from grepmux.index.text.columns import BINARY, UNFILTERED
from grepmux.index.text.store import DIGEST_BYTES, IRREGULAR, Segment, TextStore, slot_of
from grepmux.repos.scan.contents import MAX_DECODED, is_plain

_WORTH_SHARING = 32
_OPEN_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_BINARY", "O_NONBLOCK", "O_NOFOLLOW"))


class TextWorker:
    def __init__(self, store: Path) -> None:
        self._store = TextStore(store)
        self._segments: dict[int, Segment] = {}
        self._slots: dict[bytes, list[tuple[int, int]]] = {}

    def index(self, files: Sequence[str], avoided: Collection[int]) -> tuple[dict[str, tuple[int, int]], list[Segment]]:
        """The stamp and slot of each of these files that has settled, and the segments of those slots.

        A text that a stored segment holds is not indexed again, unless that segment is among `avoided`.
        """
        placed, digests, texts = {}, {}, {}
        for file in files:
            if (read := _read(file)) is None:
                continue
            stamp, content = read
            if isinstance(content, int):
                placed[file] = stamp, content
            else:
                digest = hashlib.sha256(content).digest()[:DIGEST_BYTES]
                digests[file], texts[digest] = (stamp, digest), content
        places = self._stored(texts, avoided)
        if new := sorted(texts.keys() - places.keys()):
            segment = self._make(b"".join(new), [texts[digest] for digest in new])
            places |= {digest: (segment.id, column) for column, digest in enumerate(new)}
        slots = {digest: slot_of(*places[digest]) | IRREGULAR * (not is_plain(text)) for digest, text in texts.items()}
        placed |= {file: (stamp, slots[digest]) for file, (stamp, digest) in digests.items()}
        return placed, [self._segments[own] for own in {segment for segment, _ in places.values()}]

    def _stored(self, digests: Collection[bytes], avoided: Collection[int]) -> dict[bytes, tuple[int, int]]:
        present = self._store.segment_ids().difference(avoided)
        for segment, held in self._store.segments(present - self._segments.keys()).items():
            self._segments[segment.id] = segment
            for column in range(segment.columns):
                digest = held[column * DIGEST_BYTES : (column + 1) * DIGEST_BYTES]
                self._slots.setdefault(digest, []).append((segment.id, column))
        shared = Counter(segment for digest in digests for segment, _ in self._slots.get(digest, ()))
        # Each segment in use costs every query a look, and cannot be deleted: too much for a shared licence file.
        worthy = {
            own
            for own in shared.keys() & present
            if shared[own] >= min(_WORTH_SHARING, self._segments[own].columns / 2)
        }
        places = ((digest, [own for own in self._slots.get(digest, ()) if own[0] in worthy]) for digest in digests)
        return {digest: max(own, key=lambda place: shared[place[0]]) for digest, own in places if own}

    def _make(self, digests: bytes, texts: Sequence[bytes]) -> Segment:
        # A second worktree has few new texts or none, and need not wait for numpy to load.
        from grepmux.index.text.filters import filter_rows

        bits, rows = filter_rows(texts)
        segment = self._store.add_segment(bits, digests, rows)
        if segment is None:
            raise Unavailable(self._store.database.problem or "The text index is locked by another gateway.")
        self._segments[segment.id] = segment
        return segment


def _read(file: str) -> tuple[int, bytes | int] | None:
    """A file's stamp, with its bytes or its special slot. None if it is gone, or may still change unnoticed."""
    stamp = DENIED
    try:
        # The stamp is from before the read, so a write during the read shows as a change.
        stamp = stamp_of(status := os.lstat(file))
        if not stat.S_ISREG(status.st_mode) or not has_settled(status):
            return None
        with open(os.open(file, _OPEN_FLAGS), "rb") as opened:
            head = opened.read(BINARY_PROBE)
            if is_binary(head, file):
                return stamp, BINARY
            data = head + opened.read(MAX_DECODED) if len(head) < status.st_size <= MAX_DECODED else head
    except OSError:
        return stamp, UNFILTERED
    return stamp, data if len(data) == status.st_size else UNFILTERED
