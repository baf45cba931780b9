"""A repository whose files are on this machine."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import anyio

from grepmux.api import (
    BadInput,
    CodeIndex,
    Listing,
    Origin,
    ParsedFile,
    PathFilter,
    Repo,
    State,
    Unavailable,
    current_call,
    decode,
    printable,
    split_lines,
)
from grepmux.host.running import Outcome, Report
from grepmux.repos.confinement import confine
from grepmux.repos.gitfiles import head_commit
from grepmux.repos.repository import MAX_WHOLE_BYTES, Repository
from grepmux.repos.scan.scanner import TextScanner

LOCAL = "local"


class _Versions(Protocol):
    async def __call__(self, repos: Sequence[Repo], *, exact: bool) -> list[int | None]: ...


@dataclass(frozen=True, slots=True)
class Engines:
    """What lists, parses and watches the files on this machine."""

    scanner: TextScanner
    index: Callable[[Repo], CodeIndex]
    parse: Callable[[str, str], Awaitable[ParsedFile]]
    versions: _Versions
    deadline: float


class LocalRepository(Repository):
    source, is_remote = LOCAL, False

    def __init__(self, repo: Repo, engines: Engines) -> None:
        self.name, self.repo, self._engines = repo.name, repo, engines

    @property
    def index(self) -> CodeIndex:
        return self._engines.index(self.repo)

    @property
    def scanner(self) -> TextScanner:
        return self._engines.scanner

    @property
    def revision(self) -> str | None:
        return self.repo.revision or (head_commit(self.repo.root) if self.repo.origin is Origin.ROOT else None)

    def place_of(self, path: str) -> Path | None:
        """Where a file that a backend named is, if it is there and inside the repository."""
        try:
            file = confine(self.repo, path)
        except BadInput:
            return None
        return file if os.path.isfile(file) else None

    def __contains__(self, path: object) -> bool:
        """Blocking."""
        return isinstance(path, str) and self.place_of(path) is not None

    def lines(self, path: str) -> list[str] | None:
        """Blocking. None for a file that is gone, cannot be read or is too large to hold."""
        try:
            data = _read(place, path) if (place := self.place_of(path)) else None
        except Unavailable:
            return None
        return None if data is None or len(data) > MAX_WHOLE_BYTES else split_lines(decode(data))

    def stamp(self, path: str) -> tuple[int, ...]:
        """Changes whenever the file does. Empty for one that is gone."""
        try:
            status = os.stat(f"{self.repo.root}/{path}")
        except (OSError, ValueError):
            return ()
        return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

    async def is_served(self, path: str) -> bool:
        """False for an ignored file, if the caller may not see those."""
        return current_call().sees_ignored or await self.scanner.holds(self.repo, path)

    async def text(self, path: str) -> str | None:
        file = confine(self.repo, path)
        if not file.is_file():
            raise BadInput(f"'{printable(path) or '.'}' is not a file. Use list to see a folder.")
        if not await self.is_served(path):
            raise BadInput(f"{printable(path)} is ignored, and this service serves no ignored files. Ask its operator.")
        data = await anyio.to_thread.run_sync(_read, file, path)
        self.require_text(path, data)
        return None if len(data) > MAX_WHOLE_BYTES else await anyio.to_thread.run_sync(decode, data)

    async def parse(self, path: str, text: str) -> ParsedFile:
        source = (await self.index.sources([path], references=False)).get(path)
        return source.parsed if source and source.text == text else await self._engines.parse(path, text)

    async def outline(self, path: str) -> ParsedFile | None:
        if (parsed := (await self.index.outlines([path])).get(path)) is None:
            await self.text(path)
        return parsed

    async def files(self, paths: PathFilter) -> Outcome[Listing]:
        seconds = self._engines.deadline
        try:
            with anyio.move_on_after(seconds):
                found = await self.scanner.listing(self.repo)
                return Outcome(Report(LOCAL, State.OK), Listing(tuple(found.paths), found.gap))
        except Unavailable as error:
            return Outcome(Report(LOCAL, State.FAILED, str(error)), error=error)
        late = f"timed out ({seconds:g} s)"
        return Outcome(Report(LOCAL, State.TIMED_OUT, late), error=Unavailable(late))


def _read(file: Path, path: str) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_WHOLE_BYTES + 1)
    except OSError as error:
        raise Unavailable(f"{printable(path)} cannot be read: {error.strerror}.") from None
