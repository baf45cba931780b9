"""An upstream's tools, as a client of the gateway sees them."""

import json
import os
import re

import anyio
import pytest

from tests.plugins.mcp.script import Script, tools_of, until


async def test_tools_appear_under_the_prefix_with_their_own_annotations(connect, root, script):
    async with connect(root, backends={"docs": {**script.settings, "prefix": "up"}}) as gateway:
        tools = await tools_of(gateway)
        reply = await gateway.call("up_echo", text="é; $(x)")
    assert json.loads(reply.text) == {"tool": "echo", "text": "é; $(x)"}
    assert len([name for name in tools if name.startswith("up_")]) == 16
    assert (tools["up_echo"].description, tools["up_echo"].annotations.read_only_hint) == ("Says it back", True)
    assert (tools["up_wipe"].annotations.read_only_hint, tools["up_wipe"].annotations.destructive_hint) == (False, True)
    unannotated = tools["up_crash"].annotations
    assert unannotated is None or not unannotated.read_only_hint


async def test_schemas_are_published_flat_and_arguments_arrive_in_their_own_form(connect, root, script):
    async with connect(root, backends={"up": script.settings}) as gateway:
        schema = (await tools_of(gateway))["up_awkward"].input_schema
        reply = await gateway.call("up_awkward", tags='["a"]', point={"x": 1}, level="2", kind="fixed", note=None)
    assert not re.search(r'"(anyOf|\$ref|const)"|"type": \[|"enum": \[\d', json.dumps(schema))
    assert schema["properties"]["tags"]["items"] == {"type": "string"}
    assert json.loads(reply.text) == {"tool": "awkward", "tags": ["a"], "point": {"x": 1}, "level": 2, "kind": "fixed"}


async def test_names_are_short_legal_distinct_and_the_same_on_every_start(connect, root, script):
    starts = []
    for _ in range(2):
        async with connect(root, backends={"a_backend_with_thirty_letters_": script.settings}) as gateway:
            await gateway.call("status")
            tools = await tools_of(gateway, "status")
            echoing = [name for name, tool in tools.items() if "text" in tool.input_schema["properties"]]
            echoing = [name for name in echoing if "raw" not in name]
            starts.append({name: (await gateway.call(name)).json()["tool"] for name in echoing})
    assert all(re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) for name in tools)
    assert starts[0] == starts[1]
    assert len(set(starts[0].values())) == 5
    assert {"files.read", "files_read"} < set(starts[0].values())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_progress_and_cancellation_pass_through(connect, root, script, mode):
    steps = []

    async def on_progress(*step):
        steps.append(step)

    async with connect(root, backends={"up": script.settings}, mode=mode) as gateway:
        await tools_of(gateway)
        await gateway.client.call_tool("up_count", {}, progress_callback=on_progress)
        async with anyio.create_task_group() as calls:
            calls.start_soon(gateway.client.call_tool, "up_sleep", {"seconds": 60})
            await until(lambda: len(script.events("call")) == 2)
            calls.cancel_scope.cancel()
        (cancelled,) = await until(lambda: script.events("cancelled"))
        assert not (await gateway.call("up_echo")).is_error
    assert steps == [(1, 3, "step 1"), (2, 3, "step 2"), (3, 3, "step 3")]
    assert cancelled["id"] == script.events("call")[1]["id"]
    assert len(script.events("start")) == 1


async def test_the_deadline_cancels_the_call_upstream(connect, root, script):
    async with connect(root, backends={"up": {**script.settings, "deadline": 0.5}}) as gateway:
        await tools_of(gateway)
        reply = await gateway.call("up_sleep", seconds=60)
        await until(lambda: script.events("cancelled"))
    assert reply.is_error
    assert "up timed out (0.5 s)" in reply.text


async def test_clients_hear_of_a_changed_list(connect, root, script):
    async with connect(root, backends={"up": script.settings}, mode="auto") as gateway:
        await tools_of(gateway)
        async with gateway.client.listen(tools_list_changed=True) as changes:
            await gateway.call("up_grow")
            with anyio.fail_after(30):
                await anext(changes)
        assert (await gateway.call("up_grown")).json() == {"tool": "grown"}


@pytest.mark.parametrize(
    ("answer", "text", "is_error"),
    [
        ({"result": {"content": [{"type": "text", "text": "no"}], "isError": True}}, "no", True),
        ({"result": {"content": [], "structuredContent": {"n": 1}}}, '{"n": 1}', False),
        (
            {"result": {"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]}},
            "[image/png, left",
            False,
        ),
        (
            {"result": {"content": [{"type": "resource", "resource": {"uri": "a://b", "text": "c"}}]}},
            "[a://b]\nc",
            False,
        ),
        ({"result": {"content": [{"type": "text", "text": "x" * 300}]}}, "CUT: the first 200 of 300 characters", False),
        ({"result": {"content": "not a list"}}, "not valid MCP", True),
        ({"error": {"code": -32602, "message": "text is too dull"}}, "text is too dull", True),
    ],
)
async def test_every_kind_of_answer_becomes_text(connect, root, script, answer, text, is_error):
    async with connect(root, backends={"up": {**script.settings, "max_result_chars": 200}}) as gateway:
        await tools_of(gateway)
        reply = await gateway.call("up_raw", text=json.dumps(answer))
    assert text in reply.text
    assert reply.is_error == is_error


async def test_noise_and_bad_bytes_lose_no_answer(connect, root, tmp_path):
    async with connect(root, backends={"up": Script(tmp_path / "log", "noisy").settings}) as gateway:
        await tools_of(gateway)
        assert (await gateway.call("up_echo", text="x" * 300_000)).text.startswith("CUT: the first 100,000 of 300,0")
        assert (await gateway.call("up_garbled")).text == "caf\ufffd ? end"


async def test_a_server_that_knows_no_handshake(connect, root, tmp_path):
    async with connect(root, backends={"up": Script(tmp_path / "log", "modern").settings}) as gateway:
        await tools_of(gateway)
        assert (await gateway.call("up_echo")).json() == {"tool": "echo"}


async def test_a_server_without_tools_is_no_failure(connect, root, tmp_path):
    async with connect(root, backends={"up": Script(tmp_path / "log", "toolless").settings}) as gateway:
        assert re.search(r"scripted 1\.2 \(.+\), 0 tools", (await gateway.call("status")).text)


async def test_the_server_gets_its_own_variables_and_none_of_the_gateways_secrets(connect, root, script, monkeypatch):
    monkeypatch.setenv("DEPLOY_PASSWORD", "hunter2")
    async with connect(
        root, backends={"up": {**script.settings, "env": {"FLAVOUR": "mint"}, "cwd": str(root)}}
    ) as gateway:
        await tools_of(gateway)
        seen = (await gateway.call("up_environment")).json()
    assert (seen["env"]["FLAVOUR"], seen["cwd"]) == ("mint", str(root))
    assert "PATH" in seen["env"]
    assert "DEPLOY_PASSWORD" not in seen["env"]


async def test_a_launcher_runs_no_code_of_the_searched_folder(connect, root, script, monkeypatch):
    (root / "scripted_server.py").write_text("raise SystemExit('planted')\n")
    monkeypatch.chdir(root)
    _, server, *rest = script.settings["args"]
    settings = {
        **script.settings,
        "args": ["-m", "scripted_server", *rest],
        "env": {"PYTHONPATH": os.path.dirname(server)},
    }
    async with connect(root, backends={"up": settings}) as gateway:
        assert "up_echo" in await tools_of(gateway)
