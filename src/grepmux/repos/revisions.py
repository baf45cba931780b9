"""`name@ref`: a local root as another branch, tag or commit has it, without touching the root or its `.git`."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from grepmux.api import Children, Jobs, Origin, Pruned, Repo
from grepmux.kit.git import Git
from grepmux.repos.copies import Copies
from grepmux.repos.git.export import export
from grepmux.repos.git.refs import resolve_commit


class Revisions:
    def __init__(self, cache_dir: Path, children: Children, jobs: Jobs) -> None:
        self._copies = Copies(cache_dir)
        self._children, self._jobs = children, jobs
        self._known: dict[str, Repo] = {}

    async def tree(self, root: Repo, ref: str) -> Repo:
        """The files of `root` at `ref`, which is resolved afresh each time. The copying outlives a cancelled call."""
        git = Git.of(self._children, root)
        commit = await resolve_commit(git, ref)
        subfolder = os.fsdecode(await git.output("rev-parse", "--show-prefix"))
        name, key = f"{root.name}@{ref}", f"commit {commit} {subfolder}"
        copy = await self._copies.find(key)
        if copy is None:
            make = partial(self._copies.make, key, f"{root.name}@{commit[:7]}", partial(export, git, commit))
            copy = await self._jobs.start(("revision", key), make).result()
        note = f"{name} {copy.note}" if copy.note else ""
        self._known[name] = Repo(name, copy.folder, Origin.REVISION, ref, commit, git.folder, note)
        return self._known[name]

    def known(self) -> Sequence[Repo]:
        """The revisions that this gateway has served, each as it was last resolved."""
        return tuple(self._known.values())

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        """The copies, of packages too, that no gateway has used for a week."""
        return await self._copies.prune(execute=execute)
