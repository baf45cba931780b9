"""Finding and deleting the unused parts of the index's cache. Only files that grepmux provably made are touched."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from grepmux.api import StaleIndex, Unavailable, printable
from grepmux.index.symbols.store import ONLY_IN_TREE, Store, delete_tree
from grepmux.index.text import store as text_store
from grepmux.kit.database import SIDE_FILES, Database, remove_database, size_and_last_write
from grepmux.kit.files import is_ours

_DAY = 86_400
_UNUSED_TREE_DAYS = 30
_UNUSED_VERSION_DAYS = 7
_SIZE = "SELECT count(*), total(length(outline) + length(detail) + length(uses)) FROM parses WHERE digest"
_UNREFERENCED = "NOT IN (SELECT digest FROM files)"
_COLUMNS_BEFORE_MARKS = "digest outline detail uses digest names tree folder used tree path stamp settled digest reason"


def prune(parses: Store, text: Database, active: Collection[str], *, execute: bool) -> list[StaleIndex]:
    """Blocking. The folders in `active` are kept for as long as they exist."""
    parses.save(patience=2)
    found = _other_versions([parses.database.path, text.path], execute)
    for database, unused in ((parses.database, _unused_parses), (text, _unused_text)):
        found += _sweep(database, partial(unused, file=str(database.path), active=active, execute=execute), execute)
    return found


def _sweep(
    database: Database, unused: Callable[[sqlite3.Connection], list[StaleIndex]], execute: bool
) -> list[StaleIndex]:
    if not database.path.exists() or not is_ours(database.path):
        return []
    if not execute:
        return database.read(unused) or []
    deleted = database.write(unused, patience=10)
    if deleted is None:
        raise Unavailable(database.problem or "Another gateway is writing to the code index. Try again later.")
    database.shrink()
    return deleted


def _why_unused(folder: str, used: float, active: Collection[str]) -> str:
    idle_days = int((time.time() - used) / _DAY)
    if not os.path.isdir(folder):
        return "the folder is gone"
    return f"not used for {idle_days} days" if idle_days > _UNUSED_TREE_DAYS and folder not in active else ""


def _unused_parses(db: sqlite3.Connection, file: str, active: Collection[str], execute: bool) -> list[StaleIndex]:
    found = []
    count, size = db.execute(f"{_SIZE} {_UNREFERENCED}").fetchone()
    if count:
        what = f"parses of {count:,} old file versions"
        found.append(StaleIndex(what, "no indexed folder holds their text", int(size), file))
    for tree, name, used in db.execute("SELECT tree, folder, used FROM trees ORDER BY folder").fetchall():
        if reason := _why_unused(folder := os.fsdecode(name), used, active):
            size = db.execute(f"{_SIZE} IN ({ONLY_IN_TREE})", {"tree": tree}).fetchone()[1]
            found.append(StaleIndex(f"code index of {printable(folder)}", reason, int(size), file, folder))
            if execute:
                delete_tree(db, tree)
    for table in ("parses", "names") if execute else ():
        db.execute(f"DELETE FROM {table} WHERE digest {_UNREFERENCED}")
    return found


def _unused_text(db: sqlite3.Connection, file: str, active: Collection[str], execute: bool) -> list[StaleIndex]:
    found = []
    if segments := text_store.unused_segments(db):
        size = text_store.stored_bytes(db, segments)
        found.append(StaleIndex("text index of old file versions", "no indexed folder holds their text", size, file))
    trees = db.execute("SELECT folder, used FROM trees ORDER BY folder").fetchall()
    reasons = {name: reason for name, used in trees if (reason := _why_unused(os.fsdecode(name), used, active))}
    for name, own in text_store.segments_only_of(db, reasons).items():
        folder, size = os.fsdecode(name), text_store.stored_bytes(db, own)
        found.append(StaleIndex(f"text index of {printable(folder)}", reasons[name], size, file, folder))
        segments += own
    if execute:
        text_store.delete_segments(db, segments)
        for table in ("trees", "uses"):
            db.executemany(f"DELETE FROM {table} WHERE folder = ?", [(name,) for name in reasons])
    return found


def _other_versions(own: list[Path], execute: bool) -> list[StaleIndex]:
    """The files of other releases and language sets, once no gateway has written to them for a while."""
    found = []
    for path in sorted(set(own[0].parent.glob("*.sqlite")).difference(own)):
        with suppress(OSError):
            size, written = size_and_last_write(path)
            if time.time() - written < _UNUSED_VERSION_DAYS * _DAY or not (is_ours(path) or _predates_marks(path)):
                continue
            if execute:
                remove_database(path)
                for ending in (*SIDE_FILES, ""):
                    Path(f"{path}{ending}").unlink(missing_ok=True)
            found.append(StaleIndex(str(path), "a code index of another version", size, str(path)))
    return found


def _predates_marks(path: Path) -> bool:
    """Whether it is the cache of a release that made no marks, which its name and its exact tables prove."""
    if not re.fullmatch(r"[0-9a-f]{12}", path.stem) or not path.is_file():
        return False
    columns = "SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.rowid"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as db:
        return [name for (name,) in db.execute(columns)] == _COLUMNS_BEFORE_MARKS.split()
    return False
