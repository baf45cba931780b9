"""The repositories of organisations, of people and of the token."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from grepmux.kit.hosts.catalog import MOST_PROJECTS, HostCatalog, HostProject, is_path_of_names, owner_in
from grepmux.kit.hosts.client import CATALOG_SECONDS, HostClient
from grepmux_github.settings import GitHubSettings


class GitHubCatalog(HostCatalog):
    def __init__(self, client: HostClient, settings: GitHubSettings) -> None:
        super().__init__("GitHub", settings.default_projects)
        self._client, self._site = client, settings.site
        self._people: set[str] = set()

    def qualifier(self, owner: str) -> str:
        """What keeps a search to all that an owner has."""
        return f"{'user' if owner.casefold() in self._people else 'org'}:{owner}"

    async def listed(self, pattern: str) -> Sequence[HostProject]:
        owner = owner_in(pattern).casefold()
        if not re.fullmatch(r"[\w-]+", owner, re.ASCII):
            return await self._list("/user/repos") or []
        if owner not in self._people and (found := await self._list(f"/orgs/{owner}/repos")) is not None:
            return found
        if (public := await self._list(f"/users/{owner}/repos")) is None:
            return []
        self._people.add(owner)
        # A person's private repositories are listed only among the token's own.
        return list(dict.fromkeys([*public, *(await self._list("/user/repos") or ())]))

    async def looked_up(self, name: str) -> HostProject | None:
        if name.count("/") != 1 or not is_path_of_names(name):
            return None
        reply = await self._client.get(f"/repos/{name}", allow=(404,))
        return self._project(reply.json()) if reply.status == 200 else None

    async def _list(self, route: str) -> list[HostProject] | None:
        # An app's token is no user, and is refused that list.
        allow = (403, 404) if route == "/user/repos" else (404,)
        rows = await self._client.rows(route, {}, most=MOST_PROJECTS, keep=CATALOG_SECONDS, allow=allow)
        return None if rows is None else [self._project(row) for row in rows]

    def _project(self, row: Mapping[str, Any]) -> HostProject:
        with self._client.understood():
            name = str(row["full_name"])
            if (row.get("owner") or {}).get("type") == "User":
                self._people.add(name.partition("/")[0].casefold())
            clone_url = row.get("clone_url") or f"https://{self._site}/{name}.git"
            return HostProject(name, "", row.get("default_branch") or "HEAD", clone_url)
