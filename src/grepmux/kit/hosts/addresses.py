"""Clone addresses, and the names and paths that go into a host's routes."""

import re
from urllib.parse import quote, unquote

from grepmux.api import BadInput, clip, printable

_ADDRESS = re.compile(
    r"[a-z][a-z+]*://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:]+)(?::\d*)?/(?P<path>.+)"
    r"|(?:[^/@:]+@)?(?P<scp_host>[^/:]{2,}):(?!//)(?P<scp_path>.+)",
    re.IGNORECASE,
)
# What git-check-ref-format forbids, and a leading dash.
_NO_REF = re.compile(r"^[-+/.]|[/.]$|\.\.|//|/\.|\.lock(?:/|$)|@\{|^@$|[\0- ~^:?*\[\\\x7f\ud800-\udfff]")


def host_and_path(remote_url: str) -> tuple[str, str]:
    """The host and the project's path in an https, ssh or `git@host:path` address; both empty for anything else."""
    found = _ADDRESS.fullmatch(remote_url.strip())
    if found is None:
        return "", ""
    path = unquote(found["path"] or found["scp_path"]).strip("/").removesuffix(".git")
    return (found["host"] or found["scp_host"]).strip("[]").lower(), path


def quoted_path(path: str, *, safe: str = "/") -> str:
    """A path as part of a URL. `..` would reach other routes of the host, with our token."""
    if not {".", ".."}.isdisjoint(path.replace("\\", "/").split("/")):
        raise BadInput(f"The path '{printable(path)}' holds . or .. Give it from the project's top.")
    return quote(path.strip("/"), safe=safe, errors="surrogateescape")


def checked_ref(ref: str) -> str:
    if not 0 < len(ref) <= 255 or _NO_REF.search(ref):
        raise BadInput(f"'{printable(clip(ref))}' is no name of a branch, tag or commit. Give one such as main or v2.")
    return ref
