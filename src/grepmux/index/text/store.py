"""The text index on disk: segments that all trees share, and for each tree a manifest that points into them.

A segment holds the Bloom filters of up to a few thousand texts of about one size, one text a column. It is stored by
rows, so a query reads only the few rows of its grams and the index needs no memory. A segment is named by the digests
of its texts and never changes. Everything read is checked, so damage can cost time but never a file.
"""

import hashlib
import os
import sqlite3
import time
import unicodedata
import zlib
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from grepmux.kit.database import Database

DIGEST_BYTES = 16
MAX_COLUMNS = 4000
IRREGULAR = 1 << 19
"""Set in the slot of a text that is not plain UTF-8, which the scanner has to treat apart."""

_FORMAT = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY, made REAL, bits INTEGER, digests BLOB);
CREATE TABLE IF NOT EXISTS blocks (key INTEGER PRIMARY KEY, checksum INTEGER, data BLOB);
CREATE TABLE IF NOT EXISTS trees (folder BLOB PRIMARY KEY, used REAL, files INTEGER, size INTEGER, manifest BLOB);
CREATE TABLE IF NOT EXISTS uses (folder BLOB, segment INTEGER, PRIMARY KEY (folder, segment)) WITHOUT ROWID
"""
# Four blocks fill one of SQLite's pages.
_BLOCK_BYTES = 996
_ID_SHIFT = 20
_MAX_MANIFEST_BYTES = 1 << 29
_UNUSED = "SELECT id FROM segments WHERE made < ? AND id NOT IN (SELECT segment FROM uses)"
# So long may pass between writing a segment and saving the manifest that uses it.
_GRACE_SECONDS = 600


class Segment(NamedTuple):
    id: int
    bits: int
    """The size of each filter, and so the number of rows."""
    columns: int

    @property
    def row_bytes(self) -> int:
        return (self.columns + 7) // 8


class Manifest(NamedTuple):
    """A tree's indexed files, in three lists of one length."""

    paths: Sequence[str]
    stamps: Sequence[int]
    slots: Sequence[int]


