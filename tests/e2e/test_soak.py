"""Three gateways share a cache while files change, branches switch, calls are cancelled and backends die.

Every reply that says it is complete must equal ripgrep's on the same files. GREPMUX_SOAK_STEPS makes the run longer.
"""

import os
import random
import re
import sys
from contextlib import AsyncExitStack

import anyio

from grepmux.api import gather
from tests.plugins.opengrok.double import OpenGrokDouble
from tests.support.programs import require
from tests.support.results import lines_of, rg_lines
from tests.support.trees import git, git_repo
from tests.support.wire import wire

NAMES = ["alpha", "beta", "gamma", "delta"]
STEPS = int(os.environ.get("GREPMUX_SOAK_STEPS", "30"))
LOCAL = {"ripgrep": {}, "symbols": {}, "semantic": {"embedder": "none"}}


def _module(rng):
    parts = ["\n", "def {}():\n    return 1\n", "x = {}()\n", "# retry the {} upload\n"]
    return "".join(rng.choice(parts).format(rng.choice(NAMES)) for _ in range(rng.randrange(12)))


def _change(rng, root):
    files, action = sorted(root.glob("src/*.py")), rng.choice(["edit", "edit", "rewrite", "rename", "delete", "switch"])
    if action == "switch":
        git(root, "add", "-A")
        git(root, "commit", "-q", "--allow-empty", "-m", "Step")
        git(root, "checkout", "-q", rng.choice(["main", "side"]))
    elif action == "rename":
        rng.choice(files).replace(root / f"src/m{rng.randrange(40)}.py")
    elif action == "delete":
        rng.choice(files).unlink()
    else:
        for number in rng.sample(range(40), 20 if action == "rewrite" else 1):
            (root / f"src/m{number}.py").write_text(_module(rng))


def _kill_one_while_it_indexes(root):
    with wire(root, {"backends": LOCAL}) as victim:
        victim.shake_hands()
        victim.call("search", query="retry the upload")
        victim.call("search", query="alpha")
        victim.receive()


async def test_a_complete_reply_equals_ripgrep(connect, tmp_path):
    rng = random.Random(8)
    files = {f"src/m{number}.py": _module(rng) for number in range(30)}
    root = git_repo(tmp_path / "shop", files)
    git(root, "branch", "side")
    # An rg that dies half way through its output whenever a file says so.
    dying, flag = tmp_path / "rg", tmp_path / "die"
    dying.write_text(
        f'#!/bin/sh\n[ -e {flag} ] || exec {require("rg")} "$@"\n{require("rg")} "$@" | head -c 99\nkill -9 $$\n'
    )
    dying.chmod(0o755)
    complete = partial = 0

    async def ask(gateway, name):
        nonlocal complete, partial
        for tool, arguments, flags in (
            ("search", {"query": name, "limit": 9}, [name]),
            ("search", {"query": f"retry the {name} upload", "limit": 99}, [f"retry the {name} upload"]),
            ("symbol", {"name": name}, ["-w", name]),
            ("symbol", {"name": name, "show": "definitions"}, [f"^def {name}"]),
        ):
            first = await gateway.call(tool, **arguments, format="json")
            pages = [] if first.is_error or not first.json()["complete"] else await gateway.pages(tool, **arguments)
            if not pages or not all(page["complete"] for page in pages):
                partial += 1
                continue
            complete += 1
            hits = [hit for page in pages for hit in page["hits"] if not hit.get("remote_only")]
            exact = [{**hit, "spans": [span for span in hit["spans"] if span["role"] != "chunk"]} for hit in hits]
            assert lines_of([{"hits": exact}]) == rg_lines(root, *flags), (tool, arguments)
            for hit in exact:
                lines = (root / hit["path"]).read_text().split("\n")
                assert all(lines[span["start"] - 1] == span["text"] for span in hit["spans"])

    with OpenGrokDouble({"shop-main": files}) as grok:
        setups = [
            LOCAL,
            LOCAL | {"ripgrep": {"binary": str(dying)}},
            LOCAL | {"opengrok": {"url": grok.url, "repos": {"shop-main": "shop"}}},
        ]
        async with AsyncExitStack() as stack:
            gateways = [await stack.enter_async_context(connect(root, backends=own, stdio=True)) for own in setups]
            for step in range(STEPS):
                with anyio.move_on_after(rng.random() / 100):
                    await rng.choice(gateways).call("symbol", name=rng.choice(NAMES))
                _change(rng, root)
                if step % 30 == 3 and sys.platform != "win32":
                    _kill_one_while_it_indexes(root)
                flag.unlink(missing_ok=True)
                grok.answers.clear()
                if step % 10 == 8:
                    flag.touch()
                    grok.answers["/api/v1/search"] = (503, {}, b"")
                await gather(lambda pair: ask(*pair), [(gateway, rng.choice(NAMES)) for gateway in gateways])
    assert complete >= 4 * STEPS
    assert partial > 0
    assert not re.search(r"^\?\? (?!src/)", git(root, "status", "--porcelain"), re.MULTILINE)
