"""Finding the entries of the servers that grepmux replaces."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grepmux.api import printable
from grepmux.setup.clients import Client
from grepmux.setup.plan import Plan, short
from grepmux.setup.servers import ServerList, command_of, environment_of

KINDS = {
    "mcp-ripgrep": ("ripgrep",),
    "opengrok-mcp": ("opengrok",),
    "lgrep": ("semantic", "symbols"),
    "grove": ("symbols",),
    "grove-explore": ("explore",),
    "opencode-mcp": ("checkout",),
}
"""The kinds of backend that take each server's place."""

# A server that was built from source may sit in a folder of any name. Its variables still give it away.
_OWN_VARIABLES = {
    "opengrok-mcp": ("OPENGROK_URL",),
    "opencode-mcp": ("OPENCODE_REPOS_DIR", "OPENCODE_MANIFEST_DIR", "OPENCODE_REPO_TTL_DAYS", "ASK_CODEBASE_TIMEOUT"),
}
_LAUNCHER = re.compile(r"npx|npm|pnpm|yarn|bunx?|node|tsx|uvx?|pipx|python[\d.]*|cmd|env|tool|run|exec|dlx|x|c")


@dataclass(frozen=True)
class OldServer:
    server: str
    """A key of `KINDS`."""
    name: str
    entry: Mapping[str, Any]
    client: Client
    scope: str
    servers: ServerList

    def __str__(self) -> str:
        return f'"{printable(self.name)}" ({self.server}) in {short(self.servers.path)}'


def find(plan: Plan, client: Client, scopes: Sequence[str]) -> Iterator[OldServer]:
    for scope in scopes if client.project else ("user",):
        for servers in client.lists(scope):
            with plan.step():
                for name, entry in servers.entries(plan).items():
                    if name != "grepmux" and (server := _recognise(name, entry)):
                        yield OldServer(server, name, entry, client, scope, servers)


def _recognise(name: str, entry: Mapping[str, Any]) -> str | None:
    if entry.get("enabled") is False or entry.get("disabled") is True:
        return None
    command = command_of(entry)
    if not command:
        # lgrep's installer writes a URL, and its manual an entry with no command.
        return "lgrep" if name == "lgrep" else None
    program = _program(command)
    variables = environment_of(entry)
    return next((s for s in KINDS if s in program or any(v in variables for v in _OWN_VARIABLES.get(s, ()))), None)


def _program(command: Sequence[str]) -> list[str]:
    """The names that the program goes by. Its arguments do not count: a folder called `grove` is no server."""
    for word in command:
        parts = [re.sub(r"(?:\.git|\.exe|\.cmd)?(?:(?:@|==|#).*)?$", "", part) for part in re.split(r"[/\\]", word)]
        if word.startswith("-") or re.match(r"\w+=[^=]", word) or _LAUNCHER.fullmatch(parts[-1]):
            continue
        if re.search(r"\.[cm]?[jt]s$", word):
            return [part for part in parts[:-1] if part not in ("dist", "build", "src", "bin")][-1:]
        return [parts[-1].removesuffix(".server")]
    return []
