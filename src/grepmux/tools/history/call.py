"""Reads the arguments of `history`, and picks what is asked for: commits, blame or uncommitted changes."""

import os
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from grepmux.api import BadInput, Origin, ToolResult, printable
from grepmux.tools.history.blame import blame_reply
from grepmux.tools.history.changes import changes_reply
from grepmux.tools.history.commits import Wanted, commits_reply
from grepmux.tools.history.since import parse_since
from grepmux.tools.history.sources import targets_in
from grepmux.tools.shared import path_filter, shape_of
from grepmux.tools.targets import Part, Target, missing_file, resolve_target

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

_MAX_QUERY = 1000


async def answer(gateway: "Gateway", arguments: dict[str, Any]) -> ToolResult:
    text, query, since = (arguments.get(name, "").strip("\r\n") for name in ("target", "query", "since"))
    if len(query) > _MAX_QUERY or "\n" in query or "\0" in query:
        raise BadInput(f"query is text in a commit's message: one line of at most {_MAX_QUERY:,} characters.")
    if "\n" in text:
        raise BadInput("history takes one target. Ask for each in a call of its own.")
    paths, in_path = path_filter(arguments.get("path", ""), gateway.roots)
    repo, shape, cursor = arguments.get("repo") or in_path, shape_of(arguments), arguments.get("cursor")
    start = parse_since(since, datetime.now(UTC)) if since.strip() else None
    wanted = Wanted(query.strip() or None, start, arguments.get("diff", False), paths)
    target = await _target(gateway, text, repo) if text.strip() not in ("", ".") else None
    if arguments.get("blame"):
        if wanted.message or wanted.since or wanted.diff:
            raise BadInput("blame gives the last commit of every line. Leave out query, since and diff, or blame.")
        return await blame_reply(gateway, target, shape, cursor)
    if target is not None:
        return await commits_reply(gateway, [target], [], wanted, shape, cursor)
    scope = await gateway.scopes.resolve(repo)
    roots = [found for found in scope.local if found.origin is Origin.ROOT]
    if roots and not (text.strip() or wanted.message or wanted.since):
        return await changes_reply(gateway, roots, wanted, shape, cursor)
    targets, gaps = await targets_in(gateway, scope)
    return await commits_reply(gateway, targets, gaps, wanted, shape, cursor)


async def _target(gateway: "Gateway", text: str, repo: str | None) -> Target:
    target = await resolve_target(gateway, text, repo, gone_is_fine=True)
    if root := next((root for root in gateway.roots if root.name == target.repo_name), None):
        # A file that is gone from a mapped root is still in the root's own history.
        target = replace(target, repo=root, remote=None)
    if os.path.isabs(target.path):
        raise await missing_file(gateway, [target.repo], target.path)
    parts = [part for part in target.path.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise BadInput(f"'{printable(target.path)}' leads outside the repository. Give the path from its top.")
    line = target.part.around
    return replace(target, path="/".join(parts), part=target.part if line is None else Part(line, line))
