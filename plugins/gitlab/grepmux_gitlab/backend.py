"""GitLab as a backend."""

from collections.abc import Mapping, Sequence
from posixpath import commonpath, dirname
from typing import Any
from urllib.parse import urlsplit

from anyio import to_thread
from cachetools import TTLCache

from grepmux.api import (
    BackendContext,
    BadInput,
    Listing,
    NotFound,
    PathFilter,
    Repo,
    SearchRequest,
    Tool,
    Unavailable,
    gather,
    parameter,
    split_lines,
)
from grepmux.kit.hosts.addresses import host_and_path, quoted_path
from grepmux.kit.hosts.backend import CodeHost
from grepmux.kit.hosts.catalog import Target, by_owner, is_path_of_names
from grepmux.kit.hosts.client import CATALOG_SECONDS, SEARCH_SECONDS, HostClient
from grepmux.kit.hosts.native import Block, Results, search_tool
from grepmux.kit.hosts.paging import File, Step
from grepmux.kit.hosts.sweep import Sweep
from grepmux.kit.hosts.terms import terms_of
from grepmux_gitlab.catalog import GitLabCatalog
from grepmux_gitlab.search import INEXPRESSIBLE, TIMED_OUT, GroupSearch, OneByOne, ask, rows_in
from grepmux_gitlab.settings import API, GitLabSettings
from grepmux_gitlab.terms import is_abusive, is_searchable_ref, terms_for

_FEW_PROJECTS = 5
_MOST_LISTED = 5000
_MOST_SWEPT = 1000
_LINK_MODE = "120000"
_TOKEN_STEP = "Set token or GITLAB_TOKEN, with the scope read_api"
_DESCRIPTION = (
    "GitLab code search in the syntax of the server's engine: text with filename: path: extension:, or Zoekt's regexes "
    "with file: lang: sym:. Give project or group, or it covers the instance. Prefer search."
)
_PARAMETERS = {
    "project": parameter("string", "Its full path, with @ref if wanted"),
    "group": parameter("string"),
    "engine": parameter("string", "Default: the server's", enum=["basic", "advanced", "zoekt"]),
}


