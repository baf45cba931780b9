"""The projects of groups, of people and of the token."""

from collections.abc import Mapping, Sequence
from typing import Any

from grepmux.kit.hosts.addresses import quoted_path
from grepmux.kit.hosts.catalog import MOST_PROJECTS, HostCatalog, HostProject, is_path_of_names, owner_in
from grepmux.kit.hosts.client import CATALOG_SECONDS, HostClient
from grepmux_gitlab.settings import API, GitLabSettings


class GitLabCatalog(HostCatalog):
    def __init__(self, client: HostClient, settings: GitLabSettings) -> None:
        super().__init__("GitLab", settings.default_projects)
        self._client = client

    async def listed(self, pattern: str) -> Sequence[HostProject]:
        if not (owner := quoted_path(owner_in(pattern), safe="")):
            return await self._list("/projects", membership="true") or []
        found = await self._list(f"/groups/{owner}/projects", include_subgroups="true", with_shared="false")
        return (await self._list(f"/users/{owner}/projects") or []) if found is None else found

    async def looked_up(self, name: str) -> HostProject | None:
        return await self.with_id(quoted_path(name, safe="")) if is_path_of_names(name) else None

    async def with_id(self, key: str) -> HostProject | None:
        reply = await self._client.get(f"/projects/{key}", keep=CATALOG_SECONDS, allow=(404,))
        return self._project(reply.json()) if reply.status == 200 else None

    async def _list(self, route: str, **params: str) -> list[HostProject] | None:
        params |= {"simple": "true", "order_by": "id", "sort": "asc"}
        rows = await self._client.rows(route, params, most=MOST_PROJECTS, keep=CATALOG_SECONDS, allow=(404,))
        return None if rows is None else [self._project(row) for row in rows]

    def _project(self, row: Mapping[str, Any]) -> HostProject:
        with self._client.understood():
            name = str(row["path_with_namespace"])
            clone_url = row.get("http_url_to_repo") or f"{self._client.url.removesuffix(API)}/{name}.git"
            return HostProject(name, str(int(row["id"])), row.get("default_branch") or "HEAD", clone_url)
