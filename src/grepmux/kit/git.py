"""The one way to run git, so that a repository's own configuration starts no program.

That configuration can name filters, a file monitor, hooks, a signature checker, and an ssh command for a partial
clone's missing objects. Several reading commands also rewrite the index. `Git` turns all of that off, and reaches no
network. The user's own configuration still counts, whether it is in files or in `GIT_CONFIG_COUNT`.
"""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from grepmux.api import BadInput, Children, Completed, GrepmuxError, Origin, Repo, Unavailable

if TYPE_CHECKING:
    from anyio.abc import Process

DIFF_OPTIONS = (
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--ignore-submodules=dirty",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--inter-hunk-context=0",
    "--full-index",
    "--relative",
    "--find-renames",
)
"""For every command that compares files: it then runs no program, and prints the same under any configuration."""

_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "true",
    "diff.orderFile": os.devnull,
    "diff.suppressBlankEmpty": "false",
    "grep.column": "false",
    "grep.fullName": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showRoot": "true",
    "log.showSignature": "false",
    "submodule.recurse": "false",
}
_ALWAYS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # English messages, and case folding beyond ASCII.
    "LANGUAGE": "en",
    "LC_ALL": "C.UTF-8",
}
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
# Of the GIT_ variables, reading needs only those that say how git is installed and configured.
_INHERITED = r"GIT_(CONFIG_\w+|EXEC_PATH|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM)"
# A hook that starts the gateway sets some of these, and they would point git at the hook's repository.
_NEVER_INHERITED = (
    r"GIT_(DIR|WORK_TREE|INDEX_\w+|COMMON_DIR|\w*OBJECT_DIRECTOR\w+|NAMESPACE|SHALLOW_FILE|GRAFT_FILE|QUARANTINE_PATH"
    r"|CONFIG|\w+_PATHSPECS)"
)
_MAX_OUTPUT = 64 << 20


class FilesAbsent(GrepmuxError):
    """The repository has the commits, but not the contents of their files."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} lacks the contents of older files, and grepmux never fetches them. If it is a partial or blobless "
            "clone, clone it in full; otherwise run git fsck."
        )


class NotARepository(BadInput):
    """The folder is in no git repository."""


def neutral_environment() -> dict[str, str]:
    """The gateway's environment without what ties git to one repository, for a program that runs git itself.

    Other GIT_ variables stay, since a credential helper may read `GIT_PASSWORD` or the like.
    """
    return {name: value for name, value in os.environ.items() if not re.fullmatch(_NEVER_INHERITED, name)}


class Git:
    """git in one folder, which may lie below its repository's top. Paths are relative to that folder.

    `name` is for messages. `bare` says that the folder is a bare clone that grepmux made; it is then named to git, as
    `safe.bareRepository=explicit` demands. `online` lets git reach a remote, and is only for such a clone. Paths are
    literal unless `pathspec_magic` is set. `argv` and `env` are for a caller that starts the child itself.
    """

    def __init__(
        self,
        children: Children,
        folder: Path,
        name: str = "",
        settings: Mapping[str, str] | None = None,
        *,
        bare: bool = False,
        online: bool = False,
        pathspec_magic: bool = False,
    ) -> None:
        self._children, self.folder, self.name = children, folder, name or str(folder)
        self.env = {
            key: value
            for key, value in neutral_environment().items()
            if online or not key.startswith("GIT_") or re.fullmatch(_INHERITED, key)
        }
        self.env |= _ALWAYS | ({} if online else _OFFLINE) | ({} if pathspec_magic else {"GIT_LITERAL_PATHSPECS": "1"})
        self._options = ["--no-pager", *([f"--git-dir={folder}"] if bare else [])]
        self._configure({**_SETTINGS, **(settings or {})})

    @classmethod
    def of(cls, children: Children, repo: Repo) -> Self:
        """git where the history of a root, a revision or a checkout is. Start from `repo.revision or "HEAD"`."""
        bare = repo.origin is Origin.CHECKOUT and repo.git_dir is not None and not (repo.git_dir / ".git").exists()
        return cls(children, repo.git_dir or repo.root, repo.name, bare=bare)

    async def for_working_tree(self) -> Self:
        """Turn every filter off, and return this runner. Call it before a command that compares the working tree."""
        found = await self.attempt("config", "--null", "--name-only", "--get-regexp", r"^filter\.")
        if found.returncode not in (0, 1):
            raise self.error(found)
        filters = {os.fsdecode(key).rpartition(".")[0] for key in found.stdout.split(b"\0") if key}
        off = {"clean": "", "smudge": "", "process": "", "required": "false"}
        self._configure({f"{name}.{key}": value for name in sorted(filters) for key, value in off.items()})
        return self

    def configure_privately(self, key: str, value: str) -> None:
        """Add a setting through the environment, where other users cannot see it. It follows the user's own entries."""
        count = self.env.get("GIT_CONFIG_COUNT", "").strip() or "0"
        if count.isdecimal():  # git refuses to run with any other.
            self.env |= {f"GIT_CONFIG_KEY_{int(count)}": key, f"GIT_CONFIG_VALUE_{int(count)}": value}
            self.env["GIT_CONFIG_COUNT"] = str(int(count) + 1)

    def argv(self, *arguments: str) -> list[str]:
        return ["git", *self._options, *arguments]

    async def attempt(
        self, *arguments: str, stdin: bytes = b"", max_output: int = _MAX_OUTPUT, queued: bool = True
    ) -> Completed:
        """Run a command whose failure, or cut output, the caller handles."""
        try:
            return await self._children.run(
                self.argv(*arguments), cwd=self.folder, env=self.env, stdin=stdin, max_output=max_output, queued=queued
            )
        except Unavailable as error:
            raise Unavailable(f"{error}. This needs git on PATH: https://git-scm.com/downloads") from None

    async def output(
        self, *arguments: str, stdin: bytes = b"", max_output: int = _MAX_OUTPUT, queued: bool = True
    ) -> bytes:
        """The whole output of a command that must succeed."""
        done = await self.attempt(*arguments, stdin=stdin, max_output=max_output, queued=queued)
        if done.truncated:
            raise BadInput(f"git's answer for {self.name} passed {max_output >> 20} MB. Narrow the request.")
        if done.returncode:
            raise self.error(done)
        return done.stdout

    def spawn(self, *arguments: str) -> AbstractAsyncContextManager["Process"]:
        return self._children.spawn(self.argv(*arguments), cwd=self.folder, env=self.env)

    def error(self, done: Completed) -> GrepmuxError:
        """git's failure, with the next step where one is known."""
        said = " ".join(done.stderr.split())[:400]
        if "not a git repository" in said:
            return NotARepository(f"{self.name} is not in a git repository, so it has no history or revisions.")
        if "promisor" in said or "lazy fetching" in said:
            return FilesAbsent(self.name)
        return GrepmuxError(f"git failed in {self.name}: {said or f'exit status {done.returncode}'}")

    def _configure(self, settings: Mapping[str, str]) -> None:
        for key, value in settings.items():
            if "=" in key:  # A filter's name may hold one, and `-c` cannot spell it.
                self.configure_privately(key, value)
            else:
                self._options += ["-c", f"{key}={value}"]
