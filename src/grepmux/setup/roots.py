"""The `--root` arguments of grepmux's entry.

A project's files are copied into its worktrees and clones, so they never name the project's folder: the gateway
searches the tree that the client starts it in.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from grepmux.setup.backends_file import sets_key
from grepmux.setup.carry import Carried
from grepmux.setup.clients import Client
from grepmux.setup.options import Options
from grepmux.setup.plan import LeftAlone, Plan
from grepmux.setup.replaced import OldServer

_OPEN_FOLDER = (".", "${workspaceFolder}")


def entry_roots(
    plan: Plan, options: Options, client: Client, existing: Sequence[str], olds: Sequence[tuple[OldServer, Carried]]
) -> list[str]:
    """Those that were named, else the project and what the entry has; then the old servers' allowed folders."""
    in_project = options.scope_of(client) == "project"
    open_folder = client.places(options.scope).workspace
    if options.roots:
        roots = list(map(str, options.roots))
    elif in_project:
        roots = [str(options.project), *other_roots(options.project, client, existing)]
    else:
        roots = [root for root in existing if root_exists(root) and (open_folder or root != "${workspaceFolder}")]
        if client.project:
            roots = roots or ([open_folder] if open_folder else [])
        elif not is_too_wide(options.project) and str(options.project) not in roots:
            roots.append(str(options.project))
    for old, carried in olds:
        _add_allowed_folders(plan, options.project, roots, old, carried.roots)
    if not roots and not client.project:
        raise LeftAlone(client.target("user").path, f"{client.name} has no open project, so it needs --root DIR")
    if not in_project:
        return roots
    roots = list(dict.fromkeys(_from_project(root, options.project, open_folder) for root in roots))
    # With no --root the gateway takes the client's project, unless the configuration has roots of its own.
    return [] if roots == ["."] and not sets_key(plan, options.config, "roots") else roots


def other_roots(project: Path, client: Client, existing: Sequence[str]) -> list[str]:
    """A project entry's roots, besides the one that stands for the project."""
    rest = existing[1:] if existing and is_pinned(existing[0], project, client) else existing
    return [root for root in rest if root not in _OPEN_FOLDER and root_exists(root, project)]


def is_pinned(root: str, project: Path, client: Client) -> bool:
    """Whether `root` is the folder of this project, or of the worktree or clone that its entry came from."""
    if not os.path.isabs(root):
        return False
    own_files = (path.relative_to(project) for path in client.places("project").servers)
    return Path(root) == project or any(os.path.exists(root / path) for path in own_files)


def root_exists(root: str, project: Path = Path()) -> bool:
    """One that the client fills in is taken on trust."""
    return "$" in root or os.path.isdir(project / os.path.expanduser(root))


def is_too_wide(folder: Path) -> bool:
    """The home folder, or one that holds it, is no project."""
    return Path.home().resolve().is_relative_to(folder)


def _add_allowed_folders(plan: Plan, project: Path, roots: list[str], old: OldServer, folders: Sequence[Path]) -> None:
    for folder in folders:
        if str(folder) in roots or (folder.is_relative_to(project) and str(project) in roots):
            continue
        overlaps = is_too_wide(folder) or any(Path(root).is_relative_to(folder) for root in roots)
        if folder.is_dir() and not overlaps and (roots or not old.client.project):
            roots.append(str(folder))
        else:
            plan.note(f"{folder}, an --allow-dir of {old}, is not made a root. To search it, add --root.")


def _from_project(root: str, project: Path, open_folder: str | None) -> str:
    if not Path(root).is_relative_to(project):
        return root
    inner = Path(root).relative_to(project).parts
    return "/".join([open_folder or ".", *inner])
