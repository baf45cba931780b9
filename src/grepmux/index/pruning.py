"""Finding and deleting what the index's cache no longer needs."""

import os
import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from grepmux.api import StaleIndex, Unavailable, printable
from grepmux.index.store import ONLY_IN_TREE, Store, delete_tree
from grepmux.kit.database import SIDE_FILES

_DAY = 86_400
_UNUSED_TREE_DAYS = 30
_UNUSED_VERSION_DAYS = 7
_SIZE = "SELECT count(*), total(length(outline) + length(detail) + length(uses)) FROM parses WHERE digest"
_UNREFERENCED = "NOT IN (SELECT digest FROM files)"


def prune(store: Store, active: Collection[str], *, execute: bool) -> list[StaleIndex]:
    """Blocking. The folders in `active` are kept for as long as they exist."""
    database = store.database
    found = _other_versions(database.path, execute)
    store.save(patience=2)
    if not database.path.exists():
        return found
    unused = partial(_unused, file=str(database.path), active=active, execute=execute)
    if not execute:
        return found + (database.read(unused) or [])
    deleted = database.write(unused, patience=10)
    if deleted is None:
        raise Unavailable(database.problem or "Another gateway is writing to the code index. Try again later.")
    database.read(lambda connection: connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint"))
    return found + deleted


def _unused(connection: sqlite3.Connection, file: str, active: Collection[str], execute: bool) -> list[StaleIndex]:
    found = []
    count, size = connection.execute(f"{_SIZE} {_UNREFERENCED}").fetchone()
    if count:
        what = f"parses of {count:,} old file versions"
        found.append(StaleIndex(what, "no indexed folder holds their text", int(size), file))
    for tree, name, used in connection.execute("SELECT tree, folder, used FROM trees ORDER BY folder").fetchall():
        folder, idle_days = os.fsdecode(name), int((time.time() - used) / _DAY)
        if not os.path.isdir(folder):
            reason = "the folder is gone"
        elif idle_days > _UNUSED_TREE_DAYS and folder not in active:
            reason = f"not used for {idle_days} days"
        else:
            continue
        size = connection.execute(f"{_SIZE} IN ({ONLY_IN_TREE})", {"tree": tree}).fetchone()[1]
        found.append(StaleIndex(f"code index of {printable(folder)}", reason, int(size), file, folder))
        if execute:
            delete_tree(connection, tree)
    for table in ("parses", "names") if execute else ():
        connection.execute(f"DELETE FROM {table} WHERE digest {_UNREFERENCED}")
    return found


def _other_versions(own: Path, execute: bool) -> list[StaleIndex]:
    """The files of other releases and language sets, once no gateway has written to them for a while."""
    found = []
    for path in sorted(set(own.parent.glob("*.sqlite")) - {own}):
        with suppress(OSError):
            parts = {part: part.stat() for ending in (*SIDE_FILES, "") if (part := Path(f"{path}{ending}")).exists()}
            if (
                time.time() - max((status.st_mtime for status in parts.values()), default=0)
                > _UNUSED_VERSION_DAYS * _DAY
            ):
                for part in parts if execute else ():
                    part.unlink()
                size = sum(status.st_size for status in parts.values())
                found.append(StaleIndex(str(path), "a code index of another version", size, str(path)))
    return found
