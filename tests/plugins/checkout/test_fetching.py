"""`repo: owner/name[@ref]`: what is served, when git runs, and what a failure looks like."""

import os
import shutil
import signal

import anyio
import pytest

from tests.git.traps import DAMAGE
from tests.plugins.checkout.hosting import colour_of, contents, source
from tests.support.trees import git, git_repo, write_tree


async def test_one_search_merges_a_root_with_a_new_repository_and_read_opens_both(connect, host, shop):
    async with connect(shop, backends=host.backends() | {"symbols": {}}) as gateway:
        found = (await gateway.call("search", query="colour", repo="shop,acme/lib@v2", format="json")).json()
        assert found["complete"]
        assert [(hit["repo"], hit["path"]) for hit in found["hits"]] == [
            ("acme/lib@v2", "src/lib.py"),
            ("shop", "app.py"),
        ]
        text = (await gateway.call("search", query="colour", repo="shop,acme/lib@v2")).text
        assert "acme/lib@v2:src/lib.py" in text
        both = await gateway.call("read", target="acme/lib@v2:src/lib.py#colour\napp.py")
        assert 'return "amber"' in both.text
        assert "print(colour())" in both.text
        defined = (await gateway.call("symbol", name="colour", repo="acme/lib@dev", format="json")).json()
        assert [(span["start"], span["role"]) for span in defined["hits"][0]["spans"]] == [(3, "definition")]


async def test_refs_asked_at_once_never_mix_and_no_ref_is_the_default_branch(connect, host, shop):
    first = git(host.lib, "rev-parse", "v2^{commit}")
    wanted = {"@dev": "green", "@main": "blue", "@v2": "amber", f"@{first[:9]}": "amber", "@origin/dev": "green"}
    seen = {}

    async def look(ref):
        seen[ref] = await colour_of(gateway, f"acme/lib{ref}")

    async with connect(shop, backends=host.backends(deadline=60)) as gateway:
        async with anyio.create_task_group() as tasks:
            for ref in wanted:
                tasks.start_soon(look, ref)
        assert seen == wanted
        assert await colour_of(gateway, "acme/lib@dev") == "green"
        assert await colour_of(gateway, "acme/lib") == "blue"


async def test_git_runs_only_for_a_new_repository_a_new_ref_a_lost_folder_or_an_old_copy(connect, host, shop):
    async with connect(shop, backends=host.backends()) as gateway:
        assert (await colour_of(gateway, "acme/lib"), host.fetches()) == ("blue", 1)
        host.commit({"src/lib.py": source("red")})
        host.git_commands()
        assert (await colour_of(gateway, "acme/lib"), host.git_commands()) == ("blue", [])
        assert (await colour_of(gateway, "acme/lib@dev"), host.fetches()) == ("green", 1)
    async with connect(shop, backends=host.backends()) as gateway:
        host.age(2)
        assert (await colour_of(gateway, "acme/lib"), host.git_commands()) == ("blue", [])
        host.age(3)
        assert (await colour_of(gateway, "acme/lib"), host.fetches()) == ("red", 1)
        assert (await colour_of(gateway, "acme/lib"), host.git_commands()) == ("red", [])
        for lost in ("*/trees", "*/git", "acme--*"):
            shutil.rmtree(next(host.store.glob(lost)))
            assert (await colour_of(gateway, "acme/lib"), host.fetches()) == ("red", 1)


async def test_a_commit_never_expires(connect, host, shop):
    commit = git(host.lib, "rev-parse", "dev")
    async with connect(shop, backends=host.backends(ttl_days=0)) as gateway:
        assert (await colour_of(gateway, f"acme/lib@{commit}"), host.fetches()) == ("green", 1)
        assert (await colour_of(gateway, f"acme/lib@{commit}"), host.fetches()) == ("green", 0)


