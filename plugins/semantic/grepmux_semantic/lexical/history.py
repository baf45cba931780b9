"""What recent commits say about the files: which ones are worked on, and in what words."""

import math
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import takewhile

import anyio
import numpy as np
from anyio import to_thread

from grepmux.api import Children, GrepmuxError, Origin, Repo
from grepmux.kit.git import Git
from grepmux_semantic.lexical.words import terms_of, words_in

COMMITS = 6000
_RECENT = 1500
_MOST_ALIKE = 30
_FAINT = 5.0
"""Commits that score less than this do not get all the votes, though none scores more."""
_SWEEPING = 20
"""A commit that touches more files says little about any of them."""
_HALF_LIFE = 200
_SECONDS = 5


def log_arguments(commit: str) -> list[str]:
    options = ["--no-merges", "--no-renames", "--name-only", "--relative", "--format=%x00%x01%s", "-z"]
    return ["log", f"--max-count={COMMITS}", *options, commit, "--"]


class History:
    """Empty for a folder that is not in git. Commits are numbered from the newest."""

    def __init__(self, log: str = "") -> None:
        self.activity: dict[str, float] = {}
        """By path: its commits, the recent ones counting more."""
        self._paths: list[list[str]] = []
        self._commits: dict[int, list[int]] = {}
        """By term: those whose subject has it."""
        self._touching: dict[str, list[int]] = {}
        """By path: those that changed it."""
        self._lengths: list[int] = []
        terms_in = cache(terms_of)
        for commit in log.split("\0\1")[1:]:
            subject, _, changed = commit.partition("\0")
            paths, number = list(filter(None, changed.removeprefix("\n").split("\0"))), len(self._paths)
            if not 0 < len(paths) <= _SWEEPING:
                continue
            recency = len(paths) ** -0.5 * 0.5 ** (number / _HALF_LIFE)
            for path in paths:
                self.activity[path] = self.activity.get(path, 0) + recency
                self._touching.setdefault(path, []).append(number)
            terms = {term for word in words_in(subject[:200]) for term in terms_in(word)}
            for term in terms:
                self._commits.setdefault(term, []).append(number)
            self._paths.append(list(map(sys.intern, paths)))
            self._lengths.append(len(terms))

    def files_for(self, term: int) -> Mapping[str, float]:
        """By path: the recent commits whose subject has the term."""
        files: dict[str, float] = {}
        for number in takewhile(lambda number: number < _RECENT, self._commits.get(term, ())):
            for path in self._paths[number]:
                files[path] = files.get(path, 0) + len(self._paths[number]) ** -0.5
        return files

    def changed_with(self, path: str) -> Mapping[str, float]:
        """By path: its share in the latest commits of another file."""
        numbers, files = self._touching.get(path, [])[:_MOST_ALIKE], dict[str, float]()
        for number in numbers:
            for other in self._paths[number]:
                files[other] = files.get(other, 0) + len(self._paths[number]) ** -0.5 / (len(numbers) + 1)
        files.pop(path, None)
        return files

    def files_of_commits_like(self, weights: Mapping[int, float]) -> Mapping[str, float]:
        """By path: its share in the commits whose subjects are most like a text with these terms."""
        scores = np.zeros(len(self._paths))
        for term, weight in weights.items():
            if commits := self._commits.get(term):
                scores[commits] += weight * math.log(len(scores) / len(commits))
        scores /= np.sqrt(np.array(self._lengths) + 6)
        best = np.argsort(-scores, kind="stable")[:_MOST_ALIKE]
        votes = scores[best] ** 3
        votes /= votes.sum() + _FAINT**3
        files: dict[str, float] = {}
        for number, vote in zip(best.tolist(), votes.tolist(), strict=True):
            for path in self._paths[number]:
                files[path] = files.get(path, 0) + vote * len(self._paths[number]) ** -0.25
        return files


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
