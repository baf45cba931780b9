"""The file trees of all the repositories that a gateway has looked at."""

from collections.abc import Iterable, Sequence
from itertools import compress

from grepmux.api import GrepmuxError, Jobs, Repo, gather
from grepmux.index.freshness.rules import RuleStates
from grepmux.index.freshness.tree import FileTree
from grepmux.index.freshness.watcher import Watcher
from grepmux.repos.scan.scanner import TextScanner


class FileTrees:
    def __init__(self, scanner: TextScanner, jobs: Jobs) -> None:
        self.by_root: dict[str, FileTree] = {}
        self._watcher, self._scanner, self._jobs = Watcher(), scanner, jobs

    def of(self, repo: Repo) -> FileTree:
        if (root := str(repo.root)) not in self.by_root:
            self.by_root[root] = FileTree(repo, self._watcher, self._scanner, self._jobs)
        return self.by_root[root]

    async def check(self, trees: Iterable[FileTree]) -> list[FileTree]:
        """Check many at the cost of few. Gives those that passed: a scan of the others will name their failure."""
        self._watcher.collect()
        rules = RuleStates()
        current: list[FileTree] = []
        stale: list[FileTree] = []
        for tree in trees:
            (current if tree.is_current(rules) else stale).append(tree)

        async def passes(tree: FileTree) -> bool:
            try:
                await tree.check()
            except GrepmuxError:
                return False
            return True

        return current + list(compress(stale, await gather(passes, stale)))

    async def versions(self, repos: Sequence[Repo], *, exact: bool) -> list[int | None]:
        self._watcher.collect()
        trees = [self.by_root.get(str(repo.root)) for repo in repos]
        watched = {tree for tree in trees if tree and not tree.needs_sweep}
        doubtful = watched if exact else {tree for tree in watched if not tree.is_quiet}
        known = (watched - doubtful).union(await self.check(doubtful))
        return [tree.version if tree and tree in known else None for tree in trees]

    def close(self) -> None:
        self._watcher.close()
