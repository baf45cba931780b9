"""Sourcegraph as a backend."""

import html
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from anyio import to_thread
from cachetools import TTLCache

from grepmux.api import BackendContext, BadInput, Listing, Mode, PathFilter, Query, Repo, SearchRequest, Tool
from grepmux.kit.hosts.addresses import host_and_path, quoted_path
from grepmux.kit.hosts.backend import CodeHost
from grepmux.kit.hosts.catalog import Scope, Target
from grepmux.kit.hosts.client import SEARCH_SECONDS, HostClient
from grepmux.kit.hosts.native import Block, Results, search_tool
from grepmux.kit.hosts.paging import BEFORE_A_DEFINITION, File, Step
from grepmux.kit.re2 import literal, text_pattern
from grepmux_sourcegraph import atoms
from grepmux_sourcegraph.catalog import SourcegraphCatalog
from grepmux_sourcegraph.search import MOST_FILES, Area, LargeFiles, Search
from grepmux_sourcegraph.settings import SourcegraphSettings
from grepmux_sourcegraph.stream import Answer, ask, timeout

_NAMES_A_QUERY = 60
_MOST_KEYWORDS = 4
_NATIVE_MATCHES = 2000
_DESCRIPTION = (
    'Query Sourcegraph in its own language: keywords, "phrases" and /regexes/ with repo: file: lang: rev: case: '
    "type:symbol|commit|diff select:, over all its repositories. For one text or regex, prefer search."
)


class SourcegraphBackend(CodeHost):
    title = "Sourcegraph"

    def __init__(self, context: BackendContext[SourcegraphSettings]) -> None:
        self._settings = settings = context.settings
        headers = {"Authorization": f"token {settings.token.strip()}"} if settings.token else {}
        client = HostClient(self.title, settings, headers, "Set token or SRC_ACCESS_TOKEN")
        super().__init__(context.services, client, SourcegraphCatalog(client, settings))
        self._large_files: TTLCache[str, Answer] = TTLCache(32, SEARCH_SECONDS)

    def project_at(self, remote_url: str) -> str | None:
        """Sourcegraph names a repository after its address, unless the instance is set up otherwise."""
        host, path = host_and_path(remote_url)
        return f"{host}/{path}" if host else None

    async def check_token(self) -> None:
        await ask(self.client, "repo:. select:repo count:1", most=1)

    async def scope(self, request: SearchRequest) -> Scope | None:
        """An instance may have too many repositories to list, and searches all of them unasked."""
        return await super().scope(request) if request.repos or self.catalog.defaults else Scope(())

    async def plan(self, request: SearchRequest, targets: Sequence[Target]) -> Sequence[Step]:
        query, steps = request.query, list[Step]()
        pattern = await to_thread.run_sync(text_pattern, query, abandon_on_cancel=True)
        # `case:yes` is for paths too, and an ending counts in any case.
        paths = atoms.files(request.paths, None if pattern.case_sensitive else request.language)
        for repos, named in self._areas(request, targets):
            area = Area(self.client, f"{repos} {paths}".strip(), named)
            if query.mode is Mode.KEYWORDS:
                steps.append(_keyword_search(area, query))
                continue
            case = f"case:{'yes' if pattern.case_sensitive else 'no'}"
            if query.mode is Mode.SYMBOL and query.definitions:
                # The files are read in the order of their names, so the definition could lie on any page.
                steps.append(Search(area, f"{case} {atoms.field('content', BEFORE_A_DEFINITION + pattern.text)}"))
            steps.append(Search(area, f"{case} {atoms.field('content', f'(?:{pattern.text})')}"))
            steps.append(LargeFiles(area, self._large_files))
        return steps

    async def content(self, file: File) -> bytes:
        return await self._raw(file.target, file.path, "file", file.version)

    async def read(self, repo: Repo, path: str) -> bytes:
        target = await self.catalog.target(repo)
        data = await self._raw(target, path, "file")
        # A folder is served like a file: as its names, with no line end after the last.
        if not data.endswith(b"\n") and await self._is_folder(target, path):
            raise self.no_such("file", target, path)
        return data

    async def entries(self, repo: Repo, folder: str) -> Listing:
        target = await self.catalog.target(repo)
        if not await self._is_folder(target, folder):
            raise self.no_such("folder", target, folder)
        return Listing(tuple(sorted(await self._entries(target, folder))))

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        target = await self.catalog.target(repo)
        filters = f"{atoms.repos([target.project.name], target.ref)} {atoms.files(paths)}".strip()
        query = f"{filters} {atoms.EVERY_KIND} type:path file:. count:all {timeout()}"
        answer = await ask(self.client, query, most=MOST_FILES)
        return Listing(tuple(sorted({str(m["path"]) for m in answer.matches if "path" in m})), answer.trouble)

    async def tools(self) -> Sequence[Tool]:
        example = r"repo:^github\.com/acme/ lang:go /retry\w+/"
        return [search_tool(_DESCRIPTION, example, self._native, self._settings.max_result_chars)]

    def _areas(
        self, request: SearchRequest, targets: Sequence[Target]
    ) -> Iterator[tuple[str, Mapping[str, Target] | None]]:
        """Several `repo:` filters would all have to hold, so each revision needs a query of its own."""
        if not request.repos:
            yield atoms.repos(self.catalog.defaults) if self.catalog.defaults else "", None
            return
        for ref in dict.fromkeys(target.ref for target in targets):
            same = [target for target in targets if target.ref == ref]
            for start in range(0, len(same), _NAMES_A_QUERY):
                part = {target.project.name.casefold(): target for target in same[start : start + _NAMES_A_QUERY]}
                yield atoms.repos((target.project.name for target in part.values()), ref), part

    async def _raw(self, target: Target, path: str, what: str, commit: str = "") -> bytes:
        revision = f"@{quoted_path(commit or target.ref or '')}".removesuffix("@")
        route = f"/{quoted_path(target.project.name)}{revision}/-/raw/{quoted_path(path)}"
        reply = await self.client.get(route, keep=math.inf if commit else 0, accept="text/plain", allow=(404,))
        if reply.status == 404:
            raise self.no_such(what, target, path)
        return reply.body

    async def _entries(self, target: Target, folder: str) -> list[str]:
        names = (await self._raw(target, folder, "folder")).decode("utf-8", "surrogateescape").split("\n")
        return [f"{folder.strip('/')}/{html.unescape(name)}".lstrip("/") for name in names if name]

    async def _is_folder(self, target: Target, path: str) -> bool:
        path = path.strip("/")
        return not path or f"{path}/" in await self._entries(target, path.rpartition("/")[0])

    async def _native(self, arguments: dict[str, Any]) -> Results:
        answer = await ask(self.client, arguments["query"], most=_NATIVE_MATCHES, pattern_type="keyword")
        if answer.refusal and not answer.matches and not answer.skipped:
            raise BadInput(f"Sourcegraph refused the search: {answer.refusal}.")
        with self.client.understood():
            # Its order varies between requests, which would make pages overlap.
            blocks = sorted(map(_block, answer.matches), key=lambda block: block.title)
        end = arguments["page"] * arguments["limit"]
        return Results(blocks[end - arguments["limit"] : end], len(blocks) > end, answer.trouble)


