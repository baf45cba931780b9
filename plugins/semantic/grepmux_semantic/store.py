"""The cache on disk: blobs by a hash of what they were made from, shared by every repository and gateway.

Nothing here raises for the disk's sake. What cannot be written stays in memory, and a blob that fails its checksum
counts as absent. Every method blocks, so call it in a thread.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from grepmux.kit.database import Database

_FILE = "store-2.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (key INTEGER PRIMARY KEY, made INTEGER NOT NULL, checksum INTEGER, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS claims (folder BLOB, part TEXT, used INTEGER, keys BLOB, PRIMARY KEY (folder, part))
"""
_BUSY_SECONDS = 5
_DELETED_AT_ONCE = 5000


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
        self._unsaved: dict[int, bytes] = {}
        # Reads have a connection of their own, so that a search never queues behind a write.
        self._reader, self._writer = (Database(self.path, _SCHEMA, "The index for questions") for _ in range(2))

    @property
    def problem(self) -> str:
        """Why the index is not being saved; empty while it is."""
        return self._writer.problem

    def get(self, keys: Sequence[int]) -> dict[int, bytes]:
        found = {key: self._unsaved[key] for key in keys if key in self._unsaved}
        for key, checksum, data in self._reader.rows_in("SELECT key, checksum, data FROM blobs WHERE key", keys):
            if isinstance(data, bytes) and _checksum(key, data) == checksum:
                found[key] = data
        return found

    def put(self, blobs: Mapping[int, bytes]) -> None:
        rows = [(key, int(time.time()), _checksum(key, data), data) for key, data in blobs.items()]
        if not self._write("REPLACE INTO blobs VALUES (?, ?, ?, ?)", rows):
            self._unsaved.update(blobs)

    def claim(self, folder: bytes, part: str, keys: Iterable[int]) -> None:
        packed = np.fromiter(keys, np.int64).tobytes()
        self._write("REPLACE INTO claims VALUES (?, ?, ?, ?)", [(folder, part, int(time.time()), packed)])

    def claims(self) -> list[Claim]:
        sound = (
            "typeof(folder) = 'blob' AND typeof(used) = 'integer' AND typeof(keys) = 'blob' AND length(keys) % 8 = 0"
        )
        return [Claim(*row) for row in self._reader.rows(f"SELECT folder, part, used, keys FROM claims WHERE {sound}")]

    def sizes(self) -> list[tuple[int, int, int]]:
        """Each blob's key, time of making and size."""
        return self._reader.rows("SELECT key, CAST(made AS INTEGER), length(data) FROM blobs")

    def delete(self, folders: Collection[bytes], keys: Sequence[int]) -> bool:
        """Drop these repositories' claims and these blobs, and give the space back."""
        done = self._write("DELETE FROM claims WHERE folder = ?", [(folder,) for folder in folders])
        for start in range(0, len(keys), _DELETED_AT_ONCE):
            some = keys[start : start + _DELETED_AT_ONCE]
            done &= self._write("DELETE FROM blobs WHERE key = ?", [(key,) for key in some])
        self._writer.shrink()
        return done

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def _write(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        return not rows or self._writer.write(lambda db: db.executemany(statement, rows), _BUSY_SECONDS) is not None


def _checksum(key: int, data: bytes) -> int:
    return crc32(data, key & 0xFFFFFFFF)
