"""What recent commits say about the files: which ones are worked on, and in what words."""

import os
from collections import Counter
from contextlib import suppress

import anyio
from anyio import to_thread

from grepmux.api import Children, GrepmuxError, Origin, Repo
from grepmux.kit.git import Git
from grepmux_semantic.lexical.words import WORD, terms_of

COMMITS = 1500
_SWEEPING = 20
"""A commit that touches more files says little about any of them."""
_HALF_LIFE = 200
_SECONDS = 5


def log_arguments(commit: str) -> list[str]:
    options = ["--no-merges", "--no-renames", "--name-only", "--relative", "--format=%x00%x01%s", "-z"]
    return ["log", f"--max-count={COMMITS}", *options, commit, "--"]


class History:
    """Empty for a folder that is not in git."""

    def __init__(self, log: str = "") -> None:
        self.activity: dict[str, float] = {}
        """By path: its commits, the recent ones counting more."""
        self.words: dict[int, Counter[str]] = {}
        """By term, then by path: the commits whose subject has the term."""
        self.commits = 0
        for commit in log.split("\0\1")[1:]:
            subject, _, changed = commit.partition("\0")
            paths = list(filter(None, changed.removeprefix("\n").split("\0")))
            if not 0 < len(paths) <= _SWEEPING:
                continue
            share = len(paths) ** -0.5
            for path in paths:
                self.activity[path] = self.activity.get(path, 0) + share * 0.5 ** (self.commits / _HALF_LIFE)
            shares = dict.fromkeys(paths, share)
            for term in {term for word in WORD.findall(subject[:200]) for term in terms_of(word)}:
                self.words.setdefault(term, Counter()).update(shares)
            self.commits += 1


class HistoryReader:
    """Reads the log again only when another commit is checked out. It never fails: history only refines a ranking."""

    def __init__(self, children: Children, repo: Repo) -> None:
        self._children, self._repo = children, repo
        self._commit, self._history = b"", History()

    async def current(self) -> History:
        repo = self._repo
        # Any other folder is a copy of some files, and a repository around it would be a stranger.
        if repo.origin is Origin.ROOT or repo.git_dir is not None:
            with suppress(GrepmuxError), anyio.move_on_after(_SECONDS):
                git = Git.of(self._children, repo)
                commit = (await git.output("rev-parse", "--verify", repo.revision or "HEAD", queued=False)).strip()
                if commit != self._commit:
                    self._commit, self._history = commit, History()
                    log = await git.attempt(*log_arguments(commit.decode()), max_output=16 << 20, queued=False)
                    self._history = await to_thread.run_sync(History, os.fsdecode(log.stdout))
        return self._history
