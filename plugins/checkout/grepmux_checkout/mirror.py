"""One repository's bare clone. The caller holds the repository's lock.

A clone is built under another name and renamed when it is whole, so one that is killed leaves no trace but a draft,
which the next holder of the lock clears away.
"""

import os
import re
import time
from pathlib import Path

from anyio import to_thread

from grepmux.api import NotFound, did_you_mean
from grepmux_checkout.disk import discard, draft_beside
from grepmux_checkout.git import GitFailed, RemoteGit

_STAMP = "grepmux-fetched"
DEFAULT_BRANCH = "refs/grepmux/HEAD"
# HEAD is asked for as a glob, which is no error when the remote has none.
_REFSPECS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD*:{DEFAULT_BRANCH}*")
# This outranks the repository's .gitattributes, which could otherwise start any filter that the user has installed.
_PLAIN_FILES = "* -filter -ident -text -working-tree-encoding\n"
_FETCHED_BY_NAME = r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}|(?:refs|pull|merge-requests)/.+"
_NO_SUCH_REF = r"couldn't find remote ref|no such remote ref|not our ref|unadvertised object|Unable to find [0-9a-f]"
_DAMAGED = (
    r"bad object|corrupt|object file .* is empty|unresolved delta|did not send all necessary objects"
    r"|failed to unpack tree|unable to read (sha1|tree)|not a tree|not a git repository: '|not in a git directory"
)


class EmptyRepository(NotFound):
    """It has no commit, and so nothing to search."""


def is_whole(git_dir: Path) -> bool:
    return all(os.path.exists(git_dir / name) for name in (_STAMP, "HEAD", "objects"))


def fetched_at(git_dir: Path) -> float:
    return (git_dir / _STAMP).stat().st_mtime


class Mirror:
    def __init__(self, git: RemoteGit, git_dir: Path) -> None:
        self.git, self.git_dir, self._remote = git, git_dir, git.remote

    @property
    def is_blobless(self) -> bool:
        return any(self.git_dir.glob("objects/pack/*.promisor"))

    def is_damaged(self, error: GitFailed) -> bool:
        """Whether git's error says that the clone has lost files."""
        return bool(re.search(_DAMAGED, str(error)))

    async def clone(self, *, blobless: bool) -> None:
        draft = draft_beside(self.git_dir)
        options = ["--no-local", *(["--filter=blob:none"] if blobless else [])]
        await self.git.run("clone", "--quiet", "--bare", "--template=", *options, "--", self._remote.address, draft)
        await to_thread.run_sync(self.publish, draft, time.time())

    async def fetch(self) -> None:
        await to_thread.run_sync(self._clear_git_leftovers)
        try:
            # An older grepmux stored the URL with its credentials.
            await self.run("config", "--", "remote.origin.url", self._remote.address)
            await self.run("fetch", "--quiet", "--prune", "--no-tags", "--update-head-ok", "origin", *_REFSPECS)
        except GitFailed as error:
            if not self.is_damaged(error):
                raise
            await self.clone(blobless=self.is_blobless)
        _stamp(self.git_dir, time.time())

    async def commit_of(self, ref: str | None) -> str | None:
        """The commit that a ref names in the clone. A branch wins over a tag of the same name."""
        if ref is None or ref == "HEAD":
            names = [DEFAULT_BRANCH, "HEAD"]
        else:
            names = [f"refs/heads/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref.removeprefix('origin/')}"]
            names += [ref] if re.fullmatch(r"[0-9a-fA-F]{4,64}|refs/(?:heads|tags)/.+", ref) else []
        return await self._first_commit(names)

    async def fetch_by_name(self, ref: str | None) -> str | None:
        """The commit of what lies on no branch or tag, such as `pull/7/head`, if the remote has it."""
        if ref is None or not re.fullmatch(_FETCHED_BY_NAME, ref):
            return None
        try:
            await self.run("fetch", "--quiet", "--no-tags", "origin", "--", ref)
        except GitFailed as error:
            if re.search(_NO_SUCH_REF, str(error)):
                return None
            raise
        return await self._first_commit(["FETCH_HEAD"])

    async def repack(self) -> None:
        """Merge what many fetches have left, if git thinks that due. No commit goes, since a tree may be of it."""
        await self.run("-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet", "--no-prune")

    async def unknown(self, ref: str | None) -> NotFound:
        """The error for a ref that the remote lacks."""
        names = (await self.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags")).split()
        if not names:
            return EmptyRepository(f"{self._remote.name} is empty: it has no commit yet.")
        lacks = "no default branch; name one after @" if ref is None else f"no branch, tag or commit '{ref}'"
        return NotFound(f"{self._remote.name} has {lacks}. {did_you_mean(ref or '', names)}")

    async def count_submodules(self, commit: str, tree: Path) -> int:
        if not (tree / ".gitmodules").exists():
            return 0
        entries = (await self.run("ls-tree", "-r", "-d", "-z", commit)).split("\0")
        return sum(entry.startswith("160000") for entry in entries)

    async def _first_commit(self, names: list[str]) -> str | None:
        asked = "".join(f"{name}^{{commit}}\n" for name in names)
        found = re.search(
            r"(?m)^[0-9a-f]{40,64}$", await self.run("cat-file", "--batch-check=%(objectname)", stdin=asked)
        )
        return found[0] if found else None

    async def run(self, *arguments: str | Path, stdin: str = "", index: Path | None = None) -> str:
        return await self.git.run("--git-dir", self.git_dir, *arguments, stdin=stdin, index=index)

    def publish(self, draft: Path, fetched: float) -> None:
        (draft / "info").mkdir(exist_ok=True)
        (draft / "info" / "attributes").write_text(_PLAIN_FILES)
        _stamp(draft, fetched)
        discard(self.git_dir)
        draft.rename(self.git_dir)

    def _clear_git_leftovers(self) -> None:
        """A killed fetch leaves lock files that would fail every later one."""
        for pattern in ("*.lock", "packed-refs.new", "refs/**/*.lock", "reftable/*.lock", "objects/pack/tmp_*"):
            for leftover in self.git_dir.glob(pattern):
                leftover.unlink(missing_ok=True)


def _stamp(git_dir: Path, fetched: float) -> None:
    (git_dir / _STAMP).touch()
    os.utime(git_dir / _STAMP, (fetched, fetched))
