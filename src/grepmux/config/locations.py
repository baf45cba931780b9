"""Where the configuration and the cache are. Never in a searched folder: a configuration can start programs."""

import os
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path, user_config_path

from grepmux.api import ConfigError


def user_config_file() -> Path:
    return user_config_path("grepmux", appauthor=False) / "backends.yaml"


def find_config_file(flag: str | Path | None, env: Mapping[str, str]) -> Path | None:
    """`--config`, else `GREPMUX_CONFIG`, else the user's own file if there is one."""
    named = flag or env.get("GREPMUX_CONFIG")
    if not named:
        return user_config_file() if os.path.exists(user_config_file()) else None
    file = Path(os.path.abspath(os.path.expanduser(named)))
    if not os.path.exists(file):
        source = "--config" if flag else "GREPMUX_CONFIG"
        raise ConfigError(f"{file}: there is no such file. Correct {source}, or leave it out to use the defaults.")
    return file


def cache_dir(env: Mapping[str, str]) -> Path:
    named = env.get("GREPMUX_CACHE_DIR")
    return Path(os.path.abspath(os.path.expanduser(named))) if named else user_cache_path("grepmux", appauthor=False)
