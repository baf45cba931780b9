"""The guard that keeps every read inside the repositories."""

import os
from collections.abc import Sequence
from pathlib import Path

from grepmux.api import BadInput, NotFound, Repo, printable, spellings
from grepmux.config.roots import HOW_TO_SET_A_ROOT


def confine(repo: Repo, path: str) -> Path:
    """The real location of `path` in `repo`. Raises if it leads outside, through links or otherwise."""
    try:
        real = Path(os.path.realpath(repo.root / path))
    except ValueError:
        raise BadInput("A path holds a NUL or an invalid character. Remove it.") from None
    top = Path(os.path.realpath(repo.root))
    if not real.is_relative_to(top):
        raise BadInput(f"'{printable(path)}' leads outside {repo.name}. Only files within the roots can be read.")
    if ".git" in (part.lower() for part in real.relative_to(top).parts):
        raise BadInput(f"'{printable(path)}' is git's own data, which is not served. Use the history tool.")
    return real


def locate(path: str, roots: Sequence[Repo], fetched: Sequence[Repo]) -> tuple[Repo, str]:
    """Implements `Services.locate`."""
    repos = [*roots, *fetched]
    if "\0" in path:
        raise BadInput("A path holds a NUL. Remove it.")
    names = [Path(os.path.expanduser(name)) for name in spellings(path)]
    candidates = names if names[0].is_absolute() else [root.root / name for name in names for root in roots]
    candidates += [repo.root for repo in repos if repo.name == path]
    outside = False
    for candidate in candidates:
        real = Path(os.path.realpath(candidate))
        holders = [repo for repo in repos if real.is_relative_to(repo.root)]
        outside = outside or not holders
        if holders and os.path.exists(real):
            repo = max(holders, key=lambda holder: len(holder.root.parts))
            relative = "/".join(real.relative_to(repo.root).parts)
            confine(repo, relative)
            return repo, relative
    allowed = ", ".join(str(root.root) for root in roots) or f"none. {HOW_TO_SET_A_ROOT}"
    if outside or not candidates:
        raise BadInput(f'Path "{printable(path)}" is outside allowed directories: {allowed}')
    raise NotFound(f'Path "{printable(path)}" does not exist. Give an absolute path, or one relative to: {allowed}')
