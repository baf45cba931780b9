"""The `status` tool."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grepmux import __version__
from grepmux.api import Health, State, Tool, ToolResult, current_call, gather, object_schema
from grepmux.config.model import Config
from grepmux.config.roots import HOW_TO_SET_A_ROOT
from grepmux.host.host import Host
from grepmux.host.running import RunningBackend
from grepmux.render.text import to_json
from grepmux.repos.repositories import Repositories
from grepmux.tools.parameters import PAGING

DESCRIPTION = (
    "The roots, each backend's health, the state of the indexes, skipped files, and the fix for each problem. "
    "Use it when a reply says PARTIAL or a search finds less than it should. Nothing needs it beforehand."
)
SCHEMA = object_schema({"format": PAGING["format"]})
_HEALTH_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class Installation:
    config: Config
    cache_dir: Path
    problems: Callable[[], Awaitable[list[str]]]
    """Those of the plugins, the indexes and the native tools."""


def tool(installation: Installation, host: Host, repositories: Repositories) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        status = await _collect(installation, host, repositories)
        status = status if current_call().repos is None else _for_confined_user(status)
        text = to_json(status) if arguments.get("format") == "json" else _as_text(status)
        return ToolResult(installation.config.secrets.mask(text))

    return Tool("status", DESCRIPTION, SCHEMA, run)


async def _collect(installation: Installation, host: Host, repositories: Repositories) -> dict[str, Any]:
    backends = await gather(_check, host.backends)
    no_root = [] if repositories.roots else [f"No root: {repositories.roots_from}. {HOW_TO_SET_A_ROOT}."]
    roots = [
        {
            "name": root.name,
            "folder": str(root.repo.root),
            "revision": root.revision,
            "index": root.index.describe() if os.path.isdir(root.repo.root) else "its folder is gone",
        }
        for root in map(repositories.local, repositories.roots)
    ]
    return {
        "version": __version__,
        "config": str(installation.config.file) if installation.config.file else None,
        "cache": str(installation.cache_dir),
        "roots_from": repositories.roots_from,
        "roots": roots,
        "backends": backends,
        "problems": [*no_root, *await installation.problems()],
    }


def _for_confined_user(status: dict[str, Any]) -> dict[str, Any]:
    """Without what backends and indexes say of themselves, since that names and counts every repository."""
    may_see = current_call().may_see
    backends = [
        own | {"detail": "", "problems": [], "repos": {name: to for name, to in own["repos"].items() if may_see(to)}}
        for own in status["backends"]
    ]
    return status | {"backends": backends, "problems": []}


async def _check(running: RunningBackend) -> dict[str, Any]:
    seconds = min(running.deadline, _HEALTH_SECONDS)
    outcome = await running.attempt(running.backend.health, seconds=seconds, probe=True)
    health = outcome.value or Health(outcome.report.detail)
    problems = list(health.problems)
    if outcome.report.state is State.TIMED_OUT:
        problems.append("Check that it is running and can be reached, or raise its `deadline`.")
    if pause := running.breaker.paused_for:
        problems.append(f"Searches leave it out for {pause:.0f} s more, after repeated failures.")
    return {
        "name": running.name,
        "kind": running.config.kind.name if running.config.kind else running.config.common.kind or running.name,
        "state": State.PAUSED if pause else outcome.report.state,
        "detail": health.summary,
        "repos": dict(running.config.common.repos),
        "problems": problems,
    }


def _as_text(status: dict[str, Any]) -> str:
    lines = [f"grepmux {status['version']} | configuration: {status['config'] or 'none, so the defaults'}"]
    lines += [f"problem: {problem}" for problem in status["problems"]]
    lines += ["", f"roots, from {status['roots_from']}:"] if status["roots"] else []
    for root in status["roots"]:
        revision = f" at {root['revision'][:7]}" if root["revision"] else ""
        lines += [f"  {root['name']}: {root['folder']}{revision}", f"    index: {root['index']}"]
    lines += ["", "backends:" if status["backends"] else "backends: none. List some under `backends` in backends.yaml."]
    for backend in status["backends"]:
        kind = f" ({backend['kind']})" if backend["kind"] != backend["name"] else ""
        lines.append(
            f"  {backend['name']}{kind}: {backend['state']}{' | ' * bool(backend['detail'])}{backend['detail']}"
        )
        lines += [f"    its project {project} is the repository {name}" for project, name in backend["repos"].items()]
        lines += [f"    problem: {problem}" for problem in backend["problems"]]
    return "\n".join([*lines, "", f"cache: {status['cache']}"])
