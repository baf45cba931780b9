"""The clones that opencode-mcp left behind. They are read, to spare a first fetch, and never changed."""

import json
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from grepmux_checkout.disk import draft_beside
from grepmux_checkout.git import GitFailed
from grepmux_checkout.manifest import parse_time
from grepmux_checkout.mirror import DEFAULT_BRANCH, Mirror
from grepmux_checkout.remotes import without_credentials
from grepmux_checkout.settings import CheckoutSettings


@dataclass(frozen=True, slots=True)
class OldClone:
    git_dir: Path
    fetched_at: float


def old_clone(name: str, settings: CheckoutSettings) -> OldClone | None:
    """The clone that `.opencode_mcp_manifest.json` lists for a repository, if it is still there."""
    try:
        manifest = (settings.manifest_dir or Path.home()).expanduser() / ".opencode_mcp_manifest.json"
        entry = {key.lower(): value for key, value in json.loads(manifest.read_bytes()).items()}[name.lower()]
        repos = (settings.dir or Path("~/codelab/repositories")).expanduser()
        git_dir = repos / Path(entry["dir"]).expanduser() / ".git"
        return OldClone(git_dir.absolute(), parse_time(entry["fetched_at"])) if git_dir.is_dir() else None
    except (OSError, RuntimeError, ValueError, TypeError, KeyError, AttributeError):
        return None


async def adopt(mirror: Mirror, old: OldClone) -> bool:
    """Start from a copy of opencode-mcp's clone, if that is a sound clone of the same remote."""
    draft = draft_beside(mirror.git_dir)
    run = mirror.git.run
    try:
        origin = await run("config", "--file", old.git_dir / "config", "--get", "remote.origin.url")
        if _comparable(origin) != _comparable(mirror.git.remote.address):
            return False
        # A local clone copies the objects as they are. No other way takes a clone that lacks old files' contents.
        await run("clone", "--quiet", "--mirror", "--no-hardlinks", "--template=", "--", old.git_dir, draft)
        listed = await run("--git-dir", draft, "for-each-ref", "--format=%(refname) %(objectname)")
        await run("--git-dir", draft, "update-ref", "--no-deref", "--stdin", stdin=_as_mirror(listed))
        await run("--git-dir", draft, "config", "--remove-section", "remote.origin")
        for key, value in (("url", mirror.git.remote.address), ("promisor", "true")):
            await run("--git-dir", draft, "config", "--", f"remote.origin.{key}", value)
        # The old clone's HEAD is the branch that was asked for last, which need not be the default one.
        await run("--git-dir", draft, "symbolic-ref", "HEAD", DEFAULT_BRANCH)
    except GitFailed:
        return False  # A clone from the remote is made instead.
    await to_thread.run_sync(mirror.publish, draft, old.fetched_at)
    return True


def _comparable(url: str) -> str:
    return without_credentials(url.strip()).removeprefix("file://").rstrip("/").removesuffix(".git").lower()


def _as_mirror(listed: str) -> str:
    """Commands for `update-ref` that turn a working clone's `origin/*` into branches, and drop its own."""
    refs = dict(line.split() for line in listed.splitlines())
    wanted = {name: commit for name, commit in refs.items() if name.startswith("refs/tags/")}
    for name, commit in refs.items():
        if (branch := name.removeprefix("refs/remotes/origin/")) != name:
            wanted[DEFAULT_BRANCH if branch == "HEAD" else f"refs/heads/{branch}"] = commit
    deletions = [f"delete {name}\n" for name in refs if name not in wanted]
    return "".join([*deletions, *(f"update {name} {commit}\n" for name, commit in wanted.items())])
