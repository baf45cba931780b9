"""The `read` tool."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from grepmux.api import BadInput, GrepmuxError, NotFound, Tool, ToolResult, gather, object_schema, parameter, printable
from grepmux.search.cursor import Shape
from grepmux.tools.excerpts import Excerpt, excerpts_of, parse_of, text_of
from grepmux.tools.outlines import outline_lines
from grepmux.tools.paging import Window, cursor_at, window
from grepmux.tools.shared import (
    PAGING,
    budget_of,
    counted,
    header,
    json_path,
    location,
    next_page,
    shape_of,
    size_of,
    to_json,
)
from grepmux.tools.targets import Part, resolve_target

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

DESCRIPTION = (
    "Read code, local or remote, as numbered lines: `file`, `file:10-40`, `file:25` (the whole definition around that "
    "line) or `file#Class.method`. Takes any location that the other tools print; several targets, one a line. "
    "A long file gives its outline, so that you can read just the part you need."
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


def tool(gateway: "Gateway") -> Tool:
    async def run(arguments: dict[str, Any]) -> ToolResult:
        shape, cursor = shape_of(arguments), arguments.get("cursor")
        excerpts, errors = await _fetch(gateway, arguments["target"], arguments.get("repo"))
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
        if is_long_file and not shape.json and not errors and (outline := await _outline(gateway, excerpts[0], shape)):
            size = f"{excerpts[0].total} lines, too long for one reply: its outline follows"
            advice = f"read a part (#Name, :10-40), or from line 1 with {next_page(cursor_at(rows, 0))}"
            return ToolResult("\n".join([header(_place(gateway, excerpts[0]), size, advice), *outline]))
        render = _as_json if shape.json else _as_text
        return ToolResult(render(gateway, excerpts, rows, page, errors), complete=not errors)

    return Tool("read", DESCRIPTION, SCHEMA, run)


async def _fetch(gateway: "Gateway", text: str, repo: str | None) -> tuple[list[Excerpt], list[str]]:
    """A target that fails costs one line, unless all do."""

    async def fetch(target: str) -> list[Excerpt] | GrepmuxError:
        try:
            return await excerpts_of(gateway, await resolve_target(gateway, target, repo))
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


async def _outline(gateway: "Gateway", excerpt: Excerpt, shape: Shape) -> list[str]:
    """The most detailed outline that fits, cut if none does."""
    text = await text_of(gateway, excerpt.target)
    definitions = (await parse_of(gateway, excerpt.target, text)).definitions if text else ()
    for detail in (2, 1, 0):
        lines = outline_lines(definitions, detail=detail)
        if (page := window(lines, size_of, budget_of(shape) - 150, None)).cursor is None:
            break
    left = len(outline_lines(definitions)) - page.end
    return [*lines[: page.end], *([f"(+{left} more definitions: list with outline=true)"] if left and lines else [])]


def _place(gateway: "Gateway", excerpt: Excerpt) -> str:
    target = excerpt.target
    return location(target.repo_name, target.path, gateway.roots, remote_only=target.remote is not None)


def _blocks(excerpts: Sequence[Excerpt], rows: Sequence[_Row], page: Window) -> list[tuple[Excerpt, list[_Row]]]:
    groups = groupby(rows[page.start : page.end], key=lambda row: row.excerpt)
    return [(excerpts[position], [row for row in group if row.number]) for position, group in groups]


def _as_text(
    gateway: "Gateway", excerpts: Sequence[Excerpt], rows: Sequence[_Row], page: Window, errors: list[str]
) -> str:
    blocks = []
    for excerpt, own in _blocks(excerpts, rows, page):
        place = _place(gateway, excerpt) + (f":{own[0].number}-{own[-1].number}" if own else "")
        size = "" if excerpt.total is None else f"of {counted(excerpt.total, 'line')}" if own else "the file is empty"
        heading = header(
            place + (f"  <{excerpt.symbol}>" if excerpt.symbol else ""), size, excerpt.note, excerpt.target.repo.note
        )
        blocks.append([heading, *(f"{row.number}: {row.text}" if row.text else f"{row.number}:" for row in own)])
    if len(excerpts) == 1 and not errors:
        blocks[0][0] = header(blocks[0][0], next_page(page.cursor))
    elif errors or page.cursor:
        partial = f"PARTIAL: {counted(len(errors), 'target')} failed" if errors else ""
        blocks.insert(0, [header(partial, next_page(page.cursor)), *errors])
    return "\n\n".join("\n".join(block) for block in blocks)


def _as_json(_: "Gateway", excerpts: Sequence[Excerpt], rows: Sequence[_Row], page: Window, errors: list[str]) -> str:
    files = [
        {
            "repo": excerpt.target.repo_name,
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
