"""What `list` lists: the files and folders of local and remote repositories, by one rule for all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import anyio

from grepmux.api import BadInput, Lister, Listing, NotFound, PathFilter, Repo, State, Unavailable, gather
from grepmux.host.running import Report, RunningBackend
from grepmux.search.scope import Scope

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

LOCAL = "local"
"""Stands where a backend's name would, for what the gateway lists itself."""
_WHOLE_FOLDER = 40
_REMOTE_PROJECTS = 20


class Entry(NamedTuple):
    repo: str
    path: str
    """A folder's ends in `/`."""
    files: int | None = None
    """In a folder, where that is known."""


@dataclass(frozen=True, slots=True)
class Place:
    """A repository to list."""

    name: str
    repo: Repo
    remote: RunningBackend | None = None


@dataclass
class Entries:
    places: dict[str, Place] = field(default_factory=dict)
    rows: list[Entry] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)


async def list_entries(gateway: "Gateway", scope: Scope, paths: PathFilter, *, collapse: bool) -> Entries:
    """With `collapse`, a large folder gives its own files and subfolders in place of all that is below it."""
    found = Entries(reports=list(scope.gaps))
    found.places = {repo.name: Place(repo.name, repo) for repo in scope.local}
    if scope.named or paths:
        await _add_remote_places(gateway, scope, found)

    async def rows_of(place: Place) -> list[Entry]:
        if place.remote is not None:
            return await _remote_rows(place, paths, found.reports, collapse=collapse)
        with anyio.move_on_after(gateway.config.deadline):
            try:
                files = await gateway.scanner().files(place.repo)
            except Unavailable as error:
                found.reports.append(Report(LOCAL, State.FAILED, str(error)))
                return []
            found.reports.append(Report(LOCAL, State.OK))
            return await anyio.to_thread.run_sync(partial(_rows, place.name, files, paths, collapse=collapse))
        found.reports.append(Report(LOCAL, State.TIMED_OUT, f"timed out ({gateway.config.deadline:g} s)"))
        return []

    found.rows = [row for rows in await gather(rows_of, found.places.values()) for row in rows]
    found.reports = sorted(set(found.reports), key=lambda report: (report.name != LOCAL, report.name, report.detail))
    return found


async def _add_remote_places(gateway: "Gateway", scope: Scope, found: Entries) -> None:
    """A project that is mapped onto a root is left to the working tree."""
    identities = gateway.scopes.identities
    remotes = [running for running in identities.remotes if running.name in scope.remote]
    catalogs = {} if scope.named else await identities.catalogs(remotes)
    for running in remotes:
        projects = scope.remote[running.name]
        if outcome := catalogs.get(running.name):
            projects = [Repo(project.name) for project in outcome.value or () if project.default]
            found.reports.append(outcome.report)
        if len(projects) > _REMOTE_PROJECTS:
            detail = f"listed {_REMOTE_PROJECTS} of its {len(projects)} projects; choose with repo"
            found.reports.append(Report(running.name, State.PARTIAL, detail))
        for project in projects[:_REMOTE_PROJECTS]:
            name = identities.public_name(running, project.name) + (f"@{project.ref}" if project.ref else "")
            found.places.setdefault(name, Place(name, project, running))


async def _remote_rows(place: Place, paths: PathFilter, reports: list[Report], *, collapse: bool) -> list[Entry]:
    running, lister = place.remote, place.remote.backend if place.remote else None
    assert running is not None
    if not isinstance(lister, Lister):
        reports.append(Report(running.name, State.PARTIAL, "cannot list files"))
        return []
    folders = _folders(paths)

    async def fetch() -> tuple[Listing, bool]:
        if collapse and folders is not None and len(folders) == 1 and not paths.excludes:
            try:
                return await lister.entries(place.repo, folders[0].rstrip("/")), True
            except NotFound:
                if not paths:
                    raise
        return await lister.files(place.repo, paths), False

    outcome = await running.attempt(fetch)
    if outcome.value is None:
        if isinstance(outcome.error, BadInput) and place.repo.ref:
            outcome.unwrap()
        reports.append(outcome.report)
        return []
    listing, is_one_level = outcome.value
    reports.append(Report(running.name, State.PARTIAL if listing.missing else State.OK, listing.missing))
    if is_one_level:
        return sorted(Entry(place.name, path) for path in listing.paths)
    return _rows(place.name, listing.paths, paths, collapse=collapse)


def _folders(paths: PathFilter) -> list[str] | None:
    """The folders that the filter names, each ending in `/`, or `""` for the top; None if it has a glob."""
    if any(char in pattern for pattern in paths.includes for char in "*?"):
        return None
    return [pattern.strip("/") + "/" for pattern in paths.includes] or [""]


def _rows(repo: str, files: Sequence[str], paths: PathFilter, *, collapse: bool) -> list[Entry]:
    kept = [path for path in files if paths.matches(path)] if paths else files
    folders = _folders(paths)
    if not collapse or folders is None or (paths and len(kept) <= _WHOLE_FOLDER):
        return [Entry(repo, path) for path in sorted(kept)]
    below: Counter[str] = Counter()
    for path in kept:
        start = max((len(folder) for folder in folders if path.startswith(folder)), default=len(path))
        below[path[: path.find("/", start) + 1] or path] += 1
    return [Entry(repo, path, count if path.endswith("/") else None) for path, count in sorted(below.items())]
