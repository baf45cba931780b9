"""Finding what the store holds for nobody. Its methods block."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grepmux.kit import files
from grepmux_semantic.store import Claim, Store

_UNUSED_DAYS = 90

# The first is lgrep's word.
GONE, UNUSED, SUPERSEDED = "project_path_enoent", "unused", "superseded"
_EXPLANATIONS = {
    GONE: "its folder is gone",
    UNUSED: f"not searched for {_UNUSED_DAYS} days",
    SUPERSEDED: "made from text that has since changed",
}


class Orphan(NamedTuple):
    folder: bytes | None
    """None for the blobs that no repository claims."""
    reason: str
    keys: Sequence[int]
    size: int

    @property
    def why(self) -> str:
        return _EXPLANATIONS[self.reason]


def is_due(stamp: Path, seconds: float) -> bool:
    """True once in every so many seconds, among all gateways."""
    with suppress(OSError):
        files.claim(stamp)
        due = stamp.exists() and stamp.stat().st_mtime < time.time() - seconds
        if due or not stamp.exists():
            stamp.touch()
        return due
    return False


class Pruning:
    """`loaded` has the keys that this gateway uses, by folder. Other gateways are protected by their claims."""

    def __init__(self, store: Store, loaded: Mapping[bytes, Collection[int]], grace: float) -> None:
        self.loaded = loaded
        self._store, self._spared_after = store, time.time() - grace

    def folders(self) -> set[bytes]:
        return {claim.folder for claim in self._store.claims()}

    def orphans(self) -> list[Orphan]:
        claims = self._store.claims()
        used = {claim.folder: claim.used for claim in sorted(claims, key=lambda claim: claim.used)}
        reasons = {
            folder: UNUSED if os.path.isdir(folder) else GONE
            for folder, when in used.items()
            if folder not in self.loaded
            and when <= self._spared_after
            and (not os.path.isdir(folder) or when < time.time() - _UNUSED_DAYS * 86400)
        }
        return self._owned_by(claims, reasons, unclaimed=True)

    def share_of(self, folder: bytes) -> Orphan | None:
        """What only this repository uses."""
        claims = self._store.claims()
        known = any(claim.folder == folder for claim in claims)
        return self._owned_by(claims, {folder: UNUSED}, unclaimed=False)[0] if known else None

    def delete(self, orphans: Sequence[Orphan]) -> bool:
        folders = [orphan.folder for orphan in orphans if orphan.folder is not None]
        return self._store.delete(folders, [key for orphan in orphans for key in orphan.keys])

    def _owned_by(self, claims: Sequence[Claim], reasons: Mapping[bytes, str], *, unclaimed: bool) -> list[Orphan]:
        keys, made, sizes = np.array(self._store.sizes(), np.int64).reshape(-1, 3).T

        def claimed_by(some: Sequence[Claim]) -> np.ndarray:
            return np.isin(keys, np.frombuffer(b"".join(claim.keys for claim in some), np.int64))

        free = ~claimed_by([claim for claim in claims if claim.folder not in reasons])
        free &= ~np.isin(keys, [key for folder, own in self.loaded.items() if folder not in reasons for key in own])
        orphans = []
        for folder, reason in sorted(reasons.items()):
            own = free & claimed_by([claim for claim in claims if claim.folder == folder])
            orphans.append(Orphan(folder, reason, keys[own].tolist(), int(sizes[own].sum())))
            free &= ~own
        free &= made <= self._spared_after
        if unclaimed and free.any():
            orphans.append(Orphan(None, SUPERSEDED, keys[free].tolist(), int(sizes[free].sum())))
        return orphans
