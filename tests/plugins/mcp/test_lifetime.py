"""When an upstream starts, what happens when it does not, and that it never outlives the gateway."""

import json
import os
import signal
from pathlib import Path

import anyio
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream

from grepmux.api import ConfigError
from grepmux_mcp.settings import McpSettings
from tests.plugins.mcp.script import Script, states_of, tools_of, until
from tests.server.http.service import GREPMUX, write_config
from tests.support.waiting import is_running


async def test_the_first_search_meets_the_server_and_later_gateways_start_it_only_for_a_call(connect, root, script):
    backends = {"ripgrep": {}, "up": script.settings}
    async with connect(root, backends=backends) as gateway:
        assert script.events("start") == []
        assert states_of(await gateway.call("search", query="needle", format="json"))["up"] == "skipped"
        assert len(script.events("start")) == 1
    async with connect(root, backends=backends) as gateway:
        assert "up_echo" in await tools_of(gateway, "search")
        assert (await gateway.call("search", query="needle", format="json")).json()["complete"]
        assert not (await gateway.call("list")).is_error
        assert len(script.events("start")) == 1
        assert not (await gateway.call("up_echo")).is_error
    assert len(script.events("start")) == 2


@pytest.mark.parametrize(
    "damage", ["", "[]", '{"format": 99}', '{"format": 1, "name": "", "version": "", "tools": [3]}']
)
async def test_a_damaged_memory_is_replaced(connect, root, script, damage):
    for _ in range(2):
        async with connect(root, backends={"up": script.settings}) as gateway:
            await tools_of(gateway)
        (stored,) = Path(os.environ["GREPMUX_CACHE_DIR"], "mcp").iterdir()
        assert json.loads(stored.read_text())["name"] == "scripted"
        stored.write_text(damage)


async def test_it_works_without_a_cache_folder(connect, root, script, monkeypatch):
    monkeypatch.setenv("GREPMUX_CACHE_DIR", str(root / "a.py" / "cache"))
    async with connect(root, backends={"up": script.settings}) as gateway:
        await tools_of(gateway)
        assert not (await gateway.call("up_echo")).is_error


async def test_a_crash_is_explained_and_only_a_read_only_call_is_repeated(connect, root, script):
    async with connect(root, backends={"up": script.settings}) as gateway:
        await tools_of(gateway)
        assert (await gateway.call("up_fragile")).json() == {"tool": "fragile"}
        await gateway.call("up_fork")
        crash = await gateway.call("up_crash")
        assert not (await gateway.call("up_wipe")).is_error
        os.kill(script.events("start")[-1]["pid"], signal.SIGKILL)
        await until(lambda: not is_running(script.events("start")[-1]["pid"]))
        assert not (await gateway.call("up_echo")).is_error
    assert crash.is_error
    assert "exited with status 3: RuntimeError: out of cheese" in crash.text
    assert [call["tool"] for call in script.events("call")] == ["fragile", "fragile", "fork", "crash", "wipe", "echo"]


async def test_dead_backends_are_named_and_the_healthy_hits_arrive(connect, root, tmp_path):
    dying = {**Script(tmp_path / "dying", "dying").settings, "env": {"API_KEY": "sk-0123456789"}}
    mute = {**Script(tmp_path / "mute", "mute").settings, "deadline": 1}
    backends = {"ripgrep": {}, "dying": dying, "mute": mute, "absent": {"kind": "mcp", "command": "no-such-program -v"}}
    async with connect(root, backends=backends) as gateway:
        with anyio.fail_after(20):
            reply = await gateway.call("search", query="needle", format="json")
    assert states_of(reply) == {"ripgrep": "ok", "dying": "failed", "mute": "timed_out", "absent": "failed"}
    assert [hit["path"] for hit in reply.json()["hits"]] == ["a.py"]
    assert "exited with status 3: KeyError: the key *** is wrong" in reply.text
    assert "Put its arguments in `args`" in reply.text