async def test_a_refresh_follows_the_host(connect, host, shop):
    async with connect(shop, backends=host.backends(ttl_days=0)) as gateway:
        assert await colour_of(gateway, "acme/lib@main") == "blue"
        git(host.lib, "switch", "-q", "dev")
        git(host.lib, "branch", "-q", "-D", "main")
        git(host.lib, "branch", "main/next", "v2")
        git(host.lib, "update-ref", "refs/pull/7/head", git(host.lib, "commit-tree", "-m", "PR", "v2^{tree}"))
        assert await colour_of(gateway, "acme/lib") == "green"
        assert await colour_of(gateway, "acme/lib@main/next") == "amber"
        assert await colour_of(gateway, "acme/lib@pull/7/head") == "amber"
        assert "no branch, tag or commit 'main'" in (await gateway.call("list", repo="acme/lib@main")).text
        git(host.lib, "symbolic-ref", "HEAD", "refs/heads/unborn")
        assert await colour_of(gateway, "acme/lib@dev") == "green"


async def test_a_failed_refresh_uses_the_old_copy_and_gives_its_age(connect, host, shop):
    async with connect(shop, backends=host.backends()) as gateway:
        await colour_of(gateway, "acme/lib")
        host.age(5)
        away = host.lib.rename(host.folder / "away")
        for repo, colour in (("acme/lib", "blue"), ("acme/lib@dev", "green")):
            reply = await gateway.call("search", query="return", repo=repo)
            assert colour in reply.text
            assert "a copy from 5 days ago" in reply.text
            assert "does not appear to be a git repository" in reply.text
        unknown = await gateway.call("search", query="return", repo="acme/lib@v3")
        assert unknown.is_error
        assert "does not appear to be a git repository" in unknown.text
        away.rename(host.lib)
        assert "days ago" not in (await gateway.call("search", query="return", repo="acme/lib")).text


async def test_a_slow_refresh_does_not_hold_up_the_search(connect, host, shop):
    async with connect(shop, backends=host.backends(deadline=30), config={"deadline": 30}) as gateway:
        await colour_of(gateway, "acme/lib")
        host.commit({"src/lib.py": source("red")})
        host.age(4)
        host.hold_transfers()
        reply = await gateway.call("search", query="return", repo="acme/lib")
        assert "blue" in reply.text
        assert "4 days ago; a refresh is under way" in reply.text
        host.release()
        with anyio.fail_after(30):
            while await colour_of(gateway, "acme/lib") != "red":
                await anyio.sleep(0.05)


async def test_a_slow_clone_goes_on_while_the_root_is_served(connect, host, shop):
    host.hold_transfers()
    async with connect(shop, backends=host.backends(deadline=0.5)) as gateway:
        found = (await gateway.call("search", query="colour", repo="shop,acme/lib", format="json")).json()
        assert not found["complete"]
        assert {backend["name"]: backend["state"] for backend in found["backends"]}["checkout"] == "indexing"
        assert [hit["repo"] for hit in found["hits"]] == ["shop"]
        host.release()
        with anyio.fail_after(30):
            while "blue" not in (await gateway.call("search", query="return", repo="acme/lib")).text:
                await anyio.sleep(0.05)
        assert host.fetches() == 1


async def test_a_clone_that_fails_after_its_call_ended_is_reported_to_the_next(connect, host, shop):
    host.hold_transfers()
    async with connect(shop, backends=host.backends(deadline=0.2, fetch_timeout=1)) as gateway:
        assert "still fetching" in (await gateway.call("search", query="return", repo="acme/lib")).text
        with anyio.fail_after(30):
            while "being fetched" in (await gateway.call("status")).text:
                await anyio.sleep(0.3)
        assert "git did not finish in 1 s" in (await gateway.call("search", query="return", repo="acme/lib")).text


