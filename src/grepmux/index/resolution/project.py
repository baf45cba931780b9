"""A repository as one query sees it: each file is read and parsed when it is first needed. Blocking."""

import gc
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache
from tree_sitter import Node

from grepmux.api import Definition, Snapshot, decode
from grepmux.index.parses import Parses
from grepmux.index.resolution.layout import Layout
from grepmux.index.resolution.model import Declaration, File, Kind

T = TypeVar("T")

# A tree takes about twenty times the memory of its text.
_BYTES_BETWEEN_QUERIES = 2 << 20
_BYTES_IN_A_QUERY = 4 << 20
_BYTES_BETWEEN_COLLECTIONS = 3 << 20


class OutOfTime(Exception):
    """The call's deadline is near, so no further file is parsed."""


class Text(NamedTuple):
    digest: str
    text: str
    reason: str = ""
    """Why the file has no text: it is binary, too large or unreadable."""


class Trees:
    """The most recently used syntax trees, by the digest of their text."""

    def __init__(self) -> None:
        self._kept: LRUCache[str, tuple[str, bytes, Node]] = LRUCache(
            _BYTES_BETWEEN_QUERIES, getsizeof=lambda tree: len(tree[1]) + 1
        )
        self._lock = threading.Lock()
        self._uncollected = 0

    def get(self, digest: str, parse: Callable[[], tuple[str, bytes, Node] | None]) -> tuple[str, bytes, Node] | None:
        with self._lock:
            tree = self._kept.get(digest)
        if tree is None and (tree := parse()):
            # A tree larger than the whole cache is refused with a ValueError.
            with self._lock, suppress(ValueError):
                self._kept[digest] = tree
            self._collect_after(len(tree[1]))
        return tree

    def _collect_after(self, parsed: int) -> None:
        """A file and its declarations refer to each other, and Python does not see how large their tree is."""
        self._uncollected += parsed
        if self._uncollected > _BYTES_BETWEEN_COLLECTIONS:
            self._uncollected = 0
            gc.collect()


class Project:
    def __init__(
        self,
        root: str,
        parses: Parses,
        trees: Trees,
        snapshot: Snapshot,
        layout: Layout,
        seconds: float,
        reader_for: Callable[[str], Callable[["Project", str, str, bytes, Node], File]],
    ) -> None:
        self._reader_for = reader_for
        self.layout, self.parser = layout, parses.parser
        self.name = root.replace("\\", "/").rpartition("/")[2]
        self.give_up_at = time.monotonic() + seconds
        self.bytes_parsed = 0
        self._parses, self._trees, self._snapshot = parses, trees, snapshot
        self._folder = parses.folder(root)
        self._texts: LRUCache[str, Text] = LRUCache(4 * _BYTES_IN_A_QUERY, getsizeof=lambda read: len(read.text) + 1)
        self._files: LRUCache[str, File | None] = LRUCache(
            _BYTES_IN_A_QUERY, getsizeof=lambda file: len(file.code) + 1 if file else 1
        )
        self._memory: dict[tuple[str, object], Any] = {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.give_up_at

    def read(self, path: str) -> Text:
        """A file that is gone reads as empty."""
        if path not in self._texts:
            read = self._folder.read(path)
            self._texts[path] = Text(read[0].digest, decode(read[1]), read[0].reason) if read else Text("", "")
        return self._texts[path]

    def is_indexed(self, path: str) -> bool:
        """Whether the text that was read is the one that the index's version stands for."""
        return self._snapshot.digests.get(path) == self.read(path).digest

    def file(self, path: str) -> File | None:
        """None if no grammar reads it. Raises `OutOfTime`."""
        if path in self._files:
            return self._files[path]
        digest, text, _ = self.read(path)
        # A file that the index left out may have killed one of its workers, and would kill the gateway too.
        if not digest or self._snapshot.left_out.get(path, "excluded") != "excluded":
            return None
        if self.is_late:
            raise OutOfTime
        self.bytes_parsed += len(text)
        tree = self._trees.get(digest, lambda: self.parser.tree(path, text))
        file = self._reader_for(tree[0])(self, path, *tree) if tree else None
        with suppress(ValueError):
            self._files[path] = file
        return file

    def files(self, paths: Iterable[str], holding: str = "") -> Iterator[File]:
        """Those of these files that can be parsed. With `holding`, those without that text are spared the parse."""
        return filter(None, (self.file(path) for path in paths if holding in self.read(path).text))

    def definitions(self, path: str) -> list[Definition]:
        """As the index lists them."""

        def load() -> list[Definition]:
            source = self._parses.source(self._folder, path, references=False)[1]
            return list(source.parsed.definitions) if source else []

        return self.remembered("definitions", path, load, [])

    def declaration(self, path: str, definition: Definition) -> Declaration | None:
        """One of the index's definitions, as the resolver sees it. None if its file has no tree."""
        file = self.file(path)
        lines = file.code.split(b"\n", definition.line - 1) if file else []
        if file is None or len(lines) < definition.line:
            return None
        start = len(file.code) - len(lines[-1]) + definition.column - 1
        name = file.node_at(start, start + len(definition.name.encode()))
        if found := file.declared(name):
            return found
        if file.is_name(name, *name.byte_range) and definition.kind == "property":
            # The constructor sets a field that a base declares.
            for entity in file.meaning(name).entities:
                if isinstance(entity, Declaration):
                    return entity
        # A macro or a quoted key declares it. No use will lead here, so all that lead nowhere may be of it.
        is_member = definition.kind in ("method", "property")
        return Declaration(file, name, Kind.VARIABLE, name, file.root, find_owner=(lambda: None) if is_member else None)

    def definition(self, declaration: Declaration) -> Definition | None:
        """The index's entry for a declaration. A local variable has none."""
        row, column = declaration.name.start_point
        found = self.definitions(declaration.file.path)
        return next((one for one in found if (one.line, one.column) == (row + 1, column + 1)), None)

    def line(self, path: str, number: int) -> str:
        lines = self.read(path).text.split("\n", number)
        return lines[number - 1].removesuffix("\r") if number <= len(lines) else ""

    def remembered(self, what: str, key: object, work: Callable[[], T], meanwhile: T) -> T:
        """The result of `work`, which runs once. If it needs its own result, it gets `meanwhile`."""
        if (what, key) not in self._memory:
            self._memory[what, key] = meanwhile
            self._memory[what, key] = work()
        found: T = self._memory[what, key]
        return found
