"""The `status` tool."""

import os
from typing import TYPE_CHECKING, Any

from grepmux import __version__
from grepmux.api import Health, State, Tool, ToolResult, gather, object_schema
from grepmux.host.running import RunningBackend
from grepmux.repos.gitfiles import head_commit
from grepmux.repos.roots import HOW_TO_SET_A_ROOT
from grepmux.tools.shared import PAGING, to_json

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

DESCRIPTION = (
    "The roots, each backend's health, the state of the indexes, skipped files, and the fix for each problem. "
    "Use it when a reply says PARTIAL or a search finds less than it should. Nothing needs it beforehand."
)
SCHEMA = object_schema({"format": PAGING["format"]})
_HEALTH_SECONDS = 5.0


def tool(gateway: "Gateway") -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        status = await _collect(gateway)
        text = to_json(status) if arguments.get("format") == "json" else _as_text(status)
        return ToolResult(gateway.config.secrets.mask(text))

    return Tool("status", DESCRIPTION, SCHEMA, run)


async def _collect(gateway: "Gateway") -> dict[str, Any]:
    backends = await gather(_check, gateway.host.backends)
    problems = [] if gateway.roots else [f"No root: {gateway.local.roots.chosen}. {HOW_TO_SET_A_ROOT}."]
    named = {running.broken for running in gateway.host.backends}
    problems += [cause for cause in gateway.plugins.broken.values() if cause not in named]
    problems += [*gateway.indexes.problems(), *await gateway.tools.problems()]
    roots = [
        {
            "name": root.name,
            "folder": str(root.root),
            "revision": head_commit(root.root),
            "index": gateway.index(root).describe() if os.path.isdir(root.root) else "its folder is gone",
        }
        for root in gateway.roots
    ]
    return {
        "version": __version__,
        "config": str(gateway.config.file) if gateway.config.file else None,
        "cache": str(gateway.cache_dir),
        "roots_from": gateway.local.roots.chosen,
        "roots": roots,
        "backends": backends,
        "problems": problems,
    }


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
