"""The reply of `search` and `symbol`. The verdict and the cursor come first: clients cut the middle of long replies."""

from collections.abc import Sequence

from grepmux.api import Mode, Origin, Relation, Repo, State, ToolResult, clip, printable
from grepmux.query.shape import Shape
from grepmux.render.hits import HitLayout, hit_json
from grepmux.render.text import counted, header, next_page, reports_json, to_json, verdict
from grepmux.repos.locations import location
from grepmux.search.merge import lines_in
from grepmux.search.result import ResultPage

_MAX_REMARKS = 400
_REPOSITORIES_NAMED = 4
_RELATED = {Relation.IMPLEMENTATIONS: "implementation", Relation.CALLEES: "callee", Relation.IMPACT: "caller"}


def render(page: ResultPage, shape: Shape, roots: Sequence[Repo]) -> ToolResult:
    if shape.json:
        text = _as_json(page)
    else:
        hint = f"\ndid you mean: {', '.join(page.did_you_mean)}" if page.did_you_mean else ""
        body = HitLayout(shape, page.search, roots).body(page.files)
        text = first_line(page, roots) + hint + (f"\n\n{body}" if body else "")
    return ToolResult(text, empty=page.is_empty, complete=page.account.complete)


def first_line(page: ResultPage, roots: Sequence[Repo]) -> str:
    account, reading = page.account, page.search.reading
    remarks = [*_notes(page), *(str(one) for one in account.reports if one.state is State.OK and one.detail)]
    first, _, rest = reading.text.strip("\n").partition("\n")
    asked = printable(clip(first.strip() + " …" if rest else first, width=60))
    return header(
        f"{asked} ({_readings(page)}): {_totals(page, roots)}",
        _coverage(page),
        _revisions(page) if page.totals.files and page.number == 1 else "",
        verdict(account.reports),
        next_page(page.cursor),
        clip("; ".join(remarks), width=_MAX_REMARKS),
    )


def _as_json(page: ResultPage) -> str:
    account, totals = page.account, page.totals
    reply = {
        "mode": page.mode,
        "complete": account.complete,
        "cursor": page.cursor,
        "backends": reports_json(account.reports),
        "total": {"files": totals.files, "lines": totals.lines, "exact": totals.exact},
    }
    extras = {
        "searched": account.searched,
        "skipped": account.skipped,
        "ruled_out": account.ruled_out,
        "notes": ["no exact match"] * _lacks_exact_match(page) + _notes(page),
        "did_you_mean": page.did_you_mean,
    }
    given = {key: value for key, value in extras.items() if value or value == 0}
    return to_json(reply | given | {"hits": [hit_json(shown) for shown in page.files]})


def _notes(page: ResultPage) -> list[str]:
    return [note for note in (page.search.reading.note, *page.account.notes) if note]


def _readings(page: ResultPage) -> str:
    """How the text was read. A reply with no hits names every reading that was tried."""
    if page.search.reading.literal is None:
        return page.mode
    return ", then ".join(page.totals.readings) or "literal or regex"


def _lacks_exact_match(page: ResultPage) -> bool:
    reading = page.search.reading
    is_known = page.account.complete and page.number == 1
    return bool(reading.ranked and reading.exact and is_known and not page.totals.lines)


def _totals(page: ResultPage, roots: Sequence[Repo]) -> str:
    totals, search = page.totals, page.search
    subject = _subject(page, roots)
    if not totals.files:
        is_final = page.account.complete and not page.cursor
        return subject * bool(totals.definitions) + (
            "no hits" if is_final else "nothing found in the part that was searched"
        )
    if search.reading.ranked:
        exact = f"{counted(totals.lines, 'exact line')} first, " if totals.lines and page.number == 1 else ""
        exact = "no exact match; " if _lacks_exact_match(page) else exact
        return f"{exact}{'best' if page.number == 1 else 'next'} {counted(len(page.files), 'file')}"
    noun = {"definitions": "definition"}.get(search.show, "line")
    if search.reading.mode is Mode.SYMBOL:
        noun = _RELATED.get(search.reading.exact[0].relation, noun)
    elif search.reading.mode is Mode.STRUCTURAL:
        noun = "hit"
    plus, possible = "" if totals.exact else "+", f" ({totals.possible} possible)" if totals.possible else ""
    lines = totals.lines if search.output != "lines" else sum(lines_in(shown.spans) for shown in page.files)
    if (lines, len(page.files), plus) == (totals.lines, totals.files, ""):
        return f"{subject}{counted(lines, noun)} in {counted(totals.files, 'file')}{possible}"
    files = f"{len(page.files)} of {totals.files}{plus} files"
    if search.output != "lines":
        return f"{lines}{plus} {noun}s, {files}"
    return f"{subject}{lines} of {totals.lines}{plus} {noun}s{possible}, {files}"


def _subject(page: ResultPage, roots: Sequence[Repo]) -> str:
    """What a symbol was taken to be."""
    definitions, search = page.totals.definitions, page.search
    if search.reading.mode is not Mode.SYMBOL or search.show == "definitions":
        return ""
    if not definitions:
        return "no definition found; "
    if search.reading.exact[0].relation is not Relation.USES and len(definitions) == 1:
        (repo, path), span = definitions[0]
        return f"defined at {location(repo, path, roots)}:{span.start}; "
    return f"{counted(len(definitions), 'definition')}; " if search.show == "all" or len(definitions) > 1 else ""


def _coverage(page: ResultPage) -> str:
    account, has_hits = page.account, bool(page.totals.files)
    parts = [f"searched {counted(account.searched, 'file')}"] if account.searched is not None and not has_hits else []
    for reason, count in account.skipped.items():
        if reason == "links":
            parts.append(f"{counted(count, 'link')} not followed")
        elif not has_hits or reason != "binary":
            parts.append(f"skipped {count} {reason}")
    if account.ruled_out and page.number == 1:
        parts.append("not shown: " + ", ".join(f"{count} {reason}" for reason, count in account.ruled_out.items()))
    return ", ".join(parts)


def _revisions(page: ResultPage) -> str:
    local, names = page.selection.local, []
    for repository in local[:_REPOSITORIES_NAMED]:
        name, revision = repository.name, repository.revision or ""
        short = revision if repository.repo.origin is Origin.DEPENDENCY else revision[:7]
        names.append(f"{name}{' ' if '@' in name else '@'}{short}" if short else name)
    return ", ".join(names) + (f" and {len(local) - len(names)} more" if len(local) > len(names) else "")
