"""What recent commits say about the files: which ones are worked on, and in what words."""

import os
from collections import Counter
from contextlib import suppress

import anyio
from anyio import to_thread

from grepmux.api import Children, GrepmuxError, Origin, Repo
from grepmux_semantic.lexical.words import WORD, terms_of

COMMITS = 1500
_SWEEPING = 20
"""A commit that touches more files says little about any of them."""
_HALF_LIFE = 200
_SECONDS = 5
LOG = (
    *("git", "-c", "core.quotePath=false", "log", f"--max-count={COMMITS}", "--no-merges", "--no-renames"),
    *("--no-show-signature", "--name-only", "--relative", "--format=%x00%s", "HEAD", "--"),
)


class History:
    """Empty for a folder that is not in git."""

    def __init__(self, log: str = "") -> None:
        self.activity: dict[str, float] = {}
        """By path: its commits, the recent ones counting more."""
        self.words: dict[int, Counter[str]] = {}
        """By term, then by path: the commits whose subject has the term."""
        self.commits = 0
        for commit in log.split("\0")[1:]:
            subject, *paths = commit.split("\n")
            paths = list(filter(None, paths))
            if not 0 < len(paths) <= _SWEEPING:
                continue
            share = len(paths) ** -0.5
            for path in paths:
                self.activity[path] = self.activity.get(path, 0) + share * 0.5 ** (self.commits / _HALF_LIFE)
            shares = dict.fromkeys(paths, share)
            for term in {term for word in WORD.findall(subject[:200]) for term in terms_of(word)}:
                self.words.setdefault(term, Counter()).update(shares)
            self.commits += 1


async def read_history(children: Children, repo: Repo) -> History:
    """Never fails: history only refines a ranking."""
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    # A partial clone must not go to its remote for this.
    env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
    # Any other folder is a copy of some files, and a repository around it would be a stranger.
    if repo.origin in (Origin.ROOT, Origin.CHECKOUT):
        with suppress(GrepmuxError), anyio.move_on_after(_SECONDS):
            log = await children.run(LOG, cwd=repo.root, env=env, max_output=8 << 20, queued=False)
            return await to_thread.run_sync(History, os.fsdecode(log.stdout))
    return History()
