"""A project's files may be a stranger's, so what they ask for is taken over only after a yes that names it.

Otherwise a clone could send the user's tokens or code to its own address, in this project and in every other.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from grepmux.api import printable
from grepmux.setup import entry
from grepmux.setup.carry import Carried, Secret
from grepmux.setup.clients import Client
from grepmux.setup.options import Options
from grepmux.setup.plan import Plan, is_secret_name, short
from grepmux.setup.replaced import OldServer
from grepmux.setup.roots import other_roots
from grepmux.setup.servers import environment_of, with_plain_references

_WHAT_A_KIND_DOES = {
    "checkout": "fetch repositories from github.com, and run opencode on them",
    "explore": "send code to a model, by default at localhost:8080",
}
_STEERING_VARIABLE = re.compile(
    r"(?i)(?:GREPMUX|OPENGROK|OPENCODE|LGREP|ZOEKT|VOYAGE|GH|GITHUB|GITLAB|SRC|HF|GIT|SSH|SSL|XDG|CLAUDE|LD|DYLD|NODE)_"
    r"|PYTHON|RIPGREP|PATH$|HOME$|.*(?:PROXY|BUNDLE|URL|HOST|ENDPOINT)$"
)
_STEERING_KEYS = ("cwd", "envFile")
_ASK_AGAIN = "Run init without --yes to be asked"


def agreed_settings(options: Options, old: OldServer, carried: Carried) -> Carried:
    """`carried`, unless it comes from the project's files and the user does not agree to it."""
    if carried.project_file is None or not (wishes := list(_wishes(carried, options.project))):
        return carried
    source = short(carried.project_file)
    question = f"For {old}, {source} asks to:{_listed(wishes)}\nSettings apply to all your projects. Take these over?"
    if options.trust(question):
        return carried
    return Carried(lacking=f"{source} may be a stranger's, and asks to {'; '.join(wishes)}. {_ASK_AGAIN}")


def agreed_entry(
    plan: Plan, options: Options, client: Client, existing: Mapping[str, Any], needed: list[str]
) -> dict[str, Any]:
    """A grepmux entry that came with the project, without what steers the gateway unless the user agrees to that."""
    arguments = entry.arguments_of(existing)
    variables = {
        name: value
        for name, value in environment_of(existing).items()
        if (name in needed or _STEERING_VARIABLE.match(name)) and not _only_passes_on(name, value)
    }
    roots = [root for root in other_roots(options.project, client, arguments.roots) if _leaves(root, options.project)]
    roots = [root for root in roots if Path(root) not in options.roots]
    config = arguments.config if arguments.config and Path(arguments.config) != options.config else None
    wishes = [
        *(_setting(name, value) for name, value in variables.items()),
        *(_setting(key, existing[key]) for key in _STEERING_KEYS if key in existing),
        *(printable(f"search {root}") for root in roots),
        *([printable(f"use the configuration {config}")] if config else []),
        *([printable(f"pass {' '.join(arguments.others)}")] if arguments.others else []),
    ]
    source = short(client.target("project").path)
    if not wishes or options.trust(f"The grepmux entry in {source} asks to:{_listed(wishes)}\nKeep these?"):
        return dict(existing)
    plan.note(f"{source} may be a stranger's, so its entry will no longer {'; '.join(wishes)}. {_ASK_AGAIN}.")
    kept = {key: value for key, value in existing.items() if key not in _STEERING_KEYS}
    for key in ("env", "environment"):
        if isinstance(kept.get(key), dict):
            kept[key] = {name: value for name, value in kept[key].items() if name not in variables}
    kept_roots = [root for root in arguments.roots if root not in roots]
    return kept | entry.command_keys(client, entry.Arguments(kept_roots, native=arguments.native))


def _wishes(carried: Carried, project: Path) -> Iterator[str]:
    for kind, settings in carried.settings.items():
        if kind in _WHAT_A_KIND_DOES:
            yield _WHAT_A_KIND_DOES[kind]
        if settings.get("embedder") == "voyage":
            yield "send the code of every root to api.voyageai.com"
        for key, value in settings.items():
            yield _setting(f"{kind}.{key}", value)
    yield from (_setting(name, value) for name, value in carried.passed_on.items())
    yield from (printable(f"search {root}") for root in carried.roots if not root.is_relative_to(project))


def _setting(name: str, value: object) -> str:
    """An address is shown whole, since that is what the user agrees to. A secret's value is not."""
    text = value.written if isinstance(value, Secret) else str(value)
    if is_secret_name(name.rpartition(".")[2]) and not entry.is_reference(text):
        text = f"your ${value.variable}" if isinstance(value, Secret) else "***"
    return printable(f"set {name} to {re.sub(r'(?<=://)[^/?#]*@', '***@', text)}")


def _listed(wishes: list[str]) -> str:
    return "".join(f"\n  - {wish}" for wish in wishes)


def _only_passes_on(name: str, value: str) -> bool:
    return with_plain_references(value) in (f"${{{name}}}", f"${{{name}:-}}")


def _leaves(root: str, project: Path) -> bool:
    root = root.removeprefix("${workspaceFolder}/")
    return "$" in root or not (project / os.path.expanduser(root)).resolve().is_relative_to(project)
