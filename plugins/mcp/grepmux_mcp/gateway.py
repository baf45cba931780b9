"""An upstream that is itself grepmux, asked through its unified tools. What it could not do stays in the answer."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import anyio

from grepmux.api import (
    BadInput,
    Certainty,
    GrepmuxError,
    Hit,
    Listing,
    Mode,
    NotFound,
    NotReady,
    Page,
    PathFilter,
    Project,
    Query,
    Relation,
    Repo,
    Role,
    SearchRequest,
    Span,
    State,
    Token,
    Unsupported,
    printable,
)
from grepmux_mcp.tools import text_of
from grepmux_mcp.upstream import Upstream

_FILES_A_PAGE = 100
_REPOS_A_CALL = 64
_PATHS_A_PAGE = 10_000
_MOST_PATHS = 50_000
_STATUS_SECONDS = 2
_MISREAD = re.compile(r"[,:{}\\]|^[~! ]| $")
# An error that the gateway answered with is never `Unavailable` here: it is up, and has breakers of its own.
_ERRORS = {kind.__name__: kind for kind in (BadInput, NotFound, NotReady, Unsupported)}


class RemoteGateway:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream

    async def search(self, request: SearchRequest, token: Token) -> Page:
        """The token is how many repositories are done, and the other gateway's cursor for the next ones."""
        done, cursor = token or (0, None)
        scope = {
            "repo": ",".join(map(_name_of, request.repos[done : done + _REPOS_A_CALL])),
            "path": _path_argument(request.paths),
            "limit": _FILES_A_PAGE,
            "cursor": cursor,
        }
        if request.query.mode is Mode.SYMBOL:
            reply = await self._ask("symbol", **_symbol_arguments(request.query), **scope)
        else:
            filters = {"language": request.language, "ignored": request.ignored}
            reply = await self._ask("search", **_search_arguments(request.query), **filters, **scope)
        with _understood():
            hits = [Hit(hit["repo"], hit["path"], tuple(map(_span, hit["spans"]))) for hit in reply["hits"]]
            rest = (done + _REPOS_A_CALL, None) if request.repos[done + _REPOS_A_CALL :] else None
            page = Page(hits, (done, reply["cursor"]) if reply["cursor"] else rest, *_standing(reply))
            counts = {key: reply[key] for key in ("searched", "skipped", "ruled_out") if reply.get(key) is not None}
            # Every page repeats the counts of the whole search.
            return page if cursor else replace(page, **counts)

    async def projects(self) -> Sequence[Project]:
        reply = await self._ask("list", limit=1)
        with _understood():
            return [Project(repo["name"], repo["default"], repo["revision"]) for repo in reply.get("repos", ())]

    async def read(self, repo: Repo, path: str) -> bytes:
        # Without this prefix, a path such as `other:a.py` would name another repository there.
        reply = await self._ask("read", repo=_name_of(repo), target=f"{_name_of(repo)}:{printable(path)}")
        with _understood():
            file = reply["files"][0]
            # It also takes absolute paths, frames and the names of definitions.
            is_that_file = file["repo"] == _name_of(repo) and file["path"] in (path, printable(path))
            if is_that_file and file["total_lines"] is None:
                raise Unsupported(f"{printable(path)} is too large to fetch. Use search to see its lines.")
            # The other gateway takes `a.py:10`, when it has no such file, for a part of `a.py`.
            if not is_that_file or (file["start"], file["end"]) != (1, file["total_lines"]):
                raise NotFound(f"There is no file '{printable(path)}' in {repo.name}. Use list to see the files.")
            return f"{file['text']}\n".encode() if file["end"] else b""

    async def entries(self, repo: Repo, folder: str) -> Listing:
        if not folder:
            return await self._list(repo, "")
        below, start = await self.files(repo, PathFilter((f"{folder}/",))), len(folder) + 1
        inside = (path for path in below.paths if path.startswith(f"{folder}/"))
        paths = tuple(dict.fromkeys(path[: path.find("/", start) + 1] or path for path in inside))
        if not paths and not below.missing:
            raise NotFound(f"There is no folder '{printable(folder)}' in {repo.name}. Use list to see the files.")
        return Listing(paths, below.missing)

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        return await self._list(repo, _path_argument(paths) or ".")

    async def problems(self) -> tuple[str, ...]:
        """The other gateway's backends that are not well."""
        with anyio.move_on_after(_STATUS_SECONDS):
            reply = await self._ask("status")
            with _understood():
                return tuple(f"on that gateway, {_trouble(backend)}" for backend in _troubled(reply))
        return ("One of its backends is slow to answer. Run `grepmux status` there.",)

    async def _list(self, repo: Repo, path: str) -> Listing:
        paths: list[str] = []
        cursor = None
        while True:
            reply = await self._ask("list", repo=_name_of(repo), path=path, limit=_PATHS_A_PAGE, cursor=cursor)
            with _understood():
                paths += [hit["path"] for hit in reply["hits"] if hit["repo"] == _name_of(repo)]
                if not (cursor := reply["cursor"]):
                    return Listing(tuple(paths), "; ".join(map(_trouble, _troubled(reply))))
            if len(paths) >= _MOST_PATHS:
                return Listing(tuple(paths), f"listed the first {len(paths):,} files; narrow the path")

    async def _ask(self, tool: str, **arguments: object) -> Mapping[str, Any]:
        given = {name: value for name, value in arguments.items() if value}
        if (profile := self._upstream.profile) and (lacking := profile.lacking(tool, given)):
            raise Unsupported(f"Its `{tool}` has no {lacking}. Run the same release of grepmux on both.")
        result = await self._upstream.call(tool, {**given, "format": "json"}, repeatable=True)
        text = text_of(result)
        if result.is_error:
            kind = _ERRORS.get(str((result.meta or {}).get("grepmux/error")), GrepmuxError)
            raise kind(text.removeprefix("Error: "))
        with _understood():
            return dict(json.loads(text))


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise GrepmuxError(f"Its reply cannot be read ({error!r}). Run the same release of grepmux on both.") from None


