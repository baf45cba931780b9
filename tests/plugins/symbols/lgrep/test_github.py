"""`index_symbols_repo`, against a double of GitHub."""

import os
from pathlib import Path

import pytest

from tests.plugins.symbols.lgrep.client import ids, lgrep
from tests.plugins.symbols.lgrep.github_double import GitHubDouble
from tests.support.trees import write_tree

MAIN = {"src/a b#.py": "def alpha():\n    return beta()\n", "lib.go": "package p\nfunc Beta() {}\n", "README.md": "x"}
KEY = "github:acme/lib@HEAD"


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "r", {"local.py": "def local(): pass\n"})


@pytest.fixture
def github():
    with GitHubDouble({"acme/lib": {"HEAD": dict(MAIN), "rel/v2": {"new.py": "def gamma(): pass\n"}}}) as double:
        yield double


async def test_the_key_serves_as_path_and_outlives_the_gateway(root, connect, github):
    async with lgrep(connect, root, **github.settings) as call:
        assert "index_symbols_repo first" in (await call("get_file_tree", path=KEY, fails=True))["error"]
        indexed = await call("index_symbols_repo", repo="acme/lib")
        assert (indexed["files_indexed"], indexed["symbols_indexed"], indexed["repo"]) == (2, 2, "acme/lib")
        assert (indexed["path"], "warning" in indexed) == (KEY, False)
        await call("index_symbols_repo", repo="acme/lib", ref="rel/v2")
    github.requests.clear()
    async with lgrep(connect, root, allow_delete=True, **github.settings) as call:
        assert (await call("list_repos"))["repos"] == [str(root), KEY, "github:acme/lib@rel/v2"]
        (found,) = ids((await call("search_symbols", query="alp", path=KEY))["results"])
        assert (await call("get_symbol", symbol_id=found, path=KEY))["symbol"]["source"] == MAIN["src/a b#.py"].strip()
        assert (await call("get_file_tree", path="github:acme/lib@rel/v2"))["files"] == ["new.py"]
        assert ids((await call("get_file_outline", path="lib.go", repo_root=KEY))["symbols"]) == [
            "lib.go:function:Beta"
        ]
        assert (await call("get_repo_outline", path=KEY))["total_symbols"] == 2
        assert (await call("search_references", query="beta", path=KEY))["total_matches"] == 1
        assert len((await call("search_text", query="beta", path=KEY))["results"]) == 2
        for outside in ("../copy.json", str(root / "local.py")):
            await call("get_file_outline", path=outside, repo_root=KEY, fails=True)
        assert (await call("invalidate_cache", path=KEY))["status"] == "deleted"
        assert (await call("invalidate_cache", path=KEY))["status"] == "not_found"
        assert KEY not in (await call("list_repos"))["repos"]
    assert github.requests == []


async def test_a_second_call_fetches_only_what_changed(root, connect, github):
    async with lgrep(connect, root, **github.settings) as call:
        await call("index_symbols_repo", repo="acme/lib")
        github.repos["acme/lib"]["HEAD"] = {"lib.go": MAIN["lib.go"], "src.py/b.py": "def alpine(): pass\n"}
        github.requests.clear()
        await call("index_symbols_repo", repo="acme/lib")
        assert github.requests[1:] == ["/raw/acme/lib/HEAD/src.py/b.py"]
        assert ids((await call("search_symbols", query="alp", path=KEY))["results"]) == ["src.py/b.py:function:alpine"]


async def test_a_truncated_tree_and_a_cap_are_reported_in_every_answer(root, connect, github):
    github.truncated = True
    async with lgrep(connect, root, **github.settings) as call:
        indexed = await call("index_symbols_repo", repo="acme/lib", max_files=1)
        assert (indexed["tree_truncated"], indexed["files_indexed"], indexed["source_files"]) == (True, 1, 2)
        for reply in (indexed, await call("search_symbols", query="alpha", path=KEY)):
            assert "GitHub truncated the tree" in reply["warning"]
            assert "1 file left out by max_files=1" in reply["warning"]


async def test_a_rate_limit_stops_the_download_and_the_next_call_resumes(root, connect, github):
    github.repos["acme/lib"]["HEAD"] = {f"m{number}.py": f"def f{number}(): pass\n" for number in range(40)}
    async with lgrep(connect, root, **github.settings) as call:
        github.allowance = 0
        for _ in range(4):
            error = (await call("index_symbols_repo", repo="acme/lib", fails=True))["error"]
            assert "rate limit is used up. Call again after 08:00 UTC. A github_token raises" in error
        assert (await call("search_symbols", query="local"))["total_matches"] == 1
        github.allowance, github.requests = 11, []
        indexed = await call("index_symbols_repo", repo="acme/lib")
        assert (indexed["rate_limited"], indexed["files_indexed"]) == (True, 10)
        assert "30 files not downloaded: GitHub's rate limit is used up. Call again in 60 s" in indexed["warning"]
        assert len(github.requests) < 30
        github.allowance, github.requests = None, []
        indexed = await call("index_symbols_repo", repo="acme/lib")
        assert (indexed["files_indexed"], "warning" in indexed, len(github.requests)) == (40, False, 31)


