"""Checks a call's arguments against the tool's own schema, and converts what models send to what it declares.

Numbers, booleans and lists may come as strings, and `null` means absent. A string property with the keyword
`x-join` also takes a list, and joins it with that separator.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from grepmux.api import BadInput, did_you_mean
from grepmux.tools.schemas import Schema, alternatives, top_level

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PYTHON_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "array": list,
    "object": dict,
    "null": type(None),
}
_WANTED = {"boolean": "true or false", "integer": "a whole number", "number": "a number", "array": "a list"}


def check_arguments(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    return _object(arguments, top_level(schema), schema, "")


def _object(given: Mapping[str, Any], schema: Schema, root: Schema, within: str) -> dict[str, Any]:
    properties, required = schema.get("properties", {}), schema.get("required", ())
    is_open = schema.get("additionalProperties", bool(within) and not properties) is not False
    checked: dict[str, Any] = {}
    for name, value in given.items():
        if name not in properties:
            if not is_open and value is not None:
                advice = did_you_mean(name, properties) or "This tool takes none."
                raise BadInput(f"Unknown argument '{within}{name[:80]}'. {advice}")
            checked |= {name: value} if is_open else {}
            continue
        options = alternatives(properties[name], root)
        is_text = any(option.get("type", "string") == "string" and "enum" not in option for option in options)
        if value is None and name in required and any(option.get("type") == "null" for option in options):
            checked[name] = None
        elif value is not None and (value != "" or is_text or name in required):
            checked[name] = _value(value, options, root, within + name)
    for name, declared in properties.items():
        if name not in checked and isinstance(declared, Mapping) and declared.get("default") is not None:
            checked[name] = declared["default"]
    if missing := [name for name in required if name not in checked]:
        raise BadInput(f"The argument '{within}{missing[0]}' is required.")
    return checked


def _value(value: Any, options: list[dict[str, Any]], root: Schema, name: str) -> Any:
    def distance(option: Schema) -> int:
        kind = option.get("type")
        if kind == "array" and isinstance(value, str) and isinstance(_from_json(value), list):
            return 0
        return 1 if isinstance(value, _PYTHON_TYPES.get(kind or "", object)) else 3 if kind == "null" else 2

    errors = []
    for option in sorted(options, key=distance):
        try:
            return _within_bounds(_converted(value, option, root, name), option, name)
        except BadInput as error:
            errors.append(error)
    raise errors[0]


def _converted(value: Any, schema: Schema, root: Schema, name: str) -> Any:
    kind = schema.get("type")
    parsed = _from_json(value) if isinstance(value, str) else value
    if kind not in _PYTHON_TYPES or (kind == "null" and value is None):
        return value
    if kind == "string":
        if "x-join" in schema and isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
            return schema["x-join"].join(parsed)
        if isinstance(value, str | int | float):
            return value if isinstance(value, str) else json.dumps(value)
    elif kind == "boolean" and (word := str(value).strip().lower()) in _BOOLEANS:
        return _BOOLEANS[word]
    elif kind in ("integer", "number") and isinstance(parsed, int | float) and not isinstance(parsed, bool):
        if isinstance(parsed, int) or parsed.is_integer():
            return int(parsed)
        if kind == "number" and math.isfinite(parsed):
            return parsed
    elif kind == "array":
        items = alternatives(schema.get("items"), root)
        return [_value(item, items, root, name) for item in (parsed if isinstance(parsed, list) else [value])]
    elif kind == "object" and isinstance(parsed, dict):
        return _object(parsed, schema, root, f"{name}.")
    wanted = _WANTED.get(kind, "an object" if kind == "object" else "text")
    raise BadInput(f"'{name}' must be {wanted}, not {json.dumps(value)[:80]}.")


def _within_bounds(value: Any, schema: Schema, name: str) -> Any:
    if (choices := schema.get("enum")) and value not in choices:
        folded = {str(choice).lower(): choice for choice in choices}
        if str(value).strip().lower() not in folded:
            raise BadInput(f"'{name}' must be one of {', '.join(map(str, choices))}, not {json.dumps(value)[:80]}.")
        return folded[str(value).strip().lower()]
    if isinstance(value, int | float) and value < schema.get("minimum", -math.inf):
        raise BadInput(f"'{name}' must be at least {schema['minimum']}, not {value}.")
    if isinstance(value, int | float) and value > schema.get("maximum", math.inf):
        raise BadInput(f"'{name}' must be at most {schema['maximum']}, not {value}.")
    return value


def _from_json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
