"""One SQLite file that several gateways share, and that may fail in any way without failing a call.

A damaged file is replaced, if grepmux made it. One that is someone else's, busy, read-only or full is left alone, and
the work that needed it is skipped.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from grepmux.kit.files import claim, remove_ours

T = TypeVar("T")

SIDE_FILES = ("-wal", "-shm", "-journal")
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
# SQLITE_ERROR is a missing table or column, which for our fixed statements means foreign or damaged content.
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_RETRY_SECONDS = 0.01
_LOCKED_SECONDS = 10.0
_KEYS_A_STATEMENT = 500


class Database:
    """Safe to use from any thread. `read` and `write` give None when the file could not serve.

    It has one connection. For reads that must not queue behind this process's own writes, make a second `Database`.
    """

    def __init__(self, path: Path, schema: str, title: str = "The code index") -> None:
        self.path = path
        self.problem = ""
        """Why nothing is being stored, and the fix; empty while all is well."""
        self.generation = 0
        """Grows when the file has been replaced, and all that it held is lost."""
        self._schema, self._title = schema, title
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._busy_since: float | None = None

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        return self._attempt(work, patience=0.2)

    def rows(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        return self.read(lambda connection: connection.execute(statement, values).fetchall()) or []

    def rows_in(self, statement: str, keys: Sequence[object], *first: object) -> Iterator[Any]:
        """The rows of `statement IN (keys)`, for any number of keys. `first` are the statement's own values."""
        for start in range(0, len(keys), _KEYS_A_STATEMENT):
            batch = keys[start : start + _KEYS_A_STATEMENT]
            yield from self.rows(f"{statement} IN ({','.join('?' * len(batch))})", [*first, *batch])

    def write(self, work: Callable[[sqlite3.Connection], T], patience: float) -> T | None:
        """Run `work` as one transaction, waiting at most `patience` seconds for other writers."""

        def transaction(connection: sqlite3.Connection) -> T:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                result = work(connection)
            self.problem, self._busy_since = "", None
            return result

        return self._attempt(transaction, patience)

    def shrink(self) -> None:
        """Give the space of deleted rows back to the disk."""
        self.read(lambda db: db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"))

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _attempt(self, work: Callable[[sqlite3.Connection], T], patience: float) -> T | None:
        # Waiting is done here and not by SQLite, so that a waiting writer holds up none of this process's readers.
        now = time.monotonic()
        if self._busy_since is not None and now - self._busy_since > _LOCKED_SECONDS:
            patience = 0
        give_up, replaced = now + patience, False
        while True:
            with self._lock:
                try:
                    return work(self._connected())
                except (sqlite3.Error, OSError) as error:
                    # The driver's own errors, such as for text that is not UTF-8, have no code.
                    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                    if isinstance(error, sqlite3.Error) and code in _DAMAGED and not replaced:
                        replaced = True
                        self._discard()
                        continue
                    if code not in _BUSY:
                        fix = "Move it" if type(error) is FileExistsError else "Free space or allow writing"
                        self._complain(getattr(error, "strerror", None) or str(error), fix)
                        return None
            if time.monotonic() >= give_up:
                self._busy_since = self._busy_since or now
                if time.monotonic() - self._busy_since > _LOCKED_SECONDS:
                    self._complain("another program keeps it locked", "End that program")
                return None
            time.sleep(_RETRY_SECONDS)

    def _complain(self, cause: str, fix: str) -> None:
        self.problem = (
            f"{self._title} cannot be saved in {self.path.parent} ({cause}), so its work is done again after each "
            f"start. {fix}, or set GREPMUX_CACHE_DIR to another folder."
        )

    def _connected(self) -> sqlite3.Connection:
        if self._connection is not None and self._inode == self._inode_on_disk():
            return self._connection
        # Another process may have replaced the file, or the user emptied the cache.
        self.generation += self._connection is not None
        self._disconnect()
        claim(self.path)
        connection = sqlite3.connect(self.path, timeout=0, isolation_level=None, check_same_thread=False)
        self._inode = self._inode_on_disk()
        try:
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(
                    "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; "
                    f"BEGIN IMMEDIATE; {self._schema}; PRAGMA user_version = 1; COMMIT"
                )
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000")
        except sqlite3.Error:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _inode_on_disk(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except OSError:
            return None

    def _discard(self) -> None:
        # Not if another process has already put a sound file in its place.
        self.generation += 1
        still_ours = self._inode == self._inode_on_disk()
        self._disconnect()
        for ending in (*SIDE_FILES, "") if still_ours else ():
            with suppress(OSError):
                os.unlink(f"{self.path}{ending}")

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(sqlite3.Error):
                connection.close()


def size_and_last_write(path: Path) -> tuple[int, float]:
    """Of a database with its side files."""
    parts = [part.stat() for ending in ("", *SIDE_FILES) if (part := Path(f"{path}{ending}")).exists()]
    return sum(part.st_size for part in parts), max((part.st_mtime for part in parts), default=0)


def remove_database(path: Path) -> None:
    """Delete a database with its side files, if grepmux made it."""
    for ending in SIDE_FILES if remove_ours(path) else ():
        Path(f"{path}{ending}").unlink(missing_ok=True)
