"""What the replies of `history` share: the header, a commit's line, and pages of entries that may be long."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grepmux.api import Commit, Repo, ToolResult, clip, printable
from grepmux.host.running import Report
from grepmux.query.shape import Shape
from grepmux.render.paging import cursor_at, place_of
from grepmux.render.text import budget_of, header, next_page, reports_json, size_of, to_json, verdict
from grepmux.repos.locations import location
from grepmux.tools.targets import Target

_SHORT_REVISION = 7
_SUBJECT_WIDTH = 120


@dataclass(frozen=True, slots=True)
class Entry:
    """A commit or a changed file. One that is too long for a page goes on at the next."""

    heading: str
    details: Sequence[str]
    """For text alone: JSON has them in `data`."""
    diff: Sequence[str] | None
    data: Mapping[str, Any]


@dataclass
class Body:
    blocks: list[list[str]] = field(default_factory=list)
    values: list[dict[str, Any]] = field(default_factory=list)
    cursor: str | None = None


async def page_of(
    keys: Sequence[object], entry_at: Callable[[int], Awaitable[Entry]], shape: Shape, limit: int, cursor: str | None
) -> Body:
    """`keys` name the entries, which are made only as far as the page reaches."""
    start, inner = place_of(cursor, keys)
    body, room = Body(), budget_of(shape)
    for position in range(start, len(keys)):
        if position - start == limit:
            body.cursor = cursor_at(keys, position)
            break
        entry = await entry_at(position)
        rows = [*(entry.diff or ())] if shape.json else [clip(row) for row in (*entry.details, *(entry.diff or ()))]
        heading = entry.heading + (" (continued)" if inner else "")
        room -= size_of(to_json(entry.data)) + 10 if shape.json else size_of(heading) + 1
        end = inner
        while end < len(rows) and (room := room - size_of(to_json(rows[end]) if shape.json else rows[end])) >= 0:
            end += 1
        if room < 0 and position > start:
            body.cursor = cursor_at(keys, position)
            break
        end = max(end, inner + 1)
        body.blocks.append([heading, *rows[inner:end]])
        body.values.append({**entry.data, **({} if entry.diff is None else {"diff": "\n".join(rows[inner:end])})})
        if end < len(rows):
            body.cursor = cursor_at(keys, position, end)
            break
        inner = 0
    return body


def reply(
    kind: str,
    summary: str,
    body: Body,
    shape: Shape,
    *,
    where: Sequence[str],
    reports: Sequence[Report],
    notes: Sequence[str],
) -> ToolResult:
    """`kind` is the JSON key of the entries, and `where` the repositories that were read."""
    complete, notes = all(report.whole for report in reports), [note for note in dict.fromkeys(notes) if note]
    if shape.json:
        top = {"complete": complete, "cursor": body.cursor, "sources": reports_json(reports), "notes": notes}
        text = to_json({**top, kind: body.values})
    else:
        places = ", ".join(where) if len(where) <= 3 else f"{len(where)} repositories"
        first = header(summary, places, verdict(reports), clip("; ".join(notes), width=300), next_page(body.cursor))
        gap = "\n\n" if any(len(block) > 1 for block in body.blocks) else "\n"
        text = "\n\n".join(filter(None, (first, gap.join("\n".join(block) for block in body.blocks))))
    return ToolResult(text, empty=not body.values, complete=complete)


def short(revision: str) -> str:
    """Only a hash may be cut: other systems number their revisions."""
    return revision[:_SHORT_REVISION] if len(revision) >= 12 and revision.isalnum() else revision


def at_commit(name: str, commit: str | None) -> str:
    return f"{name.partition('@')[0]}@{short(commit)}" if commit else name


def commit_line(commit: Commit) -> str:
    subject = printable(clip(commit.message.partition("\n")[0].rstrip(), width=_SUBJECT_WIDTH))
    if not commit.revision:
        return subject
    who = printable(clip(commit.author, width=60))
    facts = (short(commit.revision), commit.date.date().isoformat() if commit.date else "", who)
    return f"{' '.join(filter(None, facts))}: {subject}"


def commit_json(commit: Commit) -> dict[str, Any]:
    date = commit.date.isoformat() if commit.date else None
    return {"revision": commit.revision or None, "date": date, "author": commit.author, "message": commit.message}


def place_text(target: Target, roots: Sequence[Repo]) -> str:
    part = target.part
    lines = f":{part.first}" + ("" if part.last == part.first else f"-{part.last or ''}") if part.first else ""
    place = location(target.repository.name, target.path, roots, remote_only=target.repository.is_remote)
    return clip((place or ".") + (f"#{part.symbol}" if part.symbol else lines))
