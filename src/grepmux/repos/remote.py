"""A project of a remote backend."""

from collections.abc import Awaitable, Callable
from functools import partial

from grepmux.api import Lister, Listing, ParsedFile, PathFilter, Reader, Repo, State, Unsupported, decode
from grepmux.host.running import Outcome, Report, RunningBackend
from grepmux.repos.repository import Repository


class RemoteRepository(Repository):
    is_remote = True

    def __init__(
        self, name: str, project: Repo, running: RunningBackend, parse: Callable[[str, str], Awaitable[ParsedFile]]
    ) -> None:
        self.name, self.repo, self.source, self.running, self._parse = name, project, running.name, running, parse

    async def text(self, path: str) -> str:
        reader = self.running.backend
        if not isinstance(reader, Reader):
            raise Unsupported(f"{self.source} cannot read files: it gives only the matching lines. Search for more.")
        data = (await self.running.attempt(partial(reader.read, self.repo, path))).unwrap()
        self.require_text(path, data)
        return decode(data)

    async def parse(self, path: str, text: str) -> ParsedFile:
        return await self._parse(path, text)

    async def outline(self, path: str) -> ParsedFile:
        return await self._parse(path, await self.text(path))

    async def files(self, paths: PathFilter) -> Outcome[Listing]:
        lister = self.running.backend
        if not isinstance(lister, Lister):
            return Outcome(Report(self.source, State.PARTIAL, "cannot list files"))
        return await self.running.attempt(partial(lister.files, self.repo, paths))

    async def entries(self, folder: str) -> Outcome[Listing] | None:
        lister = self.running.backend
        if not isinstance(lister, Lister):
            return None
        return await self.running.attempt(partial(lister.entries, self.repo, folder))
