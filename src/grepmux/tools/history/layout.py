"""What the replies of `history` share: the header, a commit's line, and pages of entries that may be long."""

import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import anyio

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
class Block:
    """A commit, a changed file or a caller's file. One that is too long for a page goes on at the next."""

    heading: str
    details: Sequence[str]
    """For text alone: JSON has them in `data`."""
    diff: Sequence[str] | None
    data: Mapping[str, Any]
    kind: str = ""
    """The JSON key that it goes under, in a reply that has several."""


@dataclass
class Body:
    blocks: list[list[str]] = field(default_factory=list)
    values: list[dict[str, Any]] = field(default_factory=list)
    cursor: str | None = None
    kinds: list[str] = field(default_factory=list)
    next: tuple[int, int] | None = None
    """The entry, and the row within it, at which the next page starts."""


async def page_of(
    keys: Sequence[object],
    entry_at: Callable[[int], Awaitable[Block]],
    shape: Shape,
    limit: int,
    cursor: str | None,
    until: float = math.inf,
) -> Body:
    """`keys` name the entries, so that a cursor is void once one before it has changed."""
    body = await fill_page(len(keys), entry_at, shape, limit, place_of(cursor, keys), until)
    body.cursor = cursor_at(keys, *body.next) if body.next else None
    return body


async def fill_page(
    count: int,
    entry_at: Callable[[int], Awaitable[Block]],
    shape: Shape,
    limit: int,
    place: tuple[int, int],
    until: float,
) -> Body:
    """Entries are made only as far as the page reaches, which at the time `until` is no further."""
    start, inner = place
    body, room = Body(), budget_of(shape)
    for position in range(start, count):
        if position - start == limit or (position > start and anyio.current_time() > until):
            body.next = position, 0
            break
        entry = await entry_at(position)
        rows = [*(entry.diff or ())] if shape.json else [clip(row) for row in (*entry.details, *(entry.diff or ()))]
        heading = entry.heading + (" (continued)" if inner else "")
        room -= size_of(to_json(entry.data)) + 10 if shape.json else size_of(heading) + 1
        end = inner
        while end < len(rows) and (room := room - size_of(to_json(rows[end]) if shape.json else rows[end])) >= 0:
            end += 1
        if room < 0 and position > start:
            body.next = position, 0
            break
        end = max(end, inner + 1)
        body.kinds.append(entry.kind)
        body.blocks.append([heading, *rows[inner:end]])
        body.values.append({**entry.data, **({} if entry.diff is None else {"diff": "\n".join(rows[inner:end])})})
        if end < len(rows):
            body.next = position, end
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
    other_kinds: Sequence[str] = (),
) -> ToolResult:
    """`kind` is the JSON key of the entries, and `where` the repositories that were read."""
    complete, notes = all(report.whole for report in reports), [note for note in dict.fromkeys(notes) if note]
    if shape.json:
        top = {"complete": complete, "cursor": body.cursor, "sources": reports_json(reports), "notes": notes}
        lists: dict[str, list[dict[str, Any]]] = {name: [] for name in (kind, *other_kinds)}
        for value, its_kind in zip_longest(body.values, body.kinds):
            lists[its_kind or kind].append(value)
        text = to_json({**top, **lists})
    else:
        places = ", ".join(where) if len(where) <= 3 else f"{len(where)} repositories"
        first = header(summary, places, verdict(reports), clip("; ".join(notes), width=300), next_page(body.cursor))
        text = "\n".join([first, *_spaced(body)])
    return ToolResult(text, empty=not body.values, complete=complete)


def _spaced(body: Body) -> Iterator[str]:
    """An empty line before each entry, except between single lines of one kind."""
    run = None
    for block, kind in zip_longest(body.blocks, body.kinds, fillvalue=""):
        if len(block) > 1 or run != kind:
            yield ""
        yield from block
        run = kind if len(block) == 1 else None


def age(commit: Commit) -> float:
    """A key that sorts the newest first."""
    return -commit.date.timestamp() if commit.date else 0.0


def short(revision: str) -> str:
    """Only a hash may be cut: other systems number their revisions."""
    return revision[:_SHORT_REVISION] if len(revision) >= 12 and revision.isalnum() else revision


def at_commit(name: str, commit: str | None) -> str:
    return f"{name.partition('@')[0]}@{short(commit)}" if commit else name


def subject_of(commit: Commit, width: int = _SUBJECT_WIDTH) -> str:
    return printable(clip(commit.message.partition("\n")[0].rstrip(), width=width))


def commit_line(commit: Commit) -> str:
    subject = subject_of(commit)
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
