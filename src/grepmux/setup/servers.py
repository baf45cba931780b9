"""A client's list of MCP servers, in JSON with comments or in TOML."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from tomlkit.exceptions import TOMLKitError

from grepmux.setup import jsonc, toml
from grepmux.setup.plan import LeftAlone, Plan

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-[^}]*)?\}|\{env:(\w+)\}|^\$([A-Z_][A-Z0-9_]*)$")


@dataclass(frozen=True)
class ServerList:
    """The table of servers at `table` in the file `path`. Every method raises `LeftAlone` for a file with a fault."""

    path: Path
    table: tuple[str, ...]

    def entries(self, plan: Plan) -> dict[str, dict[str, Any]]:
        """The servers by name, as the plan has them so far."""
        with self._explained():
            found = self._syntax.parse(plan.text(self.path) or "")
        for key in self.table:
            found = {} if found.get(key) is None else found[key]
            if not isinstance(found, dict):
                raise LeftAlone(self.path, f'"{key}" is not a table of servers')
        return {name: entry for name, entry in found.items() if isinstance(entry, dict)}

    def put(self, plan: Plan, name: str, entry: Mapping[str, Any]) -> None:
        """Add an entry, or change only the keys in which it differs, so that its comments stay."""
        old = self.entries(plan).get(name)
        if old == entry:
            return
        text = plan.text(self.path) or ""
        with self._explained():
            for key in set(old or ()) - set(entry):
                text = self._syntax.delete(text, (*self.table, name, key))
            if old is None:
                text = self._syntax.put(text, (*self.table, name), dict(entry))
            for key, value in entry.items():
                if old is not None and old.get(key) != value:
                    text = self._syntax.put(text, (*self.table, name, key), value)
        plan.write(self.path, text)
        if self.entries(plan).get(name) != entry:
            plan.forget(self.path)
            raise LeftAlone(self.path, "its layout cannot be edited safely")

    def delete(self, plan: Plan, name: str) -> None:
        """Remove an entry, and its table if that leaves the table empty."""
        if name not in self.entries(plan):
            return
        with self._explained():
            text = self._syntax.delete(plan.text(self.path) or "", (*self.table, name))
            if len(self.table) == 1 and self._syntax.parse(text).get(self.table[0]) == {}:
                emptied = self._syntax.delete(text, self.table)
                text = emptied if _marks(emptied) == _marks(text) else text
        plan.write(self.path, text)

    @property
    def _syntax(self) -> ModuleType:
        return toml if self.path.suffix == ".toml" else jsonc

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TOMLKitError) as error:
            raise LeftAlone(self.path, str(error)) from None


def command_of(entry: Mapping[str, Any]) -> list[str]:
    """An entry's program and arguments, in any client's form."""
    parts = (entry.get("command"), entry.get("args"))
    return [str(word) for part in parts if part for word in (part if isinstance(part, list) else [part])]


def environment_of(entry: Mapping[str, Any]) -> dict[str, str]:
    """The variables that an entry gives its server, as written."""
    passed = entry.get("env_vars")
    named = {name: f"${{{name}}}" for name in passed if isinstance(name, str)} if isinstance(passed, list) else {}
    given = entry.get("env") or entry.get("environment")
    return named | {name: str(value) for name, value in (given.items() if isinstance(given, dict) else ())}


def with_plain_references(value: str) -> str:
    """`value` with each client's way to name an environment variable turned into `${NAME}`."""
    return _VARIABLE.sub(lambda found: found[0] if ":-" in found[0] else f"${{{found[found.lastindex or 0]}}}", value)


def _marks(text: str) -> int:
    """Changes when a comment is lost."""
    return len(re.findall(r"//|/\*|#", text))
