"""The history of a root, a revision or a checkout. A root's line numbers and names are those of its working tree."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from grepmux.api import BadInput, Children, Commit, HistoryRequest, Log, Origin, PathFilter, Repo, decode, printable
from grepmux.kit.git import Git
from grepmux.repos.git.blame import UNCOMMITTED, blame
from grepmux.repos.git.blobs import read_blobs
from grepmux.repos.git.changes import working_patches
from grepmux.repos.git.log import file_log, folder_log, range_log
from grepmux.repos.git.patches import Edit, lines_before
from grepmux.repos.git.refs import find_commit
from grepmux.repos.git.symbol_log import Parse, SymbolLog

SHALLOW = "a shallow clone, so older commits are absent; run git fetch --unshallow"
_DIFFERS = "has uncommitted changes"


@dataclass(frozen=True, slots=True)
class _Committed:
    """A file of the working tree as the last commit has it."""

    path: str
    blob: str | None
    edits: Sequence[Edit]


class GitHistory:
    """For one call."""

    def __init__(self, git: Git, start: str | None, *, prefix: str, live: bool, shallow: bool) -> None:
        self.git = git
        self.start = start
        """The newest commit; None before the first."""
        self.range = start or ""
        """The commits to look through, as `git log` takes them."""
        self.prefix, self.live, self.shallow = prefix, live, shallow
        self.remark = ""
        """For the reply's header. Unlike `Log.missing`, it does not make the answer partial."""

    @classmethod
    async def open(cls, children: Children, repo: Repo, path: str = "") -> Self:
        """A `path` in a submodule, or in a clone below the root, gets that repository's history."""
        if repo.origin is Origin.DEPENDENCY:
            raise BadInput(
                f"{repo.name} is an installed package and has no history. Name its repository as owner/name."
            )
        live = repo.origin is Origin.ROOT
        folder, prefix = repo.git_dir or repo.root, ""
        parts = path.split("/") if live and path else []
        for depth in range(1, len(parts) + 1):
            if os.path.exists(repo.root.joinpath(*parts[:depth], ".git")):
                folder, prefix = repo.root.joinpath(*parts[:depth]), "/".join(parts[:depth]) + "/"
        git = Git(children, folder, repo.name) if prefix else Git.of(children, repo)
        if live:
            git = await git.for_working_tree()
        shallow = (await git.output("rev-parse", "--is-shallow-repository")).strip() == b"true"
        return cls(git, repo.revision or await find_commit(git, "HEAD"), prefix=prefix, live=live, shallow=shallow)

    async def of_folder(self, request: HistoryRequest, paths: PathFilter) -> Log:
        inner = replace(request, path=self.inner(request.path))
        keeps = (lambda path: paths.matches(self.prefix + path)) if paths else None
        within = () if self.prefix else paths.prefixes
        commits = await folder_log(self.git, self.range, inner, keeps, within) if self.start else ()
        return self._finished(request, Log(commits))

    async def of_file(self, request: HistoryRequest) -> Log:
        """Of the whole file, which may be deleted, or of `request.lines`."""
        committed = await self._committed(request.path)
        if self.start is None or (committed is None and request.lines):
            return Log(())
        inner = replace(request, path=committed.path if committed else self.inner(request.path))
        if committed is None or request.lines is None:
            return self._finished(request, await file_log(self.git, self.range, inner))
        first, last = request.lines
        touched = any(edit.new.start <= last and edit.new.stop > first for edit in committed.edits)
        lines = lines_before(committed.edits, first, last)
        self.remark = "these lines are not committed yet" if lines is None else _DIFFERS if touched else ""
        return self._finished(
            request, Log(await range_log(self.git, self.range, replace(inner, lines=lines)) if lines else ())
        )

    async def of_symbol(self, request: HistoryRequest, parse: Parse, qualified: str, text: str) -> Log | None:
        """`text` is the file as it is now. None if the definition is in no version that was looked at."""
        committed = await self._committed(request.path)
        path = committed.path if committed else self.inner(request.path)
        log = SymbolLog(self.git, parse, replace(request, path=path), qualified)
        stored = await read_blobs(self.git, [committed.blob]) if committed and committed.blob else [b""]
        await log.compare_working_tree(text, decode(stored[0]))
        self.remark = _DIFFERS if log.uncommitted and self.live else ""
        commits = await log.commits(self.range) if self.start else []
        return self._finished(request, Log(commits)) if log.existed else None

    async def blame(self, path: str, first: int, last: int) -> Log:
        """One commit for each line."""
        committed = await self._committed(path)
        self.remark = ""
        if committed is None:
            return Log([UNCOMMITTED] * (last - first + 1))
        commits = await blame(self.git, None if self.live else self.start, self.inner(path), first, last)
        return Log(commits, "a shallow clone, so older lines are put down to its oldest commit" if self.shallow else "")

    async def was_folder(self, path: str) -> bool | None:
        """For a path that is gone. None if no commit has it."""
        request = HistoryRequest(Repo(self.git.name), self.inner(path), limit=1)
        for commits in dict.fromkeys((self.range, self.start)) if self.start else ():
            if newest := await folder_log(self.git, commits, request, None):
                return request.path not in newest[0].files
        return None

    async def committed_name(self, path: str) -> str:
        """A file's name in the last commit, which differs if it has been renamed since."""
        committed = await self._committed(path)
        return committed.path if committed else self.inner(path)

    def inner(self, path: str) -> str:
        """A path as the repository that holds it knows it."""
        return f"{path}/".removeprefix(self.prefix).removesuffix("/")

    async def _committed(self, path: str) -> _Committed | None:
        """None if the last commit lacks the file, under any name."""
        path = self.inner(path)
        if self.start and (blob := await self._blob(path)):
            patches = await working_patches(self.git, self.start, path) if self.live else []
            self.remark = _DIFFERS if patches else ""
            return _Committed(path, blob, [edit for patch in patches for edit in patch.edits()])
        for patch in await working_patches(self.git, self.start) if self.start and self.live else ():
            if patch.path == path and patch.status == "renamed":
                self.remark = f"renamed from {printable(patch.old_path)}, not committed yet"
                return _Committed(patch.old_path, await self._blob(patch.old_path), list(patch.edits()))
        self.remark = "not in the last commit"
        return None

    async def _blob(self, path: str) -> str | None:
        fields = (await self.git.output("ls-tree", "-z", str(self.start), "--", path)).split(maxsplit=3)
        return fields[2].decode() if fields and fields[1] == b"blob" else None

    def _finished(self, request: HistoryRequest, log: Log) -> Log:
        commits: list[Commit] = [replace(c, files=tuple(self.prefix + file for file in c.files)) for c in log.commits]
        cut_short = self.shallow and len(commits) < request.limit
        return Log(commits, SHALLOW if cut_short else log.missing)
