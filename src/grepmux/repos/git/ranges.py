"""From what a user calls a commit or a range to the two versions to compare, and the commits between them."""

import re
from dataclasses import dataclass

from grepmux.api import BadInput, NotFound, printable
from grepmux.repos.git.history import SHALLOW, GitHistory
from grepmux.repos.git.refs import find_commit, resolve_commit


@dataclass(frozen=True, slots=True)
class Range:
    """Every field holds full commit ids alone, so nothing that a user typed reaches git as an option."""

    base: str | None
    """None before the first commit."""
    end: str
    commits: str
    """As `git log` takes them."""
    is_single: bool = False
    uncommitted: bool = False
    """The new version is the working tree, not `end`."""


async def resolve_range(history: GitHistory, text: str) -> Range:
    """A commit is compared with its first parent, and a range with the commit at which its two ends parted.

    So `a..b` and `a...b` are alike: neither counts what only `a` has gained as undone by `b`.
    """
    left, dots, right = (part.strip() for part in text.partition("..." if "..." in text else ".."))
    end = await _commit(history, right if dots else left.removesuffix("^!"))
    if not dots:
        base = await find_commit(history.git, f"{end}^")
        if base is None and history.shallow and await _has_parent(history, end):
            raise NotFound(f"The parent of {end[:7]} is not here: {history.git.name} is {SHALLOW}.")
        return Range(base, end, f"{end}^!", is_single=True)
    start = await _commit(history, left)
    done = await history.git.attempt("merge-base", start, end)
    if done.returncode > 1:
        raise history.git.error(done)
    if done.returncode:
        why = f"{history.git.name} is {SHALLOW}" if history.shallow else "name two that share a history"
        raise BadInput(f"The two ends of '{printable(text[:200])}' have no commit in common; {why}.")
    uncommitted = dots == "..." and not right and history.live
    return Range(done.stdout.decode().strip(), end, f"{start}..{end}", uncommitted=uncommitted)


async def _commit(history: GitHistory, ref: str) -> str:
    """`HEAD` is the commit whose files are searched, which for `name@ref` is not git's own."""
    if at_head := re.fullmatch(r"(?:HEAD|@|)([~^].*)?", ref):
        if history.start is None:
            raise NotFound(f"{history.git.name} has no commits yet.")
        if found := await find_commit(history.git, history.start + (at_head[1] or "")):
            return found
        raise NotFound(f"{history.git.name} has no commit '{printable(ref[:200])}': its history is not that long.")
    return await resolve_commit(history.git, ref)


async def _has_parent(history: GitHistory, commit: str) -> bool:
    return b"\nparent " in (await history.git.output("cat-file", "commit", commit)).partition(b"\n\n")[0]
