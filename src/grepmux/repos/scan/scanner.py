"""The one place that decides which files a local repository has, and finds text in them."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from grepmux.api import (
    Completed,
    Counts,
    FileList,
    Jobs,
    Mode,
    Query,
    Repo,
    Span,
    Unavailable,
    Unsupported,
    current_call,
)
from grepmux.kit.children import ChildProcesses
from grepmux.kit.regexes import parse
from grepmux.repos.scan.census import Census
from grepmux.repos.scan.contents import Contents
from grepmux.repos.scan.counting import count
from grepmux.repos.scan.engine import Engine, Found, trouble_in
from grepmux.repos.scan.fileset import FileSets
from grepmux.repos.scan.gitgrep import INSTALL_RIPGREP, GitGrep
from grepmux.repos.scan.narrowing import TextIndex
from grepmux.repos.scan.plan import Plan, Planner, Selection
from grepmux.repos.scan.queues import Queues
from grepmux.repos.scan.reading import Reading
from grepmux.repos.scan.ripgrep import Ripgrep
from grepmux.repos.scan.walk import apart, prefix_of


@dataclass
class _Fetch:
    """The files whose lines several tasks want at the same moment."""

    files: list[str] = field(default_factory=list)
    most: int = 0
    over: anyio.Event = field(default_factory=anyio.Event)
    found: Found | None = None


class TextScanner:
    """Implements `Scanner`: the configured `rg`, else the one on PATH, else git."""

    def __init__(self, children: ChildProcesses, jobs: Jobs, binary: str | None = None) -> None:
        self.index: TextIndex | None = None
        self._children = children
        self._binary = binary
        self._queues = Queues()
        self._sets = FileSets(children)
        self._contents = Contents()
        self._census = Census(self._contents)
        self._fetches: dict[tuple[str, Query], _Fetch] = {}
        self._found: Engine | None = None

    async def program(self) -> tuple[str, str]:
        return self._engine.binary, await self._engine.describe()

    async def listing(self, repo: Repo, *, ignored: bool = False, among: Sequence[str] | None = None) -> FileList:
        _require_folder(repo)
        among = () if among is None or "" in among else among
        return (await self._sets.afresh(self._engine, [repo], ignored, among))[0].listing

    async def files(self, repo: Repo, *, ignored: bool = False) -> list[str]:
        return list((await self.listing(repo, ignored=ignored)).paths)

    async def holds(self, repo: Repo, path: str) -> bool:
        _require_folder(repo)
        if path in (await self._sets.current(self._engine, [repo], False))[0].paths:
            return True
        return path in (await self.listing(repo, among=[path])).paths

    async def count(
        self,
        repo: Repo,
        query: Query,
        *,
        ignored: bool = False,
        within: Sequence[str] = (),
        only: Sequence[str] | None = None,
    ) -> Counts:
        named = None if only is None else {repo.name: only}
        return (await self.count_all([repo], query, ignored=ignored, within=within, only=named))[0]

    async def count_all(
        self,
        repos: Sequence[Repo],
        query: Query,
        *,
        ignored: bool = False,
        within: Sequence[str] = (),
        only: Mapping[str, Sequence[str]] | None = None,
        keeps: Callable[[str], bool] | None = None,
    ) -> list[Counts]:
        reading, selection = self._reading(query), Selection(within, keeps)
        planner = Planner(reading, self._sets, self._census, selection)
        whole = [repo for repo in repos if not (only and repo.name in only)]
        known = await self.index.narrow(whole, query) if self.index and whole and not ignored else {}
        gone = (repo for repo in repos if repo.root not in known and not os.path.isdir(repo.root))
        counts = {repo.name: Counts({}, trouble=_gone(repo)) for repo in gone}
        if repos and len(counts) == len(repos):
            raise Unavailable(_gone(repos[0]))
        for group in apart([repo for repo in repos if repo.name not in counts]):
            plans = {repo.name: Plan.for_files(repo, only[repo.name]) for repo in group if only and repo.name in only}
            for repo in group:
                if repo.name not in plans and repo.root in known:
                    plans[repo.name] = await planner.from_index(repo, known[repo.root])
            if rest := [repo for repo in group if repo.name not in plans]:
                plans.update(zip((repo.name for repo in rest), await planner.from_disk(rest, ignored), strict=True))
            counts.update(zip(plans, await count(list(plans.values()), reading, self._census, selection), strict=True))
        return [counts[repo.name] for repo in repos]

    async def lines(self, repo: Repo, query: Query, paths: Sequence[str], most: int) -> dict[str, list[Span]]:
        prefix = prefix_of(repo.root)
        files = [prefix + path for path in paths]
        found = await self._fetch_together(query, files, most)
        if troubles := {name: cause for name, cause in found.troubles.items() if not name or name in files}:
            raise Unavailable(trouble_in(prefix, troubles))
        return {path: _first(found.spans[prefix + path], most) for path in paths if found.spans.get(prefix + path)}

    async def run_ripgrep(self, arguments: Sequence[str], cwd: Path, max_output: int) -> Completed:
        if not isinstance(engine := self._engine, Ripgrep):
            raise Unsupported("this tool needs rg on PATH. Install ripgrep, or use search, which works without it.")
        return await engine.run(arguments, cwd, max_output)

    async def _fetch_together(self, query: Query, files: Sequence[str], most: int) -> Found:
        """A page asks for the lines of each of its repositories at once, and one run serves them all."""
        key = (current_call().user, query)
        is_first = key not in self._fetches
        fetch = self._fetches.setdefault(key, _Fetch())
        fetch.files += files
        fetch.most = max(fetch.most, most)
        if not is_first:
            await fetch.over.wait()
            return fetch.found or await self._fetch(query, files, most)
        try:
            try:
                await anyio.lowlevel.checkpoint()
            finally:
                del self._fetches[key]
            fetch.found = await self._fetch(query, list(dict.fromkeys(fetch.files)), fetch.most)
            return fetch.found
        finally:
            fetch.over.set()

    async def _fetch(self, query: Query, files: Sequence[str], most: int) -> Found:
        reading = self._reading(query)
        unusual = await reading.unusual(files)
        found = await reading.engine.lines(query, [file for file in files if file not in unusual], most)
        found.add(await reading.in_copies(unusual, lambda copies: reading.engine.lines(query, copies, most)))
        return found

    def _reading(self, query: Query) -> Reading:
        if query.mode is Mode.REGEX:
            parse(query.text)
        return Reading(self._engine, self._contents, query)

    @property
    def _engine(self) -> Engine:
        # The fallback is not kept, so that installing ripgrep takes effect without a restart.
        if self._found is None:
            if rg := shutil.which(os.path.expanduser(self._binary or "rg")):
                self._found = Ripgrep(os.path.abspath(rg), self._children, self._queues)
            elif self._binary:
                raise Unavailable(f"there is no program '{self._binary}'. Point `binary` at rg, or leave it out.")
            elif git := shutil.which("git"):
                return GitGrep(os.path.abspath(git), self._children, self._queues)
            else:
                raise Unavailable(f"neither rg nor git is on PATH. {INSTALL_RIPGREP}")
        return self._found


def _first(spans: Sequence[Span], most: int) -> list[Span]:
    """The spans that cover the first `most` matching lines."""
    for position, span in enumerate(spans):
        if most <= 0:
            return list(spans[:position])
        most -= span.end - span.start + 1
    return list(spans)


def _require_folder(repo: Repo) -> None:
    if not os.path.isdir(repo.root):
        raise Unavailable(_gone(repo))


def _gone(repo: Repo) -> str:
    return f"the folder of {repo.name} ({repo.root}) is gone. Restore it, or change the roots."
