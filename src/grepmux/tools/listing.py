"""The `list` tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grepmux.api import (
    BadInput,
    Definition,
    GrepmuxError,
    PathFilter,
    State,
    Tool,
    ToolResult,
    Unavailable,
    object_schema,
    parameter,
    printable,
)
from grepmux.host.running import Report
from grepmux.repos.gitfiles import head_commit
from grepmux.search.cursor import Shape
from grepmux.search.scope import Scope
from grepmux.tools.entries import LOCAL, Entries, Entry, list_entries
from grepmux.tools.excerpts import text_of
from grepmux.tools.layout import span_json
from grepmux.tools.outlines import outline_lines, outline_spans
from grepmux.tools.paging import cursor_at, place_of, window
from grepmux.tools.shared import (
    LIMIT,
    PAGING,
    PATH,
    REPO,
    budget_of,
    counted,
    header,
    json_path,
    location,
    next_page,
    path_filter,
    reports_json,
    shape_of,
    size_of,
    to_json,
    verdict,
)
from grepmux.tools.targets import Part, Target

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

DESCRIPTION = (
    "See what is there. With no path: the repositories and their top level. With a folder or a glob (`**/*config*`): "
    "its files. With outline=true: each file's classes and functions, with lines and signatures, "
    "at a fraction of the cost of reading it."
)
SCHEMA = object_schema({"path": PATH, "outline": parameter("boolean"), "repo": REPO, "limit": LIMIT, **PAGING})
_ENTRIES_A_PAGE = 1000
_OUTLINES_A_PAGE = 50
_PROJECTS_SHOWN = 60


@dataclass
class _Page:
    rows: list[tuple[Entry, list[Any]]]
    """Each entry with its part of an outline: lines of text, or JSON spans."""
    cursor: str | None


def tool(gateway: "Gateway") -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        shape, outline, cursor = shape_of(arguments), arguments.get("outline", False), arguments.get("cursor")
        paths, scope = await _read_scope(gateway, arguments.get("path", ""), arguments.get("repo"))
        overview = not arguments.get("path") and not outline
        found = await list_entries(gateway, scope, paths, collapse=overview or not (outline or shape.json))
        repos = await _repositories(gateway, scope, found) if overview else []
        if not any(report.state in (State.OK, State.PARTIAL, State.INDEXING) for report in found.reports):
            trouble = "; ".join(map(str, found.reports))
            raise Unavailable(f"Nothing could be listed. {trouble}") if trouble else gateway.scopes.no_root()
        preface = "" if shape.json or cursor else _repositories_text(repos)
        if outline:
            page = await _outline_page(gateway, found, shape, cursor)
        else:
            costs = (
                (lambda e: 90 + len(e.repo) + size_of(e.path)) if shape.json else lambda e: size_of(_line(gateway, e))
            )
            shown = window(
                found.rows, costs, budget_of(shape) - size_of(preface), cursor, shape.limit or _ENTRIES_A_PAGE
            )
            page = _Page([(entry, []) for entry in found.rows[shown.start : shown.end]], shown.cursor)
        complete = all(report.whole for report in found.reports)
        text = _as_json(found, page, repos) if shape.json else _as_text(gateway, paths, found, page, preface, outline)
        return ToolResult(text, empty=not found.rows and not repos, complete=complete)

    return Tool("list", DESCRIPTION, SCHEMA, run)


async def _read_scope(gateway: "Gateway", path: str, repo: str | None) -> tuple[PathFilter, Scope]:
    """`path` may be a location as replies print it: `far:src`."""
    paths, named = path_filter(path, gateway.roots)
    name, colon, rest = path.rpartition(":")
    if colon and not (repo or named) and "," not in path:
        try:
            return PathFilter.parse(rest), await gateway.scopes.resolve(name)
        except BadInput:
            pass  # Then it is a file's name.
    return paths, await gateway.scopes.resolve(repo or named)


async def _repositories(gateway: "Gateway", scope: Scope, found: Entries) -> list[dict[str, Any]]:
    repos = [
        {
            "name": repo.name,
            "default": repo in gateway.roots,
            "revision": repo.revision or head_commit(repo.root),
            "backend": None,
        }
        for repo in scope.local
    ]
    identities = gateway.scopes.identities
    catalogs = {} if scope.named else await identities.catalogs(identities.remotes)
    for running in (running for running in identities.remotes if running.name in catalogs):
        found.reports.append(catalogs[running.name].report)
        for project in catalogs[running.name].value or ():
            name = identities.public_name(running, project.name)
            if scope.local_named(name) is None:
                repos.append(
                    {"name": name, "default": project.default, "revision": project.revision, "backend": running.name}
                )
    return repos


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


async def _outline_page(gateway: "Gateway", found: Entries, shape: Shape, cursor: str | None) -> _Page:
    (start, inner), budget = place_of(cursor, found.rows), budget_of(shape)
    page = _Page([], None)
    for position in range(start, len(found.rows)):
        entry = found.rows[position]
        budget -= size_of(entry.path) + len(entry.repo) + (80 if shape.json else 2)
        if page.rows and (budget <= 0 or len(page.rows) >= (shape.limit or _OUTLINES_A_PAGE)):
            return _Page(page.rows, cursor_at(found.rows, position))
        definitions = await _definitions(gateway, found, entry)
        rows: list[Any] = [*map(span_json, outline_spans(definitions))] if shape.json else [*outline_lines(definitions)]
        first = last = inner if position == start else 0
        while last < len(rows):
            budget -= size_of(to_json(rows[last]) if shape.json else rows[last])
            if budget < 0 and (page.rows or last > first):
                # A file is split only if it does not fit on a page of its own.
                shown, rest = (page.rows, 0) if page.rows else ([(entry, rows[first:last])], last)
                return _Page(shown, cursor_at(found.rows, position, rest))
            last += 1
        page.rows.append((entry, rows[first:last]))
    return page


async def _definitions(gateway: "Gateway", found: Entries, entry: Entry) -> Sequence[Definition]:
    place = found.places[entry.repo]
    if place.remote is None:
        parsed = (await gateway.index(place.repo).outlines([entry.path])).get(entry.path)
        if parsed is not None:
            return parsed.definitions
    try:
        text = await text_of(gateway, Target(place.name, place.repo, entry.path, Part(), place.remote))
    except GrepmuxError as error:
        if not isinstance(error, BadInput):
            found.reports.append(Report(place.remote.name if place.remote else LOCAL, State.PARTIAL, str(error)))
        return ()
    if place.remote is None or text is None:
        found.reports.append(Report(LOCAL, State.PARTIAL, f"{printable(entry.path)} is too large to parse"))
        return ()
    return (await gateway.parse(entry.path, text)).definitions


def _line(gateway: "Gateway", entry: Entry) -> str:
    place = location(entry.repo, entry.path, gateway.roots)
    return place if entry.files is None else f"{place}  ({counted(entry.files, 'file')})"


def _as_text(gateway: "Gateway", paths: PathFilter, found: Entries, page: _Page, preface: str, outline: bool) -> str:
    files = counted(sum(entry.files or not entry.path.endswith("/") for entry in found.rows), "file")
    unsized = sum(entry.path.endswith("/") and entry.files is None for entry in found.rows)
    size = f"{files}, {counted(unsized, 'folder')}" if unsized else files
    if not found.rows and paths:
        size = "the path selects no file. A folder counts from the top; `**/name` finds one at any depth"
    part = f"{len(page.rows)} of {len(found.rows)} entries" if len(page.rows) < len(found.rows) else ""
    title = f"{printable(str(paths))[:80] or 'top level'}: {size}" if found.places else "repositories"
    top = header(title, part, verdict(found.reports), next_page(page.cursor))
    blocks = ["\n".join([_line(gateway, entry), *lines]) for entry, lines in page.rows]
    return "\n\n".join(filter(None, [f"{top}\n{preface}".rstrip(), ("\n\n" if outline else "\n").join(blocks)]))


def _as_json(found: Entries, page: _Page, repos: Sequence[dict[str, Any]]) -> str:
    hits = []
    for entry, spans in page.rows:
        remote = found.places[entry.repo].remote
        hit = {"repo": entry.repo, "path": json_path(entry.path), "backends": [remote.name if remote else LOCAL]}
        hits.append({**hit, "spans": spans, **({} if entry.files is None else {"files": entry.files})})
    complete = all(report.whole for report in found.reports)
    reply = {"mode": "list", "complete": complete, "cursor": page.cursor, "backends": reports_json(found.reports)}
    return to_json({**reply, **({"repos": repos} if repos else {}), "hits": hits})