async def test_a_killed_git_is_an_error_and_the_next_call_recovers(connect, host, shop):
    host.hold_transfers()

    async def kill_git():
        os.killpg(os.getpgid(await host.held_transfer()), signal.SIGKILL)

    async with connect(shop, backends=host.backends(deadline=60)) as gateway:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(kill_git)
            reply = await gateway.call("search", query="return", repo="acme/lib")
        assert reply.is_error
        assert "Cannot fetch acme/lib" in reply.text
        host.release()
        assert await colour_of(gateway, "acme/lib") == "blue"


@pytest.mark.parametrize(
    ("repo", "said"),
    [
        ("acme/nope", "does not appear to be a git repository"),
        ("acme/lib@devv", "no branch, tag or commit 'devv'. Did you mean 'dev'?"),
        ("acme/lib@" + "0" * 40, "no branch, tag or commit"),
        ("acme/empty", "acme/empty is empty"),
    ],
)
async def test_what_the_host_lacks_is_an_error(connect, host, shop, repo, said):
    git(host.folder, "init", "-q", "--bare", "acme/empty")
    async with connect(shop, backends=host.backends()) as gateway:
        for _ in range(4):
            reply = await gateway.call("search", query="return", repo=repo)
            assert reply.is_error
            assert said in reply.text
        assert not list(host.store.glob("acme--nope*"))
        assert await colour_of(gateway, "acme/lib") == "blue"


async def test_bad_names_are_refused_before_git_runs_and_nothing_is_touched(connect, host, shop):
    write_tree(host.dir, {"lib/notes.txt": "mine", "acme--lib/notes.txt": "mine", "acme/lib/notes.txt": "mine"})
    before = contents(host.dir.parent)
    names = ["o/..", "o/.", "../lib", "./lib", "-u/lib", "acme/", "acme/l b", "acme/lib\n/x", "acme/l\\..", "o/{repo}"]
    refs = ["--upload-pack=x", "a..b", "main:x", "+main", "a b", "main^{tree}", "../x", "a\0b", "@{-1}", "x" * 300]
    async with connect(shop, backends=host.backends()) as gateway:
        host.git_commands()
        for repo in [*names, *(f"acme/lib@{ref}" for ref in refs)]:
            assert (await gateway.call("search", query="return", repo=repo)).is_error, repo
        assert "no repository name" in (await gateway.call("checkout_ask_codebase", question="?", repo="o/..")).text
        assert host.git_commands() == []
        assert await colour_of(gateway, "acme/lib") == "blue"
    after = contents(host.dir.parent)
    assert {path: after[path] for path in before if path.name != "git-trace"}.items() <= before.items()


async def test_the_allow_list_limits_fetching_and_what_is_on_disk(connect, host, shop):
    git_repo(host.folder / "other/tool", {"src/lib.py": source("grey")})
    async with connect(shop, backends=host.backends()) as gateway:
        assert await colour_of(gateway, "other/tool") == "grey"
    async with connect(shop, backends=host.backends(allow=["ACME/*"])) as gateway:
        assert await colour_of(gateway, "acme/lib") == "blue"
        refused = await gateway.call("search", query="return", repo="other/tool")
        assert refused.is_error
        assert "not on the allow-list" in refused.text
        tree = next(host.store.glob("other--tool*/trees/*"))
        assert (await gateway.call("ripgrep_search", pattern="grey", path=str(tree))).is_error