def _keyword_search(area: Area, query: Query) -> Search:
    """Files with the longest few keywords, else with fewer of them."""
    stems = sorted(query.keywords or (query.text,), key=len, reverse=True)[:_MOST_KEYWORDS]
    search = None
    for count in range(1, len(stems) + 1):
        words = " AND ".join(atoms.field("content", f"(?:{literal(stem)})") for stem in stems[:count])
        search = Search(area, f"case:no {words}", search)
    assert search is not None
    return search


def _block(match: Mapping[str, Any]) -> Block:
    """Sourcegraph counts the lines of text from 0, and those of symbols from 1."""
    if match["type"] == "commit":
        subject = str(match.get("message", "")).partition("\n")[0]
        return Block(f"{match['repository']}@{match.get('oid', '')[:12]} {subject}")
    lines = [(row["lineNumber"] + 1, row["line"]) for row in match.get("lineMatches") or ()]
    for chunk in match.get("chunkMatches") or ():
        lines += enumerate(chunk["content"].removesuffix("\n").split("\n"), chunk["contentStart"]["line"] + 1)
    lines += [(row.get("line", 0), f"{row['kind'].lower()} {row['name']}") for row in match.get("symbols") or ()]
    ref = next((f"@{branch}" for branch in match.get("branches") or () if branch not in ("", "HEAD")), "")
    path = f":{match['path']}" if "path" in match else ""
    return Block(f"{match['repository']}{ref}{path}", sorted((n, text.removesuffix("\r")) for n, text in lines))
