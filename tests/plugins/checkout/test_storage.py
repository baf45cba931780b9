"""The folder of checkouts: shared between processes, killed in mid-work, pruned, and inherited from opencode-mcp."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from grepmux.api import ConfigError
from grepmux_checkout.settings import CheckoutSettings
from tests.plugins.checkout.hosting import colour_of, command, contents, run_command, source
from tests.support.trees import git, git_repo, write_tree
from tests.support.waiting import is_running, until


async def test_a_gateway_killed_half_way_through_a_clone_is_recovered_from(connect, host, shop):
    host.hold_transfers()
    with subprocess.Popen(command(host.backends(), shop, "search", "return", "--repo", "acme/lib")) as killed:
        transfer = await host.held_transfer()
        killed.kill()
    await until(lambda: not is_running(transfer))
    host.release()
    async with connect(shop, backends=host.backends()) as gateway:
        assert await colour_of(gateway, "acme/lib") == "blue"
    assert not list(host.store.rglob(".partial-*"))


async def test_what_a_killed_fetch_or_unpacking_leaves_is_cleared(connect, host, shop):
    async with connect(shop, backends=host.backends(ttl_days=0)) as gateway:
        await colour_of(gateway, "acme/lib")
        left = ["git/refs/heads/main.lock", "git/config.lock", "git/objects/pack/tmp_pack_1", "trees/.partial-1/a.py"]
        place = write_tree(next(host.store.glob("acme--*")), dict.fromkeys(left, ""))
        host.commit({"src/lib.py": source("red")})
        assert await colour_of(gateway, "acme/lib") == "red"
    assert not any((place / path).exists() for path in left)


async def test_processes_share_the_folder_and_commands_wait_for_a_slow_clone(host, shop):
    git_repo(host.folder / "acme/tool", {"src/lib.py": source("grey")})
    host.hold_transfers()
    wanted = {"acme/lib": "blue", "acme/lib@dev": "green", "acme/tool": "grey"}
    argvs = [command(host.backends(deadline=0.5), shop, "search", "return", "--repo", repo) for repo in wanted]
    processes = [subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) for argv in argvs]
    await host.held_transfer()
    await anyio.sleep(1)
    host.release()
    for process, colour in zip(processes, wanted.values(), strict=True):
        assert colour in process.communicate(timeout=60)[0]
    assert host.git_commands().count("clone") == 2
    recorded = [(entry["repo"], entry["ref"]) for entry in host.manifest()["checkouts"]]
    assert recorded == [("acme/lib", None), ("acme/lib", "dev"), ("acme/tool", None)]


@pytest.mark.parametrize("damage", ["", "{", "[]", '{"version": 1, "checkouts": [{"repo": 1}, null]}', "\udcff"])
async def test_a_damaged_manifest_is_rebuilt(connect, host, shop, damage):
    async with connect(shop, backends=host.backends()) as gateway:
        await colour_of(gateway, "acme/lib")
        (host.store / "manifest.json").write_bytes(os.fsencode(damage))
        assert await colour_of(gateway, "acme/lib") == "blue"
    assert [entry["repo"] for entry in host.manifest()["checkouts"]] == ["acme/lib"]


async def test_a_newer_manifest_is_left_alone(connect, host, shop):
    write_tree(host.store, {"manifest.json": '{"version": 2}'})
    async with connect(shop, backends=host.backends()) as gateway:
        reply = await gateway.call("search", query="return", repo="acme/lib")
        assert "A newer grepmux wrote" in reply.text
        assert "app.py" in (await gateway.call("list")).text
    assert host.manifest() == {"version": 2}


async def test_a_folder_without_the_marker_is_never_changed(connect, host, shop):
    async with connect(shop, backends=host.backends(ttl_days=0)) as gateway:
        await colour_of(gateway, "acme/lib")
        place = next(host.store.glob("acme--*"))
        (place / "made-by-grepmux").unlink()
        before = contents(place)
        assert "grepmux did not make it" in (await gateway.call("list", repo="acme/lib")).text
    assert run_command(host.backends(keep_days=0), shop, "prune", "--execute").returncode == 0
    assert contents(place) == before


async def test_an_unwritable_folder_degrades_with_a_warning(connect, host, shop):
    host.dir.write_text("a file where the folder should be")
    async with connect(shop, backends=host.backends()) as gateway:
        for _ in range(2):
            reply = await gateway.call("search", query="return", repo="acme/lib")
            assert "blue" in reply.text
            assert "kept in a temporary folder" in reply.text
        assert host.fetches() == 1


async def test_prune_removes_only_what_is_unused_and_its_own(connect, host, shop):
    git_repo(host.folder / "acme/tool", {"src/lib.py": source("grey")})
    mine = write_tree(host.dir / "tool", {"notes.txt": "mine"})
    async with connect(shop, backends=host.backends()) as gateway:
        for repo in ("acme/lib", "acme/lib@dev", "acme/tool"):
            await colour_of(gateway, repo)
        host.age(40, "used_at")
        await colour_of(gateway, "acme/lib")
        manifest = host.manifest()
        manifest["checkouts"].append(manifest["checkouts"][-1] | {"folder": "../tool", "ref": "x"})
        (host.store / "manifest.json").write_text(json.dumps(manifest))

        before = contents(host.dir)
        listed = run_command(host.backends(), shop, "prune").stdout
        assert "tree of acme/lib@dev" in listed
        assert "clone of acme/tool" in listed
        assert "unused for 40 days" in listed
        assert contents(host.dir) == before

        run_command(host.backends(), shop, "prune", "--execute")
        assert [path.name.rpartition("-")[0] for path in host.store.glob("*/trees/*")] == ["HEAD"]
        assert not list(host.store.glob("acme--tool*"))
        assert [(entry["repo"], entry["ref"]) for entry in host.manifest()["checkouts"]] == [("acme/lib", None)]
        assert (mine / "notes.txt").read_text() == "mine"
        assert await colour_of(gateway, "acme/tool") == "grey"


async def test_a_replaced_tree_stays_for_its_readers_and_then_goes(connect, host, shop):
    async with connect(shop, backends=host.backends(ttl_days=0)) as gateway:
        await colour_of(gateway, "acme/lib")
        (old,) = host.store.glob("*/trees/*")
        os.utime(old, (0, 0))
        host.commit({"src/lib.py": source("red")})
        assert await colour_of(gateway, "acme/lib") == "red"
        assert (old / "src/lib.py").read_text() == source("blue")
        os.utime(old, (0, 0))
        await colour_of(gateway, "acme/lib")
        assert not old.exists()


def inherit(host, days, origin=None):
    """A clone as opencode-mcp leaves it: without old contents, on the branch that was asked for last."""
    git(host.lib, "config", "uploadpack.allowFilter", "true")
    git(host.folder, "clone", "-q", "--filter=blob:none", host.lib.as_uri(), host.dir / "lib")
    git(host.dir / "lib", "checkout", "-q", "-f", "-B", "dev", "origin/dev")
    if origin:
        git(host.dir / "lib", "remote", "set-url", "origin", origin)
    then = (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="seconds")
    manifest = {"acme/lib": {"dir": str(host.dir / "lib"), "branch": "dev", "fetched_at": then}}
    write_tree(os.environ["OPENCODE_MANIFEST_DIR"], {".opencode_mcp_manifest.json": json.dumps(manifest)})
    host.commit({"src/lib.py": source("red")})
    host.git_commands()
    return contents(host.dir / "lib")


async def test_a_recent_clone_of_opencode_mcp_spares_the_fetch_and_is_not_changed(connect, host, shop, monkeypatch):
    before = inherit(host, days=4)
    monkeypatch.setenv("OPENCODE_REPOS_DIR", str(host.dir))
    monkeypatch.setenv("OPENCODE_REPO_TTL_DAYS", "7")
    backends = {"ripgrep": {}, "checkout": {"url_template": host.settings["url_template"]}}
    async with connect(shop, backends=backends) as gateway:
        assert (await colour_of(gateway, "acme/lib"), host.fetches()) == ("blue", 0)
        assert await colour_of(gateway, "acme/lib@v2") == "amber"
        host.age(8)
        assert await colour_of(gateway, "acme/lib") == "red"
    run_command(host.backends(keep_days=0), shop, "prune", "--execute")
    assert not list(host.store.glob("acme--*"))
    assert contents(host.dir / "lib") == before


@pytest.mark.parametrize(("days", "origin"), [(4, None), (0, "/another/host/acme/lib")])
async def test_an_old_clone_is_refreshed_and_one_of_another_host_is_ignored(connect, host, shop, days, origin):
    inherit(host, days, origin)
    async with connect(shop, backends=host.backends()) as gateway:
        assert await colour_of(gateway, "acme/lib") == "red"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"url_template": "https://example.com/x.git"}, "must hold {repo}"),
        ({"url_template": "https://example.com/{repo}/{branch}"}, "must hold {repo}"),
        ({"allow": ["acme"]}, "'acme/*'"),
        ({"ttl_days": -1}, "0 or more"),
        ({"max_runs": 0}, "more than 0"),
    ],
)
def test_bad_settings_name_their_cause(settings, said):
    with pytest.raises(ConfigError) as raised:
        CheckoutSettings(**settings)
    assert said in str(raised.value)
    assert raised.value.key in settings
