"""Any JSON Schema as one that every client accepts: one type for each property, no unions, references or constants."""

import json
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]

_MAX_DEPTH = 4
_KEPT = ("description", "default", "minimum", "maximum")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def alternatives(schema: Any, root: Schema, depth: int = 0) -> list[dict[str, Any]]:
    """The plain schemas that `schema` allows, each with at most one `type`."""
    if not isinstance(schema, Mapping) or depth > 2 * _MAX_DEPTH:
        return [{}]
    own = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf", "const")}
    if "const" in schema:
        own["enum"] = [schema["const"]]
    for part in [*([_target(schema["$ref"], root)] if "$ref" in schema else []), *schema.get("allOf", ())]:
        options = alternatives(part, root, depth + 1)
        if len(options) > 1:
            return [_merged(option, own) for option in options]
        own = _merged(options[0], own)
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return [_merged(option, own) for part in union[:20] for option in alternatives(part, root, depth + 1)][:40]
    if isinstance(own.get("type"), list):
        return [{**own, "type": name} for name in own["type"]] or [{}]
    if "type" not in own and own.get("enum"):
        names = dict.fromkeys(_TYPES.get(type(value), "null") for value in own["enum"])
        return [{**own, "type": n, "enum": [v for v in own["enum"] if _TYPES.get(type(v), "null") == n]} for n in names]
    if "type" not in own and ("properties" in own or "items" in own):
        own["type"] = "object" if "properties" in own else "array"
    return [own]


def top_level(schema: Schema) -> dict[str, Any]:
    """A tool's schema as one object. Of a union at the top, every property is allowed and the shared ones required."""
    options = alternatives(schema, schema)
    properties = {name: value for option in options for name, value in option.get("properties", {}).items()}
    required = [name for name in options[0].get("required", ()) if all(name in o.get("required", ()) for o in options)]
    return {**options[0], "type": "object", "properties": properties, "required": required}


def publishable(schema: Schema) -> dict[str, Any]:
    flat = _flatten(top_level(schema), schema, 0)
    return {"type": "object", "properties": {}} | {key: flat[key] for key in ("properties", "required") if key in flat}


def _flatten(schema: Any, root: Schema, depth: int) -> dict[str, Any]:
    options = [option for option in alternatives(schema, root) if option.get("type") != "null"] or [{}]
    # A list can stand for a single value, but not the other way round.
    chosen = next((option for option in options if option.get("type") == "array"), options[0])
    kind = chosen.get("type") if chosen.get("type") in _TYPES.values() else "string"
    flat = {"type": kind} | {key: chosen[key] for key in _KEPT if chosen.get(key) is not None}
    same = [option for option in options if option.get("type") == kind]
    if same and all(option.get("enum") for option in same):
        choices = [value for option in same for value in option["enum"] if value is not None]
        if kind == "string":
            flat["enum"] = [str(choice) for choice in choices]
        else:
            flat["description"] = f"{flat.get('description', '')} One of {', '.join(map(json.dumps, choices))}.".strip()
    if kind in ("array", "object") and depth >= _MAX_DEPTH:
        return {"type": "string", "description": f"{flat.get('description', '')} An {kind}, as JSON.".strip()}
    if kind == "array":
        flat["items"] = _flatten(chosen.get("items"), root, depth + 1)
    if kind == "object" and (properties := chosen.get("properties")):
        flat["properties"] = {name: _flatten(value, root, depth + 1) for name, value in properties.items()}
        if required := [name for name in chosen.get("required", ()) if name in properties]:
            flat["required"] = required
    return flat


def _merged(base: Schema, over: Schema) -> dict[str, Any]:
    merged = {**base, **over}
    if "properties" in base and "properties" in over:
        merged["properties"] = {**base["properties"], **over["properties"]}
        merged["required"] = list(dict.fromkeys([*base.get("required", ()), *over.get("required", ())]))
    return merged


def _target(reference: object, root: Schema) -> Any:
    """Only references into the schema itself are followed."""
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    node: Any = root
    for step in reference.split("/")[1:]:
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, Mapping) else None
    return node
