"""Zoekt as a backend."""

from collections.abc import Sequence
from dataclasses import replace

from anyio import to_thread

from grepmux.api import (
    Backend,
    Health,
    Listing,
    Mode,
    NotReady,
    Page,
    PathFilter,
    Project,
    Repo,
    SearchRequest,
    Token,
    Tool,
    did_you_mean,
)
from grepmux.kit.re2 import text_pattern
from grepmux_zoekt.client import Client
from grepmux_zoekt.exact import ExactSearch
from grepmux_zoekt.files import entries_in, files_in, read_file
from grepmux_zoekt.keywords import search_keywords
from grepmux_zoekt.native import search_tool
from grepmux_zoekt.replies import LOADING
from grepmux_zoekt.scope import Directory
from grepmux_zoekt.settings import ZoektSettings
from grepmux_zoekt.spans import with_trouble
from grepmux_zoekt.unindexed import Unindexed


class ZoektBackend(Backend):
    modes = frozenset({Mode.LITERAL, Mode.REGEX, Mode.SYMBOL, Mode.KEYWORDS})
    remote = True
    multiline = True

    def __init__(self, settings: ZoektSettings) -> None:
        self._settings = settings
        self._client = Client(settings)
        self._directory = Directory(self._client, settings.projects)
        self._unindexed = Unindexed(self._client)

    async def close(self) -> None:
        await self._client.close()

    async def search(self, request: SearchRequest, token: Token) -> Page:
        batch_files = self._settings.batch_files
        pattern = await to_thread.run_sync(text_pattern, request.query, abandon_on_cancel=True)
        exact = ExactSearch(self._client, request, pattern, batch_files)
        if token is not None:
            return await exact.following(token)
        scope = await self._directory.scope(request.repos)
        # First, because the search itself may use up the time that is left.
        gaps = await self._unindexed.gaps(request, scope)
        if request.query.mode is Mode.KEYWORDS:
            page = await search_keywords(self._client, request, scope, batch_files)
        else:
            page = await exact.first(scope)
        loading = "" if self._directory.whole or request.repos else LOADING
        return with_trouble(replace(page, skipped=gaps.skipped), [loading, gaps.trouble])

    async def projects(self) -> Sequence[Project]:
        known = await self._directory.repositories(fresh=True)
        if not known and not self._directory.whole:
            raise NotReady(f"{LOADING}. Ask again soon.")
        defaults = self._settings.projects
        return [
            Project(name, not defaults or name in defaults, next(iter(repository.branches.values()), None))
            for name, repository in known.items()
        ]

    async def read(self, repo: Repo, path: str) -> bytes:
        return await read_file(self._client, await self._directory.scope([repo]), path)

    async def entries(self, repo: Repo, folder: str) -> Listing:
        return await entries_in(self._client, await self._directory.scope([repo]), folder, self._settings.batch_files)

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        return await files_in(self._client, await self._directory.scope([repo]), paths, 10 * self._settings.batch_files)

    async def tools(self) -> Sequence[Tool]:
        return [search_tool(self._client, self._directory, self._settings.max_result_chars)]

    async def health(self) -> Health:
        known = await self._directory.repositories(fresh=True)
        problems = [] if self._directory.whole else [f"{LOADING}."]
        problems += [
            f"`projects` names '{name}', which Zoekt does not have. {did_you_mean(name, known)}".strip()
            for name in self._settings.projects
            if name not in known
        ]
        if not known:
            empty = "It has no repositories. Check the folder in its -index flag."
            return Health(f"Zoekt at {self._client.url}", tuple(problems or [empty]))
        if plain := sum(not repository.has_symbols for repository in known.values()):
            problems.append(
                f"{plain:,} of its repositories have no symbols, so `symbol` cannot tell their definitions. "
                "Index them with universal-ctags on PATH."
            )
        files = sum(repository.documents for repository in known.values())
        oldest = min(repository.indexed_on for repository in known.values())
        summary = (
            f"Zoekt at {self._client.url}: {len(known):,} repositories, {files:,} files, oldest index from {oldest}"
        )
        return Health(summary, tuple(problems))
