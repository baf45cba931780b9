"""The JSON Schema of `backends.yaml` agrees with the loader."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
import yaml
from jsonschema import Draft7Validator

from grepmux.api import Backend, BackendKind, ConfigError, setting
from grepmux.config.loader import load_config
from grepmux.config.schema import json_schema
from grepmux.host.plugins import load_plugins


@dataclass(frozen=True)
class ThirdParty:
    host: str = setting("Where it runs.")
    flavour: Literal["a", "b"] = setting("Which one.", "a")


KINDS = load_plugins([BackendKind("third", lambda _: Backend(), ThirdParty)]).kinds
SCHEMA = json_schema(KINDS)


def loads(tmp_path, text):
    file = tmp_path / "backends.yaml"
    file.write_text(text)
    try:
        load_config(file, KINDS, {"N": "3"})
    except ConfigError:
        return False
    return True


def test_it_is_a_schema_that_documents_a_third_partys_settings():
    Draft7Validator.check_schema(SCHEMA)
    flavour = SCHEMA["definitions"]["kind-third"]["properties"]["flavour"]
    assert (flavour["description"], flavour["default"]) == ("Which one.", "a")


def test_the_example_configuration_is_valid():
    Draft7Validator(SCHEMA).validate(yaml.safe_load((Path(__file__).parents[2] / "backends.yaml").read_text()))


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("", True),
        ("roots: .\ndeadline: ${N}\nnative: all\nx-base: {a: 1}", True),
        ("roots: {shop: .}\nnative: [a, b]\nhttp: {max_request_bytes: 5}", True),
        ("backends:\n  ripgrep:\n  semantic: {embedder: none, deadline: 2.5}", True),
        ("backends:\n  docs: {kind: mcp, command: x, args: [--port, 80], env: {A: 1}}", True),
        ("backends:\n  ripgrep: {kind: third, host: h}", True),
        ("backends:\n  opengrok: {url: 'https://og', repos: {a: b}}", True),
        ("deadlin: 3", False),
        ("deadline: soon", False),
        ("http: {tokn: x}", False),
        ("backends: [ripgrep]", False),
        ("backends:\n  ripgrep: {url: x}", False),
        ("backends:\n  semantic: {embedder: magic}", False),
        ("backends:\n  docs: {command: x}", False),
        ("backends:\n  docs: {kind: nope}", False),
        ("backends:\n  third:", False),
        ("backends:\n  mine: {kind: third, host: h, flavour: c}", False),
        ("backends:\n  mine: {kind: third, host: [h]}", False),
    ],
)
def test_it_accepts_what_the_loader_accepts(tmp_path, text, valid):
    assert (Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text)), loads(tmp_path, text)) == (valid, valid)
