"""The parse of any file: from memory, else from the store, else made now and stored."""

import threading
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from grepmux.api import Definition, ParsedFile, Source, decode
from grepmux.index import codec
from grepmux.index.symbols.entries import UNREADABLE, FileEntry
from grepmux.index.symbols.folder import Folder
from grepmux.index.symbols.names import compact
from grepmux.index.symbols.store import Store

if TYPE_CHECKING:
    from grepmux.index.parsing.parser import Parser

K = TypeVar("K")
V = TypeVar("V")

_DEFINITIONS_IN_MEMORY = 40_000


class Parses:
    """Blocking, and safe to use from any thread. The gateway has one, and so has each worker."""

    def __init__(self, parser: "Parser", store_path: Path) -> None:
        from cachetools import LRUCache

        self.parser = parser
        self.store = Store(store_path)
        self.made = 0
        """How many files this process has parsed."""
        self._outlines: LRUCache[str, ParsedFile] = LRUCache(
            _DEFINITIONS_IN_MEMORY, getsizeof=lambda outline: len(outline.definitions) + 1
        )
        self._named: LRUCache[tuple[str, str], list[tuple[Definition, str]]] = LRUCache(
            _DEFINITIONS_IN_MEMORY // 4, getsizeof=lambda found: len(found) + 1
        )
        self._memory_lock = threading.Lock()
        # By a digest's first digit: concurrent calls parse a file once, and only so many files at a time.
        self._parsing = {digit: threading.Lock() for digit in "0123456789abcdef"}

    def folder(self, root: str) -> Folder:
        return Folder(root, self.parser.language_for)

    def examine(self, folder: Folder, path: str) -> FileEntry | None:
        """Read a file, and parse it unless its text is known. None if it is gone."""
        read = folder.read(path)
        return read and self.complete(folder, path, *read)

    def complete(self, folder: Folder, path: str, entry: FileEntry, data: bytes) -> FileEntry:
        """The entry of a file that was just read, with its names."""
        if entry.digest:
            with self._parsing[entry.digest[0]]:
                names = self.store.fetch("names", [entry.digest]).get(entry.digest)
                if names is None and (made := self._make(path, entry.digest, decode(data))):
                    names = made[1].names
            entry = _unparsable(entry) if names is None else entry._replace(names=compact(names))
        self.store.add_entries(folder.root, {path: entry})
        return entry

    def outlines(self, folder: Folder, entries: Mapping[str, FileEntry]) -> dict[str, ParsedFile]:
        """The outlines of files whose entries are current."""
        with self._memory_lock:
            found = {path: kept for path, entry in entries.items() if (kept := self._outlines.get(entry.digest))}
        stored = self.store.fetch("outline", {entry.digest for path, entry in entries.items() if path not in found})
        for path, entry in entries.items():
            if path in found or not entry.digest:
                continue
            try:
                found[path] = codec.decode_outline(stored[entry.digest])
            except codec.UNDECODABLE:
                if made := self._remake(folder, path):
                    found[path] = made[0]
            else:
                self._remember(self._outlines, entry.digest, found[path])
        return found

    def named(
        self, folder: Folder, entries: Mapping[str, FileEntry], folded: str
    ) -> Iterator[tuple[str, Definition, str]]:
        """Path, definition and line of source for each definition with this folded name, in files that are current."""
        with self._memory_lock:
            known = {entry.digest: self._named.get((entry.digest, folded)) for entry in entries.values()}
        stored = self.store.fetch("outline", [digest for digest, found in known.items() if found is None])
        for path, entry in entries.items():
            found = known[entry.digest]
            try:
                if found is None:
                    found = codec.decode_named(stored[entry.digest], folded)
                    self._remember(self._named, (entry.digest, folded), found)
            except codec.UNDECODABLE:
                made = self._remake(folder, path)
                found = codec.decode_named(made[1].outline, folded) if made else []
            for definition, line in found:
                yield path, definition, line

    def source(self, folder: Folder, path: str, *, references: bool) -> tuple[FileEntry | None, Source | None]:
        """A file's entry now, and its text with the whole parse."""
        read = folder.read(path)
        if read is None or not read[0].digest:
            return read and read[0], None
        entry, text = read[0], decode(read[1])
        try:
            record = self.store.record(entry.digest)
            parsed, names = codec.decode(record, references=references), record.names
        except codec.UNDECODABLE:
            if not (made := self._make(path, entry.digest, text)):
                return _unparsable(entry), None
            parsed, names = made[0], made[1].names
        return entry._replace(names=compact(names)), Source(entry.digest, text, parsed)

    def _remember(self, memory: MutableMapping[K, V], key: K, value: V) -> None:
        # A value larger than the whole cache is refused with a ValueError.
        with self._memory_lock, suppress(ValueError):
            memory[key] = value

    def _remake(self, folder: Folder, path: str) -> tuple[ParsedFile, codec.Record] | None:
        """Parse a file whose record was pruned, damaged or never saved."""
        read = folder.read(path)
        return self._make(path, read[0].digest, decode(read[1])) if read and read[0].digest else None

    def _make(self, path: str, digest: str, text: str) -> tuple[ParsedFile, codec.Record] | None:
        try:
            parsed = self.parser.parse(path, text)
            record = codec.encode(parsed, text)
        except Exception:
            # One file that defeats a grammar is counted as unreadable, and must not cost the others.
            return None
        self.made += 1
        self.store.add_record(digest, record)
        return parsed, record


def _unparsable(entry: FileEntry) -> FileEntry:
    return entry._replace(settled=True, digest="", reason=UNREADABLE)
