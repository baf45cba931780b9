"""What `list` lists: the files and folders of local and remote repositories, by one rule for all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import anyio

from grepmux.api import BadInput, NotFound, PathFilter, State, gather
from grepmux.host.running import Report
from grepmux.repos.local import LOCAL
from grepmux.repos.repositories import Repositories
from grepmux.repos.repository import Repository
from grepmux.repos.selection import Selection

_WHOLE_FOLDER = 40
_REMOTE_PROJECTS = 20


class ListedPath(NamedTuple):
    repo: str
    path: str
    """A folder's ends in `/`."""
    files: int | None = None
    """In a folder, where that is known."""


@dataclass(frozen=True, slots=True)
class Listed:
    repositories: Mapping[str, Repository]
    rows: Sequence[ListedPath]
    reports: Sequence[Report]


async def list_paths(repositories: Repositories, selection: Selection, paths: PathFilter, *, collapse: bool) -> Listed:
    """With `collapse`, a large folder gives its own files and subfolders in place of all that is below it."""
    remotes, reports = await repositories.remotes_in(selection) if selection.named or paths else ([], [])
    if len(remotes) > _REMOTE_PROJECTS:
        detail = f"listed {_REMOTE_PROJECTS} of {len(remotes)} projects; choose with repo"
        reports.append(Report(remotes[_REMOTE_PROJECTS].source, State.PARTIAL, detail))
    chosen: dict[str, Repository] = {}
    for repository in (*selection.local, *remotes[:_REMOTE_PROJECTS]):
        chosen.setdefault(repository.name, repository)
    found = await gather(partial(_list_one, paths=paths, collapse=collapse), chosen.values())
    distinct = {*selection.gaps, *reports, *(report for _, report in found)}
    in_order = sorted(distinct, key=lambda report: (report.name != LOCAL, report.name, report.detail))
    return Listed(chosen, [row for rows, _ in found for row in rows], in_order)


async def _list_one(repository: Repository, paths: PathFilter, collapse: bool) -> tuple[list[ListedPath], Report]:
    folders, level = _folders(paths), None
    if collapse and folders is not None and len(folders) == 1 and not paths.excludes:
        level = await repository.entries(folders[0].rstrip("/"))
    # What is no folder may be a file's name.
    level = None if level and paths and isinstance(level.error, NotFound) else level
    outcome = level or await repository.files(paths)
    if (listing := outcome.value) is None:
        if isinstance(outcome.error, BadInput) and repository.repo.ref:
            outcome.unwrap()
        return [], outcome.report
    report = Report(repository.source, State.PARTIAL if listing.missing else State.OK, listing.missing)
    if level:
        return sorted(ListedPath(repository.name, path) for path in listing.paths), report
    arrange = partial(_rows, repository.name, listing.paths, paths, collapse=collapse)
    return await anyio.to_thread.run_sync(arrange), report


def _folders(paths: PathFilter) -> list[str] | None:
    """The folders that the filter names, each ending in `/`, or `""` for the top; None if it has a glob."""
    if any(char in pattern for pattern in paths.includes for char in "*?"):
        return None
    return [pattern.strip("/") + "/" for pattern in paths.includes] or [""]


def _rows(repo: str, files: Sequence[str], paths: PathFilter, *, collapse: bool) -> list[ListedPath]:
    kept = [path for path in files if paths.matches(path)] if paths else files
    folders = _folders(paths)
    if not collapse or folders is None or (paths and len(kept) <= _WHOLE_FOLDER):
        return [ListedPath(repo, path) for path in sorted(kept)]
    below: Counter[str] = Counter()
    for path in kept:
        start = max((len(folder) for folder in folders if path.startswith(folder)), default=len(path))
        below[path[: path.find("/", start) + 1] or path] += 1
    return [ListedPath(repo, path, count if path.endswith("/") else None) for path, count in sorted(below.items())]
