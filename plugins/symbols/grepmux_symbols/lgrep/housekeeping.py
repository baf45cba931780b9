"""The tools that build, list and clear indexes. No look-up in a folder needs any of them first."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import anyio

from grepmux.api import CodeIndex, Services, Snapshot, StaleIndex, Unavailable, current_call
from grepmux.kit.gaps import files
from grepmux_symbols.lgrep.copies import KEY_PREFIX, Copies
from grepmux_symbols.lgrep.results import Result
from grepmux_symbols.lgrep.scopes import Scope, Scopes
from grepmux_symbols.settings import SymbolsSettings

_FILES_A_STEP = 100
_PROGRESS_SECONDS = 1.0


class _Tally(NamedTuple):
    digest: str
    symbols: int
    occurrences: int


class Housekeeping:
    def __init__(self, services: Services, settings: SymbolsSettings, scopes: Scopes, copies: Copies) -> None:
        self._services, self._settings, self._scopes, self._copies = services, settings, scopes, copies
        self._reported: dict[str, Mapping[str, _Tally]] = {}
        """By folder, its files at the last call. The index runs ahead of calls, so `unchanged` means since then."""
        self._downloading = anyio.Lock()

    async def index_symbols_folder(self, path: str, max_files: int, incremental: bool) -> Result:
        scope = await self._scopes.of(path)
        before = self._reported.get(scope.label, {}) if incremental else {}
        tallies, left_out = await _tally(scope, before)
        self._reported[scope.label] = tallies
        unchanged = sum(before.get(file) == tally for file, tally in tallies.items())
        value = {
            "files_indexed": len(tallies) - unchanged,
            "files_skipped": unchanged,
            "files_deleted": len(before.keys() - tallies.keys()),
            "symbols_indexed": sum(tally.symbols for tally in tallies.values()),
            "occurrences_indexed": sum(tally.occurrences for tally in tallies.values()),
            "repo_path": scope.label,
        }
        return Result(value, warnings=(scope.repo.note, left_out))

    async def index_symbols_repo(self, repo: str, ref: str, max_files: int, github_token: str | None = None) -> Result:
        from grepmux_symbols.lgrep.github import Download, key_of

        repo, ref = repo.strip(), ref.strip() or "HEAD"
        key = key_of(repo, ref)
        download = Download(self._settings, repo, ref, github_token or self._settings.github_token)
        try:
            async with self._downloading:
                copy = await self._copies.make(key)
                fetched = await download.into(copy, self._services.index(copy.repo()).language_for, max_files)
        except OSError as error:
            raise Unavailable(f"The files cannot be saved ({error.strerror}). Free space in the cache.") from None
        tallies, left_out = await _tally(await self._scopes.of(key), {})
        value = {
            "files_indexed": len(tallies),
            "symbols_indexed": sum(tally.symbols for tally in tallies.values()),
            "repo": repo,
            "path": key,
            "source_files": fetched.source_files,
            "tree_truncated": fetched.tree_truncated,
            "rate_limited": fetched.rate_limited,
        }
        return Result(value, warnings=(fetched.gaps, left_out, self._copies.warning))

    async def list_repos(self) -> Result:
        roots = [str(root.root) for root in self._services.roots]
        return Result({"repos": roots + await self._copies.keys()}, "repos")

    async def invalidate_cache(self, path: str) -> Result:
        if refusal := self._refusal():
            return Result({"status": "refused", "refused_reason": refusal})
        if path.startswith(KEY_PREFIX):
            deleted = await self._copies.delete(path)
        else:
            deleted = await (await self._scopes.of(path)).index.forget()
        self._reported.clear()
        return Result({"status": "deleted" if deleted else "not_found", "refused_reason": ""})

    async def prune_symbols(self, dry_run: bool) -> Result:
        refusal = "" if dry_run else self._refusal()
        execute = not dry_run and not refusal
        in_use = [str(root.root) for root in self._services.roots]
        examined = len(in_use) + len(await self._copies.keys())
        copies = await self._copies.prune(execute=execute)
        indexes = await self._services.prune_index(execute=execute)
        stale = [
            {
                "path": item.file if isinstance(item, StaleIndex) else item.what,
                "reason": item.reason,
                "bytes": item.size,
                "repo_path": item.folder if isinstance(item, StaleIndex) else item.what,
            }
            for item in (*copies, *indexes)
        ]
        value = {
            "dry_run": not execute,
            "files_examined": examined + len(indexes),
            "stale_indexes": stale,
            "skipped_active": in_use,
            "deleted_files": len(stale) if execute else 0,
            "reclaimed_bytes": sum(item.size for item in (*copies, *indexes)) if execute else 0,
            "failures": [],
            "refused_reason": refusal,
        }
        return Result(value, "stale_indexes")

    def _refusal(self) -> str:
        """Why this caller may not delete; empty if it may."""
        call = current_call()
        if not call.may_delete:
            return "Others share this cache, so no call over HTTP deletes from it. Use `grepmux prune` on the server."
        # Whoever types a command means it. An agent needs the setting.
        return (
            ""
            if call.waits or self._settings.allow_delete
            else "Set allow_delete, or make this call with `grepmux call`."
        )


async def _tally(scope: Scope, known: Mapping[str, _Tally]) -> tuple[dict[str, _Tally], str]:
    """Index to the end. Gives the counts of each source file, and a sentence on those that were left out."""
    snapshot = await _ready(scope.index)
    paths = await scope.source_files(list(filter(scope.keeps, snapshot.digests)))
    tallies = {path: known[path] for path in paths if path in known and known[path].digest == snapshot.digests[path]}
    new = [path for path in paths if path not in tallies]
    for start in range(0, len(new), _FILES_A_STEP):
        for path, source in (await scope.index.sources(new[start : start + _FILES_A_STEP])).items():
            tallies[path] = _Tally(source.digest, len(source.parsed.definitions), len(source.parsed.references))
    reasons = Counter(
        reason for path, reason in snapshot.left_out.items() if scope.keeps(path) and scope.index.language_for(path)
    )
    left_out = ", ".join(f"{files(count)} {reason}" for reason, count in sorted(reasons.items()))
    return tallies, left_out and f"left out: {left_out}"


async def _ready(index: CodeIndex) -> Snapshot:
    while True:
        with anyio.move_on_after(_PROGRESS_SECONDS):
            return await index.ready()
        snapshot = await index.snapshot()
        done = len(snapshot.digests) + len(snapshot.left_out)
        await current_call().progress(done, done + len(snapshot.pending), "parsing")
