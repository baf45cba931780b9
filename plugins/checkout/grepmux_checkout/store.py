"""Where checkouts lie, and what may be deleted there.

    <dir>/.grepmux/manifest.json
                   locks/
                   groups/
                   <owner>--<name>-<hash>/made-by-grepmux
                                          git/
                                          trees/<ref>-<hash>/, or trees/synced/
                                          seals/<the tree's name>

Only a folder that holds the marker is ever changed or deleted, and no path in the manifest is trusted for that.
"""

import os
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from anyio import to_thread

from grepmux.api import GrepmuxError, Pruned
from grepmux_checkout.disk import PARTIAL, discard, locked, make_private, size_of
from grepmux_checkout.manifest import Entry, Key, Manifest
from grepmux_checkout.mirror import fetched_at, is_whole
from grepmux_checkout.remotes import FOLDER_NAME

DAY = 24 * 3600
_MARKER = "made-by-grepmux"
# Calls and cursors, of other gateways too, may still be reading a tree when its ref moves on.
_GRACE_SECONDS = 3600


class Store:
    def __init__(self, folder: Path, note: str = "") -> None:
        self.home = folder / ".grepmux"
        self.note = note
        """A warning for every checkout in it."""
        self.manifest = Manifest(self.home / "manifest.json")

    def git_dir(self, folder: str) -> Path:
        return self.home / folder / "git"

    def tree(self, entry: Entry) -> Path:
        return self.home / entry.folder / "trees" / entry.tree

    def seal_file(self, entry: Entry) -> Path:
        return self.home / entry.folder / "seals" / entry.tree

    def find(self, key: Key) -> Entry | None:
        """The entry, if its files are still there."""
        entry = self.manifest.entries().get(key)
        return entry if entry and self.has(entry) else None

    def has(self, entry: Entry) -> bool:
        return os.path.isdir(self.tree(entry))

    @asynccontextmanager
    async def changing(self, folder: str) -> AsyncIterator[None]:
        """Hold a repository's folder, made if need be and cleared of what a killed gateway left."""
        make_private(self.home)
        async with self._lock(folder):
            await to_thread.run_sync(self._prepare, self.home / folder)
            try:
                yield
            except Exception:
                await to_thread.run_sync(self._tidy, self.home / folder)
                raise

    async def record(self, entry: Entry) -> None:
        """Make `entry` the state of its ref. The tree that it replaces stays for a while."""
        if replaced := self.find(entry.key):
            os.utime(self.tree(replaced))
        await self.manifest.change(lambda entries: entries.update({entry.key: entry}))
        for tree in self._replaced_trees(self.home / entry.folder):
            await to_thread.run_sync(discard, tree)

    async def prune(self, keep_days: float, *, execute: bool) -> list[Pruned]:
        pruned = []
        for place in sorted(self.home.glob("*")):
            if re.fullmatch(FOLDER_NAME, place.name) and _is_ours(place):
                async with self._lock(place.name, wait=False) as idle:
                    pruned += await self._prune(place, keep_days, execute) if idle else []
        return pruned

    async def _prune(self, place: Path, keep_days: float, execute: bool) -> list[Pruned]:
        now = time.time()
        entries = [entry for entry in self.manifest.entries().values() if entry.folder == place.name]
        unused = [entry for entry in entries if now - entry.used_at >= keep_days * DAY]
        used_at = max((entry.used_at for entry in entries), default=None)
        if used_at is None and is_whole(place / "git"):
            used_at = fetched_at(place / "git")
        name = entries[0].repo if entries else place.name
        if used_at is None:
            doomed = [(place, f"clone of {name}", "never finished")]
        elif now - used_at >= keep_days * DAY:
            doomed = [(place, f"clone of {name}", unused_since(used_at))]
        else:
            doomed = [(self.tree(entry), f"tree of {entry.name}", unused_since(entry.used_at)) for entry in unused]
            doomed += [(tree, f"old tree of {name}", "its ref has moved on") for tree in self._replaced_trees(place)]
            doomed += [(draft, f"draft in {name}", "never finished") for draft in _drafts(place)]
        pruned = [Pruned(what, reason, await to_thread.run_sync(size_of, path)) for path, what, reason in doomed]
        if execute:
            if unused:
                await self.manifest.change(lambda stored: [stored.pop(entry.key, None) for entry in unused])
            for path, _, _ in doomed:
                await to_thread.run_sync(_remove if path == place else discard, path)
        return pruned

    def _lock(self, folder: str, *, wait: bool = True) -> AbstractAsyncContextManager[bool]:
        return locked(self.home / "locks" / f"{folder}.lock", wait=wait)

    def _prepare(self, place: Path) -> None:
        if not _is_ours(place):
            if place.is_symlink() or (place.exists() and (not place.is_dir() or any(place.iterdir()))):
                raise GrepmuxError(f"{place} is in the way, and grepmux did not make it. Move it, or set `dir`.")
            place.mkdir(exist_ok=True)
            (place / _MARKER).write_text("grepmux may change or delete anything in this folder.\n")
        for name in ("trees", "seals"):
            (place / name).mkdir(exist_ok=True)
        for name in set(os.listdir(place / "seals")) - set(os.listdir(place / "trees")):
            discard(place / "seals" / name)
        for draft in _drafts(place):
            discard(draft)

    def _tidy(self, place: Path) -> None:
        """After a failure: a mistyped name should leave no folder behind."""
        for draft in _drafts(place):
            discard(draft)
        if not (place / "git").exists() and not any(place.glob("trees/*")):
            _remove(place)

    def _replaced_trees(self, place: Path) -> list[Path]:
        current = {self.tree(entry) for entry in self.manifest.entries().values()}
        return [
            tree
            for tree in sorted(place.glob("trees/*"))
            if tree not in current
            and not tree.name.startswith(PARTIAL)
            and time.time() - tree.lstat().st_mtime > _GRACE_SECONDS
        ]


def unused_since(moment: float) -> str:
    return f"unused for {age_of(moment)}"


def age_of(moment: float) -> str:
    seconds = max(0.0, time.time() - moment)
    unit, length = next(
        pair for pair in (("day", DAY), ("hour", 3600), ("minute", 60), ("second", 1)) if max(1, seconds) >= pair[1]
    )
    count = int(seconds // length)
    return f"{count} {unit}{'s' * (count != 1)}"


def _is_ours(place: Path) -> bool:
    return not place.is_symlink() and (place / _MARKER).is_file()


def _drafts(place: Path) -> Iterator[Path]:
    for pattern in (f"{PARTIAL}*", f"trees/{PARTIAL}*"):
        yield from sorted(place.glob(pattern))


def _remove(place: Path) -> None:
    """The marker goes last, so that a removal that is cut short can be finished."""
    for path in [path for path in place.iterdir() if path.name != _MARKER]:
        discard(path)
    (place / _MARKER).unlink()
    place.rmdir()
