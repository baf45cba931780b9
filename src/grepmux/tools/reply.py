"""The reply of `search` and `symbol`. The verdict and the cursor come first: clients cut the middle of long replies."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from grepmux.api import Mode, Origin, Repo, State, ToolResult, clip, printable
from grepmux.repos.gitfiles import head_commit
from grepmux.search.search import Question, Served
from grepmux.tools.layout import Layout, hit_json
from grepmux.tools.misses import near_names, with_coverage, with_member
from grepmux.tools.shared import counted, header, next_page, reports_json, shape_of, to_json, verdict

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

_MAX_REMARKS = 300


async def answer(gateway: "Gateway", readings: Sequence[Question], arguments: Mapping[str, Any]) -> ToolResult:
    shape = shape_of(arguments)
    page = await gateway.router.page(
        readings, shape, arguments.get("cursor"), lambda shape, question: Layout(shape, question, gateway.roots)
    )
    question = next(question for question in readings if question.reading == page.reading)
    empty = not page.total_files and page.cursor is None
    if empty:
        page = await with_coverage(gateway, page, question.filters)
    page = await with_member(gateway, page)
    wants_definition = question.show in ("all", "definitions") and question.reading.query.mode is Mode.SYMBOL
    near = await near_names(gateway, page) if empty or (wants_definition and not page.definitions) else []
    if shape.json:
        text = _as_json(page, near)
    else:
        hint = f"\ndid you mean: {', '.join(near)}" if near else ""
        body = Layout(shape, question, gateway.roots).body(page.files)
        text = _header(page, question) + hint + (f"\n\n{body}" if body else "")
    return ToolResult(text, empty=empty, complete=page.complete)


def _as_json(page: Served, near: Sequence[str]) -> str:
    reply = {
        "mode": page.reading.query.mode,
        "complete": page.complete,
        "cursor": str(page.cursor) if page.cursor else None,
        "backends": reports_json(page.reports),
        "total": {"files": page.total_files, "lines": page.total_lines, "exact": not page.open_ended},
    }
    extras = {"searched": page.searched, "skipped": page.skipped, "notes": page.notes, "did_you_mean": near}
    given = {key: value for key, value in extras.items() if value or value == 0}
    return to_json(reply | given | {"hits": [hit_json(file) for file in page.files]})


def _header(page: Served, question: Question) -> str:
    query = page.reading.query
    remarks = [*page.notes, *(str(report) for report in page.reports if report.state is State.OK and report.detail)]
    asked = printable(clip(".".join((*query.qualifier, query.text)), width=60))
    return header(
        f"{asked} ({query.mode}): {_totals(page, question)}",
        _coverage(page),
        _revisions(page.scope.local) if page.total_files and page.number == 1 else "",
        verdict(page.reports),
        next_page(page.cursor),
        clip("; ".join(remarks), width=_MAX_REMARKS),
    )


def _totals(page: Served, question: Question) -> str:
    if not page.total_files:
        return "no hits" if page.complete and not page.cursor else "nothing found in the part that was searched"
    plus = "+" if page.open_ended else ""
    lines = page.total_lines if question.files_only else sum(len(file.spans) for file in page.files)
    if page.reading.ranked:
        exact = f"{counted(page.total_lines, 'exact line')} first, " if page.total_lines and page.number == 1 else ""
        return f"{exact}{'best' if page.number == 1 else 'next'} {counted(len(page.files), 'file')}"
    kinds = ""
    if page.reading.query.mode is Mode.SYMBOL and question.show in ("all", "definitions"):
        kinds = f"{counted(page.definitions, 'definition')}; " if page.definitions else "no definition found; "
    if (lines, len(page.files), plus) == (page.total_lines, page.total_files, ""):
        if question.show == "definitions":
            return f"{counted(lines, 'definition')} in {counted(page.total_files, 'file')}"
        return f"{kinds}{counted(lines, 'line')} in {counted(page.total_files, 'file')}"
    files = f"{len(page.files)} of {page.total_files}{plus} files"
    return (
        f"{lines}{plus} lines, {files}"
        if question.files_only
        else f"{kinds}{lines} of {page.total_lines}{plus} lines, {files}"
    )


def _coverage(page: Served) -> str:
    parts = [f"searched {counted(page.searched, 'file')}"] if page.searched is not None and not page.total_files else []
    for reason, count in page.skipped.items():
        if reason == "links":
            parts.append(f"{counted(count, 'link')} not followed")
        elif not page.total_files or reason != "binary":
            parts.append(f"skipped {count} {reason}")
    return ", ".join(parts)


def _revisions(repos: Sequence[Repo]) -> str:
    names = []
    for repo in repos[:4]:
        revision = repo.revision or (head_commit(repo.root) if repo.origin is Origin.ROOT else None)
        short = revision if repo.origin is Origin.DEPENDENCY else (revision or "")[:7]
        names.append(f"{repo.name}{' ' if '@' in repo.name else '@'}{short}" if short else repo.name)
    return ", ".join(names) + (f" and {len(repos) - 4} more" if len(repos) > 4 else "")
