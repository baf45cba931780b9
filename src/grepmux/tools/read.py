"""The `read` tool."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from grepmux.api import (
    BadInput,
    GrepmuxError,
    NotFound,
    Repo,
    Tool,
    ToolResult,
    gather,
    object_schema,
    parameter,
    printable,
)
from grepmux.query.shape import Shape
from grepmux.render.outlines import outline_lines
from grepmux.render.paging import Window, cursor_at, window
from grepmux.render.text import budget_of, counted, header, json_path, next_page, size_of, to_json
from grepmux.repos.locations import location
from grepmux.repos.repositories import Repositories
from grepmux.tools.excerpts import Excerpt, definitions_of, excerpts_of
from grepmux.tools.loose_targets import resolve_loosely
from grepmux.tools.parameters import PAGING
from grepmux.tools.targets import Part

DESCRIPTION = (
    "Read code, local or remote, as numbered lines: `file`, `file:10-40`, `file:25` (the definition around that line), "
    "`file#Class.method`, a bare `Class.method`, or a frame of a stack trace. Several targets, one a line. "
    "A long file gives its outline."
)
SCHEMA = object_schema(
    {
        "target": parameter("string", **{"x-join": "\n"}),
        "repo": parameter("string", "For targets with no `repo:` prefix"),
        **PAGING,
    },
    "target",
)
_MAX_TARGETS = 50
_LINE_WIDTH = 2000


class _Row(NamedTuple):
    excerpt: int
    number: int
    """0 stands for a file with no lines."""
    text: str


def tool(repositories: Repositories) -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        shape, cursor, roots = Shape.of(arguments), arguments.get("cursor"), repositories.roots
        excerpts, errors = await _fetch(repositories, arguments["target"], arguments.get("repo"))
        budget = budget_of(shape) - sum(size_of(error) for error in errors)
        width = int(max(200, min(_LINE_WIDTH, budget / 4))) if budget_of(shape) < float("inf") else None
        rows = [
            _Row(position, number, _cut(text, width))
            for position, excerpt in enumerate(excerpts)
            for number, text in (enumerate(excerpt.lines, excerpt.first) if excerpt.lines else [(0, "")])
        ]

        def cost(row: _Row) -> int:
            excerpt = excerpts[row.excerpt]
            heading = 100 + 2 * len(excerpt.target.path) if row.excerpt and row.number <= excerpt.first else 0
            return heading + size_of(to_json(row.text) if shape.json else f"{row.number}: {row.text}")

        page = window(rows, cost, budget, cursor)
        is_long_file = page.cursor and not cursor and len(excerpts) == 1 and excerpts[0].target.part == Part()
        if is_long_file and not shape.json and not errors and (outline := await _outline(excerpts[0], shape)):
            size = f"{excerpts[0].total} lines, too long for one reply: its outline follows"
            advice = f"read a part (#Name, :10-40), or from line 1 with {next_page(cursor_at(rows, 0))}"
            return ToolResult("\n".join([header(_place(roots, excerpts[0]), size, advice), *outline]))
        text = _as_json(excerpts, rows, page, errors) if shape.json else _as_text(roots, excerpts, rows, page, errors)
        return ToolResult(text, complete=not errors)

    return Tool("read", DESCRIPTION, SCHEMA, run)


async def _fetch(repositories: Repositories, text: str, repo: str | None) -> tuple[list[Excerpt], list[str]]:
    """A target that fails costs one line, unless all do."""

    async def fetch(target: str) -> list[Excerpt] | GrepmuxError:
        try:
            meant = await resolve_loosely(repositories, target, repo)
            return [excerpt for one in meant for excerpt in await excerpts_of(one, repositories.roots)]
        except GrepmuxError as error:
            return error

    targets = list(dict.fromkeys(line.rstrip("\r") for line in text.split("\n") if line.strip())) or [""]
    if len(targets) > _MAX_TARGETS:
        raise BadInput(f"target names {len(targets)} places; the limit is {_MAX_TARGETS}. Read them in several calls.")
    results = await gather(fetch, targets)
    failures = [result for result in results if isinstance(result, GrepmuxError)]
    if len(failures) == len(results):
        # A file's name may hold a line break.
        if len(targets) > 1 and isinstance(whole := await fetch(printable(text)), list):
            return whole, []
        raise failures[0] if len(failures) == 1 else NotFound(" ".join(map(str, failures[:5])))
    return [excerpt for result in results if isinstance(result, list) for excerpt in result], [
        str(e)[:300] for e in failures
    ]


def _cut(text: str, width: int | None) -> str:
    if width is None or len(text) <= width:
        return text
    return f"{text[:width]}… (+{len(text) - width} characters; search finds text in them, and format=json gives all)"


async def _outline(excerpt: Excerpt, shape: Shape) -> list[str]:
    """The most detailed outline that fits, cut if none does."""
    definitions = await definitions_of(excerpt.target.repository, excerpt.target.path) or ()
    for detail in (2, 1, 0):
        lines = outline_lines(definitions, detail=detail)
        if (page := window(lines, size_of, budget_of(shape) - 150, None)).cursor is None:
            break
    left = len(outline_lines(definitions)) - page.end
    return [*lines[: page.end], *([f"(+{left} more definitions: list with outline=true)"] if left and lines else [])]


def _place(roots: Sequence[Repo], excerpt: Excerpt) -> str:
    target = excerpt.target
    return location(target.repository.name, target.path, roots, remote_only=target.repository.is_remote)


def _blocks(excerpts: Sequence[Excerpt], rows: Sequence[_Row], page: Window) -> list[tuple[Excerpt, list[_Row]]]:
    groups = groupby(rows[page.start : page.end], key=lambda row: row.excerpt)
    return [(excerpts[position], [row for row in group if row.number]) for position, group in groups]


def _as_text(
    roots: Sequence[Repo], excerpts: Sequence[Excerpt], rows: Sequence[_Row], page: Window, errors: list[str]
) -> str:
    blocks = []
    for excerpt, own in _blocks(excerpts, rows, page):
        place = _place(roots, excerpt) + (f":{own[0].number}-{own[-1].number}" if own else "")
        size = "" if excerpt.total is None else f"of {counted(excerpt.total, 'line')}" if own else "the file is empty"
        heading = header(
            place + (f"  <{excerpt.symbol}>" if excerpt.symbol else ""),
            size,
            excerpt.note,
            excerpt.target.repository.repo.note,
        )
        blocks.append([heading, *(f"{row.number}: {row.text}" if row.text else f"{row.number}:" for row in own)])
    if len(excerpts) == 1 and not errors:
        blocks[0][0] = header(blocks[0][0], next_page(page.cursor))
    elif errors or page.cursor:
        partial = f"PARTIAL: {counted(len(errors), 'target')} failed" if errors else ""
        blocks.insert(0, [header(partial, next_page(page.cursor)), *errors])
    return "\n\n".join("\n".join(block) for block in blocks)


def _as_json(excerpts: Sequence[Excerpt], rows: Sequence[_Row], page: Window, errors: list[str]) -> str:
    files = [
        {
            "repo": excerpt.target.repository.name,
            "path": json_path(excerpt.target.path),
            "start": own[0].number if own else 1,
            "end": own[-1].number if own else 0,
            "total_lines": excerpt.total,
            "symbol": excerpt.symbol,
            "text": "\n".join(row.text for row in own),
            **({"note": excerpt.note} if excerpt.note else {}),
        }
        for excerpt, own in _blocks(excerpts, rows, page)
    ]
    return to_json({"complete": not errors, "cursor": page.cursor, "errors": errors, "files": files})
