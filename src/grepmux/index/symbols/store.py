"""The cache of parses by content hash, and of each folder's entries. Anything in it may be missing at any time."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from grepmux.index.codec import Record, layout
from grepmux.index.symbols.entries import MAX_FILE_BYTES, FileEntry
from grepmux.index.symbols.names import compact
from grepmux.kit.database import Database

_FORMAT = 2
# Names have a table of their own because a start reads all of them, and none of the far larger parses.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS parses (
    digest TEXT PRIMARY KEY, outline BLOB NOT NULL, detail BLOB NOT NULL, uses BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS names (digest TEXT PRIMARY KEY, names TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS trees (tree INTEGER PRIMARY KEY, folder BLOB NOT NULL, used REAL NOT NULL);
CREATE TABLE IF NOT EXISTS files (
    tree INTEGER, path BLOB, stamp INTEGER NOT NULL, settled INTEGER NOT NULL, digest TEXT NOT NULL,
    reason TEXT NOT NULL, PRIMARY KEY (tree, path)
) WITHOUT ROWID
"""
_ENTRIES = """
SELECT path, stamp, settled, digest, reason, coalesce(names, '') FROM files LEFT JOIN names USING (digest)
WHERE tree = ? AND (digest = '' OR names IS NOT NULL)
"""
ONLY_IN_TREE = "SELECT digest FROM files WHERE tree = :tree EXCEPT SELECT digest FROM files WHERE tree != :tree"
_MAX_UNSAVED = 4000


def store_path(cache_dir: Path, fingerprint: str) -> Path:
    """Each version of the parser has its own file, so gateways of different releases never undo each other."""
    version = hashlib.sha256(f"{_FORMAT} {MAX_FILE_BYTES} {layout()} {fingerprint}".encode()).hexdigest()[:12]
    return cache_dir / "index" / f"{version}.sqlite"


class Store:
    """Blocking, and safe to use from any thread. What is added is held in memory until a `save` succeeds."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA)
        self._lock = threading.Lock()
        self._records: dict[str, Record] = {}
        self._entries: dict[tuple[str, str], FileEntry | None] = {}

    def entries(self, folder: str, paths: Sequence[str] | None = None) -> dict[str, FileEntry]:
        """The saved entries of a folder: all of them, or those of some paths."""
        tree = _tree(folder)
        if paths is None:
            # Row by row, so that the names are never all unpacked at once.
            return self.database.read(lambda db: _as_entries(db.execute(_ENTRIES, [tree]))) or {}
        return _as_entries(self.database.rows_in(f"{_ENTRIES} AND path", [os.fsencode(path) for path in paths], tree))

    def fetch(self, part: Literal["names", "outline"], digests: Collection[str]) -> dict[str, Any]:
        """One field of each of these records, for those that are there."""
        found = {digest: getattr(record, part) for digest in digests if (record := self._records.get(digest))}
        table = "names" if part == "names" else "parses"
        wanted = [digest for digest in digests if digest not in found]
        found.update(self.database.rows_in(f"SELECT digest, {part} FROM {table} WHERE digest", wanted))
        return found

    def record(self, digest: str) -> Record:
        """A whole record. Raises `IndexError` if it is not there."""
        statement = "SELECT names, outline, detail, uses FROM parses JOIN names USING (digest) WHERE digest = ?"
        return self._records.get(digest) or Record._make(self.database.rows(statement, [digest])[0])

    def add_record(self, digest: str, record: Record) -> None:
        with self._lock:
            self._records[digest] = record

    def add_entries(self, folder: str, entries: Mapping[str, FileEntry | None]) -> None:
        """None stands for a file that is gone."""
        with self._lock:
            self._entries.update({(folder, path): entry for path, entry in entries.items()})

    def save(self, patience: float = 0) -> None:
        """Write what was added, waiting at most `patience` seconds for other writers."""
        with self._lock:
            records, entries = self._records.copy(), self._entries.copy()
        if not records and not entries:
            return
        saved = self.database.write(lambda connection: _insert(connection, records, entries), patience)
        with self._lock:
            # With no cache to write to, the newest records stay in memory and the others are parsed when needed.
            for digest in records if saved else list(records)[:-_MAX_UNSAVED]:
                self._records.pop(digest, None)
            if saved or self.database.problem:
                self._entries = {key: entry for key, entry in self._entries.items() if entries.get(key, 0) != entry}

    def touch(self, folder: str) -> None:
        """Note that a folder is in use, which keeps it from being pruned."""
        self.database.write(lambda connection: _touch(connection, folder), patience=0)

    def forget(self, folder: str) -> bool:
        """Delete a folder's entries and the parses that only it used. False if it had none."""
        self.save(patience=2)
        return bool(self.database.write(lambda connection: delete_tree(connection, _tree(folder)), patience=5))

    def close(self) -> None:
        self.save(patience=0.5)
        self.database.close()


def delete_tree(connection: sqlite3.Connection, tree: int) -> int:
    """Delete a folder's entries and the parses that only it used, and count the entries."""
    for table in ("parses", "names"):
        connection.execute(f"DELETE FROM {table} WHERE digest IN ({ONLY_IN_TREE})", {"tree": tree})
    connection.execute("DELETE FROM trees WHERE tree = ?", (tree,))
    return connection.execute("DELETE FROM files WHERE tree = ?", (tree,)).rowcount


def _as_entries(rows: Iterable[Any]) -> dict[str, FileEntry]:
    return {
        os.fsdecode(path): FileEntry(stamp, settled, digest, reason, compact(names))
        for path, stamp, settled, digest, reason, names in rows
    }


def _tree(folder: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(folder)).digest()[:8], signed=True)


def _touch(connection: sqlite3.Connection, folder: str) -> None:
    connection.execute("REPLACE INTO trees VALUES (?, ?, ?)", (_tree(folder), os.fsencode(folder), time.time()))


def _insert(
    connection: sqlite3.Connection, records: Mapping[str, Record], entries: Mapping[tuple[str, str], FileEntry | None]
) -> bool:
    trees = {folder: _tree(folder) for folder in {folder for folder, _ in entries}}
    for folder in trees:
        _touch(connection, folder)
    connection.executemany("REPLACE INTO names VALUES (?, ?)", [(key, kept.names) for key, kept in records.items()])
    connection.executemany(
        "REPLACE INTO parses VALUES (?, ?, ?, ?)", [(key, *kept[1:]) for key, kept in records.items()]
    )
    rows = [((trees[folder], os.fsencode(path)), entry) for (folder, path), entry in entries.items()]
    connection.executemany(
        "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)",
        [(*key, entry.stamp, entry.settled, entry.digest, entry.reason) for key, entry in rows if entry],
    )
    connection.executemany("DELETE FROM files WHERE tree = ? AND path = ?", [key for key, entry in rows if not entry])
    return True
