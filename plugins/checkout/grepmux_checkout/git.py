"""Runs git with the user's credentials, no prompt and no hook, and relays its errors without secrets."""

import errno
import os
import re
from pathlib import Path

import anyio

from grepmux.api import Children, GrepmuxError, Unavailable
from grepmux_checkout.remotes import without_credentials

# Set when the gateway starts from a git hook, these would point git at the user's own repository.
_LOCATING = "DIR WORK_TREE INDEX_FILE COMMON_DIR OBJECT_DIRECTORY ALTERNATE_OBJECT_DIRECTORIES NAMESPACE SHALLOW_FILE"
_NO_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_FILLER = r"Please make sure you have the correct access rights\s+and the repository exists\."
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    # A link becomes a small file that names its target, so nothing in a tree leads out of it.
    "core.symlinks=false",
    "core.longpaths=true",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "clone.defaultRemoteName=origin",
    "credential.interactive=false",
    "submodule.recurse=false",
    "fetch.recurseSubmodules=false",
    # Collecting garbage would go on after git has ended, and could take a commit that a tree is of.
    "gc.auto=0",
    "maintenance.auto=false",
)


class GitFailed(GrepmuxError):
    """The message is git's own."""


def neutral_environment() -> dict[str, str]:
    """The gateway's environment, without what ties git to one repository."""
    locating = {f"GIT_{name}" for name in _LOCATING.split()}
    return {name: value for name, value in os.environ.items() if name not in locating}


class Git:
    def __init__(self, children: Children, timeout: float) -> None:
        self._children, self._timeout = children, timeout

    async def run(self, *arguments: str | Path, stdin: str = "", index: Path | None = None) -> str:
        """git's output. Raises `GitFailed`, or `OSError` if the disk is at fault."""
        argv = ["git", *(part for override in _OVERRIDES for part in ("-c", override)), *map(str, arguments)]
        # A transfer that stalls for a minute fails, unless the user has chosen other limits.
        env = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60", **neutral_environment(), **_NO_PROMPT}
        env |= {"LC_ALL": "C", **({"GIT_INDEX_FILE": str(index)} if index else {})}
        try:
            with anyio.fail_after(self._timeout):
                done = await self._children.run(argv, env=env, stdin=os.fsencode(stdin), queued=False)
        except TimeoutError:
            raise GitFailed(f"git did not finish in {self._timeout:g} s (the setting fetch_timeout)") from None
        except Unavailable as error:
            raise GrepmuxError(f"{error}. Fetching a repository needs git: https://git-scm.com/downloads") from None
        if done.returncode == 0:
            return os.fsdecode(done.stdout)
        if full := re.search(r"(?m)^(?!remote).*(No space left on device|Disk quota exceeded)", done.stderr):
            raise OSError(errno.ENOSPC, full[1])
        said = " ".join(re.sub(_FILLER, "", without_credentials(done.stderr)).split())[-600:].rstrip(".")
        raise GitFailed(f"git said: {said}" if said else f"git ended with status {done.returncode}")