def _search_arguments(query: Query) -> dict[str, object]:
    # The argument `multiline` also lets `.` match a line end, which here is the pattern's own affair.
    text = f"(?-s){query.text}" if query.multiline and query.mode is Mode.REGEX else query.text
    case = "sensitive" if query.case_sensitive else "ignore"
    return {"query": text, "mode": query.mode.value, "case": case, "word": query.word, "multiline": query.multiline}


def _symbol_arguments(query: Query) -> dict[str, object]:
    name = ".".join((*query.qualifier, query.text))
    if anchor := query.anchor:
        if ":" in anchor.path:
            raise Unsupported("It would take a path with a colon for another repository. Give the name alone.")
        name = f"{anchor.path}:{anchor.line}" if anchor.line else f"{anchor.path}#{name}"
    if query.relation is not Relation.USES:
        return {"name": name, "show": query.relation.value, "depth": query.relation is Relation.IMPACT and query.depth}
    show = "all" if query.definitions and query.references else "references" if query.references else "definitions"
    return {"name": name, "show": show}


def _name_of(repo: Repo) -> str:
    return f"{repo.name}@{repo.ref}" if repo.ref else repo.name


def _path_argument(paths: PathFilter) -> str:
    """A filter that keeps at least the same files, and that cannot be taken for a list, a repository or a disk path."""
    includes = [_MISREAD.sub("?", pattern.lstrip("/")) for pattern in paths.includes]
    excludes = [f"!{text}" for text in paths.excludes if not text.startswith("/") and not _MISREAD.search(text)]
    return ",".join(includes + excludes)


def _span(span: Mapping[str, Any]) -> Span:
    lines = span["text"].split("\n") if "lines" in span else [span["text"]]
    excerpt = tuple(zip(span["lines"], lines, strict=True)) if "lines" in span else ()
    start, end = int(span["start"]), int(span["end"])
    certainty = Certainty(span["certainty"]) if span.get("certainty") else None
    placed = Span(start, end, str(lines[0]), Role(span["role"]), span["symbol"], span["kind"], excerpt)
    return replace(placed, certainty=certainty, via=span.get("via"), depth=span.get("depth") or 0)


def _standing(reply: Mapping[str, Any]) -> tuple[State, str]:
    if reply["complete"]:
        # A gateway that only federates has no folder, which is no news to its callers.
        return State.OK, "; ".join(note for note in reply.get("notes", ()) if not note.startswith("No folder"))
    troubled = _troubled(reply)
    states = {backend["state"] for backend in troubled}
    if states == {State.APPROXIMATE}:
        return State.APPROXIMATE, "; ".join(f"({backend['name']}) {backend['detail']}" for backend in troubled)
    state = State.INDEXING if states - {State.APPROXIMATE} == {State.INDEXING} else State.PARTIAL
    return state, "; ".join(map(_trouble, troubled))


def _troubled(reply: Mapping[str, Any]) -> list[Mapping[str, str]]:
    return [backend for backend in reply["backends"] if backend["state"] not in (State.OK, State.SKIPPED)]


def _trouble(backend: Mapping[str, str]) -> str:
    name, state, detail = backend["name"], backend["state"], backend["detail"]
    if state in (State.TIMED_OUT, State.APPROXIMATE):
        return f"{name} {detail}"
    return f"{name}: {detail}" if state == State.PARTIAL else f"{name} {state}: {detail}"
