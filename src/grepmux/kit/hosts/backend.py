"""The base of a code host's backend. A host says how to find candidates and how to read; the rest is here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from grepmux.api import (
    Backend,
    Coverage,
    Health,
    Mode,
    NotFound,
    Page,
    Project,
    SearchRequest,
    Services,
    State,
    Token,
    printable,
)
from grepmux.kit.candidates import require_valid
from grepmux.kit.hosts.catalog import HostCatalog, Scope, Target
from grepmux.kit.hosts.client import HostClient
from grepmux.kit.hosts.paging import File, Place, Step, next_page

_ADVISED = 3


class CodeHost(Backend, ABC):
    modes = frozenset({Mode.LITERAL, Mode.REGEX, Mode.SYMBOL, Mode.KEYWORDS})
    remote = True
    multiline = True
    title: str
    left_out = ""
    """What the host's index omits in silence, in a few words. With it, no reply is complete."""

    def __init__(self, services: Services, client: HostClient, catalog: HostCatalog) -> None:
        self.services, self.client, self.catalog = services, client, catalog

    @abstractmethod
    async def plan(self, request: SearchRequest, targets: Sequence[Target]) -> Sequence[Step]:
        """The searches that bring up at least the files that match, as far as the host can."""

    @abstractmethod
    async def content(self, file: File) -> bytes:
        """A candidate's bytes."""

    @abstractmethod
    async def check_token(self) -> None:
        """Ask the host something now, and raise if it refuses."""

    async def scope(self, request: SearchRequest) -> Scope | None:
        """The projects that are not searched on this machine already; None if there is none."""
        repos = [repo for repo in request.repos if repo.ref or not _is_decided(request, repo.name)]
        if request.repos and not repos:
            return None
        scope = await self.catalog.scope(repos)
        targets = [target for target in scope.targets if not _is_decided(request, target.name)]
        if not scope.targets:
            raise NotFound(f"The token has no {self.title} projects of its own. Set default_projects, or pass repo.")
        return Scope(targets, scope.trouble) if targets or scope.trouble else None

    async def search(self, request: SearchRequest, token: Token) -> Page:
        # The hosts ignore the case of names, so a clone's address may spell its project otherwise.
        request = replace(request, decided={name.casefold(): files for name, files in request.decided.items()})
        scope = await self.scope(request)
        if scope is None:
            return Page()
        if scope.trouble and not scope.targets:
            return Page(state=State.PARTIAL, detail=scope.trouble)
        await require_valid(request.query)
        place = token or Place(tuple(await self.plan(request, scope.targets)))
        page = await next_page(self.services, request, place, self.content)
        if scope.trouble:
            detail = f"{scope.trouble} {page.detail}" if page.state is State.PARTIAL else scope.trouble
            page = replace(page, state=State.PARTIAL, detail=detail)
        elif self.left_out and page.state is State.OK:
            page = replace(page, state=State.APPROXIMATE, detail=self.left_out)
        return replace(page, advice=self._advice(request, scope.targets)) if self.left_out else page

    async def projects(self) -> Sequence[Project]:
        return await self.catalog.projects()

    async def project_named(self, name: str) -> Project | None:
        project = await self.catalog.named(name)
        return project and Project(project.name, default=False)

    async def health(self) -> Health:
        await self.check_token()
        try:
            scope = await self.catalog.scope(())
        except NotFound as error:
            return Health(f"{self.title} at {self.client.url}", (str(error),))
        count = len(scope.targets)
        trouble = scope.trouble if count else "The token has no projects of its own. Set default_projects."
        summary = f"{self.title} at {self.client.url}, {count:,} default project{'s' * (count != 1)}"
        return Health(summary, (trouble,) if trouble else ())

    async def close(self) -> None:
        await self.client.close()

    def no_such(self, what: str, target: Target, path: str) -> NotFound:
        cause = f", or no revision '{target.ref}'" if target.ref else ""
        return NotFound(f"{self.title} has no {what} {target.name}:{printable(path)}{cause}. Find it with list.")

    def _advice(self, request: SearchRequest, targets: Sequence[Target]) -> str:
        few, more = targets[:_ADVISED], ", and likewise for the other projects" * (len(targets) > _ADVISED)
        names = [self.services.fetch_name(target.project.clone_url) for target in few]
        if all(names):
            repos = (f"{name}@{one.ref}" if one.ref else str(name) for name, one in zip(names, few, strict=True))
            return f'For an exact search of a clone, repeat the call with repo="{",".join(repos)}"{more}.'
        synced = [target.project.name for target in few]
        if self.catalog.defaults and not request.repos:
            synced, more = list(self.catalog.defaults), ""
        return f"For an exact search, add `checkout: {{sync: [{', '.join(synced)}]}}` to backends{more}."


def _is_decided(request: SearchRequest, project: str) -> bool:
    return any(_is_whole(coverage) for coverage in request.decided.get(project.casefold(), ()))


def _is_whole(coverage: Coverage) -> bool:
    return coverage.only is None and not coverage.left
