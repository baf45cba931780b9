"""Folders in the cache that hold a copy of something: a commit's files, or a package that has no folder of its own.

A copy is built aside and renamed into place, so gateways that share the cache never see half of one. It is
sealed, so one that has lost or changed a file is made again.
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio import to_thread

from grepmux.api import GrepmuxError, Pruned
from grepmux.kit.seals import Seals, seal

_DAY = 24 * 3600
_KEEP_DAYS = 7
_PARTIAL = "partial-"
_OUR_NAMES = re.compile(rf"[0-9a-f]{{32}}|{_PARTIAL}\w+")
_OUR_PARTS = frozenset({"label", "note", "seal", "files"})


class Copy(NamedTuple):
    folder: Path
    note: str
    """A warning for the reply's header."""


class Copies:
    def __init__(self, cache_dir: Path) -> None:
        self._home = cache_dir / "copies-1"
        self._spare: tempfile.TemporaryDirectory[str] | None = None
        self._seals = Seals()

    async def find(self, key: str) -> Copy | None:
        """The finished and unchanged copy for `key`, which counts as a use of it."""
        if copy := await self._find_in(self._home, key):
            return copy
        if self._spare and (copy := await self._find_in(Path(self._spare.name), key)):
            warning = "is kept in a temporary folder, because the cache folder cannot be written"
            return Copy(copy.folder, "; ".join(filter(None, (copy.note, warning))))
        return None

    async def make(self, key: str, label: str, fill: Callable[[Path], Awaitable[str]]) -> Copy:
        """Have `fill` write the files into an empty folder. It returns a warning that stays with the copy."""
        try:
            await self._make(self._home, key, label, fill)
        except OSError:
            try:
                self._spare = self._spare or tempfile.TemporaryDirectory(prefix="grepmux-", ignore_cleanup_errors=True)
                await self._make(Path(self._spare.name), key, label, fill)
            except OSError as error:
                raise GrepmuxError(
                    f"Cannot store the files of {label}: {error.strerror}. Free some space, or set GREPMUX_CACHE_DIR."
                ) from None
        if copy := await self.find(key):
            return copy
        raise GrepmuxError(f"The copy of {label} was changed or deleted as it was made. Ask again.")

    async def prune(self, *, execute: bool) -> list[Pruned]:
        return await to_thread.run_sync(self._prune, execute)

    async def _find_in(self, home: Path, key: str) -> Copy | None:
        place = home / _folder_name(key)
        try:
            copy = Copy((place / "files").resolve(), (place / "note").read_text("utf-8", "replace"))
        except OSError:
            return None
        with suppress(OSError):
            os.utime(place)
        return copy if await self._seals.intact(copy.folder, place / "seal") else None

    async def _make(self, home: Path, key: str, label: str, fill: Callable[[Path], Awaitable[str]]) -> None:
        home.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=home))
        try:
            (draft / "label").write_text(label, "utf-8", "replace")
            (draft / "files").mkdir()
            (draft / "note").write_text(await fill(draft / "files"), "utf-8", "replace")
            await to_thread.run_sync(seal, draft / "files", draft / "seal")
            await self._publish(draft, home, key)
        finally:
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(shutil.rmtree, draft, True)

    async def _publish(self, draft: Path, home: Path, key: str) -> None:
        place = home / _folder_name(key)
        try:
            draft.rename(place)
        except OSError:
            # Either another gateway was quicker, or what is there is damaged. Its name, a hash, shows that it is ours.
            if await self._find_in(home, key) is None:
                with suppress(FileNotFoundError):
                    await to_thread.run_sync(_discard, place)
                draft.rename(place)

    def _prune(self, execute: bool) -> list[Pruned]:
        found = []
        for place in sorted(self._home.glob("*")):
            with suppress(OSError):
                if not _is_ours(place):
                    continue
                days = int((time.time() - place.stat().st_mtime) // _DAY)
                unfinished = place.name.startswith(_PARTIAL)
                if days >= (1 if unfinished else _KEEP_DAYS):
                    what = f"copy of {(place / 'label').read_text('utf-8', 'replace')}"
                    pruned = Pruned(what, "never finished" if unfinished else f"unused for {days} days", _size(place))
                    if execute:
                        _discard(place)
                    found.append(pruned)
        return found


def _folder_name(key: str) -> str:
    return hashlib.sha256(os.fsencode(key)).hexdigest()[:32]


def _is_ours(place: Path) -> bool:
    """The cache can be any folder, so a name is no proof: the folder must hold a label, and only a copy's parts."""
    if not _OUR_NAMES.fullmatch(place.name) or place.is_symlink():
        return False
    return (place / "label").is_file() and _OUR_PARTS.issuperset(os.listdir(place))


def _size(place: Path) -> int:
    return sum(os.lstat(os.path.join(folder, name)).st_size for folder, _, names in os.walk(place) for name in names)


def _discard(place: Path) -> None:
    """Renamed first, so that a deletion that is cut short leaves no copy with files missing."""
    doomed = place.with_name(_PARTIAL + os.urandom(8).hex())
    place.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)
