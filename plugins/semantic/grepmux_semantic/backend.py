"""The backend as the gateway sees it. It stays light: the engine, and numpy with it, loads on first use."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from grepmux.api import (
    Backend,
    BackendContext,
    Health,
    Mode,
    Page,
    Progress,
    Pruned,
    Repo,
    SearchRequest,
    Token,
    Tool,
    Unavailable,
    current_call,
    printable,
)
from grepmux_semantic.activity import Activity
from grepmux_semantic.lgrep import LgrepTools
from grepmux_semantic.settings import SemanticSettings

if TYPE_CHECKING:
    from grepmux_semantic.engine import Engine

_WARM_AFTER_SECONDS = 2.0
"""A client's first requests come at once, and should have the machine to themselves."""
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def _import_engine() -> None:
    # The arrays here are small. BLAS's own threads would only spin on the cores that ripgrep needs.
    chosen = _BLAS_THREADS in os.environ
    os.environ.setdefault(_BLAS_THREADS, "1")
    try:
        import_module("grepmux_semantic.engine")
    finally:
        if not chosen:
            os.environ.pop(_BLAS_THREADS, None)


class SemanticBackend(Backend):
    modes = frozenset({Mode.SEMANTIC})

    def __init__(self, context: BackendContext[SemanticSettings]) -> None:
        self._settings, self._services = context.settings, context.services
        self._activity = Activity()
        self._loaded: Engine | None = None

    async def open(self) -> None:
        if self._settings.warm != "none" and not current_call().waits:
            self._services.jobs.start((self, "warm"), self._warm)

    async def close(self) -> None:
        if self._loaded is not None:
            await self._loaded.close()

    async def search(self, request: SearchRequest, token: Token) -> Page:
        return await (await self._engine()).search(request, token)

    async def tools(self) -> Sequence[Tool]:
        return LgrepTools(self._settings, self._services, self._activity, self._engine).tools()

    async def health(self) -> Health:
        settings = self._settings
        found = self._loaded.health() if self._loaded else Health()
        model = "words only" if settings.embedder == "none" else f"{settings.embedder} {settings.model_name}"
        if library := settings.missing_library:
            model = f"words only: the model cannot run, since {library} is not installed (the extra `full` has it)"
        problems = found.problems
        if settings.embedder == "voyage" and not settings.key and not problems:
            problems = ("voyage has no key, so questions are ranked by their words. Set VOYAGE_API_KEY.",)
        return Health(f"{model}; {found.summary or 'the index loads with the first question'}", problems)

    async def build_index(self, repo: Repo, progress: Progress) -> str:
        engine = await self._engine()
        project = await engine.build(repo, progress)
        return "; ".join(filter(None, [project.describe(), engine.store.problem]))

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        engine = await self._engine()
        pruning = engine.pruning()
        orphans = await to_thread.run_sync(pruning.orphans)
        if execute and orphans and not await to_thread.run_sync(pruning.delete, orphans):
            raise Unavailable(engine.store.problem)
        return [
            Pruned(f"index of {printable(os.fsdecode(one.folder))}" if one.folder else "old entries", one.why, one.size)
            for one in orphans
        ]

    async def _engine(self) -> "Engine":
        if self._loaded is None:
            await self._services.jobs.start("import semantic", lambda: to_thread.run_sync(_import_engine)).result()
            from grepmux_semantic.engine import Engine

            self._loaded = self._loaded or Engine(self._settings, self._services, self._activity)
        return self._loaded

    async def _warm(self) -> None:
        await anyio.sleep(_WARM_AFTER_SECONDS)
        for repo in self._services.roots:
            await (await self._engine()).project(repo).catch_up(vectors=self._settings.warm == "all")
        if self._loaded is not None:
            await self._loaded.tidy()
