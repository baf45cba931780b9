"""Runs git so that it only reads.

A repository's configuration can name programs (filters, a file monitor, a signature checker, an ssh command for a
partial clone's missing objects), and several reading commands rewrite the index. All of that is turned off here.
Commands that show diffs add `DIFF_OPTIONS`.
"""

import os
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from grepmux.api import BadInput, Children, Completed, GrepmuxError, Unavailable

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
"""Diffs that run no program and look the same under any configuration."""

_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "true",
    "diff.orderFile": os.devnull,
    "diff.suppressBlankEmpty": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showRoot": "true",
    "log.showSignature": "false",
}
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # English messages, and case folding beyond ASCII.
    "LANGUAGE": "en",
    "LC_ALL": "C.UTF-8",
}
# Other GIT_ variables, set when a hook starts the gateway, would point git at another repository.
_INHERITED = (
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_EXEC_PATH",
    "GIT_CEILING_DIRECTORIES",
)
_MAX_OUTPUT = 64 << 20


class FilesAbsent(GrepmuxError):
    """The repository has the commits, but not the contents of their files."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} lacks the contents of older files, and grepmux never fetches them. If it is a partial or blobless "
            "clone, clone it in full; otherwise run git fsck."
        )


class Git:
    """git in one folder, which may lie below its repository's top. Paths are relative to that folder."""

    def __init__(self, children: Children, folder: Path, name: str, settings: dict[str, str] | None = None) -> None:
        self._children, self.folder, self.name = children, folder, name
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_") or key in _INHERITED}
        self._env = {**inherited, **_ENVIRONMENT}
        self._options = [part for key, value in _SETTINGS.items() for part in ("-c", f"{key}={value}")]
        # `-c` cannot spell a key that holds "=", which a filter's name may.
        for position, (key, value) in enumerate((settings or {}).items()):
            self._env |= {f"GIT_CONFIG_KEY_{position}": key, f"GIT_CONFIG_VALUE_{position}": value}
            self._env["GIT_CONFIG_COUNT"] = str(position + 1)
            if "=" not in key:
                self._options += ["-c", f"{key}={value}"]

    async def for_working_tree(self) -> "Git":
        """A runner with every filter turned off. Use it for any command that reads the working tree."""
        found = await self.attempt("config", "--null", "--name-only", "--get-regexp", r"^filter\.")
        if found.returncode not in (0, 1):
            raise self.error(found)
        filters = {os.fsdecode(key).rpartition(".")[0] for key in found.stdout.split(b"\0") if key}
        off = {"clean": "", "smudge": "", "process": "", "required": "false"}
        settings = {f"{name}.{key}": value for name in sorted(filters) for key, value in off.items()}
        return Git(self._children, self.folder, self.name, settings)

    async def attempt(self, *arguments: str, stdin: bytes = b"", max_output: int = _MAX_OUTPUT) -> Completed:
        """Run a command whose failure, or cut output, the caller handles."""
        try:
            return await self._children.run(
                self._argv(arguments), cwd=self.folder, env=self._env, stdin=stdin, max_output=max_output
            )
        except Unavailable as error:
            raise Unavailable(f"{error} History and name@ref need git on PATH.") from None

    async def output(self, *arguments: str, stdin: bytes = b"", max_output: int = _MAX_OUTPUT) -> bytes:
        """The whole output of a command that must succeed."""
        done = await self.attempt(*arguments, stdin=stdin, max_output=max_output)
        if done.truncated:
            raise BadInput(f"git's answer for {self.name} passed {max_output >> 20} MB. Narrow the request.")
        if done.returncode:
            raise self.error(done)
        return done.stdout

    def spawn(self, *arguments: str) -> AbstractAsyncContextManager["Process"]:
        return self._children.spawn(self._argv(arguments), cwd=self.folder, env=self._env)

    def error(self, done: Completed) -> GrepmuxError:
        """git's failure, with the next step where one is known."""
        said = " ".join(done.stderr.split())[:400]
        if "not a git repository" in said:
            return BadInput(f"{self.name} is not in a git repository, so it has no history or revisions.")
        if "promisor" in said or "lazy fetching" in said:
            return FilesAbsent(self.name)
        return GrepmuxError(f"git failed in {self.name}: {said or f'exit status {done.returncode}'}")

    def _argv(self, arguments: tuple[str, ...]) -> list[str]:
        return ["git", "--no-pager", *self._options, *arguments]
