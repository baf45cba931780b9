"""A running gateway: all parts, wired together. The server, the command line and tests each open one."""

import os
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from grepmux.api import (
    Answerer,
    Binding,
    CodeIndex,
    Mode,
    ParsedFile,
    Repo,
    StaleIndex,
    Tool,
    ToolResult,
    sole_error,
)
from grepmux.config.loader import load_config
from grepmux.config.locations import cache_dir, find_config_file
from grepmux.config.model import Config
from grepmux.config.roots import Roots, choose_roots, roots_of
from grepmux.host.host import Host
from grepmux.host.plugins import Plugins, load_plugins
from grepmux.index.service import IndexService
from grepmux.kit.children import ChildProcesses
from grepmux.kit.jobs import JobRunner
from grepmux.repos.local import Engines
from grepmux.repos.repositories import Repositories
from grepmux.repos.scan.scanner import TextScanner
from grepmux.repos.sources import Sources
from grepmux.search.searches import Searches
from grepmux.tools.registry import Registry

_WARM_AFTER_SECONDS = 1.0


class Gateway:
    """Backends see it only as `grepmux.api.Services`, and tools get just the parts that they need."""

    def __init__(self, config: Config, plugins: Plugins, roots: Roots, cache: Path, tasks: TaskGroup) -> None:
        self.config = config
        self.plugins = plugins
        self.cache_dir = cache
        self.instance = os.urandom(8).hex()
        self.children = ChildProcesses(self.instance)
        self.jobs = JobRunner(tasks)
        self._scanners: dict[str | None, TextScanner] = {}
        self.indexes = IndexService(cache, self.scanner(), self.jobs, self.children, plugins.languages)
        self.host = Host()
        engines = Engines(self.scanner(), self.index, self.parse, self.indexes.versions, config.deadline)
        self.repositories = Repositories(roots, self._sources_of, self.host, engines)
        self.searches = Searches(self.repositories, self.host.backends)
        self.tools = Registry(self._unified_tool, self.host.backends, config)
        # Last, since a backend may use any service as it is made.
        self.host.add(config, self)

    def warm(self) -> None:
        """For a server: index the roots in the background, once its start-up is out of the way."""

        async def start() -> None:
            await anyio.sleep(_WARM_AFTER_SECONDS)
            backends = [running.backend for running in self.host.backends if not running.backend.remote]
            parses = any(b.modes & {Mode.SYMBOL, Mode.SEMANTIC} and Mode.LITERAL not in b.modes for b in backends)
            for root in self.roots if any(backend.modes for backend in backends) else ():
                self.indexes.warm(root, parses=parses)

        self.jobs.start(object(), start)

    def adopt_roots(self, folders: Sequence[Path]) -> None:
        """For a gateway that has no root: search the folders that its client names."""
        self.repositories.set_roots(roots_of(folders, "the client"))
        self.warm()

    @property
    def roots(self) -> Sequence[Repo]:
        return self.repositories.roots

    def scanner(self, binary: str | None = None) -> TextScanner:
        if binary not in self._scanners:
            self._scanners[binary] = TextScanner(self.children, self.jobs, binary)
            # The index follows the files that the default program lists, and git lists others than rg does.
            if binary and shutil.which("rg"):
                self._scanners[binary].index = self.indexes
        return self._scanners[binary]

    def index(self, repo: Repo) -> CodeIndex:
        return self.indexes.index(repo)

    async def parse(self, path: str, text: str) -> ParsedFile:
        return await self.indexes.parse(path, text)

    async def bindings(self, path: str, text: str) -> Sequence[Binding]:
        return await self.indexes.bindings(path, text)

    async def prune_index(self, *, execute: bool) -> Sequence[StaleIndex]:
        return await self.indexes.prune(execute=execute)

    async def resolve(self, name: str) -> Repo:
        return await self.repositories.local_repo(name)

    def fetch_name(self, clone_url: str) -> str | None:
        return self.repositories.fetch_name(clone_url)

    def locate(self, path: str) -> tuple[Repo, str]:
        return self.repositories.locate(path)

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> ToolResult:
        return await self.tools.call(name, arguments)

    def tools_changed(self) -> None:
        self.tools.changed()

    def _sources_of(self, roots: Sequence[Repo]) -> Sources:
        return Sources(roots, self.config.environments, self.cache_dir, self.children, self.jobs)

    def _unified_tool(self, name: str) -> Tool | None:
        """Each is imported on first use, so that a one-shot command loads only its own."""
        match name:
            case "search":
                from grepmux.tools import search

                return search.tool(self.searches, self.repositories)
            case "symbol":
                from grepmux.tools import symbol

                return symbol.tool(self.searches, self.repositories)
            case "read":
                from grepmux.tools import read

                return read.tool(self.repositories)
            case "list":
                from grepmux.tools import listing

                return listing.tool(self.repositories)
            case "history":
                from grepmux.tools import history
                from grepmux.tools.history.context import HistoryContext

                return history.tool(HistoryContext(self.repositories, self.children, self.parse, self.config.deadline))
            case "ask":
                from grepmux.tools import ask

                return ask.tool(self, self.host.having(Answerer))
        from grepmux.tools import status

        return status.tool(
            status.Installation(self.config, self.cache_dir, self._problems), self.host, self.repositories
        )

    async def _problems(self) -> list[str]:
        named = {running.broken for running in self.host.backends}
        of_plugins = [cause for cause in self.plugins.broken.values() if cause not in named]
        return [*of_plugins, *self.indexes.problems(), *await self.tools.problems()]


@asynccontextmanager
async def open_gateway(
    config_file: str | Path | None = None,
    roots: Sequence[str | Path] = (),
    *,
    env: Mapping[str, str] = os.environ,
    plugins: Iterable[object] = (),
    native: str = "main",
) -> AsyncIterator[Gateway]:
    """Raises `ConfigError` before anything has started. On leaving, all jobs and children are ended.

    `native` says which native tools are served if the configuration does not.
    """
    loaded = load_plugins(plugins)
    config = load_config(find_config_file(config_file, env), loaded.kinds, env, loaded.broken, native)
    chosen = choose_roots(roots, config.roots, env)
    gateway = None
    try:
        async with anyio.create_task_group() as tasks:
            gateway = Gateway(config, loaded, chosen, cache_dir(env), tasks)
            gateway.host.start()
            try:
                await gateway.tools.check_clashes()
                yield gateway
            finally:
                await gateway.host.close()
                tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise sole_error(group) from None
    finally:
        if gateway is not None:
            await gateway.indexes.close()
            gateway.children.close()
