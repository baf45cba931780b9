"""What one run of `init` was asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from grepmux.setup.clients import Client


@dataclass(frozen=True)
class Service:
    """A team's `grepmux serve --http`."""

    url: str
    token_variable: str | None
    """None where the client signs in by itself, or the service asks for no token."""


@dataclass(frozen=True)
class Options:
    project: Path
    clients: Sequence[Client]
    scope: str
    """`project` or `user`."""
    roots: Sequence[Path]
    """Those that were named; may be empty."""
    config: Path
    name_config: bool
    """A gateway that a client starts would not find `config` by itself."""
    retire: Callable[[str, bool], bool]
    """Gets a question and the usual answer."""
    trust: Callable[[str], bool]
    """Gets a question that only a typed yes answers."""
    service: Service | None = None
    native: str | None = None
    instructions: bool = True
    skill: bool = False
    ignore_file: bool = False

    def scope_of(self, client: Client) -> str:
        return self.scope if client.project else "user"
