"""The source files of GitHub repositories, kept in the cache so that the index serves them like any folder."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from grepmux.api import NotFound, Origin, Pruned, Repo, Services, Unavailable, printable
from grepmux.kit.files import claim, is_ours, ours_in, remove_ours, write_atomically

KEY_PREFIX = "github:"
_FORMAT = 1
_DAY = 86_400
_UNUSED_DAYS = 30


@dataclass(frozen=True)
class Copy:
    """One repository at one ref. All methods block. It counts as present once its record is written."""

    key: str
    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def repo(self, note: str = "") -> Repo:
        return Repo(self.key, self.files, Origin.CHECKOUT, note=note)

    def write(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)

    def record(self, gaps: str) -> None:
        """Mark it as present. `gaps` says what it lacks, and is repeated in every answer from it."""
        self.write(self.folder / "copy.json", json.dumps({"format": _FORMAT, "key": self.key, "gaps": gaps}).encode())


class Copies:
    def __init__(self, services: Services) -> None:
        self._home = services.cache_dir / "symbols" / "github"
        self._stand_in: Path | None = None

    @property
    def warning(self) -> str:
        return f"{self._home} cannot be written, so the copy lasts only until grepmux ends" if self._stand_in else ""

    async def make(self, key: str) -> Copy:
        """The place for a copy, which may hold files already."""
        return await to_thread.run_sync(self._make, key)

    async def open(self, key: str) -> Repo:
        return await to_thread.run_sync(self._open, key)

    async def keys(self) -> list[str]:
        return await to_thread.run_sync(lambda: sorted({record[0] for record in map(_record, self._all()) if record}))

    async def delete(self, key: str) -> bool:
        """False if there was none."""
        folders = [folder for folder in self._places(key) if is_ours(folder)]
        try:
            for folder in folders:
                await to_thread.run_sync(_remove, folder)
        except OSError as error:
            raise Unavailable(
                f"{error.filename} cannot be deleted ({error.strerror}). Check its permissions."
            ) from None
        return bool(folders)

    async def prune(self, *, execute: bool) -> list[Pruned]:
        return await to_thread.run_sync(self._prune, execute)

    async def close(self) -> None:
        if self._stand_in is not None:
            await to_thread.run_sync(shutil.rmtree, self._stand_in, True)

    def _places(self, key: str) -> list[Path]:
        name = hashlib.sha256(_with_ref(key).encode("utf-8", "replace")).hexdigest()[:20]
        return [home / name for home in (self._stand_in, self._home) if home]

    def _all(self) -> list[Path]:
        return [folder for home in (self._stand_in, self._home) if home for folder in ours_in(home)]

    def _make(self, key: str) -> Copy:
        copy = Copy(key, self._places(key)[0])
        try:
            claim(copy.folder)
            # The code may be private.
            copy.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy.files.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=copy.folder).close()
        except OSError:
            if self._stand_in is not None:
                raise
            self._stand_in = Path(tempfile.mkdtemp(prefix="grepmux-github-"))
            return self._make(key)
        return copy

    def _open(self, key: str) -> Repo:
        for folder in self._places(key):
            if (record := _record(folder)) and (folder / "files").is_dir():
                with suppress(OSError):
                    os.utime(folder)
                return Copy(record[0], folder).repo(record[1])
        raise NotFound(f"{printable(key[:300])} has not been fetched. Call index_symbols_repo first.")

    def _prune(self, execute: bool) -> list[Pruned]:
        found = []
        for folder in self._all():
            with suppress(OSError):
                record, idle_days = _record(folder), int((time.time() - folder.stat().st_mtime) / _DAY)
                if idle_days > (_UNUSED_DAYS if record else 0):
                    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                    reason = f"not used for {idle_days} days" if record else "an unfinished download"
                    if execute:
                        _remove(folder)
                    found.append(Pruned(record[0] if record else str(folder), reason, size))
        return found


def _with_ref(key: str) -> str:
    return key if "@" in key else f"{key}@HEAD"


def _record(folder: Path) -> tuple[str, str] | None:
    """A copy's key and gaps, or None if it is unfinished, damaged or of another format."""
    try:
        record = json.loads((folder / "copy.json").read_bytes())
        return (str(record["key"]), str(record["gaps"])) if record["format"] == _FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _remove(folder: Path) -> None:
    """The record goes first, so that what a failure leaves does not pass for a whole copy."""
    (folder / "copy.json").unlink(missing_ok=True)
    remove_ours(folder)
