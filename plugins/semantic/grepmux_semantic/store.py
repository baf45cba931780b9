"""The cache on disk: blobs by a hash of what they were made from, shared by every repository and gateway.

Nothing here raises for the disk's sake. What cannot be written stays in memory, a damaged file is made anew, and a
busy one is never deleted. Every method blocks, so call it in a thread.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

_FILE = "store-1.sqlite"
_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4194304;
CREATE TABLE IF NOT EXISTS blobs (key INTEGER PRIMARY KEY, made INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS claims (folder BLOB, part TEXT, used INTEGER, keys BLOB, PRIMARY KEY (folder, part));
"""
_BUSY_SECONDS = 5
_BATCH = 500
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def key_of(*parts: object) -> int:
    text = "\0".join(map(str, parts))
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), signed=True)


class Claim(NamedTuple):
    """The blobs that one part of one repository's index uses. The others may be pruned."""

    folder: bytes
    part: str
    used: int
    keys: bytes


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = folder / _FILE
        self.problem = ""
        """Why the index is not being saved; empty while it is."""
        self._unsaved: dict[int, bytes] = {}
        # Reads have a connection of their own, so that a search never queues behind a write.
        self._locks = {False: threading.Lock(), True: threading.Lock()}
        self._connections: dict[bool, sqlite3.Connection] = {}

    def get(self, keys: Sequence[int]) -> dict[int, bytes]:
        found = {key: self._unsaved[key] for key in keys if key in self._unsaved}
        for start in range(0, len(keys), _BATCH):
            some = keys[start : start + _BATCH]
            found.update(self._rows(f"SELECT key, data FROM blobs WHERE key IN ({','.join('?' * len(some))})", some))
        return found

    def put(self, blobs: Mapping[int, bytes]) -> None:
        now = int(time.time())
        if not self._write("REPLACE INTO blobs VALUES (?, ?, ?)", [(key, now, data) for key, data in blobs.items()]):
            self._unsaved.update(blobs)

    def claim(self, folder: bytes, part: str, keys: Iterable[int]) -> None:
        packed = np.fromiter(keys, np.int64).tobytes()
        self._write("REPLACE INTO claims VALUES (?, ?, ?, ?)", [(folder, part, int(time.time()), packed)])

    def claims(self) -> list[Claim]:
        return [Claim(*row) for row in self._rows("SELECT folder, part, used, keys FROM claims")]

    def sizes(self) -> list[tuple[int, int, int]]:
        """Each blob's key, time of making and size."""
        return self._rows("SELECT key, made, length(data) FROM blobs")

    def delete(self, folders: Collection[bytes], keys: Sequence[int]) -> bool:
        """Drop these repositories' claims and these blobs, and give the space back."""
        done = self._write("DELETE FROM claims WHERE folder = ?", [(folder,) for folder in folders])
        for start in range(0, len(keys), 10 * _BATCH):
            done &= self._write(
                "DELETE FROM blobs WHERE key = ?", [(key,) for key in keys[start : start + 10 * _BATCH]]
            )
        self._use(True, lambda db: db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);"))
        return done

    def close(self) -> None:
        for writing, lock in self._locks.items():
            with lock:
                self._disconnect(writing)

    def _rows(self, query: str, values: Sequence[int] = ()) -> list[tuple[Any, ...]]:
        return self._use(False, lambda db: db.execute(query, values).fetchall()) or []

    def _write(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        def write(db: sqlite3.Connection) -> bool:
            with db:
                db.executemany(statement, rows)
            self.problem = ""
            return True

        return not rows or bool(self._use(True, write))

    def _use(self, writing: bool, work: Callable[[sqlite3.Connection], T]) -> T | None:
        with self._locks[writing]:
            for last_try in (False, True):
                try:
                    return work(self._connections.get(writing) or self._connect(writing))
                except (sqlite3.Error, OSError) as error:
                    self._disconnect(writing)
                    damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED
                    if last_try or not damaged:
                        cause = getattr(error, "strerror", None) or error
                        self.problem = f"the index is not saved ({cause}): check {self.path.parent}"
                        break
                    self._discard()
        return None

    def _connect(self, writing: bool) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = sqlite3.connect(self.path, _BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
        self._connections[writing] = db
        give_up = time.monotonic() + _BUSY_SECONDS
        while not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'claims'").fetchone():
            try:
                db.executescript(_SCHEMA)
            except sqlite3.OperationalError as error:
                # Changing the journal mode ignores the busy timeout.
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                    raise
                time.sleep(0.02)
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    def _disconnect(self, writing: bool) -> None:
        if db := self._connections.pop(writing, None):
            with suppress(sqlite3.Error):
                db.close()

    def _discard(self) -> None:
        # The other connection is to the deleted file, so it is dropped too, and closes once it is idle.
        self._connections.clear()
        for ending in ("", "-wal", "-shm"):
            with suppress(OSError):
                self.path.with_name(_FILE + ending).unlink()