class GitLabBackend(CodeHost):
    title = "GitLab"
    left_out = "may leave files out"
    catalog: GitLabCatalog

    def __init__(self, context: BackendContext[GitLabSettings]) -> None:
        self._settings = settings = context.settings
        headers = {"PRIVATE-TOKEN": settings.token.strip()} if settings.token else {}
        client = HostClient(self.title, settings, headers, _TOKEN_STEP)
        super().__init__(context.services, client, GitLabCatalog(client, settings))
        self._engines: TTLCache[str, str] = TTLCache(1000, CATALOG_SECONDS)

    def project_at(self, remote_url: str) -> str | None:
        (host, name), own = host_and_path(remote_url), urlsplit(self._settings.url)
        if remote_url.startswith("http"):
            # A server in a subfolder has it in its web addresses, but not in those for ssh.
            name = f"/{name}".removeprefix(own.path.removesuffix(API) + "/").lstrip("/")
        return name if host.removeprefix("altssh.") == own.hostname and is_path_of_names(name) else None

    async def check_token(self) -> None:
        if not self._settings.token and not self._settings.headers:
            raise Unavailable(f"GitLab searches only with a token. {_TOKEN_STEP}.")
        await self.client.get("/user", allow=(404,))

    async def plan(self, request: SearchRequest, targets: Sequence[Target]) -> Sequence[Step]:
        alternatives = await to_thread.run_sync(terms_of, request.query, abandon_on_cancel=True)
        sweep = Sweep(targets, self._files_to_read, self._settings.max_scan_files, INEXPRESSIBLE)
        if not terms_for("basic", alternatives):
            return [sweep]
        odd = [target for target in targets if target.ref and not is_searchable_ref(target.ref)]
        one_by_one = OneByOne(self.client, (), alternatives, self._settings.max_projects)
        single = [target for target in targets if not target.is_indexed and target not in odd]
        steps: list[Step] = []
        for group in by_owner(target for target in targets if target.is_indexed and target not in odd).values():
            if len(group) == 1 or len(targets) <= _FEW_PROJECTS:
                single += group
            else:
                name = commonpath([dirname(target.project.name) for target in group])
                steps.append(GroupSearch(name, one_by_one._replace(targets=group), self._engines))
        if single:
            steps.append(one_by_one._replace(targets=single))
        if odd:
            cause = f"GitLab does not search at a revision named like {odd[0].name}. Give its commit"
            steps.append(sweep._replace(targets=odd, cause=cause, alone=not steps))
        return steps

    async def content(self, file: File) -> bytes:
        try:
            return await self._raw(file.target, file.path, keep=SEARCH_SECONDS)
        except NotFound:
            raise NotFound("It was deleted since indexing, or a proxy turns the %2F in its address into /.") from None

    async def read(self, repo: Repo, path: str) -> bytes:
        return await self._raw(await self.catalog.target(repo), path, keep=0)

    async def entries(self, repo: Repo, folder: str) -> Listing:
        target = await self.catalog.target(repo)
        rows = await self._tree(target, folder, _MOST_LISTED, recursive=False)
        if not rows and (folder or target.ref):
            raise self.no_such("folder", target, folder)
        paths = sorted(row["path"] + "/" * (row["type"] != "blob") for row in rows)
        return Listing(tuple(paths), _cut(rows))

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        rows = await self._tree(await self.catalog.target(repo), _folder_of(paths), _MOST_LISTED)
        return Listing(tuple(sorted(row["path"] for row in rows if row["type"] == "blob")), _cut(rows))

    async def tools(self) -> Sequence[Tool]:
        example = "retry_policy extension:rb"
        return [search_tool(_DESCRIPTION, example, self._native, self._settings.max_result_chars, _PARAMETERS)]

    async def _raw(self, target: Target, path: str, keep: float) -> bytes:
        route = f"/projects/{target.project.id}/repository/files/{quoted_path(path, safe='')}/raw"
        reply = await self.client.get(route, {"ref": target.revision}, keep=keep, accept="*/*", allow=(404,))
        if reply.status == 404:
            raise self.no_such("file", target, path)
        return reply.body

    async def _tree(self, target: Target, folder: str, most: int, *, recursive: bool = True) -> list[Mapping[str, str]]:
        quoted_path(folder)
        params = {"ref": target.revision, "pagination": "keyset", "recursive": str(recursive).lower()}
        params |= {"path": folder.strip("/")} if folder.strip("/") else {}
        route = f"/projects/{target.project.id}/repository/tree"
        rows = await self.client.rows(route, params, most=most, keep=SEARCH_SECONDS, allow=(404,))
        if not rows and target.ref and not folder:
            raise self.no_such("folder", target, folder)
        with self.client.understood():
            return [{"path": row["path"], "type": row["type"], "mode": row.get("mode", "")} for row in rows or ()]

    async def _files_to_read(self, target: Target, request: SearchRequest) -> list[File] | None:
        rows = await self._tree(target, _folder_of(request.paths), _MOST_SWEPT)
        files = [File(target, row["path"]) for row in rows if row["type"] == "blob" and row["mode"] != _LINK_MODE]
        return files if len(rows) <= _MOST_SWEPT else None

    async def _native(self, arguments: dict[str, Any]) -> Results:
        query, limit, route = arguments["query"], arguments["limit"], ""
        params = {"search": query, "per_page": str(limit), "page": str(arguments["page"])}
        params |= {"search_type": arguments["engine"]} if arguments.get("engine") else {}
        name, _, ref = (arguments.get("project") or "").partition("@")
        if is_abusive(query) or (ref and not is_searchable_ref(ref)):
            raise BadInput("GitLab ignores a lone letter or stop word, a very long term and an odd ref. Use search.")
        if name:
            route = f"/projects/{(await self.catalog.target(Repo(name))).project.id}"
            params |= {"ref": ref} if ref else {}
        elif arguments.get("group"):
            route = f"/groups/{quoted_path(arguments['group'], safe='')}"
        reply = await ask(self.client, route, params)
        if reply.status == 408:
            return Results((), trouble=TIMED_OUT)
        if reply.status != 200:
            raise BadInput(f"GitLab refused the search: {reply.reason or reply.status}. Check group, or give project.")
        rows = rows_in(self.client, reply)
        projects = await gather(self.catalog.with_id, [row["project_id"] for row in rows])
        blocks = [
            Block(
                f"{project.name if project else row['project_id']}{ref and f'@{ref}'}:{row['path']}",
                list(enumerate(split_lines(row["data"]), row["startline"])),
            )
            for row, project in zip(rows, projects, strict=True)
        ]
        return Results(blocks, len(rows) >= limit, left_out=f"GitLab {self.left_out}")


def _folder_of(paths: PathFilter) -> str:
    """The deepest folder that holds every kept file. A plain path may be of a file."""
    plain = {glob.lstrip("/") for glob in paths.includes}
    return commonpath([dirname(path) if path in plain else path for path in paths.prefixes] or [""])


def _cut(rows: Sequence[object]) -> str:
    return f"over {_MOST_LISTED:,} entries; give a folder as path" if len(rows) > _MOST_LISTED else ""
