"""Any plugin's tools, made fit for every client."""

import json
import re

import pytest

from grepmux.api import Backend, BackendKind, ConfigError, Tool, object_schema

AWKWARD = {
    "type": "object",
    "$defs": {
        "Node": {"type": "object", "properties": {"depth": {"type": "integer"}, "next": {"$ref": "#/$defs/Node"}}}
    },
    "properties": {
        "tags": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}], "default": None},
        "tree": {"$ref": "#/$defs/Node"},
        "level": {"enum": [1, 2], "default": 1},
        "kind": {"const": "x"},
        "flag": {"type": ["boolean", "null"]},
        "ratio": {"type": "number", "exclusiveMinimum": 0},
        "anything": {"type": "array"},
    },
}


def _kind(name, *tools):
    async def echo(arguments):
        return json.dumps(arguments)

    class Tools(Backend):
        async def tools(self):
            return [
                Tool(tool, "Echoes.", AWKWARD if tool == "echo" else object_schema({}), echo, tool != "extra")
                for tool in tools
            ]

    return BackendKind(name, lambda context: Tools())


async def test_a_published_schema_is_plain(connect):
    async with connect(backends={"demo": {}}, plugins=[_kind("demo", "echo")]) as gateway:
        tool = (await gateway.tools())["demo_echo"]
    properties = tool.input_schema["properties"]
    assert not re.search(r'anyOf|\$ref|const|exclusiveMinimum|"type": \[|null', json.dumps(tool.input_schema))
    assert properties["tags"] == properties["anything"] == {"type": "array", "items": {"type": "string"}}
    assert properties["level"] == {"type": "integer", "default": 1, "description": "One of 1, 2."}
    assert properties["tree"]["properties"]["depth"] == {"type": "integer"}
    assert tool.annotations.read_only_hint


@pytest.mark.parametrize(
    ("sent", "received"),
    [
        ({"tags": '["a"]', "flag": "false", "level": "2"}, {"tags": ["a"], "flag": False, "level": 2}),
        ({"tags": "a", "flag": None, "level": 2.0, "ratio": "0.5"}, {"tags": ["a"], "level": 2, "ratio": 0.5}),
        ({"tree": '{"next": {"depth": "3"}}'}, {"tree": {"next": {"depth": 3}}, "level": 1}),
    ],
)
async def test_arguments_arrive_as_the_plugin_declared_them(connect, sent, received):
    async with connect(backends={"demo": {}}, plugins=[_kind("demo", "echo")]) as gateway:
        assert (await gateway.call("demo_echo", **sent)).json() == received
        assert "one of 1, 2" in (await gateway.call("demo_echo", level=3)).text


async def test_names_are_short_legal_distinct_and_stable(connect):
    kind = _kind("demo", "t" * 44 + "a", "t" * 44 + "b", "get.sum", "get_sum", "GetTime")
    backends = {"b" * 30: {"kind": "demo"}, "b" * 29 + "c": {"kind": "demo"}, "9": {"kind": "demo"}}
    starts = []
    for _ in range(2):
        async with connect(backends=backends, plugins=[kind]) as gateway:
            starts.append([name for name in await gateway.tools() if "_" in name])
            assert all([(await gateway.call(name)).text == "{}" for name in starts[-1]])
    assert starts[0] == starts[1]
    assert len(starts[0]) == 15
    assert all(re.fullmatch("[a-z][a-z0-9_]{0,39}", name) for name in starts[0])


@pytest.mark.parametrize(
    ("top", "own", "served"),
    [
        ({}, {}, ["demo_main_one"]),
        ({"native": "all"}, {}, ["demo_main_one", "demo_extra"]),
        ({"native": "All"}, {}, ["demo_main_one", "demo_extra"]),
        ({"native": "all"}, {"native": "none"}, []),
        ({"native": ["demo_extra"]}, {}, ["demo_extra"]),
        ({}, {"native": ["main", "extra"], "prefix": "d"}, ["d_main_one", "d_extra"]),
    ],
)
async def test_native_and_prefix(connect, top, own, served):
    async with connect(backends={"demo": own}, config=top, plugins=[_kind("demo", "main-one", "extra")]) as gateway:
        assert [name for name in await gateway.tools() if "_" in name] == served


async def test_a_tool_that_is_not_served_says_how_to_get_it(connect):
    async with connect(backends={"demo": {}}, config={"native": ["mian"]}, plugins=[_kind("demo", "extra")]) as gateway:
        assert "native: all" in (await gateway.call("demo_extra")).text
        assert "Did you mean 'search'?" in (await gateway.call("serach")).text
        assert "`native` names no tool 'mian'. Did you mean 'main'?" in (await gateway.call("status")).text


@pytest.mark.parametrize(
    "backends", [{"ripgrep": {"prefix": ""}}, {"ripgrep": {}, "rg": {"kind": "ripgrep", "prefix": "ripgrep"}}]
)
async def test_a_clash_is_a_configuration_error(connect, backends):
    with pytest.raises(ConfigError, match="clashes"):
        async with connect(backends=backends):
            pass
