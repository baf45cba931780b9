"""The argument names of the agents' built-in tools. They are accepted, though no schema lists them."""

import re
from collections.abc import Mapping
from typing import Any

from grepmux.api import BadInput, parameter

_TEXTS = parameter("string", **{"x-join": ","})
_FLAG, _LINES = parameter("boolean"), parameter("integer", minimum=0, maximum=200)
_COUNT = parameter("integer", minimum=0)
_OUTPUTS = {"content": "lines", "files_with_matches": "files", "count": "count"}

# By tool: each foreign name, with its schema and the argument that takes its value.
_ALIASES: dict[str, dict[str, tuple[dict[str, Any], str]]] = {
    "search": {
        "pattern": (parameter("string"), "query"),
        "glob": (_TEXTS, "glob"),
        "include": (_TEXTS, "glob"),
        "type": (parameter("string"), "language"),
        "-i": (_FLAG, "-i"),
        "-n": (_FLAG, "-n"),
        "-A": (_LINES, "after"),
        "-B": (_LINES, "before"),
        "-C": (_LINES, "context"),
        "head_limit": (_COUNT, "head_limit"),
        "output_mode": (parameter("string", enum=[*_OUTPUTS]), "output"),
    },
    "read": {
        "file_path": (parameter("string"), "target"),
        "offset": (_COUNT, "offset"),
        "limit": (_COUNT, "limit"),
    },
}


def with_aliases(tool: str, schema: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The schema to check a call against: the tool's own, and the foreign names that the call uses."""
    used = {name: alias for name, alias in _ALIASES.get(tool, {}).items() if given.get(name) is not None}
    replaced = {own for _, own in used.values()}
    return {
        **schema,
        "properties": {**schema["properties"], **{name: declared for name, (declared, _) in used.items()}},
        "required": [name for name in schema.get("required", ()) if name not in replaced],
    }


def in_own_names(tool: str, checked: Mapping[str, Any]) -> dict[str, Any]:
    """Checked arguments, with each foreign one under the name that the tool reads."""
    aliases, own = _ALIASES.get(tool, {}), dict[str, Any]()
    for name, value in checked.items():
        target = aliases[name][1] if name in aliases else name
        value = _OUTPUTS[value] if name == "output_mode" and name in aliases else value
        if value != "" and own.get(target, "") not in ("", value):
            raise BadInput(f"'{name}' is another name for an argument that is given too. Give only '{target}'.")
        own[target] = own.get(target) or value
    if tool == "search":
        if "pattern" in checked:
            # As in grep, a pattern is a regex, and its case counts.
            own = {"mode": "regex", "case": "sensitive"} | own
        if "-i" in own:
            own["case"] = "ignore" if own["-i"] else "sensitive"
        if "glob" in own:
            own["glob"] = re.sub(r"\s+(?=!?\*)", ",", own["glob"].strip())
    if tool == "read" and (own.get("offset") or own.get("limit")):
        first = own.get("offset") or 1
        own["target"] += f":{first}-{first + own['limit'] - 1 if own.get('limit') else ''}"
    return own
