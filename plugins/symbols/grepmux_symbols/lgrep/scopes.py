"""What lgrep's `path` argument stands for: a folder or file in a root, or a copy of a GitHub repository."""

import os
import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from anyio import to_thread

from grepmux.api import BadInput, CodeIndex, NotFound, Repo, Services, Snapshot, current_call, printable
from grepmux_symbols.lgrep.copies import KEY_PREFIX, Copies
from grepmux_symbols.locating import locate


@dataclass(frozen=True)
class Scope:
    """Paths are from the repository's top, except where they are `shown`."""

    repo: Repo
    index: CodeIndex
    path: str = ""
    is_file: bool = False

    @property
    def is_copy(self) -> bool:
        return self.repo.name.startswith(KEY_PREFIX)

    @property
    def label(self) -> str:
        return self.absolute(self.path)

    @property
    def within(self) -> tuple[str, ...]:
        return (self.path,) if self.path else ()

    @cached_property
    def base(self) -> str:
        """The folder that shown paths start from: empty, or ending in `/`."""
        folder = posixpath.dirname(self.path) if self.is_file else self.path
        return folder and f"{folder}/"

    def keeps(self, path: str) -> bool:
        return path == self.path if self.is_file else path.startswith(self.base)

    def shown(self, path: str) -> str:
        return path[len(self.base) :] if path.startswith(self.base) else self.absolute(path)

    def absolute(self, path: str) -> str:
        return (path or self.repo.name) if self.is_copy else str(self.repo.root / path)

    def files(self, snapshot: Snapshot) -> list[str]:
        """The files that ripgrep sees here and that no ignore file of the index excludes, in order."""
        return self.sift([*snapshot.digests, *snapshot.pending, *snapshot.left_out], snapshot)

    async def source_files(self, paths: Collection[str]) -> list[str]:
        """Those of these that a grammar parses. For a file with no ending, its text decides."""
        scripts = await self.index.outlines([path for path in paths if not posixpath.splitext(path)[1]])
        return [path for path in paths if self.index.language_for(path) or (path in scripts and scripts[path].language)]

    def sift(self, paths: Iterable[str], snapshot: Snapshot) -> list[str]:
        """Those of these paths that lie here and are not excluded, in order."""
        return sorted(path for path in paths if self.keeps(path) and snapshot.left_out.get(path) != "excluded")


class Scopes:
    def __init__(self, services: Services, copies: Copies) -> None:
        self._services, self._copies = services, copies

    async def of(self, path: str) -> Scope:
        if not path.strip():
            raise BadInput("path is empty. Give a root's folder; list_repos names them.")
        if path.startswith(KEY_PREFIX):
            if current_call().repos is not None:
                raise BadInput("Copies of GitHub repositories are not served to this user. Give a folder in a root.")
            repo = await self._copies.open(path)
            return Scope(repo, self._services.index(repo))
        repo, relative = await locate(self._services, path)
        is_folder = await to_thread.run_sync((repo.root / relative).is_dir)
        return Scope(repo, self._services.index(repo), relative, not is_folder)

    async def file(self, scope: Scope, name: str) -> Scope:
        """The file that `name` is when read from `scope`."""
        if scope.is_copy:
            path = posixpath.normpath(name.replace("\\", "/"))
            if path.startswith(("/", "../")) or not os.path.isfile(scope.repo.root / path):
                raise NotFound(f"{scope.label} has no source file {printable(name)}. get_file_tree lists its files.")
            return Scope(scope.repo, scope.index, path, is_file=True)
        return await self.only_file(str(scope.repo.root / scope.base / name))

    async def only_file(self, path: str) -> Scope:
        found = await self.of(path)
        if not found.is_file:
            raise BadInput(f"{printable(path)} is not a file. For a folder use get_repo_outline.")
        return found
