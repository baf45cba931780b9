"""From what a user calls a revision to its commit."""

import re

from grepmux.api import BadInput, NotFound, did_you_mean
from grepmux.kit.git import Git

_MAX_REF = 255


async def find_commit(git: Git, ref: str) -> str | None:
    """The full id of the commit that `ref` names, or None."""
    if not re.fullmatch(r"[^-^:\s][^:\s]*", ref) or not ref.isprintable() or len(ref) > _MAX_REF:
        return None
    done = await git.attempt("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}")
    # It exits with 1 for a name that it does not know, and with 128 for `@{upstream}` where there is none.
    if done.returncode not in (0, 1) and not ("@{" in ref and "not a git repository" not in done.stderr):
        raise git.error(done)
    found = done.stdout.decode(errors="replace").strip()
    return found if not done.returncode and re.fullmatch("[0-9a-f]{40,64}", found) else None


async def resolve_commit(git: Git, ref: str) -> str:
    """Like `find_commit`, but a branch that only a remote has counts too, as it does for `git switch`."""
    if commit := await find_commit(git, ref):
        return commit
    listed = await git.output("for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags", "refs/remotes")
    names = listed.decode(errors="replace").split()
    tracked = [name for name in names if name.startswith("refs/remotes/") and name.split("/", 3)[-1] == ref]
    if len(tracked) > 1 and f"refs/remotes/origin/{ref}" not in tracked:
        choices = ", ".join(name.split("/", 2)[2] for name in tracked)
        raise BadInput(f"Several remotes of {git.name} have a branch '{ref}'. Choose from: {choices}.")
    if tracked and (commit := await find_commit(git, tracked[0] if len(tracked) == 1 else f"origin/{ref}")):
        return commit
    # Only a few names are offered, and hundreds of tags would hide the branches.
    branches = [name.removeprefix("refs/heads/") for name in names if name.startswith("refs/heads/")]
    near = did_you_mean(ref, (name.split("/", 2)[2] for name in names), offered=branches)
    raise NotFound(f"{git.name} has no branch, tag or commit '{ref[:_MAX_REF]}'. {near or 'It has no commits yet.'}")