def segment_of(bits: int, digests: bytes) -> Segment:
    name = hashlib.sha256(b"%d %b" % (bits, digests)).digest()
    return Segment(int.from_bytes(name[:6]) >> 6, bits, len(digests) // DIGEST_BYTES)


def slot_of(segment_id: int, column: int) -> int:
    """Where a text's filter is, as one number."""
    return segment_id << _ID_SHIFT | column


def split_slot(slot: int) -> tuple[int, int]:
    return slot >> _ID_SHIFT, slot & IRREGULAR - 1


def store_path(cache_dir: Path) -> Path:
    """Whatever decides a file's grams is in the name, so that filters of different makes never mix."""
    make = f"{_FORMAT} {unicodedata.unidata_version} {metadata.version('chardet')}"
    return cache_dir / "index" / f"text-{hashlib.sha256(make.encode()).hexdigest()[:12]}.sqlite"


class TextStore:
    """Blocking, and safe to use from any thread."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA, "The text index")

    def segment_ids(self) -> set[int]:
        return {row[0] for row in self.database.rows("SELECT id FROM segments")}

    def segments(self, ids: Collection[int]) -> dict[Segment, bytes]:
        """Those of these that are there and sound, each with the digests of its columns."""
        found = {}
        for own_id, bits, digests in self.database.rows_in("SELECT id, bits, digests FROM segments WHERE id", [*ids]):
            if type(bits) is int and type(digests) is bytes and (segment := segment_of(bits, digests)).id == own_id:
                found[segment] = digests
        return found

    def add_segment(self, bits: int, digests: bytes, rows: bytes) -> Segment | None:
        """None if it could not be saved."""
        segment = segment_of(bits, digests)
        pieces = (rows[start : start + _BLOCK_BYTES] for start in range(0, len(rows), _BLOCK_BYTES))
        blocks = [(key, _checksum(key, data), data) for key, data in enumerate(pieces, slot_of(segment.id, 0))]

        def insert(db: sqlite3.Connection) -> Segment:
            db.execute("REPLACE INTO segments VALUES (?, ?, ?, ?)", (segment.id, time.time(), bits, digests))
            db.executemany("REPLACE INTO blocks VALUES (?, ?, ?)", blocks)
            return segment

        return self.database.write(insert, patience=20)

    def rows(self, segment: Segment, numbers: Iterable[int]) -> dict[int, int] | None:
        """These rows, each with a bit for every column. None if one is missing or damaged."""
        width, first_key = segment.row_bytes, slot_of(segment.id, 0)
        places = {number: divmod(number * width, _BLOCK_BYTES) for number in numbers}
        keys = {first_key + block for block, _ in places.values()}
        keys.update(first_key + block + 1 for block, start in places.values() if start + width > _BLOCK_BYTES)
        blocks = {
            key - first_key: data
            for key, checksum, data in self.database.rows_in("SELECT * FROM blocks WHERE key", [*keys])
            if type(data) is bytes and checksum == _checksum(key, data)
        }
        if len(blocks) < len(keys):
            return None
        return {
            number: int.from_bytes((blocks[block] + blocks.get(block + 1, b""))[start : start + width], "little")
            for number, (block, start) in places.items()
        }

    def extent(self, folder: str) -> tuple[int, int] | None:
        """The files and bytes of a tree, if it has a manifest."""
        rows = self.database.rows("SELECT files, size FROM trees WHERE folder = ?", [os.fsencode(folder)])
        return rows[0] if rows and all(type(value) is int for value in rows[0]) else None

    def manifest(self, folder: str) -> Manifest:
        """An empty one if there is none, or it is damaged."""
        name = os.fsencode(folder)
        for (packed,) in self.database.rows("SELECT manifest FROM trees WHERE folder = ?", [name]):
            self.database.write(
                lambda db: db.execute("UPDATE trees SET used = ? WHERE folder = ?", [time.time(), name]), 0
            )
            return _unpack(name, packed) or Manifest((), (), ())
        return Manifest((), (), ())

    def save(self, manifests: Mapping[str, tuple[Manifest, int]]) -> None:
        """Save each folder's manifest, with the bytes of its files, and delete the segments that none uses now."""
        trees, uses = [], []
        for folder, (manifest, size) in manifests.items():
            name = os.fsencode(folder)
            trees.append((name, time.time(), len(manifest.paths), size, _pack(name, manifest)))
            uses += [(name, segment) for segment in {slot >> _ID_SHIFT for slot in manifest.slots}]

        def replace(db: sqlite3.Connection) -> None:
            db.executemany("DELETE FROM uses WHERE folder = ?", [tree[:1] for tree in trees])
            db.executemany("REPLACE INTO trees VALUES (?, ?, ?, ?, ?)", trees)
            db.executemany("REPLACE INTO uses VALUES (?, ?)", uses)
            delete_segments(db, unused_segments(db))

        self.database.write(replace, patience=5)
        self.database.shrink()


def unused_segments(db: sqlite3.Connection) -> list[int]:
    return [row[0] for row in db.execute(_UNUSED, [time.time() - _GRACE_SECONDS])]


def segments_only_of(db: sqlite3.Connection, folders: Collection[bytes]) -> dict[bytes, list[int]]:
    """The segments that no other folder uses, each under one of these folders."""
    uses = db.execute("SELECT segment, folder FROM uses JOIN segments ON id = segment").fetchall()
    shared = {segment for segment, folder in uses if folder not in folders}
    owners = {segment: folder for segment, folder in uses if segment not in shared}
    return {folder: [segment for segment, owner in owners.items() if owner == folder] for folder in folders}


def stored_bytes(db: sqlite3.Connection, ids: Iterable[int]) -> int:
    count = "SELECT count(*) FROM blocks WHERE key >= ? AND key < ?"
    return sum(db.execute(count, _key_range(own)).fetchone()[0] for own in ids) * _BLOCK_BYTES


def delete_segments(db: sqlite3.Connection, ids: Collection[int]) -> None:
    db.executemany("DELETE FROM segments WHERE id = ?", [(own,) for own in ids])
    db.executemany("DELETE FROM blocks WHERE key >= ? AND key < ?", map(_key_range, ids))


def _key_range(segment_id: int) -> tuple[int, int]:
    # The mask keeps a damaged id within SQLite's integers.
    first = slot_of(segment_id & (1 << 42) - 1, 0)
    return first, first + (1 << _ID_SHIFT)


def _checksum(key: int, data: bytes) -> int:
    return zlib.crc32(data, (key ^ key >> 32) & 0xFFFFFFFF)


def _pack(folder: bytes, manifest: Manifest) -> bytes:
    names = os.fsencode("\0".join(manifest.paths))
    numbers = array("q", manifest.stamps).tobytes() + array("q", manifest.slots).tobytes()
    return zlib.compress(b"%b\0%d\0%b%b" % (folder, len(manifest.paths), numbers, names), 1)


def _unpack(folder: bytes, packed: bytes) -> Manifest | None:
    try:
        stream = zlib.decompressobj()
        owner, count, rest = stream.decompress(packed, _MAX_MANIFEST_BYTES).split(b"\0", 2)
        size = 8 * int(count)
        stamps, slots = array("q", rest[:size]), array("q", rest[size : 2 * size])
        paths = os.fsdecode(rest[2 * size :]).split("\0")
    except (zlib.error, ValueError, TypeError):
        return None
    # Only a stream that was read to its end has passed its checksum.
    is_sound = stream.eof and owner == folder and len(paths) == len(stamps) == len(slots)
    return Manifest(paths, stamps, slots) if is_sound else None
