"""The repositories of an instance. Its GraphQL API makes no promises, so they are found by searching."""

import re
from collections.abc import Sequence

from cachetools import TTLCache

from grepmux.api import Unavailable
from grepmux.kit.hosts.catalog import MOST_PROJECTS, HostCatalog, HostProject
from grepmux.kit.hosts.client import CATALOG_SECONDS, HostClient
from grepmux_sourcegraph.atoms import EVERY_KIND, repos
from grepmux_sourcegraph.settings import SourcegraphSettings
from grepmux_sourcegraph.stream import ask


class SourcegraphCatalog(HostCatalog):
    def __init__(self, client: HostClient, settings: SourcegraphSettings) -> None:
        super().__init__("Sourcegraph", settings.default_projects)
        self._client = client
        self._lists: TTLCache[str, Sequence[HostProject]] = TTLCache(100, CATALOG_SECONDS)

    async def listed(self, pattern: str) -> Sequence[HostProject]:
        if not (found := self._lists.get(pattern)):
            found = self._lists[pattern] = await self._find(pattern or "*")
        return found

    async def looked_up(self, name: str) -> HostProject | None:
        return next(iter(await self._find(name)), None) if re.fullmatch(r"[^*\s]{1,500}", name) else None

    async def _find(self, pattern: str) -> list[HostProject]:
        most = MOST_PROJECTS + 1
        answer = await ask(self._client, f"{repos([pattern])} select:repo {EVERY_KIND} count:{most}", most=most)
        # A repository that is still being cloned is listed, and named when it is searched.
        gaps = [
            gap for gap in answer.skipped if "(repository-cloning)" not in gap and "(repository-missing)" not in gap
        ]
        if (gaps or answer.refusal) and len(answer.matches) < most and not answer.found_no_repository:
            raise Unavailable(f"The list of repositories is not whole. {answer.trouble} Try again.")
        return [HostProject(name) for name in sorted({str(match["repository"]) for match in answer.matches})]
