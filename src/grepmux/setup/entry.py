"""grepmux's own entry in a client's list of servers."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grepmux.setup.carry import has_login
from grepmux.setup.clients import Client
from grepmux.setup.plan import Plan, is_secret_name, short
from grepmux.setup.servers import command_of, environment_of, with_plain_references

NAME = "grepmux"


@dataclass
class Launch:
    """How one client is to start the gateway."""

    roots: list[str]
    config: Path | None
    variables: list[str]
    """The environment variables that the gateway needs. Some clients pass on no others."""
    written: dict[str, str] = field(default_factory=dict)
    """What old entries in the same file gave for some of them."""


def program() -> list[str]:
    """The absolute command that starts this very installation."""
    beside = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    started_as = shutil.which(os.path.abspath(sys.argv[0])) if Path(sys.argv[0]).stem == NAME else None
    return [found] if (found := beside or started_as) else [sys.executable, "-m", NAME]


def options_of(entry: Mapping[str, Any]) -> tuple[list[str], str | None, list[str]]:
    """An existing entry's roots, its configuration file, and its other arguments after `serve`."""
    words = command_of(entry)
    rest = iter(words[words.index("serve") + 1 :] if "serve" in words else ())
    roots, config, others = [], None, []
    for word in rest:
        flag, joined, value = word.partition("=")
        if flag == "--root":
            roots.append(value if joined else next(rest, ""))
        elif flag == "--config":
            config = value if joined else next(rest, None)
        else:
            others.append(word)
    return roots, config, others


def root_exists(root: str) -> bool:
    """One that the client fills in is taken on trust."""
    return "$" in root or os.path.isdir(os.path.expanduser(root))


def command_keys(
    client: Client, old: Mapping[str, Any], roots: Sequence[str], config: Path | None = None
) -> dict[str, Any]:
    """The keys that start the gateway on these roots, with the `old` entry's other arguments."""
    _, old_config, others = options_of(old)
    named = str(config) if config else old_config
    command = [*program(), "serve", *(word for root in roots for word in ("--root", root))]
    command += [*(["--config", named] if named else []), *others]
    return {"command": command} if client.one_list else {"command": command[0], "args": command[1:]}


def build(plan: Plan, client: Client, scope: str, launch: Launch, old: Mapping[str, Any]) -> dict[str, Any]:
    """The entry. What the user added to the `old` one stays."""
    started = command_keys(client, old, launch.roots, launch.config)
    entry = {**client.limits, **old, **client.fixed, **started}
    given = environment_of(old)
    values, names = _environment(plan, client, scope, launch, [name for name in launch.variables if name not in given])
    if values:
        entry[client.env_key] = {**(old.get(client.env_key) or {}), **values}
    if names:
        entry["env_vars"] = [*(old.get("env_vars") or ()), *names]
    return {key: entry[key] for key in (*client.fixed, *started, *entry)}


def _environment(
    plan: Plan, client: Client, scope: str, launch: Launch, variables: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """Values for the entry's environment, and names for its `env_vars`."""
    values, names = {}, []
    for name in variables:
        written, current = launch.written.get(name), os.environ.get(name)
        # A value may move within the user's own file. A project's file is shared, and gets only references.
        if written and (scope == "user" or not _is_secret(name, written)) and not (client.by_name and "${" in written):
            values[name] = written
        elif client.by_name:
            names.append(name)
        elif client.reference:
            values[name] = client.reference % name
        elif current and not _is_secret(name, current):
            values[name] = current
        else:
            plan.note(
                f"{client.name} reads no shell variables. Add {name} to `env` in {short(client.target(scope).path)}."
            )
    if not client.reference and not client.by_name and "PATH" not in values:
        # A desktop application's PATH lacks what a package manager installed.
        found = [os.path.dirname(path) for path in map(shutil.which, ("rg", "git", "opencode", "node")) if path]
        values["PATH"] = os.pathsep.join(dict.fromkeys([*found, *os.defpath.split(os.pathsep)]))
    return values, names


def is_reference(written: str) -> bool:
    """Whether a value only says where the client is to get it."""
    plain = with_plain_references(written)
    return plain.endswith("}") and plain.startswith(("${", "{file:")) and ":-" not in plain.replace(":-}", "")


def _is_secret(name: str, value: str) -> bool:
    return not is_reference(value) and (is_secret_name(name) or has_login(value))
