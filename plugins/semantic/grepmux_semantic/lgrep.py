"""lgrep's semantic tools, with its arguments and result keys."""

import json
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyio import to_thread

from grepmux.api import (
    BadInput,
    GrepmuxError,
    NotReady,
    PathFilter,
    Repo,
    Services,
    Tool,
    ToolResult,
    Unavailable,
    clip,
    current_call,
    object_schema,
    parameter,
    printable,
    sole_error,
)
from grepmux_semantic.activity import Activity, Work
from grepmux_semantic.settings import SemanticSettings

if TYPE_CHECKING:
    from grepmux_semantic.engine import Engine

Result = dict[str, Any]

_INDEX_SECONDS = 6 * 3600.0
_PRUNE_SECONDS = 300.0
_MOST_RESULTS = 100
_FOLDER = parameter("string", "A root, or a folder in one")
_DELETES = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": True}
# lgrep guesses these, and its clients expect the keys.
_SAVINGS = {"tokens_saved": 0, "session_tokens": 0, "total_tokens": 0, "cost_avoided_usd": 0.0}


class LgrepTools:
    def __init__(
        self,
        settings: SemanticSettings,
        services: Services,
        activity: Activity,
        engine: Callable[[], Awaitable["Engine"]],
    ) -> None:
        self._settings, self._services, self._activity, self._engine = settings, services, activity, engine

    def tools(self) -> Sequence[Tool]:
        def tool(handler: Any, text: str, arguments: Mapping[str, Any], *required: str, **options: Any) -> Tool:
            schema = object_schema(arguments, *required)
            return Tool(handler.__name__, text, schema, partial(_run, handler), **{"main": False, **options})

        search = {
            "query": parameter("string"),
            "path": parameter("string", "Folder; default: all roots"),
            "limit": parameter("integer", default=10, minimum=1),
            "hybrid": parameter("boolean", "False: vectors only", default=True),
            "q": parameter("string", "Same as query"),
            "m": parameter("integer", "Same as limit", minimum=1),
        }
        return [
            tool(
                self.search_semantic,
                "Find code by meaning; gives each file's best definition whole, as JSON. `search` is briefer.",
                search,
                main=True,
                confined=True,
            ),
            tool(
                self.index_semantic,
                "Build a root's word index and embeddings to the end. Questions do this in the background anyway.",
                {"path": _FOLDER},
                "path",
                deadline=_INDEX_SECONDS,
            ),
            tool(self.status_semantic, "Files and chunks indexed, for a root or all loaded ones.", {"path": _FOLDER}),
            tool(
                self.watch_start_semantic,
                "Index and embed a root's edits as they happen, not at the next question.",
                {"path": _FOLDER},
                "path",
            ),
            tool(self.watch_stop_semantic, "Stop watching a root, or all of them.", {"path": _FOLDER}),
            tool(
                self.invalidate_worktree_cache,
                "Delete what the semantic cache holds only for these folders, such as removed worktrees.",
                {"paths": parameter("array")},
                "paths",
                annotations=_DELETES,
                deadline=_PRUNE_SECONDS,
            ),
            tool(
                self.prune_orphans,
                "List cached indexes of folders that are gone, and superseded entries; delete if dry_run is false.",
                {"dry_run": parameter("boolean", default=True)},
                annotations=_DELETES,
                deadline=_PRUNE_SECONDS,
            ),
            tool(self.diagnostics, "The semantic engine's process, loaded roots and background jobs.", {}),
        ]

    async def search_semantic(
        self, query: str = "", path: str = "", limit: int = 10, hybrid: bool = True, q: str = "", m: int = 0
    ) -> Result:
        if not (text := (query or q).strip()):
            raise BadInput("Pass the question as query.")
        repos, folder = list(self._services.roots), ""
        if path or not repos:
            repo, folder = self._services.locate(path or ".")
            repos = [repo]
        engine = await self._engine()
        if not hybrid and engine.provider is None:
            library = self._settings.missing_library
            cause = f"{library} is not installed" if library else "embedder is none"
            raise BadInput(f"hybrid=false needs embeddings, and {cause}. Leave hybrid out.")
        inquiry = engine.inquiry(text, repos)
        keeps = PathFilter((f"/{folder}",) if folder else ()).matches
        answer = await inquiry.answer(keeps, min(m or limit, _MOST_RESULTS), by_words=hybrid)
        warnings = [f"still indexing: {answer.progress}"] if answer.behind else answer.remarks
        warnings += [answer.trouble] if answer.trouble else []
        if (answer.behind and not answer.hits) or not (hybrid or answer.with_vectors or not warnings):
            raise NotReady(f"{'; '.join(warnings)}. Ask again soon, or use `search`, which answers from live text.")
        engine_name, folders = "hybrid" if hybrid else "vector", {repo.name: repo.root for repo in repos}
        results, room = list[Result](), self._settings.max_result_chars
        for hit, score, lines in zip(answer.hits, answer.scores, answer.lines, strict=True):
            start, end = (hit.spans[0].start, hit.spans[0].end) if hit.spans else (1, 1)
            content = "\n".join(clip(line, width=500) for line in lines[start - 1 : end])
            room -= len(content) + 200
            if room < 0 and results:
                warnings.append(f"cut to {len(results)} results by max_result_chars")
                break
            file = printable(hit.path if len(repos) == 1 else str(folders[hit.repo] / hit.path))
            place = {"file_path": file, "line_number": start, "start_line": start, "end_line": end}
            results.append({**place, "content": content, "score": round(score, 4), "match_type": engine_name})
        warning = {"warning": "; ".join(warnings)} if warnings else {}
        return {
            **warning,
            "results": results,
            "total": len(results),
            "query": text,
            "path": path,
            "engine": engine_name,
        }

    async def index_semantic(self, path: str) -> Result:
        repo, engine, started = self._repo(path), await self._engine(), time.perf_counter()
        tokens = engine.project(repo).tokens
        project = await engine.build(repo, current_call().progress)
        files, chunks = project.counts
        duration = round((time.perf_counter() - started) * 1000, 2)
        return {
            "file_count": files,
            "chunk_count": chunks,
            "duration_ms": duration,
            "total_tokens": project.tokens - tokens,
        }

    async def status_semantic(self, path: str = "") -> Result:
        engine = await self._engine()
        saved = await to_thread.run_sync(engine.pruning().folders)

        def status(folder: Path) -> Result:
            project = engine.projects.get(folder)
            files, chunks = project.counts if project else (0, 0)
            return {
                "files": files,
                "chunks": chunks,
                "watching": bool(project and project.watching),
                "project": _shown(folder),
                "disk_cache": True if os.fsencode(folder) in saved else None,
                "error": (project and project.vectors and project.vectors.trouble) or engine.store.problem or None,
                "summary": project.describe() if project else "not loaded",
            }

        return status(self._repo(path).root) if path else {"projects": [status(folder) for folder in engine.projects]}

    async def watch_start_semantic(self, path: str) -> Result:
        if current_call().waits:
            raise BadInput("A watch would end with this command. Run `grepmux index`, or call this on a server.")
        project = (await self._engine()).project(self._repo(path))
        message = "Already watching" if project.watching else "Watching for changes"
        project.watch()
        return {"path": _shown(project.repo.root), "watching": True, "message": message}

    async def watch_stop_semantic(self, path: str = "") -> Result:
        projects = (await self._engine()).projects
        if not path:
            return {
                "stopped": True,
                "projects_stopped": [_shown(at) for at in projects if projects[at].stop_watching()],
            }
        folder = self._repo(path).root
        was = folder in projects and projects[folder].stop_watching()
        return {"stopped": True, "project": _shown(folder), "message": "Stopped watching" if was else "Not watching"}

    async def invalidate_worktree_cache(self, paths: Sequence[str]) -> Result:
        started, engine, refusal, entries = time.perf_counter(), await self._engine(), self._refusal(), []
        for path in [] if refusal else paths:
            entry = {"path": path, "cache_dir": _shown(engine.store.path.parent), "alias_removed": False}
            entry |= {"cache_deleted": False, "bytes_reclaimed": 0, "error": None}
            try:
                entry |= await self._invalidate(engine, path)
            except GrepmuxError as error:
                entry["error"] = str(error)
            entries.append(entry)
        return {
            "paths_cleaned": sum(entry["alias_removed"] for entry in entries),
            "bytes_reclaimed": sum(entry["bytes_reclaimed"] for entry in entries),
            "entries": entries,
            "refused_reason": refusal,
            "_meta": _meta("invalidate_worktree_cache", started),
        }

    async def prune_orphans(self, dry_run: bool = True) -> Result:
        started, engine = time.perf_counter(), await self._engine()
        refusal, pruning, cache = "" if dry_run else self._refusal(), engine.pruning(), _shown(engine.store.path)
        examined = len(await to_thread.run_sync(pruning.folders))
        orphans = await to_thread.run_sync(pruning.orphans)
        deleting = not dry_run and not refusal
        failed = deleting and bool(orphans) and not await to_thread.run_sync(pruning.delete, orphans)
        deleted = orphans if deleting and not failed else []
        return {
            "dry_run": not deleting,
            "dirs_examined": examined,
            "orphans": [
                {"path": cache, "reason": reason, "bytes": size, "project_path": folder and _shown(folder)}
                for folder, reason, _, size in orphans
            ],
            "skipped_active": [_shown(folder) for folder in pruning.loaded],
            "deleted_dirs": sum(orphan.folder is not None for orphan in deleted),
            "reclaimed_bytes": sum(orphan.size for orphan in deleted),
            "failures": [{"path": cache, "error": engine.store.problem}] if failed else [],
            "refused_reason": refusal,
            "_meta": _meta("prune_orphans", started),
        }

    async def diagnostics(self) -> Result:
        activity, projects = self._activity, (await self._engine()).projects
        return {
            "pid": os.getpid(),
            "uptime_seconds": round(time.time() - activity.since, 2),
            "transport": current_call().transport,
            "worker_max_threads": int(to_thread.current_default_thread_limiter().total_tokens),
            "active_job_count": len(activity.running),
            "recent_job_count": len(activity.recent),
            "loaded_project_count": len(projects),
            "loaded_projects": [{"path": _shown(at), "watching": one.watching} for at, one in projects.items()],
            "active_jobs": list(map(_job, activity.running)),
            "recent_jobs": list(map(_job, activity.recent)),
            # Work outlives its caller by design here, so none is ever abandoned.
            "timeout_abandonment_summary": dict.fromkeys(
                ("abandoned_count", "finished_after_abandon_count", "failed_after_abandon_count"), 0
            ),
        }

    async def _invalidate(self, engine: "Engine", path: str) -> Result:
        # A worktree that is already removed can only be known by its name.
        gone = os.path.isabs(path) and "\0" not in path and not os.path.lexists(path)
        if gone:
            folder = Path(os.path.realpath(path))
        else:
            repo, inner = self._services.locate(path)
            folder = repo.root / inner
        await engine.forget(folder)
        pruning = engine.pruning()
        if (share := await to_thread.run_sync(pruning.share_of, os.fsencode(folder))) is None:
            return {}
        if not await to_thread.run_sync(pruning.delete, [share]):
            raise Unavailable(engine.store.problem)
        return {"alias_removed": True, "cache_deleted": bool(share.keys), "bytes_reclaimed": share.size}

    def _repo(self, path: str) -> Repo:
        return self._services.locate(path)[0]

    def _refusal(self) -> str:
        call = current_call()
        if not call.may_delete:
            return "Nothing is deleted over HTTP. Run `grepmux prune --execute` on the server."
        if not call.waits and not self._settings.allow_delete:
            return "Deleting is off. Set allow_delete on this backend, or run `grepmux prune --execute`."
        return ""