async def test_a_private_repository_needs_the_token_which_no_reply_shows(root, connect, github):
    github.token = "ghp_right_token"
    async with lgrep(connect, root, **github.settings) as call:
        assert "needs a github_token" in (await call("index_symbols_repo", repo="acme/lib", fails=True))["error"]
        for wrong in ("ghp_wrong_token", "ghp_wrong\ntoken", "ghp_wrongé"):
            error = (await call("index_symbols_repo", repo="acme/lib", github_token=wrong, fails=True))["error"]
            assert "token" in error and "ghp_" not in error
        assert (await call("list_repos"))["repos"] == [str(root)]
        assert (await call("index_symbols_repo", repo="acme/lib", github_token=github.token))["files_indexed"] == 2
    async with lgrep(connect, root, github_token=github.token, **github.settings) as call:
        assert (await call("index_symbols_repo", repo="acme/lib", ref="rel/v2"))["files_indexed"] == 1


async def test_bad_names_make_no_request(root, connect, github):
    async with lgrep(connect, root, **github.settings) as call:
        for repo in ("acme", "acme/..", "../x", "acme/lib/extra", "acme/lib?x=1", "acme/lib\n/x"):
            assert "owner/name" in (await call("index_symbols_repo", repo=repo, fails=True))["error"]
        for ref in ("../../other", "a b", "x?y", "/x"):
            assert "no branch" in (await call("index_symbols_repo", repo="acme/lib", ref=ref, fails=True))["error"]
    assert github.requests == []


async def test_odd_entries_stay_out_and_a_failed_file_is_counted(root, connect, github, tmp_path):
    unsafe = ["../up.py", str(tmp_path / "absolute.py"), ".git/hook.py", "a\\b.py"]
    github.repos["acme/lib"]["HEAD"] |= dict.fromkeys(unsafe, "def planted(): pass\n")
    github.extra_entries = [
        {"path": "link.py", "mode": "120000", "type": "blob", "size": 4},
        {"path": "sub.py", "mode": "160000", "type": "commit"},
        {"path": "huge.py", "mode": "100644", "type": "blob", "size": 1 << 30},
        {"path": "vanished.py", "mode": "100644", "type": "blob", "size": 4},
    ]
    async with lgrep(connect, root, **github.settings) as call:
        indexed = await call("index_symbols_repo", repo="acme/lib")
    assert indexed["files_indexed"] == 2 and len(github.requests) == 4
    assert "5 files left out as too large" in indexed["warning"]
    assert "1 file not downloaded: GitHub has no vanished.py" in indexed["warning"]


async def test_an_enterprise_server_serves_its_own_files(root, connect, github):
    github.token = "ghp_enterprise"
    async with lgrep(
        connect, root, github_api_url=github.settings["github_api_url"], github_token=github.token
    ) as call:
        assert (await call("index_symbols_repo", repo="acme/lib"))["files_indexed"] == 2
        assert ids((await call("search_symbols", query="alpha", path=KEY))["results"]) == ["src/a b#.py:function:alpha"]
    assert "/api/repos/acme/lib/contents/lib.go?ref=HEAD" in github.requests


async def test_the_token_reaches_no_other_host(root, connect, github):
    github.token = "ghp_enterprise"
    with GitHubDouble(github.repos) as other:
        elsewhere = other.settings["github_raw_url"].replace("127.0.0.1", "localhost")
        settings = {"github_api_url": github.settings["github_api_url"], "github_token": github.token}
        async with lgrep(connect, root, github_raw_url=elsewhere, **settings) as call:
            assert (await call("index_symbols_repo", repo="acme/lib"))["files_indexed"] == 2
        github.moved_to = elsewhere
        async with lgrep(connect, root, **settings) as call:
            assert "redirects to" in (await call("index_symbols_repo", repo="acme/lib", ref="rel/v2"))["warning"]
    assert other.authorizations == {None}


async def test_pruning_deletes_only_what_grepmux_made(root, connect, github):
    home = Path(os.environ["GREPMUX_CACHE_DIR"], "symbols", "github")
    write_tree(home, {f"{'a' * length}/notes.txt": "mine" for length in (16, 20)})
    async with lgrep(connect, root, allow_delete=True, **github.settings) as call:
        await call("index_symbols_repo", repo="acme/lib")
        for folder in home.iterdir():
            os.utime(folder, (0, 0))
        assert KEY in [item["path"] for item in (await call("prune_symbols", dry_run=False))["stale_indexes"]]
    assert sorted(path.name for path in home.iterdir()) == ["a" * 16, "a" * 20]
