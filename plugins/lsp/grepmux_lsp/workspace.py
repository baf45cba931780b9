"""One root as a running language server sees it: the open files, the changes on disk, and questions about places."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio

from grepmux.api import decode, split_lines
from grepmux_lsp.connection import Connection, Refused
from grepmux_lsp.programs import Program, language_id

_MAX_OPEN = 400
_MAX_BYTES = 4 << 20
_CREATED, _CHANGED, _DELETED = 1, 2, 3
CAPABILITIES: dict[str, dict[str, Any]] = {
    "textDocument": {"references": {}, "definition": {}, "synchronization": {}},
    "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}, "workspaceFolders": True},
    "experimental": {"serverStatusNotification": True},
}
_PROJECT_FILES = (
    "go.mod",
    "go.work",
    "tsconfig.json",
    "package.json",
    "pyproject.toml",
    "pyrightconfig.json",
    "Cargo.toml",
)

Stamps = Mapping[str, tuple[int, ...]]


class Place(NamedTuple):
    path: str
    """From the root's top. One outside it is absolute."""
    line: int
    """From 1."""


class Workspace:
    def __init__(self, connection: Connection, program: Program, root: Path) -> None:
        self._connection, self._program, self._root = connection, program, root
        self._stamps: Stamps = {}
        self._open: dict[str, list[str]] = {}
        """The lines of each open file, as the server has them. The last used comes last."""
        self._versions = count(1)

    async def initialize(self, paths: Iterable[str]) -> None:
        self._stamps = await anyio.to_thread.run_sync(self._stamps_of, paths)
        folder = {"uri": self._root.as_uri(), "name": self._root.name}
        hello = {"processId": os.getpid(), "rootUri": folder["uri"], "workspaceFolders": [folder]}
        options = {"capabilities": CAPABILITIES, "initializationOptions": self._program.options}
        await self._connection.request("initialize", hello | options)
        self._connection.notify("initialized", {})
        self._connection.notify("workspace/didChangeConfiguration", {"settings": {}})
        if self._program.announces_readiness:
            await self._connection.until_loaded()

    async def follow(self, paths: Iterable[str]) -> None:
        """Tell the server what has changed among the root's files since the last call."""
        before, now = self._stamps, await anyio.to_thread.run_sync(self._stamps_of, paths)
        changes = {path: _CHANGED if path in before else _CREATED for path in now if now[path] != before.get(path)}
        changes |= dict.fromkeys(before.keys() - now.keys(), _DELETED)
        self._stamps = now
        for path in changes.keys() & self._open.keys():
            self._close(path)
        if changes:
            events = [{"uri": self._uri(path), "type": kind} for path, kind in changes.items()]
            self._connection.notify("workspace/didChangeWatchedFiles", {"changes": events})
        # Some servers learn of changes on disk only after a delay, but all take an open file's text at once.
        for path in [path for path in changes if path in now and self._program.serves(path)][: _MAX_OPEN // 2]:
            await self.lines(path)

    async def lines(self, path: str) -> list[str]:
        """A file's lines, which opens it in the server."""
        if path not in self._open:
            text = await anyio.to_thread.run_sync(self._read, path)
            if path not in self._open:
                own = {"uri": self._uri(path), "languageId": language_id(path), "version": next(self._versions)}
                self._connection.notify("textDocument/didOpen", {"textDocument": own | {"text": text}})
                self._open[path] = split_lines(text)
        self._open[path] = lines = self._open.pop(path)
        while len(self._open) > _MAX_OPEN:
            self._close(next(iter(self._open)))
        return lines

    async def references(self, place: Place, column: int) -> list[tuple[Place, int]]:
        """The uses of the name at a place, each with its column."""
        found = await self._ask("references", place, column, context={"includeDeclaration": False})
        uses = [(self._place(one), one["range"]["start"]["character"]) for one in found]
        return [(use, column) for use, column in uses if use.path in self._stamps]

    async def definitions(self, place: Place, column: int) -> list[Place]:
        """Where the name at a place is defined. Empty if the server cannot tell."""
        try:
            return [self._place(one) for one in await self._ask("definition", place, column)]
        except Refused:
            return []

    async def _ask(self, what: str, place: Place, column: int, **more: Any) -> list[Any]:
        await self.lines(place.path)
        at = {"textDocument": {"uri": self._uri(place.path)}, "position": {"line": place.line - 1, "character": column}}
        found = await self._connection.request(f"textDocument/{what}", at | more)
        return found if isinstance(found, list) else [found] if found else []

    def _place(self, location: Mapping[str, Any]) -> Place:
        file = Path(url2pathname(urlsplit(location.get("uri") or location["targetUri"]).path))
        start = (location.get("range") or location["targetSelectionRange"])["start"]
        return Place(
            (file.relative_to(self._root) if file.is_relative_to(self._root) else file).as_posix(), start["line"] + 1
        )

    def _close(self, path: str) -> None:
        del self._open[path]
        self._connection.notify("textDocument/didClose", {"textDocument": {"uri": self._uri(path)}})

    def _uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def _read(self, path: str) -> str:
        with suppress(OSError), open(self._root / path, "rb") as file:
            # The protocol ends a line at a bare CR too, and grep does not.
            return decode(file.read(_MAX_BYTES)).replace("\r\n", "\n").replace("\r", " ")
        return ""

    def _stamps_of(self, paths: Iterable[str]) -> Stamps:
        stamps = {}
        for path in paths:
            if self._program.serves(path) or path.endswith(_PROJECT_FILES):
                with suppress(OSError):
                    status = os.stat(self._root / path)
                    stamps[path] = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
        return stamps


def column_of(line: str, index: int) -> int:
    """The protocol counts columns in UTF-16 units."""
    return len(line[:index].encode("utf-16-le", "replace")) // 2
