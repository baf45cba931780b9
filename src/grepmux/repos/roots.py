"""Which folders are searched, and the guard that keeps every read inside them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import BadInput, ConfigError, NotFound, Origin, Repo, printable, spellings

HOW_TO_SET_A_ROOT = "Start grepmux with --root DIR, or set `roots` in backends.yaml"


@dataclass(frozen=True, slots=True)
class Roots:
    repos: tuple[Repo, ...]
    chosen: str
    """Where they came from, or why there is none."""


def choose_roots(flags: Sequence[str | Path], configured: Mapping[str, Path], env: Mapping[str, str]) -> Roots:
    """`--root`, else the configuration, else the client's project, else the working directory."""
    if flags:
        for flag in flags:
            if not Path(flag).expanduser().is_dir():
                raise ConfigError(f"--root {flag}: there is no such folder. Give the top folder of a project.")
        folders = [Path(flag).expanduser().resolve() for flag in flags]
        return Roots(_as_repos(name_folders(folders, known=configured)), "--root")
    if configured:
        return Roots(_as_repos(configured), "the configuration")
    project = env.get("CLAUDE_PROJECT_DIR")
    chosen = "CLAUDE_PROJECT_DIR" if project else "the working directory"
    folder = Path(project or ".")
    if not folder.is_dir():
        return Roots((), f"{chosen} is not a folder")
    folder = folder.resolve()
    if folder.parent == folder or folder == Path.home().resolve():
        return Roots((), f"{chosen} is {folder}, which is no project")
    return Roots(_as_repos(name_folders([folder])), chosen)


def name_folders(folders: Sequence[Path], known: Mapping[str, Path] | None = None) -> dict[str, Path]:
    """A distinct name for each folder: the one in `known`, else its own, free of what `repo` reads as syntax."""
    given = {folder: name for name, folder in (known or {}).items()}
    named: dict[str, Path] = {}
    for folder in dict.fromkeys(folders):
        base = given.get(folder) or re.sub(r"[,:@#\\]", "-", printable(folder.name)).strip() or "root"
        name, number = base, 1
        while name in named:
            number += 1
            name = f"{base}-{number}"
        named[name] = folder
    return named


def _as_repos(folders: Mapping[str, Path]) -> tuple[Repo, ...]:
    return tuple(Repo(name, folder, Origin.ROOT) for name, folder in folders.items())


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
