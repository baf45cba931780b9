"""Who last changed each line."""

import re

from grepmux.api import Commit, decode
from grepmux.kit.git import Git
from grepmux.repos.git.log import moment

UNCOMMITTED = Commit("", None, "", "not committed yet")


async def blame(git: Git, start: str | None, path: str, first: int, last: int) -> list[Commit]:
    """The commit of each line. With no `start` the lines are the working tree's: use `Git.for_working_tree`."""
    # A list of revisions to ignore is a path in the configuration, which may be missing or lie anywhere.
    options = ("--incremental", "--no-textconv", "--no-ignore-revs-file", "--encoding=UTF-8", f"-L{first},{last}")
    output = await git.output("blame", *options, *([start] if start else []), "--", path)
    commits: dict[bytes, Commit] = {}
    lines = [UNCOMMITTED] * (last - first + 1)
    for record in re.split(rb"(?m)^filename .*\n", output)[:-1]:
        header, *rows = record.split(b"\n")
        revision, _, line, count = header.split()
        if revision.strip(b"0"):
            if revision not in commits:
                facts = dict(row.partition(b" ")[::2] for row in rows)
                author, summary = decode(facts[b"author"]), decode(facts[b"summary"])
                commits[revision] = Commit(revision.decode(), moment(facts[b"committer-time"]), author, summary)
            lines[int(line) - first : int(line) - first + int(count)] = [commits[revision]] * int(count)
    return lines
