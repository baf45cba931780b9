"""The `list` tool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from grepmux.api import (
    BadInput,
    Definition,
    GrepmuxError,
    PathFilter,
    Repo,
    State,
    Tool,
    ToolResult,
    Unavailable,
    object_schema,
    parameter,
    printable,
)
from grepmux.host.running import Report
from grepmux.query.shape import Shape
from grepmux.render.hits import span_json
from grepmux.render.outlines import outline_lines, outline_spans
from grepmux.render.paging import cursor_at, place_of, window
from grepmux.render.text import (
    budget_of,
    counted,
    header,
    json_path,
    next_page,
    reports_json,
    size_of,
    to_json,
    verdict,
)
from grepmux.repos.locations import location, path_filter
from grepmux.repos.repositories import Repositories
from grepmux.repos.repository import Repository
from grepmux.repos.selection import Selection
from grepmux.tools.entries import Listed, ListedPath, list_paths
from grepmux.tools.excerpts import definitions_of
from grepmux.tools.parameters import LIMIT, PAGING, PATH, REPO

DESCRIPTION = (
    "See what is there. With no path: the repositories and their top level. With a folder or a glob (`**/*config*`): "
    "its files. With outline=true: each file's classes and functions, with lines and signatures, "
    "at a fraction of the cost of reading it."
)
SCHEMA = object_schema({"path": PATH, "outline": parameter("boolean"), "repo": REPO, "limit": LIMIT, **PAGING})
_ENTRIES_A_PAGE = 1000
_OUTLINES_A_PAGE = 50
_PROJECTS_SHOWN = 60


@dataclass(frozen=True, slots=True)
class _Page:
    rows: list[tuple[ListedPath, list[Any]]]
    """Each path with its part of an outline: lines of text, or JSON spans."""
    cursor: str | None
    troubles: Sequence[Report] = ()


def tool(repositories: Repositories) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        shape, outline, cursor = Shape.of(arguments), arguments.get("outline", False), arguments.get("cursor")
        paths, selection = await _read_path(repositories, arguments.get("path", ""), arguments.get("repo"))
        overview, roots = not arguments.get("path") and not outline, repositories.roots
        found = await list_paths(repositories, selection, paths, collapse=overview or not (outline or shape.json))
        repos, catalogs = await _overview(repositories, selection) if overview else ([], [])
        reports = [*found.reports, *catalogs]
        if not any(report.state in (State.OK, State.PARTIAL, State.INDEXING) for report in reports):
            trouble = "; ".join(map(str, reports))
            raise Unavailable(f"Nothing could be listed. {trouble}") if trouble else repositories.no_root()
        preface = "" if shape.json or cursor else _repositories_text(repos)

        def cost(entry: ListedPath) -> int:
            return 90 + len(entry.repo) + size_of(entry.path) if shape.json else size_of(_line(roots, entry))

        if outline:
            page = await _outline_page(found, shape, cursor)
        else:
            shown = window(
                found.rows, cost, budget_of(shape) - size_of(preface), cursor, shape.limit or _ENTRIES_A_PAGE
            )
            page = _Page([(entry, []) for entry in found.rows[shown.start : shown.end]], shown.cursor)
        found = replace(found, reports=[*reports, *page.troubles])
        text = _as_json(found, page, repos) if shape.json else _as_text(roots, paths, found, page, preface, outline)
        return ToolResult(text, empty=not found.rows and not repos, complete=all(r.whole for r in found.reports))

    return Tool("list", DESCRIPTION, SCHEMA, run)


async def _read_path(repositories: Repositories, path: str, repo: str | None) -> tuple[PathFilter, Selection]:
    """`path` may be a location as replies print it: `far:src`."""
    paths, named = path_filter(path, repositories.roots)
    name, colon, rest = path.rpartition(":")
    if colon and not (repo or named) and "," not in path:
        try:
            return PathFilter.parse(rest), await repositories.select(name)
        except BadInput:
            pass  # Then it is a file's name.
    return paths, await repositories.select(repo or named)


async def _overview(repositories: Repositories, selection: Selection) -> tuple[list[dict[str, Any]], list[Report]]:
    """Every repository that `repo` can name, and how the catalogs fared."""
    roots, projects = repositories.roots, repositories.projects
    repos = [
        {
            "name": own.name,
            "default": not selection.named or own.repo in roots,
            "revision": own.revision,
            "backend": None,
        }
        for own in selection.local
    ]
    catalogs = {} if selection.named else await projects.catalogs(projects.backends)
    for running in (running for running in projects.backends if running.name in catalogs):
        for project in catalogs[running.name].value or ():
            if (name := projects.public_name(running, project.name)) not in selection.local_by_name:
                repos.append(
                    {"name": name, "default": project.default, "revision": project.revision, "backend": running.name}
                )
    return repos, [outcome.report for outcome in catalogs.values()]


def _repositories_text(repos: Sequence[dict[str, Any]]) -> str:
    by_backend: dict[str | None, list[str]] = {}
    for repo in repos:
        revision = f" ({repo['revision'][:7]})" if repo["revision"] and repo["backend"] is None else ""
        only_named = " (only when named)" if repo["backend"] and not repo["default"] else ""
        by_backend.setdefault(repo["backend"], []).append(repo["name"] + revision + only_named)
    lines = []
    for backend, names in by_backend.items():
        rest = f", and {len(names) - _PROJECTS_SHOWN} more (format=json)" if len(names) > _PROJECTS_SHOWN else ""
        lines.append(f"{backend or 'local'} repositories: {printable(', '.join(names[:_PROJECTS_SHOWN]))}{rest}")
    return "\n".join(lines)


async def _outline_page(found: Listed, shape: Shape, cursor: str | None) -> _Page:
    (start, inner), budget = place_of(cursor, found.rows), budget_of(shape)
    troubles: list[Report] = []
    page = _Page([], None, troubles)
    for position in range(start, len(found.rows)):
        entry = found.rows[position]
        budget -= size_of(entry.path) + len(entry.repo) + (80 if shape.json else 2)
        if page.rows and (budget <= 0 or len(page.rows) >= (shape.limit or _OUTLINES_A_PAGE)):
            return replace(page, cursor=cursor_at(found.rows, position))
        definitions = await _definitions(found.repositories[entry.repo], entry.path, troubles)
        rows: list[Any] = [*map(span_json, outline_spans(definitions))] if shape.json else [*outline_lines(definitions)]
        first = last = inner if position == start else 0
        while last < len(rows):
            budget -= size_of(to_json(rows[last]) if shape.json else rows[last])
            if budget < 0 and (page.rows or last > first):
                # A file is split only if it does not fit on a page of its own.
                shown, rest = (page.rows, 0) if page.rows else ([(entry, rows[first:last])], last)
                return _Page(shown, cursor_at(found.rows, position, rest), troubles)
            last += 1
        page.rows.append((entry, rows[first:last]))
    return page


async def _definitions(repository: Repository, path: str, troubles: list[Report]) -> Sequence[Definition]:
    try:
        definitions = await definitions_of(repository, path)
    except BadInput:
        return ()  # A binary file defines nothing.
    except GrepmuxError as error:
        troubles.append(Report(repository.source, State.PARTIAL, str(error)))
        return ()
    if definitions is None:
        troubles.append(
            Report(
                repository.source, State.PARTIAL, f"{printable(path)} is not parsed: it is too large, or has no grammar"
            )
        )
    return definitions or ()


def _line(roots: Sequence[Repo], entry: ListedPath) -> str:
    place = location(entry.repo, entry.path, roots)
    return place if entry.files is None else f"{place}  ({counted(entry.files, 'file')})"


def _as_text(roots: Sequence[Repo], paths: PathFilter, found: Listed, page: _Page, preface: str, outline: bool) -> str:
    files = counted(sum(entry.files or not entry.path.endswith("/") for entry in found.rows), "file")
    unsized = sum(entry.path.endswith("/") and entry.files is None for entry in found.rows)
    size = f"{files}, {counted(unsized, 'folder')}" if unsized else files
    if not found.rows and paths:
        size = "the path selects no file. A folder counts from the top; `**/name` finds one at any depth"
    part = f"{len(page.rows)} of {len(found.rows)} entries" if len(page.rows) < len(found.rows) else ""
    title = f"{printable(str(paths))[:80] or 'top level'}: {size}" if found.repositories else "repositories"
    top = header(title, part, verdict(found.reports), next_page(page.cursor))
    blocks = ["\n".join([_line(roots, entry), *lines]) for entry, lines in page.rows]
    return "\n\n".join(filter(None, [f"{top}\n{preface}".rstrip(), ("\n\n" if outline else "\n").join(blocks)]))


def _as_json(found: Listed, page: _Page, repos: Sequence[dict[str, Any]]) -> str:
    hits = []
    for entry, spans in page.rows:
        hit = {"repo": entry.repo, "path": json_path(entry.path), "backends": [found.repositories[entry.repo].source]}
        hits.append({**hit, "spans": spans, **({} if entry.files is None else {"files": entry.files})})
    complete = all(report.whole for report in found.reports)
    reply = {"mode": "list", "complete": complete, "cursor": page.cursor, "backends": reports_json(found.reports)}
    return to_json({**reply, **({"repos": repos} if repos else {}), "hits": hits})
