"""A JSON Schema of `backends.yaml` for editors, made from the same dataclasses that the loader checks it against."""

from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from grepmux.api import BackendKind
from grepmux.config.http import HttpSettings
from grepmux.config.model import CommonSettings, TopSettings

Schema = dict[str, Any]

_VARIABLE = {"$ref": "#/definitions/variable"}
_NUMBERS_AND_FLAGS = {bool: "boolean", int: "integer", float: "number"}


def json_schema(kinds: Mapping[str, BackendKind]) -> Schema:
    """Draft 7, the newest that editors support throughout. It gives keys in their usual spelling only."""
    names = sorted(kinds)
    by_kind = [{"if": _has_kind(name), "then": {"$ref": f"#/definitions/kind-{name}"}} for name in names]
    with_kind = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": names}},
        **({"allOf": by_kind} if by_kind else {}),
    }
    named_for_kind = {
        name: {
            "description": kinds[name].summary,
            "if": {"type": "object", "required": ["kind"]},
            "then": {"$ref": "#/definitions/backend"},
            "else": {"$ref": f"#/definitions/kind-{name}"},
        }
        for name in names
    }
    top = _settings(TopSettings)
    top["properties"]["backends"] = {
        "description": "All the backends that run, by name. By default: ripgrep, symbols, semantic and structural.",
        "type": ["object", "null"],
        "properties": named_for_kind,
        "additionalProperties": {"$ref": "#/definitions/backend"},
    }
    top["properties"]["http"] = {"description": "Settings of `grepmux serve --http`.", **_settings(HttpSettings)}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "grepmux backends.yaml",
        **top,
        "patternProperties": {"^x-": {"description": "Free for YAML anchors."}},
        "definitions": {
            "variable": {"type": "string", "pattern": r"\$\{.+\}"},
            "common": _settings(CommonSettings),
            "backend": with_kind,
            **{f"kind-{name}": _kind(kinds[name]) for name in names},
        },
    }


def default_of(setting: Field[Any]) -> Any:
    """A setting's default as JSON; `MISSING` if it has none."""
    default = setting.default if setting.default_factory is MISSING else setting.default_factory()
    return list(default) if isinstance(default, tuple) else str(default) if isinstance(default, Path) else default


def choices_of(hint: Any) -> list[Any]:
    """The types that a hint allows, besides None."""
    return [a for a in get_args(hint) if a is not NoneType] if get_origin(hint) in (Union, UnionType) else [hint]


def _has_kind(name: str) -> Schema:
    return {"properties": {"kind": {"const": name}}, "required": ["kind"]}


def _kind(kind: BackendKind) -> Schema:
    own = _settings(kind.settings)
    common = {field.name: {"$ref": f"#/definitions/common/properties/{field.name}"} for field in fields(CommonSettings)}
    return own | {"properties": own["properties"] | common}


def _settings(settings: type) -> Schema:
    hints = get_type_hints(settings)
    properties, required = {}, []
    for setting in fields(settings):
        variable, default = setting.metadata.get("env"), default_of(setting)
        doc = setting.metadata.get("doc", "")
        described: Schema = {"description": f"{doc.rstrip('.')}. Default: ${variable}." if variable else doc}
        if default is MISSING and not variable:
            required.append(setting.name)
        elif default not in (MISSING, None, [], {}):
            described["default"] = default
        forms = [form for hint in choices_of(hints[setting.name]) for form in _forms(hint)]
        properties[setting.name] = described | _any_of(
            [*forms, *([] if setting.name in required else [{"type": "null"}])]
        )
    shape = {"type": "object", "required": required} if required else {"type": ["object", "null"]}
    return shape | {"properties": properties, "additionalProperties": False}


def _forms(hint: Any) -> list[Schema]:
    """The ways to write a value of this type. Any may be a `${VAR}`, and a list of one needs no brackets."""
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        return [_settings(hint)]
    if origin is tuple:
        return [{"type": "array", "items": _any_of(_forms(arguments[0]))}, *_forms(arguments[0])]
    if origin in (Mapping, dict):
        return [{"type": "object", "additionalProperties": _any_of(_forms(arguments[1]))}]
    if origin is Literal:
        return [{"enum": list(arguments)}, _VARIABLE]
    if hint in _NUMBERS_AND_FLAGS:
        return [{"type": _NUMBERS_AND_FLAGS[hint]}, _VARIABLE]
    # The loader takes `8080` and `true` as text where it wants text.
    return [{"type": name} for name in ("string", "number", "boolean")]


def _any_of(forms: list[Schema]) -> Schema:
    if all(list(form) == ["type"] for form in forms):
        return {"type": [form["type"] for form in forms]}
    return {"anyOf": forms}
