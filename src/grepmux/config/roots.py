"""Which folders are searched, and under which names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import ConfigError, Origin, Repo, printable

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
    return (
        roots_of([folder], chosen) if _is_project(folder) else Roots((), f"{chosen} is {folder}, which is no project")
    )


def roots_of(folders: Sequence[Path], chosen: str) -> Roots:
    projects = [folder.resolve() for folder in folders if folder.is_dir() and _is_project(folder.resolve())]
    return Roots(_as_repos(name_folders(projects)), chosen if projects else f"{chosen} names no project")


def _is_project(folder: Path) -> bool:
    return folder not in (folder.parent, Path.home().resolve())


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
