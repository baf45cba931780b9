"""The configuration, typed. `TopSettings` and `CommonSettings` are the keys that users write."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grepmux.api import BackendKind, ConfigError, setting
from grepmux.config.http import HttpSettings
from grepmux.config.secrets import Secrets

_NATIVE = "Which native tools are served: `main`, `all`, `none`, or a list of tool names"


def _check_positive(key: str, value: float | None) -> None:
    if value is not None and value <= 0:
        raise ConfigError("must be more than 0", key)


def matching_folders(pattern: Path) -> list[Path]:
    """The folders that a glob fits, as in a shell. A folder that is really called `[id]` is taken by its name."""
    found = [Path(pattern.anchor)]
    for part in pattern.parts[bool(pattern.anchor) :]:
        found = [
            parent / name
            for parent in found
            for name in ([part] if os.path.isdir(parent / part) else sorted(glob.glob(part, root_dir=parent)))
            if os.path.isdir(parent / name)
        ]
    return found


@dataclass(frozen=True)
class TopSettings:
    """The top-level keys, besides `backends` and `http`."""

    roots: tuple[Path, ...] | Mapping[str, Path] = setting(
        "Folders to search: a list of folders and globs such as `~/src/*`, or a map of name to folder. A root's "
        "default name is its folder's",
        (),
    )
    deadline: float = setting("Seconds that a call may take", 8.0)
    native: tuple[str, ...] = setting(_NATIVE, ("main",))
    environments: tuple[Path, ...] = setting(
        "More places where `dep:` looks: virtual environments, site-packages or node_modules folders", ()
    )

    def __post_init__(self) -> None:
        _check_positive("deadline", self.deadline)
        for name in self.roots if isinstance(self.roots, Mapping) else ():
            if not name or re.search(r"[,:@#/\\]", name):
                raise ConfigError(f"the name '{name}' may hold none of , : @ # / \\", "roots")
        for folder in self.roots.values() if isinstance(self.roots, Mapping) else self.roots:
            if Path(folder).is_dir():
                continue
            if not re.search(r"[*?[]", str(folder)):
                raise ConfigError(f"there is no folder {folder}. Correct it, or take it out", "roots")
            if isinstance(self.roots, Mapping):
                raise ConfigError(f"a name stands for one folder, and {folder} is none. Put globs in a list", "roots")
            if "**" in Path(folder).parts:
                raise ConfigError(f"{folder} would make a root of every folder inside the others. Use *", "roots")
            if not matching_folders(Path(folder)):
                raise ConfigError(f"no folder matches {folder}. Correct it, or take it out", "roots")


@dataclass(frozen=True)
class CommonSettings:
    """The keys that every backend has."""

    kind: str | None = setting("The kind of backend; by default its name", None)
    deadline: float | None = setting("Seconds that this backend may take, in place of the top-level deadline", None)
    native: tuple[str, ...] | None = setting(f"{_NATIVE}; in place of the top-level choice", None)
    prefix: str | None = setting("What the names of its native tools start with; by default its name", None)
    repos: Mapping[str, str] = setting("Remote project to local root: says that both are the same code", {})
    weight: float = setting("How much its order counts when ranked results of several backends are merged", 1.0)

    def __post_init__(self) -> None:
        _check_positive("deadline", self.deadline)
        _check_positive("weight", self.weight)


@dataclass(frozen=True)
class BackendConfig:
    name: str
    kind: BackendKind | None
    """None if the plugin that offers it failed to load; `broken` then says how."""
    common: CommonSettings
    settings: Any = None
    broken: str = ""


@dataclass(frozen=True)
class Config:
    file: Path | None
    roots: Mapping[str, Path]
    deadline: float
    native: tuple[str, ...]
    environments: tuple[Path, ...]
    backends: tuple[BackendConfig, ...]
    http: HttpSettings
    secrets: Secrets
