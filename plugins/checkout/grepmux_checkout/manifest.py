"""The record of which commit each ref is at, and since when. Readers need no lock: the file is replaced whole."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from anyio import to_thread

from grepmux.api import GrepmuxError
from grepmux.kit.files import write_atomically
from grepmux_checkout.disk import locked
from grepmux_checkout.remotes import FOLDER_NAME, folder_name

_VERSION = 1

Key: TypeAlias = tuple[str, str | None]
"""A repository's folder and a ref. None is the default branch."""


@dataclass(frozen=True, slots=True)
class Entry:
    repo: str
    folder: str
    ref: str | None
    commit: str
    fetched_at: float
    used_at: float
    submodules: int = 0
    synced: bool = False
    """Its tree is updated in place, so that the indexes of that folder are too."""

    @property
    def key(self) -> Key:
        return self.folder, self.ref

    @property
    def name(self) -> str:
        return self.repo if self.ref is None else f"{self.repo}@{self.ref}"

    @property
    def tree(self) -> str:
        """The name of its tree. Unless synced, a ref that moves gets a new one, so no search sees two commits."""
        return "synced" if self.synced else folder_name(self.ref or "HEAD", f"{self.ref or ''} {self.commit}")

    @property
    def pinned(self) -> bool:
        """Whether the ref is a commit, which cannot go stale."""
        return self.ref is not None and len(self.ref) >= 7 and self.commit.startswith(self.ref.lower())


class Manifest:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._stamp: tuple[int, int, int] | None = None
        self._entries: dict[Key, Entry] = {}

    def entries(self) -> Mapping[Key, Entry]:
        """As they are on disk now, for one `stat`. What is damaged is left out, and so is fetched again."""
        try:
            status = self.file.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
            if stamp != self._stamp:
                self._entries, self._stamp = self._read(), stamp
        except OSError:
            return {}
        return self._entries

    async def change(self, edit: Callable[[dict[Key, Entry]], object]) -> None:
        """Apply `edit` to the newest entries and store them, while no other process does."""
        async with locked(self.file.with_suffix(".lock")):
            entries = self._read() if self.file.exists() else {}
            edit(entries)
            listed = [_stored(entry) for entry in sorted(entries.values(), key=lambda entry: entry.name)]
            text = json.dumps({"version": _VERSION, "checkouts": listed}, indent=2) + "\n"
            await to_thread.run_sync(partial(write_atomically, self.file, text.encode(), durable=True))
            self._stamp = None

    def _read(self) -> dict[Key, Entry]:
        try:
            stored = json.loads(self.file.read_bytes())
            if stored["version"] > _VERSION:
                raise GrepmuxError(f"A newer grepmux wrote {self.file}. Upgrade this one, or give it another `dir`.")
            return {entry.key: entry for item in stored["checkouts"] if (entry := _loaded(item))}
        except (ValueError, TypeError, KeyError):
            return {}


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _stored(entry: Entry) -> dict[str, Any]:
    times = {"fetched_at": entry.fetched_at, "used_at": entry.used_at}
    return {
        "repo": entry.repo,
        "folder": entry.folder,
        "ref": entry.ref,
        "commit": entry.commit,
        **{key: datetime.fromtimestamp(int(value), UTC).isoformat() for key, value in times.items()},
        "submodules": entry.submodules,
        **({"synced": True} if entry.synced else {}),
    }


def _loaded(item: Any) -> Entry | None:
    try:
        times = parse_time(item["fetched_at"]), parse_time(item["used_at"])
        extras = int(item["submodules"]), bool(item.get("synced"))
        entry = Entry(item["repo"], item["folder"], item["ref"], item["commit"], *times, *extras)
        sound = re.fullmatch(FOLDER_NAME, entry.folder) and re.fullmatch("[0-9a-f]{40,64}", entry.commit)
    except (ValueError, TypeError, KeyError, OverflowError):
        return None
    return entry if sound and isinstance(entry.repo, str) and isinstance(entry.ref, str | None) else None
