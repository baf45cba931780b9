"""The `opengrok` backend: the protocols that it serves, each handed to its own module."""

from collections.abc import Sequence

from grepmux.api import (
    Backend,
    BackendContext,
    Commit,
    Health,
    HistoryRequest,
    Listing,
    Log,
    Mode,
    NotFound,
    Page,
    PathFilter,
    Project,
    Repo,
    SearchRequest,
    Token,
    Tool,
)
from grepmux_opengrok import listing
from grepmux_opengrok.catalog import Catalog
from grepmux_opengrok.client import REFUSED, Client
from grepmux_opengrok.history import History
from grepmux_opengrok.search import Searcher
from grepmux_opengrok.settings import OpenGrokSettings
from grepmux_opengrok.tools import NativeTools

_FAILED = range(400, 600)


class OpenGrokBackend(Backend):
    modes = frozenset({Mode.LITERAL, Mode.REGEX, Mode.SYMBOL, Mode.KEYWORDS})
    remote = True
    multiline = True

    def __init__(self, context: BackendContext[OpenGrokSettings]) -> None:
        self._settings = settings = context.settings
        self.instructions = settings.instructions
        self._client = Client(settings)
        self._catalog = Catalog(self._client, context.name, settings.default_projects)
        self._searcher = Searcher(self._client, self._catalog, context.services, settings.max_scan_files)
        self._history = History(self._client, self._catalog)

    async def close(self) -> None:
        await self._client.close()

    async def search(self, request: SearchRequest, token: Token) -> Page:
        return await self._searcher.page(request, token)

    async def tools(self) -> Sequence[Tool]:
        return NativeTools(self._client, self._catalog, self._settings).tools()

    async def projects(self) -> Sequence[Project]:
        return await self._catalog.projects()

    async def read(self, repo: Repo, path: str) -> bytes:
        return await self._client.file(await self._catalog.key(repo.name, path), repo.ref)

    async def entries(self, repo: Repo, folder: str) -> Listing:
        return await listing.entries(self._client, self._catalog, repo, folder)

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        return await listing.files(self._client, self._catalog, repo, paths)

    async def log(self, request: HistoryRequest) -> Log:
        return await self._history.log(request)

    async def blame(self, repo: Repo, path: str) -> Sequence[Commit]:
        return await self._history.blame(repo, path)

    async def health(self) -> Health:
        await self._catalog.probe()
        site = await self._catalog.site(max_age=0)
        facts, problems = [f"{f'OpenGrok {site.version}'.strip()} at {self._client.url}"], []
        if site.projects is None:
            problems.append(str(self._catalog.unlisted()))
        else:
            facts.append(f"{len(site.projects) or 'no'} project{'s' * (len(site.projects) != 1)}")
        try:
            await self._catalog.scope(self._catalog.defaults, strict=True)
        except NotFound as error:
            problems.append(str(error))
        indexed = await self._client.get("/api/v1/system/indextime", allow=_FAILED)
        if indexed.status == 200 and isinstance(when := indexed.json(), str):
            facts.append(f"indexed {when[:16].replace('T', ' ')}")
        # Newer servers tell anyone the time of their index, but list their projects only for a token.
        if self._settings.token and (await self._client.get("/api/v1/projects", allow=_FAILED)).status in REFUSED:
            problems.append(f"The token was not accepted, so history is limited. {self._client.token_advice()}")
        return Health(", ".join(facts), tuple(problems))
