"""The backend. Until its server has been met it takes part in searches, since that server may be a gateway."""

from collections.abc import Sequence

from grepmux.api import (
    Backend,
    BackendContext,
    Health,
    Listing,
    Mode,
    Page,
    PathFilter,
    Project,
    Relation,
    Repo,
    SearchRequest,
    State,
    Token,
    Tool,
)
from grepmux_mcp.gateway import RemoteGateway
from grepmux_mcp.profile import Profile
from grepmux_mcp.settings import McpSettings
from grepmux_mcp.tools import native_tools
from grepmux_mcp.upstream import StillStarting, Upstream

_GATEWAY_MODES = frozenset((Mode.LITERAL, Mode.REGEX, Mode.SYMBOL, Mode.SEMANTIC, Mode.STRUCTURAL))
_RETRY_LISTING_SECONDS = 5


class McpBackend(Backend):
    """Implements `Catalog`, `Reader` and `Lister`, which the router uses only while it has modes."""

    modes = _GATEWAY_MODES
    remote = True
    multiline = True
    relations = frozenset(Relation)

    def __init__(self, context: BackendContext[McpSettings]) -> None:
        self._name = context.name
        self._settings = context.settings
        self._upstream = Upstream(context, self._adopt)
        self._gateway = RemoteGateway(self._upstream)
        self._tools: Sequence[Tool] = ()

    async def open(self) -> None:
        await self._upstream.recall()

    async def close(self) -> None:
        await self._upstream.close()

    async def tools(self) -> Sequence[Tool]:
        if await self._upstream.recall() is None:
            # One call may list the tools several times, and must not start a failing server for each.
            if failure := self._upstream.failure_within(_RETRY_LISTING_SECONDS):
                raise failure
            await self._upstream.connect()
        return self._tools

    async def search(self, request: SearchRequest, token: Token) -> Page:
        try:
            is_gateway = await self._is_gateway()
        except StillStarting as late:
            return Page(state=State.TIMED_OUT, detail=f"timed out: {late}")
        return await self._gateway.search(request, token) if is_gateway else Page(state=State.SKIPPED)

    async def projects(self) -> Sequence[Project]:
        return await self._gateway.projects() if await self._is_gateway() else ()

    async def read(self, repo: Repo, path: str) -> bytes:
        return await self._gateway.read(repo, path)

    async def entries(self, repo: Repo, folder: str) -> Listing:
        return await self._gateway.entries(repo, folder)

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        return await self._gateway.files(repo, paths)

    async def health(self) -> Health:
        await self._upstream.connect(patient=False)
        await self._upstream.check()
        profile = self._upstream.profile
        assert profile is not None
        server = f"{profile.name} {profile.version}".strip()
        summary = f"{server} ({self._settings.label}), {len(self._tools)} tools"
        if not profile.is_gateway:
            return Health(summary)
        return Health(f"{summary}, joins searches", await self._gateway.problems())

    def _adopt(self, profile: Profile) -> None:
        self.remote = profile.is_gateway
        self.modes = _GATEWAY_MODES if profile.is_gateway else frozenset()
        self._tools = native_tools(self._name, profile, self._upstream, self._settings.max_result_chars)

    async def _is_gateway(self) -> bool:
        """Connects, unless the server is known to be something else."""
        await self._upstream.recall()
        if self.remote:
            await self._upstream.connect(patient=False)
        return self.remote
