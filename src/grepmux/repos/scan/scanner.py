"""The one place that decides which files a local repository has, and finds text in them."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import anyio

from grepmux.api import Counts, Jobs, Query, Repo, Span, Unavailable
from grepmux.kit.children import ChildProcesses
from grepmux.repos.scan.census import CensusKeeper
from grepmux.repos.scan.engine import Engine, Walk, batches
from grepmux.repos.scan.gitgrep import INSTALL_RIPGREP, GitGrep
from grepmux.repos.scan.probes import UTF16_BOMS, binary_among, is_regular, matching_lines, read_part
from grepmux.repos.scan.ripgrep import Ripgrep

_LARGE_TREE = 1000


class TextScanner:
    """Implements `Scanner`: the configured `rg`, else the one on PATH, else git."""

    def __init__(self, children: ChildProcesses, jobs: Jobs, binary: str | None = None) -> None:
        self._children = children
        self._binary = binary
        self._census = CensusKeeper(jobs)
        self._found: Engine | None = None
        # Two queues, so that a call that has done its scan is not sent to the back to fetch its lines.
        self._scans = anyio.Semaphore(max(3, min(8, os.cpu_count() or 1)))
        self._fetches = anyio.Semaphore(3)

    async def program(self) -> tuple[str, str]:
        return self._engine.binary, await self._engine.describe()

    async def files(self, repo: Repo, *, ignored: bool = False) -> list[str]:
        _require_folder(repo)
        return await self._engine.files(Walk.of(repo, ignored))

    async def count(
        self,
        repo: Repo,
        query: Query,
        *,
        ignored: bool = False,
        within: Sequence[str] = (),
        only: Sequence[str] | None = None,
    ) -> Counts:
        _require_folder(repo)
        if only is not None:
            return await self._count_in(repo, query, only)
        counts = await self._engine.count(Walk.of(repo, ignored, within), query)
        listing = partial(self.files, repo, ignored=ignored)
        if counts.lines and self._engine.reads_utf16 and max(counts.searched or 0, len(counts.lines)) > _LARGE_TREE:
            # Hits in a large tree do not wait for a second walk just to count its links.
            known = self._census.at_hand(repo.root, ignored, listing)
            return replace(counts, searched=None, skipped={"links": known.links} if known else None)
        census = await self._census.of(repo.root, ignored, listing)
        if not self._engine.reads_utf16:
            wide = await anyio.to_thread.run_sync(lambda: matching_lines(repo.root, census.utf16, query))
            counts = replace(counts, lines={**counts.lines, **{path: len(spans) for path, spans in wide.items()}})
        skipped = {"links": census.links}
        if counts.lines:
            return replace(counts, searched=None, skipped=skipped)
        skipped["binary"] = await anyio.to_thread.run_sync(lambda: census.binary)
        visited = census.size if counts.searched is None or within else counts.searched
        return replace(counts, searched=max(0, visited - skipped["binary"]), skipped=skipped)

    async def lines(self, repo: Repo, query: Query, paths: Sequence[str], most: int) -> dict[str, list[Span]]:
        found, readable = await self._split(repo, query, paths)
        found = {path: spans[:most] for path, spans in found.items()}
        for batch in batches(readable):
            found |= await self._engine.lines(repo, query, batch, most)
        for path in binary_among(repo.root, list(found)):
            del found[path]
        return found

    async def _count_in(self, repo: Repo, query: Query, paths: Sequence[str]) -> Counts:
        found, readable = await self._split(repo, query, paths)
        lines = {path: len(spans) for path, spans in found.items()}
        for batch in batches(readable):
            lines |= await self._engine.count_in(repo, query, batch)
        binary = binary_among(repo.root, lines)
        return Counts({path: count for path, count in lines.items() if path not in binary})

    async def _split(self, repo: Repo, query: Query, paths: Sequence[str]) -> tuple[dict[str, list[Span]], list[str]]:
        """The matches in those of `paths` that the program cannot decode, and the files that are left for it."""
        regular = [path for path in paths if is_regular(repo.root, path)]
        if self._engine.reads_utf16:
            return {}, regular
        wide = {path for path in regular if read_part(f"{repo.root}/{path}", 2) in UTF16_BOMS}
        found = await anyio.to_thread.run_sync(matching_lines, repo.root, wide, query)
        return found, [path for path in regular if path not in wide]

    @property
    def _engine(self) -> Engine:
        # The fallback is not kept, so that installing ripgrep takes effect without a restart.
        if self._found is None:
            if rg := shutil.which(os.path.expanduser(self._binary or "rg")):
                self._found = Ripgrep(os.path.abspath(rg), self._children, self._scans, self._fetches)
            elif self._binary:
                raise Unavailable(f"there is no program '{self._binary}'. Point `binary` at rg, or leave it out.")
            elif git := shutil.which("git"):
                return GitGrep(os.path.abspath(git), self._children, self._scans)
            else:
                raise Unavailable(f"neither rg nor git is on PATH. {INSTALL_RIPGREP}")
        return self._found


def _require_folder(repo: Repo) -> None:
    if not os.path.isdir(repo.root):
        raise Unavailable(f"the folder of {repo.name} ({repo.root}) is gone. Restore it, or change the roots.")
