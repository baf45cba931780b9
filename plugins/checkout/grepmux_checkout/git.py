"""git for one remote repository. It never prompts on a terminal, and its errors hold no credentials.

The credentials reach git through its environment, so they are in no clone's configuration. git would take them along
on a redirect, so it follows none itself: one is followed here, and only if it stays on the same host.
"""

import base64
import errno
import os
import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import anyio

from grepmux.api import Children, Completed, GrepmuxError, Unavailable
from grepmux.kit.git import Git
from grepmux_checkout.remotes import Remote, is_synced, without_credentials
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.tokens import token_from_environment

_SETTINGS = {
    # A link becomes a small file that names its target, so nothing in a tree leads out of it.
    "core.symlinks": "false",
    "core.longpaths": "true",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "clone.defaultRemoteName": "origin",
    "fetch.recurseSubmodules": "false",
    "http.followRedirects": "false",
    # Collecting garbage would go on after git has ended, and could take a commit that a tree is of.
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# GIT_ASKPASS stays, because CI jobs pass their token through it. SSH_ASKPASS would open a window.
_NO_WINDOW = {"SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_STALL_LIMIT = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
_FILLER = r"Please make sure you have the correct access rights\s+and the repository exists\."
_MAX_REDIRECTS = 3


class GitFailed(GrepmuxError):
    """The message is git's own."""


class RemoteGit:
    """Commands name the remote by `remote.address`. Where it really is, and how to log in, is added here."""

    def __init__(self, children: Children, settings: CheckoutSettings, remote: Remote) -> None:
        self._children, self._settings, self.remote = children, settings, remote
        self._url = remote.url

    async def run(self, *arguments: str | Path, stdin: str = "", index: Path | None = None) -> str:
        """git's output. Raises `GitFailed`, or `OSError` if the disk is at fault."""
        env = {"GIT_INDEX_FILE": str(index)} if index else {}
        for _ in range(_MAX_REDIRECTS + 1):
            done = await self._attempt(arguments, env, stdin)
            if done.truncated:
                raise GitFailed("git wrote more than can be held")
            if done.returncode == 0:
                return os.fsdecode(done.stdout)
            if not (re.search(r"returned error: 30\d", done.stderr) and await self._follow_redirect()):
                break
        if full := re.search(r"(?m)^(?!remote).*(No space left on device|Disk quota exceeded)", done.stderr):
            raise OSError(errno.ENOSPC, full[1])
        said = " ".join(re.sub(_FILLER, "", without_credentials(done.stderr)).split())[-600:].rstrip(".")
        raise GitFailed(f"git said: {said}" if said else f"git ended with status {done.returncode}")

    async def _follow_redirect(self) -> bool:
        """git tells a redirect's target only in its trace."""
        address = self.remote.address
        here = os.fsdecode((await self._attempt(("ls-remote", "--get-url", "--", address), {})).stdout).strip()
        trace = {"GIT_TRACE_CURL": "2", "GIT_TRACE_CURL_NO_DATA": "1"}
        done = await self._attempt(("ls-remote", "--", address, "HEAD"), trace)
        targets = re.findall(r"(?i)Recv header: location: *(\S+)", done.stderr)
        if not targets:
            return False
        try:
            old, new = urlsplit(here), urlsplit(urljoin(f"{without_credentials(here)}/info/refs", targets[-1]))
            upgraded = (old.scheme, old.port, new.scheme, new.port) == ("http", None, "https", None)
            stays = new.hostname == old.hostname and (upgraded or (new.scheme, new.port) == (old.scheme, old.port))
        except ValueError:
            return False
        path = new.path.removesuffix("/info/refs")
        if not stays or path == new.path:
            raise GitFailed(
                f"it redirects to {without_credentials(f'{new.scheme}://{new.netloc}')}{path}, and credentials go only "
                "to their own host; if the repository has moved there, correct url_template"
            )
        self._url = f"{new.scheme}://{old.netloc}{path}"
        return True

    async def _attempt(self, arguments: tuple[str | Path, ...], env: dict[str, str], stdin: str = "") -> Completed:
        git = Git(self._children, Path(), self.remote.name, _SETTINGS, online=True)
        git.env = _STALL_LIMIT | git.env | _NO_WINDOW | env
        for name in self._overruled():
            git.env.pop(name, None)
        for key, value in self._connection():
            git.configure_privately(key, value)
        try:
            with anyio.fail_after(self._settings.fetch_timeout):
                return await git.attempt(*map(str, arguments), stdin=os.fsencode(stdin), queued=False)
        except TimeoutError:
            limit = self._settings.fetch_timeout
            raise GitFailed(f"git did not finish in {limit:g} s (the setting fetch_timeout)") from None
        except Unavailable as error:
            raise GrepmuxError(str(error)) from None

    def _overruled(self) -> list[str]:
        """The variables that git would let win over a setting."""
        settings = self._settings
        return [
            *(("GIT_SSL_CAINFO", "GIT_SSL_NO_VERIFY") if settings.ca_file else ()),
            *(("NO_PROXY", "no_proxy") if settings.proxy else ()),
        ]

    def _connection(self) -> list[tuple[str, str]]:
        settings, address = self._settings, self.remote.address
        pairs = [(f"url.{self._url}.insteadOf", address)] if self._url != address else []
        server = re.match(r"(?i)https?://[^/]+", without_credentials(self._url))
        if server is None:
            return pairs
        headers = {name.title(): value for name, value in settings.headers.items()}
        token = settings.token or (is_synced(self.remote.name, settings) and token_from_environment(settings))
        if token and self.remote.url == address:
            login = base64.b64encode(f"x-access-token:{token.strip()}".encode()).decode()
            headers.setdefault("Authorization", f"Basic {login}")
        options = [
            *(("extraHeader", f"{name}: {value}") for name, value in headers.items()),
            *([("sslCAInfo", os.path.expanduser(settings.ca_file))] if settings.ca_file else []),
            *([("sslVerify", "false")] if not settings.verify_tls else []),
            *([("proxy", settings.proxy)] if settings.proxy else []),
        ]
        # Tied to the server, in case the user's `insteadOf` sends git to another.
        return [*pairs, *((f"http.{server[0]}/.{key}", value) for key, value in options)]
