"""Reads the arguments of `history`, and picks what is asked for: commits, blame or uncommitted changes."""

import os
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from grepmux.api import BadInput, Origin, ToolResult, printable
from grepmux.query.shape import Shape
from grepmux.repos.locations import path_filter
from grepmux.tools.history.blame import blame_reply
from grepmux.tools.history.changes import changes_reply
from grepmux.tools.history.commits import Wanted, commits_reply
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.since import parse_since
from grepmux.tools.history.sources import targets_in
from grepmux.tools.targets import Part, Target, missing_file, resolve_target

_MAX_QUERY = 1000


async def answer(context: HistoryContext, arguments: dict[str, Any]) -> ToolResult:
    text, query, since = (arguments.get(name, "").strip("\r\n") for name in ("target", "query", "since"))
    if len(query) > _MAX_QUERY or "\n" in query or "\0" in query:
        raise BadInput(f"query is text in a commit's message: one line of at most {_MAX_QUERY:,} characters.")
    if "\n" in text:
        raise BadInput("history takes one target. Ask for each in a call of its own.")
    paths, in_path = path_filter(arguments.get("path", ""), context.repositories.roots)
    repo, shape, cursor = arguments.get("repo") or in_path, Shape.of(arguments), arguments.get("cursor")
    start = parse_since(since, datetime.now(UTC)) if since.strip() else None
    wanted = Wanted(query.strip() or None, start, arguments.get("diff", False), paths)
    target = await _target(context, text, repo) if text.strip() not in ("", ".") else None
    if arguments.get("blame"):
        if wanted.message or wanted.since or wanted.diff:
            raise BadInput("blame gives the last commit of every line. Leave out query, since and diff, or blame.")
        return await blame_reply(context, target, shape, cursor)
    if target is not None:
        return await commits_reply(context, [target], [], wanted, shape, cursor)
    selection = await context.repositories.select(repo)
    roots = [found.repo for found in selection.local if found.repo.origin is Origin.ROOT]
    if roots and not (text.strip() or wanted.message or wanted.since):
        return await changes_reply(context, roots, wanted, shape, cursor)
    targets, gaps = await targets_in(context, selection)
    return await commits_reply(context, targets, gaps, wanted, shape, cursor)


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
