"""How a commit, a changed file and the places that a change reaches are shown."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict

from grepmux.api import Commit, printable, split_lines
from grepmux.render.text import counted, json_path
from grepmux.repos.git.definitions import ADDED, MODIFIED, REMOVED, SymbolChange
from grepmux.repos.git.patches import FilePatch
from grepmux.tools.history.impact import CALLERS, TESTS, Reached
from grepmux.tools.history.layout import Block, commit_json, commit_line, short, subject_of

_ROW_WIDTH = 180
"""A longer row would be cut."""
_COMMITS_SHOWN, _PLACES_SHOWN, _POSSIBLE_PLACES_SHOWN = 10, 8, 2


def commit_block(repo: str, commit: Commit, *, name_repo: bool) -> Block:
    body = [f"  {line}" for line in split_lines(commit.message)[1:] if line.strip()]
    heading = (f"{repo}@" if name_repo else "") + commit_line(commit)
    return Block(heading, body, None, {"repo": repo, **commit_json(commit)}, "commits")


def range_block(repo: str, commits: Sequence[Commit], merges: Collection[str], *, name_repo: bool) -> Block:
    """A range's commits in brief, for a reply in text. Merges are left out, unless there is nothing else."""
    shown = ([commit for commit in commits if commit.revision not in merges] or commits)[:_COMMITS_SHOWN]
    rows = [f"{f'{repo}@' if name_repo else ''}{short(one.revision)} {subject_of(one, width=80)}" for one in shown]
    if more := len(commits) - len(shown):
        merged = sum(commit.revision in merges for commit in commits)
        rows.append(f"and {counted(more, 'merge')}" if more == merged else f"and {more} more, which format=json lists")
    return Block(rows[0], rows[1:], None, {}, "commits")


def file_block(
    repo: str, place: str, patch: FilePatch, symbols: Sequence[SymbolChange], *, diff: bool, compact: bool
) -> Block:
    """A `compact` one lists the names by what happened to them, without their lines."""
    edits = list(patch.edits())
    added, removed = sum(len(edit.new) for edit in edits), sum(len(edit.old) for edit in edits)
    status = f"renamed from {printable(patch.old_path)}" if patch.status == "renamed" else patch.status
    heading = f"{place} {_facts('' if compact and status == MODIFIED else status, added, removed, patch.binary)}"
    data = {
        "repo": repo,
        "path": json_path(patch.path),
        "status": patch.status,
        "old_path": json_path(patch.old_path) if patch.status == "renamed" else None,
        "binary": patch.binary,
        "added": added,
        "removed": removed,
        "symbols": [
            {key: value for key, value in asdict(one).items() if value or key not in ("signature", "members")}
            for one in symbols
        ],
    }
    if compact and patch.status not in (MODIFIED, "renamed"):
        symbols = [one for one in symbols if one.symbol]
    details = _by_status(symbols) if compact else list(map(_with_line, symbols))
    # In a file with no definitions, "top level" would only repeat the heading.
    return Block(heading, details if any(one.symbol for one in symbols) else [], patch.lines() if diff else None, data)


def impact_block(repo: str, path: str, place: str, section: str, places: Sequence[Reached]) -> Block:
    """Every direct caller is shown. Of the others the nearest are, as a central change reaches nearly everything."""
    sure = sum(one.is_sure for one in places)
    most = len(places) if section == CALLERS else min(max(sure, _POSSIBLE_PLACES_SHOWN), _PLACES_SHOWN)
    shown = sorted(sorted(places, key=lambda one: one.distance)[:most], key=lambda one: one.line)
    rows = [f"{one.line}: {one.symbol or 'top level'} ({'' if one.is_sure else 'possibly '}{one.via})" for one in shown]
    more = [f"and {len(places) - most} more{' possible' * (sure <= most)}"] if most < len(places) else []
    data = {"repo": repo, "path": json_path(path), "symbols": [one._asdict() for one in places]}
    return Block(f"{section} in {place}", [*rows, *more], None, data, TESTS if section == TESTS else CALLERS)


def _with_line(change: SymbolChange) -> str:
    line = f"{change.line}: " if change.line else ""
    return f"{line}{change.symbol or 'top level'} {_facts(change.status, change.added, change.removed)}"


def _by_status(symbols: Sequence[SymbolChange]) -> list[str]:
    rows = [f"signature changed: {_named_signature(one)}" for one in symbols if one.signature]
    for status, label in ((ADDED, "added"), (REMOVED, "removed"), (MODIFIED, "changed")):
        # A member follows its owner as `.name`.
        names = [
            name
            for one in symbols
            if one.status == status
            for name in (one.symbol or "top level", *(f".{member}" for member in one.members))
        ]
        for position, name in enumerate(names):
            if position and len(rows[-1]) + len(name) < _ROW_WIDTH:
                rows[-1] += f"{' ' if name.startswith('.') else ', '}{name}"
            else:
                rows.append(f"{label}: {name}")
    return rows


def _named_signature(change: SymbolChange) -> str:
    """The signature with the dotted name in place of the short one."""
    name, signature = change.symbol or "", change.signature or ""
    found = re.search(rf"(?<![\w.:]){re.escape(name.rpartition('.')[2])}(?=\s*[(<\[])", signature)
    return signature[: found.start()] + name + signature[found.end() :] if found else f"{name}: {signature}"


def _facts(status: str, added: int, removed: int, binary: bool = False) -> str:
    counts = " ".join(f"{sign}{count}" for sign, count in (("+", added), ("-", removed)) if count)
    return f"({', '.join(filter(None, (status, 'binary' if binary else counts))) or MODIFIED})"
