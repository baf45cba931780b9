"""The official TypeScript client, which most editors and agents embed, lists and calls the tools."""

import json

import anyio
import pytest

from tests.node.scripts import node_script
from tests.server.http.service import GREPMUX, TOKEN, running_service, write_config
from tests.support.trees import write_tree

CALLS = [
    ["search", {"query": "apply_discount"}],
    ["read", {"target": "src/cart.py:2-2"}],
    ["list", {"path": "src"}],
    ["status", {}],
    ["ripgrep_search", {"pattern": "apply_discount", "path": "src"}],
    ["search", {"querry": "apply_discount"}],
]


@pytest.fixture
def shop(tmp_path):
    write_tree(tmp_path / "shop", {"src/cart.py": "def apply_discount(total):\n    return total * 0.9  # é\n"})
    return tmp_path / "shop"


async def drive(server):
    argv, env = node_script("client.cjs")
    done = await anyio.run_process([*argv, json.dumps(server), json.dumps(CALLS)], env=env, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def check(seen):
    assert (seen["server"]["name"], seen["errors"]) == ("grepmux", [])
    assert "search" in seen["instructions"]
    tools = {tool["name"]: tool for tool in seen["tools"]}
    assert {"search", "read", "list", "status", "ripgrep_search"} <= set(tools)
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools.values())
    assert [bool(result.get("isError")) for result in seen["results"]] == [False] * 5 + [True]
    assert not any("structuredContent" in result for result in seen["results"])
    search, read, listing, status, native, mistake = (
        block["text"] for (block,) in (r["content"] for r in seen["results"])
    )
    assert "1: def apply_discount(total):" in search
    assert "return total * 0.9  # é" in read
    assert "cart.py" in listing
    assert "ripgrep" in status
    assert "def apply_discount" in native
    assert "'query'" in mistake


async def test_over_stdio(tmp_path, shop):
    config = write_config(tmp_path / "gateway", roots=[shop])
    check(await drive({"command": GREPMUX[0], "args": [*GREPMUX[1:], "serve", "--config", str(config)]}))


async def test_over_http(tmp_path, shop):
    async with running_service(tmp_path / "service", roots=[shop], http={"token": TOKEN}) as service:
        check(await drive({"url": service.url, "token": TOKEN}))