async def test_a_slow_start_delays_no_list_and_is_named_by_a_search(connect, root, tmp_path):
    slow = Script(tmp_path / "slow", "slow")
    async with connect(root, backends={"ripgrep": {}, "up": {**slow.settings, "deadline": 1}}) as gateway:
        with anyio.fail_after(10):
            assert "up_echo" not in await tools_of(gateway, "search")
            early = await gateway.call("search", query="needle")
        slow.go()
        await tools_of(gateway)
        late = await gateway.call("search", query="needle")
    assert "PARTIAL: up timed out: still starting" in early.text
    assert "needle = 1" in early.text
    assert "PARTIAL" not in late.text
    assert len(slow.events("start")) == 1


async def test_a_server_that_never_answers_is_ended(connect, root, tmp_path):
    mute = Script(tmp_path / "mute", "mute")
    async with connect(root, backends={"up": {**mute.settings, "start_timeout": 1}}) as gateway:
        assert "did not answer within 1 s of its start" in (await gateway.call("status")).text
        assert not is_running(mute.events("start")[0]["pid"])


async def test_a_one_shot_command_meets_a_server_that_takes_a_while(root, tmp_path):
    slow = Script(tmp_path / "slow", "slow")
    config = write_config(tmp_path, roots=[root], deadline=60, backends={"up": slow.settings})
    async with await anyio.open_process(
        [*GREPMUX, "call", "up_echo", '{"text": "hi"}', "--config", str(config)]
    ) as command:
        await until(lambda: slow.events("start") or command.returncode is not None)
        await anyio.sleep(1.5)
        slow.go()
        assert await command.wait() == 0, await command.stderr.receive()
        assert json.loads(await command.stdout.receive()) == {"tool": "echo", "text": "hi"}


@pytest.mark.parametrize("ending", ["eof", signal.SIGTERM, signal.SIGKILL])
async def test_the_protocol_stays_clean_and_no_descendant_outlives_the_gateway(root, tmp_path, ending):
    noisy = Script(tmp_path / "noisy", "noisy")
    config = write_config(tmp_path, roots=[root], deadline=60, backends={"ripgrep": {}, "up": noisy.settings})
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    async with await anyio.open_process([*GREPMUX, "serve", "--config", str(config)], stderr=None) as gateway:
        output = BufferedByteReceiveStream(gateway.stdout)

        async def exchange(method, *requests):
            """Sends all at once, and returns their results. Any line that is no message fails the test."""
            for number, params in enumerate(requests):
                message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
                await gateway.stdin.send(json.dumps(message).encode() + b"\n")
            results = []
            with anyio.fail_after(60):
                while len(results) < len(requests):
                    message = json.loads(await output.receive_until(b"\n", 1 << 20))
                    assert message["jsonrpc"] == "2.0"
                    results += [message["result"]] if "id" in message else []
            return results

        await exchange("initialize", hello)
        await gateway.stdin.send(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        results = await exchange("tools/call", *[{"name": "search", "arguments": {"query": "needle"}}] * 2)
        results += await exchange("tools/call", {"name": "up_fork"})
        assert not any(result.get("isError") for result in results)
        (forked,) = noisy.events("forked")
        assert is_running(forked["pid"]) and is_running(forked["child"])
        await gateway.stdin.aclose() if ending == "eof" else gateway.send_signal(ending)
        await until(lambda: not is_running(forked["pid"]) and not is_running(forked["child"]), seconds=15)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "either `command`"),
        ({"command": "x", "url": "http://localhost/mcp"}, "either `command`"),
        ({"command": "x", "token": "t"}, "`token` applies only with `url`"),
        ({"url": "http://localhost/mcp", "args": ("a",)}, "`args` applies only with `command`"),
        ({"url": "localhost:8700"}, "must look like"),
        ({"url": "http://localhost:port/mcp"}, "must look like"),
        ({"url": "http://localhost/mcp", "headers": {"X-Key": "a\nb"}}, "on one line"),
        ({"command": "x", "start_timeout": 0}, "above 0"),
    ],
)
def test_mistaken_settings(settings, cause):
    with pytest.raises(ConfigError, match=cause):
        McpSettings(**settings)
