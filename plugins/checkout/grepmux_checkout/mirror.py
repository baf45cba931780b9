"""One repository's bare clone, and the trees that are written out of it. The caller holds the repository's lock.

A clone or a tree is built under another name and renamed when it is whole, so one that is killed leaves no trace but
a draft, which the next holder of the lock clears away.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from anyio import to_thread

from grepmux.api import NotFound, did_you_mean
from grepmux_checkout.disk import discard, draft_beside
from grepmux_checkout.git import Git, GitFailed
from grepmux_checkout.legacy import LegacyClone
from grepmux_checkout.remotes import Remote, without_credentials

_STAMP = "grepmux-fetched"
_DEFAULT_BRANCH = "refs/grepmux/HEAD"
# HEAD is asked for as a glob, which is no error when the remote has none.
_REFSPECS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD*:{_DEFAULT_BRANCH}*")
# This outranks the repository's .gitattributes, which could otherwise start any filter that the user has installed.
_PLAIN_FILES = "* -filter -ident -text -working-tree-encoding\n"
_FETCHED_BY_NAME = r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}|(?:refs|pull|merge-requests)/.+"


def is_whole(git_dir: Path) -> bool:
    return all(os.path.exists(git_dir / name) for name in (_STAMP, "HEAD", "objects"))


def fetched_at(git_dir: Path) -> float:
    return (git_dir / _STAMP).stat().st_mtime


class Mirror:
    def __init__(self, git: Git, git_dir: Path, remote: Remote) -> None:
        self._git, self.git_dir, self._remote = git, git_dir, remote

    @property
    def is_blobless(self) -> bool:
        return any(self.git_dir.glob("objects/pack/*.promisor"))

    async def clone(self, *, blobless: bool) -> None:
        draft = draft_beside(self.git_dir)
        options = ["--no-local", *(["--filter=blob:none"] if blobless else [])]
        await self._git.run("clone", "--quiet", "--bare", "--template=", *options, "--", self._remote.url, draft)
        await to_thread.run_sync(self._publish, draft, time.time())

    async def adopt(self, old: LegacyClone) -> bool:
        """Start from a copy of opencode-mcp's clone, if that is a sound clone of the same remote."""
        draft = draft_beside(self.git_dir)
        run = self._git.run
        try:
            origin = await run("config", "--file", old.git_dir / "config", "--get", "remote.origin.url")
            if _comparable(origin) != _comparable(self._remote.url):
                return False
            # A local clone copies the objects as they are. No other way takes a clone that lacks old files' contents.
            await run("clone", "--quiet", "--mirror", "--no-hardlinks", "--template=", "--", old.git_dir, draft)
            listed = await run("--git-dir", draft, "for-each-ref", "--format=%(refname) %(objectname)")
            await run("--git-dir", draft, "update-ref", "--no-deref", "--stdin", stdin=_as_mirror(listed))
            await run("--git-dir", draft, "config", "--remove-section", "remote.origin")
            for key, value in (("url", self._remote.url), ("promisor", "true")):
                await run("--git-dir", draft, "config", "--", f"remote.origin.{key}", value)
            # The old clone's HEAD is the branch that was asked for last, which need not be the default one.
            await run("--git-dir", draft, "symbolic-ref", "HEAD", _DEFAULT_BRANCH)
        except GitFailed:
            return False
        await to_thread.run_sync(self._publish, draft, old.fetched_at)
        return True

    async def fetch(self) -> None:
        await to_thread.run_sync(self._clear_git_leftovers)
        # The URL is set anew, as a token in it may have been replaced.
        await self._run("config", "--", "remote.origin.url", self._remote.url)
        await self._run("fetch", "--quiet", "--prune", "--no-tags", "--update-head-ok", "origin", *_REFSPECS)
        _stamp(self.git_dir, time.time())

    async def commit_of(self, ref: str | None) -> str | None:
        """The commit that a ref names in the clone. A branch wins over a tag of the same name."""
        if ref is None or ref == "HEAD":
            names = [_DEFAULT_BRANCH, "HEAD"]
        else:
            names = [f"refs/heads/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref.removeprefix('origin/')}"]
            names += [ref] if re.fullmatch(r"[0-9a-fA-F]{4,64}|refs/(?:heads|tags)/.+", ref) else []
        return await self._first_commit(names)

    async def fetch_by_name(self, ref: str | None) -> str | None:
        """The commit of what lies on no branch or tag, such as `pull/7/head`, if the remote has it."""
        if ref is None or not re.fullmatch(_FETCHED_BY_NAME, ref):
            return None
        with suppress(GitFailed):
            await self._run("fetch", "--quiet", "--no-tags", "origin", "--", ref)
            return await self._first_commit(["FETCH_HEAD"])
        return None

    async def unknown(self, ref: str | None) -> NotFound:
        """The error for a ref that the remote lacks."""
        names = (await self._run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags")).split()
        if not names:
            return NotFound(f"{self._remote.name} is empty: it has no commit yet.")
        lacks = "no default branch; name one after @" if ref is None else f"no branch, tag or commit '{ref}'"
        return NotFound(f"{self._remote.name} has {lacks}. {did_you_mean(ref or '', names)}")

    async def write_tree(self, commit: str, tree: Path) -> None:
        draft, index = draft_beside(tree), draft_beside(tree)
        draft.mkdir()
        await self._run("--work-tree", draft, "read-tree", "--reset", "-u", commit, index=index)
        index.unlink(missing_ok=True)
        draft.rename(tree)

    async def count_submodules(self, commit: str, tree: Path) -> int:
        if not (tree / ".gitmodules").exists():
            return 0
        entries = (await self._run("ls-tree", "-r", "-d", "-z", commit)).split("\0")
        return sum(entry.startswith("160000") for entry in entries)

    async def _first_commit(self, names: list[str]) -> str | None:
        asked = "".join(f"{name}^{{commit}}\n" for name in names)
        found = re.search(
            r"(?m)^[0-9a-f]{40,64}$", await self._run("cat-file", "--batch-check=%(objectname)", stdin=asked)
        )
        return found[0] if found else None

    async def _run(self, *arguments: str | Path, stdin: str = "", index: Path | None = None) -> str:
        return await self._git.run("--git-dir", self.git_dir, *arguments, stdin=stdin, index=index)

    def _publish(self, draft: Path, fetched: float) -> None:
        (draft / "info").mkdir(exist_ok=True)
        (draft / "info" / "attributes").write_text(_PLAIN_FILES)
        _stamp(draft, fetched)
        discard(self.git_dir)
        draft.rename(self.git_dir)

    def _clear_git_leftovers(self) -> None:
        """A killed fetch leaves lock files that would fail every later one."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
            for leftover in self.git_dir.glob(pattern):
                leftover.unlink(missing_ok=True)


def _stamp(git_dir: Path, fetched: float) -> None:
    (git_dir / _STAMP).touch()
    os.utime(git_dir / _STAMP, (fetched, fetched))


def _comparable(url: str) -> str:
    return without_credentials(url.strip()).removeprefix("file://").rstrip("/").removesuffix(".git").lower()


def _as_mirror(listed: str) -> str:
    """Commands for `update-ref` that turn a working clone's `origin/*` into branches, and drop its own."""
    refs = dict(line.split() for line in listed.splitlines())
    wanted = {name: commit for name, commit in refs.items() if name.startswith("refs/tags/")}
    for name, commit in refs.items():
        if (branch := name.removeprefix("refs/remotes/origin/")) != name:
            wanted[_DEFAULT_BRANCH if branch == "HEAD" else f"refs/heads/{branch}"] = commit
    deletions = [f"delete {name}\n" for name in refs if name not in wanted]
    return "".join([*deletions, *(f"update {name} {commit}\n" for name, commit in wanted.items())])
