"""Merging the replaced servers' settings into `backends.yaml`. A value that the file has is never changed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from grepmux.api import BackendKind
from grepmux.config.loader import load_config
from grepmux.setup.backends_file import add_backends, read_backends, variables_in
from grepmux.setup.carry import Carried, Secret, has_login
from grepmux.setup.plan import Plan, short

Backends = dict[str, dict[str, Any]]


def merge(plan: Plan, path: Path, found: Sequence[Carried]) -> None:
    """Plan the file's edit. A `Secret` in `found` may get another variable, where two servers use the same."""
    running = _running(plan, path)
    backends = {name: dict(keys) for name, keys in running.items()}
    for carried in found:
        for kind, settings in carried.settings.items():
            name = _name_for(backends, kind, settings)
            keys = backends.setdefault(name, {} if name == kind else {"kind": kind})
            for key, value in settings.items():
                spelt = next((own for own in keys if str(own).lower().replace("-", "_") == key), key)
                if isinstance(value, Secret):
                    if name != kind and "${" not in value.written:
                        value = settings[key] = replace(value, variable=f"{name}_{key}".upper().replace("-", "_"))
                    keys.setdefault(spelt, value.reference)
                elif keys.setdefault(spelt, value) != value:
                    plan.note(f"{short(path)} keeps its own `{key}` for {name}; the old server had {value}.")
    if backends == running:
        return
    if read_backends(plan, path) is None and "opengrok" in running and "url" not in backends["opengrok"]:
        # Once it is listed it runs even where the variable is unset, so it needs its address.
        url = os.environ["OPENGROK_URL"]
        backends["opengrok"]["url"] = "${OPENGROK_URL}" if has_login(url) else url
    add_backends(plan, path, backends)


def needed_variables(plan: Plan, path: Path, kinds: Mapping[str, BackendKind]) -> list[str]:
    """What the configuration names, and those of its backends' own variables that are set now."""
    own = [
        variable
        for name, keys in _running(plan, path).items()
        if (kind := kinds.get(str(keys.get("kind", name))))
        for variable in _variables_of(kind, keys)
    ]
    return list(dict.fromkeys([*variables_in(plan, path), *filter(os.environ.get, [*own, "GREPMUX_CACHE_DIR"])]))


def _variables_of(kind: BackendKind, keys: Mapping[str, Any]) -> list[str]:
    """The variables that supply the settings which the file leaves out. A code host's depend on its address."""
    choose = getattr(kind.settings, "variable_for", None)
    left_out = [setting for setting in fields(kind.settings) if setting.name not in keys]
    names = (choose(each.name, keys, os.environ) if choose else each.metadata.get("env") for each in left_out)
    return [name for name in names if name]


def _running(plan: Plan, path: Path) -> Backends:
    listed = read_backends(plan, path)
    if listed is None:
        return {backend.name: {} for backend in load_config(None, {}, os.environ).backends}
    return listed


def _name_for(backends: Backends, kind: str, settings: Mapping[str, Any]) -> str:
    """The backend of this kind that serves the same address, else a free name."""
    for name, keys in backends.items():
        addresses = {str(url).rstrip("/") for url in (keys.get("url"), settings.get("url")) if isinstance(url, str)}
        if str(keys.get("kind", name)).lower() == kind and len({url for url in addresses if "${" not in url}) < 2:
            return name
    numbered = (f"{kind}{number}" for number in range(2, len(backends) + 3))
    return next(name for name in (kind, *numbered) if name not in backends)
