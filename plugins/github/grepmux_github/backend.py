"""GitHub as a backend."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from anyio import to_thread

from grepmux.api import (
    BackendContext,
    GrepmuxError,
    Listing,
    PathFilter,
    Repo,
    SearchRequest,
    Tool,
    Unavailable,
    decode,
    gather,
    split_lines,
)
from grepmux.kit.hosts.addresses import host_and_path, quoted_path
from grepmux.kit.hosts.backend import CodeHost
from grepmux.kit.hosts.catalog import HostProject, Target, by_owner, is_path_of_names
from grepmux.kit.hosts.client import SEARCH_SECONDS, HostClient
from grepmux.kit.hosts.native import Block, Results, search_tool
from grepmux.kit.hosts.paging import File, Step
from grepmux.kit.hosts.sweep import Sweep
from grepmux.kit.hosts.terms import terms_of
from grepmux_github.catalog import GitHubCatalog
from grepmux_github.search import MOST_RESULTS, TIMED_OUT, ask, file_of, searches, word_choices
from grepmux_github.settings import GitHubSettings

_RAW = "application/vnd.github.raw+json"
_MOST_NAMED = 20
_MOST_ENTRIES = 1000
_LARGEST_INDEXED = 384_000
_LINK_MODE = "120000"
_DESCRIPTION = (
    'GitHub code search in the API\'s syntax: words and "phrases" in any case, with repo: org: path: filename: '
    "extension: language:. No regex or parts of words. Without repo: or org: it covers all of GitHub. Prefer search."
)


class GitHubBackend(CodeHost):
    title = "GitHub"
    left_out = "indexes only some files, by whole words"
    catalog: GitHubCatalog

    def __init__(self, context: BackendContext[GitHubSettings]) -> None:
        self._settings = settings = context.settings
        self._token_step = f"Set token or {settings.token_variable}"
        headers = {"Authorization": f"Bearer {settings.token.strip()}"} if settings.token else {}
        client = HostClient(self.title, settings, headers, self._token_step)
        super().__init__(context.services, client, GitHubCatalog(client, settings))

    def project_at(self, remote_url: str) -> str | None:
        host, name = host_and_path(remote_url)
        is_ours = host.removeprefix("ssh.").removeprefix("www.") == self._settings.site
        return name if is_ours and name.count("/") == 1 and is_path_of_names(name) else None

    async def check_token(self) -> None:
        if not self._settings.token and not self._settings.headers:
            raise Unavailable(f"GitHub searches only with a token. {self._token_step}.")
        # This costs nothing. An Enterprise Server without limits has no such route.
        await self.client.get("/rate_limit", allow=(404,))

    async def plan(self, request: SearchRequest, targets: Sequence[Target]) -> Sequence[Step]:
        alternatives = await to_thread.run_sync(terms_of, request.query, abandon_on_cancel=True)
        sweep = Sweep(targets, self._files_to_read, self._settings.max_scan_files)
        if not word_choices(alternatives):
            cause = "GitHub cannot express this query: it finds only whole words, in a few alternatives. Add a word"
            return [sweep._replace(cause=cause)]
        indexed = [target for target in targets if target.is_indexed]
        steps: list[Step] = [
            search
            for scope, group in self._scopes(indexed)
            for search in searches(self.client, request, alternatives, group, scope)
        ]
        if indexed and not request.query.keywords and not all(terms.whole for terms in alternatives):
            steps.append(sweep._replace(targets=indexed))
        if others := [target for target in targets if not target.is_indexed]:
            cause = f"GitHub searches only the default branch, not {others[0].name}. Leave out the @ref"
            steps.append(sweep._replace(targets=others, cause=cause, alone=not indexed))
        return steps

    async def content(self, file: File) -> bytes:
        route = f"/repos/{file.target.project.name}/git/blobs/{quoted_path(file.version, safe='')}"
        reply = await self.client.get(route, keep=math.inf, accept=_RAW, allow=(404,))
        if reply.status == 404:
            raise self.no_such("file", file.target, file.path)
        return reply.body

    async def read(self, repo: Repo, path: str) -> bytes:
        target = await self.catalog.target(repo)
        reply = await self.client.get(*_contents(target, path), accept=_RAW, allow=(404,))
        # A folder or a submodule is described in JSON, whatever was asked for.
        if reply.status == 404 or (reply.content_type == "application/json" and _describes(reply.json(), path)):
            raise self.no_such("file", target, path)
        return reply.body

    async def entries(self, repo: Repo, folder: str) -> Listing:
        target, prefix = await self.catalog.target(repo), f"{folder.strip('/')}/".lstrip("/")
        reply = await self.client.get(*_contents(target, folder), allow=(404,))
        if reply.status == 404 and not prefix and not target.ref:
            return Listing(())
        if reply.status == 404 or isinstance(rows := reply.json(), dict):
            raise self.no_such("folder", target, folder)
        with self.client.understood():
            if len(rows) < _MOST_ENTRIES:
                return Listing(tuple(sorted(row["path"] + "/" * (row["type"] == "dir") for row in rows)))
        below = await self.files(repo, PathFilter())
        rests = (path.removeprefix(prefix) for path in below.paths if path.startswith(prefix))
        return Listing(tuple(sorted({prefix + "".join(rest.partition("/")[:2]) for rest in rests})), below.missing)

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        blobs, cut = await self._tree(await self.catalog.target(repo))
        missing = "GitHub lists at most 100,000 files of a repository; list one folder at a time" if cut else ""
        return Listing(tuple(sorted(str(blob["path"]) for blob in blobs)), missing)

    async def tools(self) -> Sequence[Tool]:
        example = '"retry policy" org:acme language:go'
        return [search_tool(_DESCRIPTION, example, self._native, self._settings.max_result_chars)]

    def _scopes(self, targets: Sequence[Target]) -> list[tuple[str, Sequence[Target]]]:
        """Qualifiers for as few searches as possible. GitHub joins those for owners and repositories by OR."""
        qualifiers: dict[str, Sequence[Target]] = {}
        for owner, group in by_owner(targets).items():
            if len(group) > _MOST_NAMED:
                qualifiers[self.catalog.qualifier(owner)] = group
            else:
                qualifiers |= {f"repo:{target.project.name}": (target,) for target in group}
        names, size = list(qualifiers), 2 * _MOST_NAMED
        parts = (names[start : start + size] for start in range(0, len(names), size))
        return [(" ".join(part), [target for name in part for target in qualifiers[name]]) for part in parts]

    async def _tree(self, target: Target) -> tuple[list[Mapping[str, Any]], bool]:
        """The files, and whether the list is cut."""
        route = f"/repos/{target.project.name}/git/trees/{quoted_path(target.revision, safe='')}"
        reply = await self.client.get(route, {"recursive": "1"}, keep=SEARCH_SECONDS, allow=(404, 409))
        if reply.status == 404:
            raise self.no_such("folder", target, "")
        if reply.status == 409:
            return [], False
        with self.client.understood():
            tree = await to_thread.run_sync(reply.json)
            return [row for row in tree["tree"] if row["type"] == "blob" and row["path"]], bool(tree["truncated"])

    async def _files_to_read(self, target: Target, request: SearchRequest) -> list[File] | None:
        blobs, cut = await self._tree(target)
        small = (blob for blob in blobs if blob.get("size", 0) < _LARGEST_INDEXED and blob.get("mode") != _LINK_MODE)
        with self.client.understood():
            return None if cut else [File(target, blob["path"], blob["sha"]) for blob in small]

    async def _native(self, arguments: dict[str, Any]) -> Results:
        page, limit = arguments["page"], arguments["limit"]
        reply = await ask(self.client, arguments["query"], page, limit)
        with self.client.understood():
            names = [str(item["repository"]["full_name"]) for item in reply.items]
            files = [file_of(item, Target(n, HostProject(n))) for item, n in zip(reply.items, names, strict=True)]
        more = page * limit < min(reply.total, MOST_RESULTS)
        return Results(await gather(self._block, files), more, TIMED_OUT * reply.timed_out, f"GitHub {self.left_out}")

    async def _block(self, file: File) -> Block:
        """GitHub's fragments have no line numbers, so they are looked up in the file."""
        title = f"{file.target.name}:{file.path}"
        try:
            text = (await to_thread.run_sync(decode, await self.content(file))).replace("\r\n", "\n")
        except GrepmuxError as error:
            return Block(f"{title}  ({error})")
        lines, numbers = split_lines(text), set[int]()
        for fragment in filter(None, file.excerpt.replace("\r\n", "\n").split("\0")):
            if (start := text.find(fragment.strip("\n"))) >= 0:
                first = text.count("\n", 0, start) + 1
                numbers.update(range(first, min(len(lines), first + fragment.strip("\n").count("\n")) + 1))
        return Block(title, [(number, lines[number - 1]) for number in sorted(numbers)])


def _contents(target: Target, path: str) -> tuple[str, dict[str, str]]:
    route = f"/repos/{target.project.name}/contents/{quoted_path(path)}".rstrip("/")
    return route, {"ref": target.ref} if target.ref else {}


def _describes(said: Any, path: str) -> bool:
    first = said[0] if isinstance(said, list) and said else said
    return isinstance(first, dict) and "sha" in first and str(first.get("path")).startswith(path.strip("/"))
