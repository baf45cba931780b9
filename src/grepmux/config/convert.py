"""YAML nodes to the types of a settings dataclass, with `${VAR}` filled in."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from grepmux.api import ConfigError, did_you_mean
from grepmux.config.document import Document, is_null
from grepmux.config.secrets import Secrets

T = TypeVar("T")
Entries = dict[str, tuple[Node, Node]]

_VARIABLE = re.compile(r"\$(\$?)\{([^}:]*)(?::-([^}]*))?\}")
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


class Converter:
    def __init__(self, document: Document, env: Mapping[str, str], folder: Path, secrets: Secrets) -> None:
        self._document = document
        self._env = env
        self._folder = folder
        self._secrets = secrets

    def keys(self, node: Node | None, what: str) -> Entries:
        """A map of settings, its keys folded: case is ignored, and `-` counts as `_`."""
        folded: Entries = {}
        for name, entry in self._document.entries(node, what).items():
            if folded.setdefault(name.lower().replace("-", "_"), entry) is not entry:
                raise self._document.error(entry[0], f"duplicate key '{name}'. Keep one of them.")
        return folded

    def refuse_unknown(self, entries: Entries, what: str, *known: type | str) -> None:
        valid = [name for item in known for name in ([item] if isinstance(item, str) else _field_names(item))]
        for name, (key, _) in entries.items():
            if name not in valid:
                raise self._document.error(key, f"unknown key '{key.value}' in {what}. {did_you_mean(name, valid)}")

    def section(self, settings: type[T], node: Node | None, what: str, at: Node | None) -> T:
        """An instance from a map that may hold no other keys."""
        entries = self.keys(node, what)
        self.refuse_unknown(entries, what, settings)
        return self.build(settings, entries, what, at)

    def build(self, settings: type[T], entries: Entries, what: str, at: Node | None) -> T:
        """An instance from those entries that are its fields, then the environment, then its defaults."""
        values: dict[str, Any] = {}
        hints = get_type_hints(settings)
        for field in fields(settings):  # type: ignore[arg-type]
            variable, node = field.metadata.get("env"), entries.get(field.name, (None, None))[1]
            if hasattr(settings, "variable_for"):  # Which variable holds a server's token depends on its address.
                variable = settings.variable_for(field.name, values, self._env)  # type: ignore[attr-defined]
            if node is not None and not is_null(node):
                values[field.name] = self._value(node, hints[field.name], field.name)
            elif variable and self._env.get(variable, "").strip():
                values[field.name] = self._from_variable(variable, hints[field.name])
            elif field.default is MISSING and field.default_factory is MISSING:
                other = f", or set {variable}" if variable else ""
                raise self._document.error(at, f"{what} needs `{field.name}`. Add it{other}.")
            if field.metadata.get("secret"):
                self._secrets.add(values.get(field.name))
        try:
            return settings(**values)
        except (ConfigError, ValueError) as error:
            key = getattr(error, "key", None)
            message = str(error) if key is None or key in str(error).split()[0] else f"{key}: {error}"
            place = entries[key][0] if key in entries else at
            raise self._document.error(place, self._secrets.mask(message if key else f"{what}: {message}")) from None

    def _from_variable(self, variable: str, hint: Any) -> Any:
        wanted, text = _choose(hint, ScalarNode), self._env[variable].strip()
        try:
            if get_origin(wanted) is not tuple:
                return self._scalar(text, wanted)
            item = get_args(wanted)[0]
            parts = text.split(os.pathsep if item is Path else ",")
            return tuple(self._scalar(part.strip(), item) for part in parts if part.strip())
        except ValueError as error:
            raise ConfigError(f"The environment variable {variable} must be {error}.") from None

    def _value(self, node: Node, hint: Any, key: str) -> Any:
        wanted = _choose(hint, type(node))
        if isinstance(wanted, type) and is_dataclass(wanted):
            return self.section(wanted, node, key, node)
        if get_origin(wanted) is tuple:
            if isinstance(node, MappingNode):
                raise self._document.error(node, f"{key} must be a list, not a map")
            items = node.value if isinstance(node, SequenceNode) else [node]
            values = (self._value(item, get_args(wanted)[0], key) for item in items if not is_null(item))
            return tuple(value for value in values if value != "" or isinstance(node, SequenceNode))
        if get_origin(wanted) in (Mapping, dict):
            entries = self._document.entries(node, key).items()
            return {name: self._value(value, get_args(wanted)[1], f"{key}.{name}") for name, (_, value) in entries}
        if not isinstance(node, ScalarNode):
            raise self._document.error(node, f'{key} must be a single value. If it holds {{ or [, put it in "quotes".')
        if re.fullmatch("[“‘„].*[”’“]", node.value):
            raise self._document.error(node, f"{key} is in typographic quotes. Use straight ones.")
        text = self._substitute(node).strip() if node.style is None or wanted is not str else self._substitute(node)
        if not text and NoneType in get_args(hint) and node.value:
            return None
        try:
            return self._scalar(text, wanted)
        except ValueError as error:
            raise self._document.error(node, self._secrets.mask(f"{key} must be {error}, not '{text[:80]}'")) from None

    def _scalar(self, text: str, wanted: Any) -> Any:
        """Raises a ValueError that says what was wanted."""
        self._secrets.add_from_url(text)
        if get_origin(wanted) is Literal:
            if chosen := [choice for choice in get_args(wanted) if choice.lower() == text.lower()]:
                return chosen[0]
            raise ValueError(f"one of {', '.join(get_args(wanted))}")
        if wanted is bool:
            if text.lower() not in _BOOLEANS:
                raise ValueError("true or false")
            return _BOOLEANS[text.lower()]
        if wanted in (int, float):
            return _number(text, wanted)
        if wanted is Path:
            if not text or "\0" in text:
                raise ValueError("a path")
            return Path(os.path.normpath(self._folder / os.path.expanduser(text)))
        return text

    def _substitute(self, node: ScalarNode) -> str:
        def fill(found: re.Match[str]) -> str:
            escaped, name, default = found.groups()
            if escaped:
                return found[0][1:]
            value = self._env.get(name.strip())
            if value is None and default is None:
                advice = f"Set it, or give a default: ${{{name}:-value}}"
                raise self._document.error(node, f"the environment variable {name} is not set. {advice}")
            self._secrets.add_if_named_so(name, value)
            return value or default or ""

        return _VARIABLE.sub(fill, node.value)


def _field_names(settings: type) -> list[str]:
    return [field.name for field in fields(settings)]


def _choose(hint: Any, node_type: type[Node]) -> Any:
    """The member of a union that suits the node."""
    options = [a for a in get_args(hint) if a is not NoneType] if get_origin(hint) in (Union, UnionType) else [hint]
    return next((option for option in options if _node_type_for(option) is node_type), options[0])


def _node_type_for(hint: Any) -> type[Node]:
    if is_dataclass(hint) or get_origin(hint) in (Mapping, dict):
        return MappingNode
    return SequenceNode if get_origin(hint) is tuple else ScalarNode


def _number(text: str, wanted: type) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (wanted is int and not number.is_integer()):
        raise ValueError("a whole number" if wanted is int else "a number, with no unit")
    return int(number) if wanted is int else number
