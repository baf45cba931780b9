"""Puts the configuration together from the file, the environment and the defaults."""

import re
from collections.abc import Mapping
from pathlib import Path

from yaml import Node

from grepmux.api import BackendKind, did_you_mean
from grepmux.config.convert import Converter, Entries
from grepmux.config.document import Document, is_null, read_document
from grepmux.config.http import HttpSettings
from grepmux.config.model import BackendConfig, CommonSettings, Config, TopSettings, matching_folders
from grepmux.config.roots import name_folders
from grepmux.config.secrets import Secrets

_DEFAULT_KINDS = ("ripgrep", "symbols", "semantic", "structural")


def load_config(
    file: Path | None,
    kinds: Mapping[str, BackendKind],
    env: Mapping[str, str],
    broken: Mapping[str, str] | None = None,
    native: str = "main",
) -> Config:
    """`broken` is why each plugin that failed did so: a kind that it may have offered is no mistake of the file's."""
    document = read_document(file) if file else Document("the default configuration")
    secrets = Secrets()
    converter = Converter(document, env, file.parent if file else Path(), secrets)
    # Keys that start with `x-` are free for YAML anchors.
    entries = {key: entry for key, entry in converter.keys(document.top, "the file").items() if key[:2] != "x_"}
    converter.refuse_unknown(entries, "the file", TopSettings, "backends", "http")
    top = converter.build(TopSettings, entries, "the file", document.top)

    http = _http(converter, entries)

    listed = entries.get("backends", (None, None))[1]
    declared: Mapping[str, tuple[Node | None, Node | None]] = document.entries(listed, "backends")
    if is_null(listed):
        declared = dict.fromkeys((*_DEFAULT_KINDS, *(["opengrok"] if env.get("OPENGROK_URL") else [])), (None, None))
    backends = tuple(
        _backend(document, converter, name, key, node, kinds, broken or {}) for name, (key, node) in declared.items()
    )

    if isinstance(top.roots, Mapping):
        roots = {name: folder.resolve() for name, folder in top.roots.items()}
    else:
        roots = name_folders([folder.resolve() for pattern in top.roots for folder in matching_folders(pattern)])
    served = top.native if "native" in entries else (native,)
    return Config(file, roots, top.deadline, served, top.environments, backends, http, secrets)


def load_http_settings(file: Path, env: Mapping[str, str], secrets: Secrets) -> HttpSettings:
    """The `http` key alone, for a running service. Its tokens are added to `secrets`."""
    document = read_document(file)
    converter = Converter(document, env, file.parent, secrets)
    return _http(converter, converter.keys(document.top, "the file"))


def _http(converter: Converter, entries: Entries) -> HttpSettings:
    key, node = entries.get("http", (None, None))
    return converter.section(HttpSettings, node, "http", key)


def _backend(
    document: Document,
    converter: Converter,
    name: str,
    key: Node | None,
    node: Node | None,
    kinds: Mapping[str, BackendKind],
    broken: Mapping[str, str],
) -> BackendConfig:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise document.error(key, f"the backend name '{name}' may hold only letters, digits, `_`, `-` and `.`")
    name = name.lower() if name.lower() in kinds else name
    what = f"the backend '{name}'"
    entries = converter.keys(node, what)
    common = converter.build(CommonSettings, entries, what, key)
    wanted = (common.kind or name).lower()
    kind = kinds.get(common.kind or name) or kinds.get(wanted)
    if kind is None:
        near = did_you_mean(wanted, kinds)
        if wanted in broken or key is None or (broken and not near.startswith("Did")):
            cause = broken.get(wanted) or "; ".join(broken.values()) or "its plugin is not installed"
            return BackendConfig(name, None, common, broken=cause)
        advice = "Install the plugin that offers it" if common.kind else "Give it a `kind`, or install its plugin"
        raise document.error(entries.get("kind", (key,))[0], f"unknown kind '{wanted}'. {near} {advice}.")
    converter.refuse_unknown(entries, what, CommonSettings, kind.settings)
    return BackendConfig(name, kind, common, converter.build(kind.settings, entries, what, key))