async def test_a_tree_holds_every_file_and_nothing_runs_or_leads_out(connect, host, shop, tmp_path):
    outside = write_tree(tmp_path / "outside", {"private.txt": "needle outside\n"})
    (host.lib / "link").symlink_to(outside)
    host.commit(
        {
            ".gitignore": "built.txt\n",
            ".gitattributes": "*.txt filter=planted export-ignore\n",
            "built.txt": "needle\n",
            ".opencode/plugins/p.js": "// needle\n",
            ".gitmodules": '[submodule "sub"]\n\tpath = sub\n\turl = ../sub\n',
        }
    )
    git(host.lib, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    git(host.lib, "commit", "-q", "-m", "Add a submodule")
    hooks = write_tree(tmp_path / "hooks", {"reference-transaction": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (hooks / "reference-transaction").chmod(0o755)
    host.git_config.write_text(f'[filter "planted"]\nsmudge = touch {tmp_path}/ran\n[core]\nhooksPath = {hooks}\n')
    async with connect(shop, backends=host.backends()) as gateway:
        found = (await gateway.call("search", query="needle", repo="acme/lib", format="json")).json()
        assert sorted(hit["path"] for hit in found["hits"]) == [".opencode/plugins/p.js", "built.txt"]
        assert (await gateway.call("read", target="acme/lib:link/private.txt")).is_error
        assert "has 1 submodule, not fetched" in (await gateway.call("search", query="x", repo="acme/lib")).text
    assert not (tmp_path / "ran").exists()


async def test_history_works_on_a_checkout_once_it_is_no_longer_blobless(connect, host, shop):
    git(host.lib, "config", "uploadpack.allowFilter", "true")
    async with connect(shop, backends=host.backends(blobless=True)) as gateway:
        assert await colour_of(gateway, "acme/lib@dev") == "green"
    assert list(host.store.glob("*/git/objects/pack/*.promisor"))
    async with connect(shop, backends=host.backends(ttl_days=0)) as gateway:
        log = (await gateway.call("history", target="acme/lib@dev:src/lib.py#colour", diff=True)).text
    assert git(host.lib, "rev-parse", "dev")[:7] in log
    assert git(host.lib, "rev-parse", "main")[:7] not in log
    assert "amber" in log


async def test_variables_of_a_git_hook_do_not_lead_git_to_the_users_repository(connect, host, shop, monkeypatch):
    mine = git_repo(shop.parent / "mine", {"a.txt": "a\n"})
    before = contents(mine)
    for name, path in (("GIT_DIR", ".git"), ("GIT_WORK_TREE", ""), ("GIT_OBJECT_DIRECTORY", ".git/objects")):
        monkeypatch.setenv(name, str(mine / path))
    async with connect(shop, backends=host.backends()) as gateway:
        assert await colour_of(gateway, "acme/lib") == "blue"
    assert contents(mine) == before


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
async def test_a_damaged_tree_is_written_again_without_a_fetch(connect, host, shop, damage):
    async with connect(shop, backends=host.backends()) as gateway:
        await colour_of(gateway, "acme/lib")
        await colour_of(gateway, "acme/lib")
        (tree,) = host.store.glob("*/trees/*")
        before = contents(tree)
        damage(tree / "src/lib.py")
        host.fetches()
        assert (await colour_of(gateway, "acme/lib"), host.fetches()) == ("blue", 0)
    assert contents(tree) == before


async def test_a_clone_that_lost_its_objects_is_made_again(connect, host, shop):
    async with connect(shop, backends=host.backends()) as gateway:
        await colour_of(gateway, "acme/lib")
        for file in (*host.store.glob("*/git/objects/pack/*"), *host.store.glob("*/trees/*/src/lib.py")):
            file.unlink()
        assert await colour_of(gateway, "acme/lib") == "blue"
        for file in host.store.glob("*/git/objects/pack/*"):
            file.unlink()
        assert await colour_of(gateway, "acme/lib@dev") == "green"


async def test_a_manifest_and_a_tree_from_before_seals_open_with_the_host_gone(connect, host, shop):
    async with connect(shop, backends=host.backends()) as gateway:
        await colour_of(gateway, "acme/lib@dev")
    (entry,) = host.manifest()["checkouts"]
    assert sorted(entry) == ["commit", "fetched_at", "folder", "ref", "repo", "submodules", "used_at"]
    shutil.rmtree(next(host.store.glob("*/seals")))
    shutil.rmtree(host.lib)
    async with connect(shop, backends=host.backends()) as gateway:
        assert await colour_of(gateway, "acme/lib@dev") == "green"
