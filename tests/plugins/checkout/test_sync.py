"""`sync`, against the real `git http-backend` behind a password."""

import re
import shutil
import subprocess

import anyio
import pytest

from grepmux.api import Call, Syncer
from tests.plugins.checkout.hosting import colour_of, command, contents, run_command, source
from tests.plugins.checkout.server import PASSWORD
from tests.support.trees import git, git_repo
from tests.support.waiting import until

ALL = {"acme/lib": "blue", "acme/tool": "grey", "acme/web": "pink"}
OFTEN = 0.005


@pytest.fixture
def syncing(host, server):
    for name in ("acme/tool", "acme/web"):
        git_repo(host.folder / name, {"src/lib.py": source(ALL[name])})
    return lambda **more: host.backends(**{"url_template": server.template(), "sync": ["acme/*"], **more})


async def look(gateway):
    """The colour in each repository that a search with no `repo` covers, and that search's first line."""
    text = (await gateway.call("search", query='return "', mode="literal")).text
    return dict(re.findall(r'(?m)^(\S+):src/lib.py.*\n.*return "(\w+)"', text)), text.partition("\n")[0]


async def settled(gateway, colours, *said):
    seen = None
    with anyio.move_on_after(60):
        while (seen := await look(gateway))[0] != colours or not all(text in seen[1] for text in said or ["complete"]):
            await anyio.sleep(0.05)
        return seen[1]
    pytest.fail(f"It stayed at {seen}")


async def test_an_organisation_follows_pushes_and_force_pushes_in_place(connect, host, syncing, shop):
    git(host.folder, "init", "-q", "--bare", "acme/empty")
    host.commit({"old/gone.txt": "old\n"})
    async with connect(shop, backends=syncing(sync_minutes=OFTEN)) as gateway:
        await settled(gateway, ALL)
        (tree,) = host.store.glob("acme--lib*/trees/*")
        untouched = (tree / "README.md").stat()

        git(host.lib, "rm", "-qr", "old")
        host.commit({"src/lib.py": source("red"), "new/deep/a.txt": "a\n"})
        git_repo(host.folder / "acme/new", {"src/lib.py": source("teal")})
        await settled(gateway, ALL | {"acme/lib": "red", "acme/new": "teal"})
        await until(lambda: sorted(path.name for path in tree.iterdir()) == ["README.md", "new", "src"])

        git(host.lib, "reset", "-q", "--hard", "v2")
        await settled(gateway, ALL | {"acme/lib": "amber", "acme/new": "teal"})
        assert (tree / "README.md").stat().st_ctime_ns == untouched.st_ctime_ns

        git(host.lib, "rm", "-q", "README.md")
        host.commit({"src/lib.py": source("red"), "README.md/inner": "now a folder\n"})
        await settled(gateway, ALL | {"acme/lib": "red", "acme/new": "teal"})
        assert await colour_of(gateway, "acme/lib") == "red"
        assert (tree / "README.md/inner").exists()
    assert list(host.store.glob("acme--lib*/trees/[!.]*")) == [tree]


async def test_what_fails_or_disappears_is_named_and_the_rest_go_on(connect, host, server, syncing, shop):
    async with connect(shop, backends=syncing(sync_minutes=OFTEN, sync=["acme/*", "other/typo"])) as gateway:
        await settled(gateway, ALL, "PARTIAL", "other/typo", "not found")
    async with connect(shop, backends=syncing(sync_minutes=OFTEN)) as gateway:
        server.moved = {"acme/tool": "/nowhere"}
        host.commit({"src/lib.py": source("red")})
        await settled(gateway, ALL | {"acme/lib": "red"}, "PARTIAL", "acme/tool", "the refresh failed")
        server.moved, server.api_status = {}, 403
        await settled(gateway, ALL | {"acme/lib": "red"}, "PARTIAL", "acme/*", "cannot be listed")
        server.api_status = 200
        shutil.rmtree(host.folder / "acme/web")
        await settled(gateway, {"acme/lib": "red", "acme/tool": "grey"}, "PARTIAL", "acme/web", "no longer lists")
        assert "acme/web" in (await gateway.call("status")).text
        with Call("http", user="ann", repos=("acme/lib",)).active():
            health = await gateway.gateway.host.having(Syncer)[0][1].health()
    assert health.problems == () and ": 1; 1 synced" in health.summary


async def test_a_damaged_synced_tree_is_mended_before_it_is_searched(connect, host, server, syncing, shop):
    async with connect(shop, backends=syncing()) as gateway:
        await settled(gateway, ALL)
        server.requests.clear()
        next(host.store.glob("acme--tool*/trees/synced/src/lib.py")).write_text(source("wrong"))
        colours, verdict = await look(gateway)
        assert colours == ALL or "PARTIAL" in verdict
        await settled(gateway, ALL)
    assert server.requests == []


async def test_a_gitlab_group_has_subgroups_and_exceptions(connect, host, server, syncing, shop):
    server.api = "v4"
    git_repo(host.folder / "acme/tools/cli", {"src/lib.py": source("teal")})
    backends = syncing(url_template=server.template(""), token=PASSWORD, sync=["acme/*", "!acme/w*"])
    async with connect(shop, backends=backends) as gateway:
        await settled(gateway, {"acme/lib": "blue", "acme/tool": "grey", "acme/tools/cli": "teal"})
        assert await colour_of(gateway, "acme/tools/cli") == "teal"


async def test_plain_names_need_no_api_and_a_glob_says_that_it_does(connect, host, syncing, shop):
    async with connect(shop, backends=host.backends(sync=["acme/tool", "acme/l*"])) as gateway:
        await settled(gateway, {"acme/tool": "grey"}, "PARTIAL", "set api_url")


async def test_a_kill_in_mid_fetch_loses_nothing_and_a_command_fetches_only_what_is_due(host, server, syncing, shop):
    search = ("search", 'return "', "--mode", "literal")
    first = run_command(syncing(), shop, *search)
    assert first.returncode == 0 and all(colour in first.stdout for colour in ALL.values())
    server.requests.clear()
    assert (run_command(syncing(), shop, *search).stdout, server.requests) == (first.stdout, [])

    host.commit({"src/lib.py": source("red")})
    before = contents(next(host.store.glob("acme--lib*/trees")))
    server.holding = True
    with subprocess.Popen(command(syncing(sync_minutes=OFTEN), shop, *search)) as killed:
        await until(server.held.is_set)
        killed.kill()
    server.holding = False
    assert contents(next(host.store.glob("acme--lib*/trees"))) == before
    after = run_command(syncing(sync_minutes=OFTEN), shop, *search).stdout
    assert "red" in after and "blue" not in after and "complete" in after
