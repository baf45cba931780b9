"""Adding to a `backends.yaml`. Text is only ever inserted, so comments and layout stay."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from grepmux.setup.plan import LeftAlone, Plan

_HEADER = "# grepmux's configuration. `backends` lists all that run; `grepmux schema` describes every key.\n"


def read_backends(plan: Plan, path: Path) -> dict[str, dict[str, Any]] | None:
    """The file's backends as written, with no variable expanded; None where it has no `backends` key."""
    backends = _parse(plan.text(path) or "", path).get("backends")
    if backends is None:
        return None
    if not isinstance(backends, dict) or not all(isinstance(keys or {}, dict) for keys in backends.values()):
        raise LeftAlone(path, "`backends` does not map names to settings")
    return {str(name): dict(keys or {}) for name, keys in backends.items()}


def sets_key(plan: Plan, path: Path, key: str) -> bool:
    """Whether the file gives this top-level key a value. A file with a fault is reported where it is edited."""
    with suppress(LeftAlone):
        return any(str(name).lower() == key and value for name, value in _parse(plan.text(path) or "", path).items())
    return False


def variables_in(plan: Plan, path: Path) -> list[str]:
    """The environment variables that the file's values name."""
    return re.findall(r"\$\{(\w+)", repr(_parse(plan.text(path) or "", path)))


def add_backends(plan: Plan, path: Path, wanted: Mapping[str, Mapping[str, Any]]) -> None:
    """Make the file list `wanted`, which is what it lists now and more."""
    text = plan.text(path)
    present = read_backends(plan, path)
    text = _HEADER if text is None else text.removesuffix("\n") + "\n" if text else ""
    expected = _parse(text, path) | {"backends": wanted}
    try:
        if present is None:
            text = _insert(text, ("backends",), wanted)
        else:
            for name in [name for name in present if len(wanted[name]) > len(present[name])]:
                added = {key: value for key, value in wanted[name].items() if key not in present[name]}
                text = _insert(text, ("backends", name), added)
            if new := {name: keys for name, keys in wanted.items() if name not in present}:
                text = _insert(text, ("backends",), new)
        result = yaml.safe_load(text)
        result["backends"] = {str(name): keys or {} for name, keys in result["backends"].items()}
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        result = None
    if result != expected:
        raise LeftAlone(path, "its layout (anchors, or several documents) cannot be edited safely")
    plan.write(path, text)


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        found = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}" if mark else "it"
        raise LeftAlone(
            path, f"{where} is not valid YAML ({getattr(error, 'problem', type(error).__name__)})"
        ) from None
    if not isinstance(found, dict):
        raise LeftAlone(path, "it does not hold keys and values")
    return found


def _insert(text: str, path: Sequence[str], added: Mapping[str, Any]) -> str:
    """Put `added` into the mapping at `path`, which may be empty, null or (at the top) absent."""
    node: Any = yaml.compose(text, yaml.SafeLoader)
    key, in_flow = node, False
    for name in path:
        found = [pair for pair in _members(node) if pair[0].value == name]
        if not found:
            return text + _block({name: added}, 0)
        in_flow, (key, node) = node.flow_style, found[0]
    start, end = node.start_mark.index, node.end_mark.index
    members = _members(node)
    if in_flow or (members and node.flow_style):
        flow = yaml.safe_dump(dict(added), default_flow_style=True, sort_keys=False, width=1 << 30).strip()
        return text[:start] + (
            flow[:-1] + ", " + text[start + 1 :] if members else " " * (start == end) + flow + text[end:]
        )
    if members:
        position = text.index("\n", _last_character(node)) + 1
        return text[:position] + _block(added, members[0][0].start_mark.column) + text[position:]
    line_end = text.index("\n", end)
    return (
        text[:start].rstrip(" ")
        + text[end : line_end + 1]
        + _block(added, key.start_mark.column + 2)
        + text[line_end + 1 :]
    )


def _members(node: Any) -> list[Any]:
    return list(node.value) if isinstance(node, yaml.MappingNode) else []


def _last_character(node: yaml.Node) -> int:
    """A block's own end mark lies past the comments that follow it, which belong to the next key."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index) - 1


def _block(value: Mapping[str, Any], indent: int) -> str:
    dumped = yaml.safe_dump(dict(value), sort_keys=False, allow_unicode=True, width=1 << 30)
    return "".join(" " * indent + line + "\n" for line in dumped.splitlines())
