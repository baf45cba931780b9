"""Picks what a call of `history` asks for: commits, a text's commits, a change or blame."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from grepmux.api import BadInput, Origin, State, ToolResult, printable
from grepmux.host.running import Report
from grepmux.query.shape import Shape
from grepmux.repos.locations import path_filter
from grepmux.tools.history.blame import blame_reply
from grepmux.tools.history.changes import changes_reply
from grepmux.tools.history.code import code_reply
from grepmux.tools.history.commits import commits_reply
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.sources import having_commit, targets_in
from grepmux.tools.history.wanted import Wanted
from grepmux.tools.targets import Part, Target, missing_file, resolve_target


async def answer(context: HistoryContext, arguments: dict[str, Any]) -> ToolResult:
    text = arguments.get("target", "").strip("\r\n")
    if "\n" in text:
        raise BadInput("history takes one target. Ask for each in a call of its own.")
    paths, in_path = path_filter(arguments.get("path", ""), context.repositories.roots)
    repo, shape, cursor = arguments.get("repo") or in_path, Shape.of(arguments), arguments.get("cursor")
    wanted = Wanted.of(arguments, paths)
    # Replies print a commit as `acme/lib@5e1c0aa`.
    if in_repo := re.fullmatch(r"([\w./-]+)@([0-9a-f]{7,64})", wanted.commit or ""):
        repo, wanted = in_repo[1], replace(wanted, commit=in_repo[2])
    target = await _target(context, text, repo) if text.strip() not in ("", ".") else None
    part = target.part if target else Part()
    _check(wanted, part, blame=arguments.get("blame", False))
    if arguments.get("blame"):
        return await blame_reply(context, target, shape, cursor)
    is_change = not wanted.selects_commits and part == Part()
    gaps: Sequence[Report] = ()
    if target is not None:
        targets: Sequence[Target] = [target]
    else:
        selection = await context.repositories.select(repo)
        roots = [Target(found, "", Part()) for found in selection.local if found.repo.origin is Origin.ROOT]
        if roots and is_change and not wanted.commit and (wanted.impact or not text.strip()):
            return await changes_reply(context, roots, (), wanted, shape, cursor)
        targets, gaps = await targets_in(context, selection)
        if wanted.commit and not selection.named:
            targets, gaps = await having_commit(context, targets, gaps, wanted.commit)
    if not (wanted.code or wanted.commit or wanted.impact):
        return await commits_reply(context, targets, gaps, wanted, shape, cursor)
    local = [target for target in targets if not target.repository.is_remote]
    gaps = [*gaps, *_unserved(targets, "code" if wanted.code else "commit" if wanted.commit else "impact")]
    if not wanted.commit and wanted.impact and any(one.repository.repo.origin is not Origin.ROOT for one in local):
        raise BadInput("Only a root has uncommitted changes. For the impact of a commit, give commit too.")
    make_reply = code_reply if wanted.code else changes_reply if is_change else commits_reply
    return await make_reply(context, local, gaps, wanted, shape, cursor)


def _check(wanted: Wanted, part: Part, *, blame: bool) -> None:
    if blame and (wanted.selects_commits or wanted.commit or wanted.diff or wanted.impact):
        raise BadInput(
            "blame gives the last commit of every line. Leave out query, since and diff, and code, commit, author and "
            "impact; or blame."
        )
    if wanted.impact and (wanted.selects_commits or part != Part()):
        raise BadInput(
            "impact is of a whole change: give it alone, or with commit, path or a file as target. "
            "For one definition, call symbol with show=impact."
        )
    if wanted.code and part != Part():
        raise BadInput("code takes a file or a folder as target. Leave out the lines or the name.")
    if wanted.commit and part.first:
        raise BadInput("Line numbers differ from commit to commit. With commit, give `file` or `file#Name` as target.")


def _unserved(targets: Sequence[Target], argument: str) -> list[Report]:
    by_backend: dict[str, list[str]] = {}
    for repository in (target.repository for target in targets if target.repository.is_remote):
        by_backend.setdefault(repository.source, []).append(repository.name)
    reports = []
    for backend, (first, *others) in by_backend.items():
        names = f"{first} and {len(others)} more" if others else first
        detail = f"cannot serve `{argument}` for {names}; name a root or a checkout as repo"
        reports.append(Report(backend, State.PARTIAL, detail))
    return reports


async def _target(context: HistoryContext, text: str, repo: str | None) -> Target:
    target = await resolve_target(context.repositories, text, repo, gone_is_fine=True)
    if target.root is not None:
        # A file that is gone from a mapped root is still in the root's own history.
        target = Target(target.root, target.path, target.part)
    if os.path.isabs(target.path):
        raise await missing_file(
            [context.repositories.local(target.repository.repo)], target.path, context.repositories.roots
        )
    parts = [part for part in target.path.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise BadInput(f"'{printable(target.path)}' leads outside the repository. Give the path from its top.")
    line = target.part.around
    return replace(target, path="/".join(parts), part=target.part if line is None else Part(line, line))