async def _run(handler: Callable[..., Awaitable[Result]], arguments: dict[str, Any]) -> ToolResult:
    try:
        result = await handler(**arguments)
    except Exception as raised:
        if not isinstance(error := sole_error(raised), GrepmuxError):
            raise
        # Returned and not raised: lgrep's clients read `error`, and an embedder's trouble must not pause questions.
        return ToolResult(json.dumps({"error": str(error)}), is_error=True)
    return ToolResult(json.dumps(result, ensure_ascii=False), empty=result.get("results") == [])


def _shown(folder: Path | bytes) -> str:
    return printable(os.fsdecode(folder))


def _meta(tool: str, started: float) -> Result:
    return {"tool": tool, "timing_ms": round((time.perf_counter() - started) * 1000, 2), **_SAVINGS}


def _job(work: Work) -> Result:
    return {
        "id": f"job-{work.number:08d}",
        "kind": work.kind,
        "caller": "background",
        "project": _shown(work.folder),
        "status": work.status,
        "created_at": work.started,
        "started_at": work.started,
        "finished_at": work.finished,
        "age_ms": round((time.time() - work.started) * 1000, 2),
        "duration_ms": work.finished and round((work.finished - work.started) * 1000, 2),
        "abandoned": False,
        "error": work.error,
    }
