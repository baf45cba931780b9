"""Against a real third party: the MCP project's `server-everything`, which is built on the TypeScript SDK."""

from contextlib import asynccontextmanager

import anyio

from tests.node.scripts import node_script
from tests.plugins.mcp.script import states_of, tools_of
from tests.support.programs import require


@asynccontextmanager
async def over_http(port=0):
    argv, env = node_script("everything_http.cjs")
    async with await anyio.open_process([*argv, str(port)], env=env, stderr=None) as server:
        try:
            yield int(await server.stdout.receive())
        finally:
            server.kill()


async def check(gateway):
    steps = []

    async def on_progress(done, total, message):
        steps.append((done, total))

    tools = await tools_of(gateway, "up_get_sum")
    assert tools["up_echo"].annotations.read_only_hint
    assert tools["up_toggle_simulated_logging"].annotations.read_only_hint is False
    assert (await gateway.call("up_get_sum", a="2", b=3)).text == "The sum of 2 and 3 is 5."
    assert "[image/png, left out" in (await gateway.call("up_get_tiny_image")).text
    assert "humidity" in (await gateway.call("up_get_structured_content", location="Chicago")).json()
    operation = {"duration": 0.6, "steps": 3}
    await gateway.client.call_tool("up_trigger_long_running_operation", operation, progress_callback=on_progress)
    assert steps[:2] == [(1, 3), (2, 3)]
    assert states_of(await gateway.call("search", query="needle", format="json")) == {"ripgrep": "ok", "up": "skipped"}


async def test_over_stdio(connect, root):
    backends = {"ripgrep": {}, "up": {"kind": "mcp", "command": require("mcp-server-everything"), "args": ["stdio"]}}
    async with connect(root, backends=backends) as gateway:
        await check(gateway)


async def test_over_http_and_across_a_restart_that_loses_the_session(connect, root):
    async with over_http() as port:
        backends = {"ripgrep": {}, "up": {"kind": "mcp", "url": f"http://127.0.0.1:{port}/mcp"}}
    async with connect(root, backends=backends) as gateway:
        async with over_http(port):
            await check(gateway)
        down = await gateway.call("up_echo", message="hi")
        async with over_http(port):
            assert (await gateway.call("up_echo", message="hi")).text == "Echo: hi"
    assert down.is_error
    assert f"Cannot connect to http://127.0.0.1:{port}" in down.text
