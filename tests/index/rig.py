"""A real index service over real ripgrep and SQLite, without a gateway around it."""

import secrets
from contextlib import asynccontextmanager

import anyio

from grepmux.api import Origin, Repo
from grepmux.index.service import IndexService
from grepmux.kit.children import ChildProcesses
from grepmux.kit.jobs import JobRunner
from grepmux.repos.scan.scanner import TextScanner


def repo_at(folder):
    return Repo(folder.name, folder, Origin.ROOT)


@asynccontextmanager
async def index_service(cache, languages=()):
    children = ChildProcesses(secrets.token_hex(4))
    async with anyio.create_task_group() as tasks:
        jobs = JobRunner(tasks)
        service = IndexService(cache, TextScanner(children, jobs), jobs, children, languages)
        try:
            yield service
        finally:
            tasks.cancel_scope.cancel()
    await service.close()
    children.close()


async def places(index, name, **options):
    """Where a name is defined, as `path:line`."""
    found = await index.definitions(name, **options)
    return [f"{path}:{definition.line}" for path, definition in found.definitions]


async def build(service, folder):
    """Index a folder to the end, and give the summary."""

    async def ignore(done, total, message):
        pass

    return await service.build(repo_at(folder), ignore)


def modules(count, stem="work"):
    """Files `pkg<n>/m<n>.py`, each with its own function."""
    return {
        f"pkg{number % 7}/m{number}.py": f"def {stem}_{number}():\n    return {number}\n" for number in range(count)
    }
