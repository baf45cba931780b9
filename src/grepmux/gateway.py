"""A running gateway: all parts, wired together. The server, the command line and tests each open one."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from grepmux.api import Binding, CodeIndex, Mode, ParsedFile, Repo, RepoProvider, StaleIndex, ToolResult, sole_error
from grepmux.config.loader import load_config
from grepmux.config.locations import cache_dir, find_config_file
from grepmux.config.model import Config
from grepmux.host.host import Host
from grepmux.host.plugins import Plugins, load_plugins
from grepmux.index.service import IndexService
from grepmux.kit.children import ChildProcesses
from grepmux.kit.jobs import JobRunner
from grepmux.repos.local import LocalRepos
from grepmux.repos.roots import Roots, choose_roots, locate
from grepmux.repos.scan.scanner import TextScanner
from grepmux.search.router import Router
from grepmux.search.scope import Scopes
from grepmux.tools.registry import Registry

_WARM_AFTER_SECONDS = 1.0


class Gateway:
    """Backends see it only as `grepmux.api.Services`."""

    def __init__(self, config: Config, plugins: Plugins, roots: Roots, cache: Path, tasks: TaskGroup) -> None:
        self.config = config
        self.plugins = plugins
        self.roots: Sequence[Repo] = roots.repos
        self.cache_dir = cache
        self.instance = os.urandom(8).hex()
        self.children = ChildProcesses(self.instance)
        self.jobs = JobRunner(tasks)
        self._scanners: dict[str | None, TextScanner] = {}
        self.local = LocalRepos(roots, config.environments, cache, self.children, self.jobs)
        self.indexes = IndexService(cache, self.scanner(), self.jobs, self.children, plugins.languages)
        self.tools = Registry(self)
        self.host = Host(config, self)
        self.scopes = Scopes(self.host, self.local, config.deadline)
        self.router = Router(self.host, self.scopes, self.index)

    def warm(self) -> None:
        """For a server: index the roots in the background, once its start-up is out of the way."""

        async def start() -> None:
            await anyio.sleep(_WARM_AFTER_SECONDS)
            backends = [running.backend for running in self.host.backends if not running.backend.remote]
            if any(b.modes & {Mode.SYMBOL, Mode.SEMANTIC} and Mode.LITERAL not in b.modes for b in backends):
                for root in self.roots:
                    self.indexes.warm(root)

        self.jobs.start((self, "warm"), start)

    def scanner(self, binary: str | None = None) -> TextScanner:
        if binary not in self._scanners:
            self._scanners[binary] = TextScanner(self.children, self.jobs, binary)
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
        return await self.scopes.local_repo(name)

    def locate(self, path: str) -> tuple[Repo, str]:
        provided = [repo for _, provider in self.host.having(RepoProvider) for repo in provider.provided()]
        return locate(path, self.roots, [*self.local.fetched(), *provided])

    async def call_tool(self, name: str, arguments: Mapping[str, object]) -> ToolResult:
        return await self.tools.call(name, arguments)

    def tools_changed(self) -> None:
        self.tools.changed()


@asynccontextmanager
async def open_gateway(
    config_file: str | Path | None = None,
    roots: Sequence[str | Path] = (),
    *,
    env: Mapping[str, str] = os.environ,
    plugins: Iterable[object] = (),
) -> AsyncIterator[Gateway]:
    """Raises `ConfigError` before anything has started. On leaving, all jobs and children are ended."""
    loaded = load_plugins(plugins)
    config = load_config(find_config_file(config_file, env), loaded.kinds, env, loaded.broken)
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
