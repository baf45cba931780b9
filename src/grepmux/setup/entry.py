"""grepmux's own entry in a client's list of servers."""

import os
import re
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
# Where the cache is, and how to reach and trust servers.
_SURROUNDINGS = re.compile(
    r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|XDG_(?:CONFIG|CACHE|STATE)_HOME|(?:LOCAL)?APPDATA"
    r"|HF_(?:HOME|HUB_CACHE|HUB_OFFLINE|ENDPOINT)|SSH_AUTH_SOCK|GIT_(?:ASKPASS|SSH|SSH_COMMAND|SSL_CAINFO|CONFIG_GLOBAL)"
)


@dataclass(frozen=True)
class Arguments:
    """What follows `serve` in an entry."""

    roots: Sequence[str] = ()
    config: str | None = None
    native: str | None = None
    others: Sequence[str] = ()


@dataclass
class Launch:
    """How one client is to start the gateway."""

    arguments: Arguments
    variables: list[str]
    """The environment variables that the gateway needs. Some clients pass on no others."""
    written: dict[str, str] = field(default_factory=dict)
    """What old entries in the same file gave for some of them."""


def program() -> list[str]:
    """The absolute command that starts this very installation."""
    beside = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    started_as = shutil.which(os.path.abspath(sys.argv[0])) if Path(sys.argv[0]).stem == NAME else None
    return [found] if (found := beside or started_as) else [sys.executable, "-m", NAME]


def arguments_of(entry: Mapping[str, Any]) -> Arguments:
    words = command_of(entry)
    rest = iter(words[words.index("serve") + 1 :] if "serve" in words else ())
    roots, others, single = [], [], {}
    for word in rest:
        flag, joined, value = word.partition("=")
        if flag == "--root":
            roots.append(value if joined else next(rest, ""))
        elif flag in ("--config", "--native"):
            single[flag] = value if joined else next(rest, "")
        else:
            others.append(word)
    return Arguments(roots, single.get("--config"), single.get("--native"), others)


def command_keys(client: Client, arguments: Arguments) -> dict[str, Any]:
    """The keys that start the gateway."""
    flags = [
        *(("--root", root) for root in arguments.roots),
        ("--native", arguments.native),
        ("--config", arguments.config),
    ]
    command = [
        *program(),
        "serve",
        *(word for flag, value in flags if value for word in (flag, value)),
        *arguments.others,
    ]
    return {"command": command} if client.one_list else {"command": command[0], "args": command[1:]}


def build(plan: Plan, client: Client, scope: str, launch: Launch, old: Mapping[str, Any]) -> dict[str, Any]:
    """The entry. What the user added to the `old` one stays."""
    started = command_keys(client, launch.arguments)
    entry = {**client.limits, **old, **client.fixed, **started}
    given = environment_of(old)
    # Codex and Claude Desktop pass on little more than HOME unless they are told to.
    surroundings = [] if client.reference else sorted(filter(_SURROUNDINGS.fullmatch, os.environ))
    # A socket's path changes with each login, so it is passed on by name or not at all.
    wanted = [*launch.variables, *(name for name in surroundings if client.by_name or name != "SSH_AUTH_SOCK")]
    values, names = _environment(
        plan, client, scope, launch, [name for name in dict.fromkeys(wanted) if name not in given]
    )
    if not client.reference and not client.by_name:
        values["PATH"] = _desktop_path(values.get("PATH") or given.get("PATH") or "")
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
    return values, names


def _desktop_path(given: str) -> str:
    """A desktop application's PATH lacks what a package manager installed."""
    found = [os.path.dirname(path) for path in map(shutil.which, ("rg", "git", "opencode", "node")) if path]
    folders = [*given.split(os.pathsep), *found, *os.defpath.split(os.pathsep)]
    return os.pathsep.join(dict.fromkeys(filter(None, folders)))


def is_reference(written: str) -> bool:
    """Whether a value only says where the client is to get it."""
    plain = with_plain_references(written)
    return plain.endswith("}") and plain.startswith(("${", "{file:")) and ":-" not in plain.replace(":-}", "")


def _is_secret(name: str, value: str) -> bool:
    return not is_reference(value) and (is_secret_name(name) or has_login(value))
