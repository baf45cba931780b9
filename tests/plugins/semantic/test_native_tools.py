"""lgrep's semantic tools."""

import shutil

from tests.plugins.semantic.sample import WORDS_ONLY, ask, native, paths, service, until
from tests.support.trees import write_tree


def backends(**settings):
    return {"ripgrep": {}, "semantic": {"embedder": "none", "native": "all", **settings}}


async def test_search_semantic_gives_whole_definitions(connect, tmp_path):
    root = service(tmp_path)
    async with connect(root, backends=WORDS_ONLY) as gateway:
        found = await native(gateway, "search_semantic", query="gzip a response body", path=str(root))
        short = await native(gateway, "search_semantic", q="credentials on redirect", m="1", path=str(root / "tests"))
    assert set(found) == {"results", "total", "query", "path", "engine"} and found["engine"] == "hybrid"
    best = found["results"][0]
    assert (best["file_path"], best["line_number"], best["start_line"], best["end_line"]) == (
        "web/encoding.py",
        4,
        4,
        6,
    )
    assert best["content"].splitlines() == (root / "web/encoding.py").read_text().splitlines()[3:]
    assert best["match_type"] == "hybrid" and 1 >= best["score"] > found["results"][1]["score"]
    assert [result["file_path"] for result in short["results"]] == ["tests/test_client.py"]


async def test_bad_arguments_are_errors_with_a_cause(connect, tmp_path):
    cases = {
        "Pass the question": {},
        "embedder is none": {"query": "cookies", "hybrid": "false"},
        "outside": {"query": "cookies", "path": str(tmp_path)},
    }
    async with connect(service(tmp_path), backends=WORDS_ONLY) as gateway:
        for cause, arguments in cases.items():
            assert cause in (await native(gateway, "search_semantic", **arguments))["error"]


async def test_a_long_reply_is_cut_by_whole_results(connect, tmp_path):
    async with connect(service(tmp_path), backends=backends(max_result_chars=600)) as gateway:
        found = await native(gateway, "search_semantic", query="send a request")
    assert found["total"] == 1 and "max_result_chars" in found["warning"]


async def test_status_and_diagnostics_follow_the_index(connect, tmp_path):
    root = service(tmp_path)
    async with connect(root, backends=backends(warm="none")) as gateway:
        before = await native(gateway, "status_semantic", path=str(root))
        built = await native(gateway, "index_semantic", path=str(root))
        (after,) = (await native(gateway, "status_semantic"))["projects"]
        diagnostics = await native(gateway, "diagnostics")
    assert (before["files"], before["disk_cache"], before["error"]) == (0, None, None)
    assert (after["files"], after["chunks"], after["disk_cache"]) == (9, built["chunk_count"], True)
    assert built["chunk_count"] > built["file_count"] == 9
    assert diagnostics["loaded_projects"] == [{"path": str(root), "watching": False}]
    assert [(job["kind"], job["status"]) for job in diagnostics["recent_jobs"]] == [("index_words", "finished")]


async def files_are(gateway, count):
    async def check():
        return [project["files"] for project in (await native(gateway, "status_semantic"))["projects"]] == [count]

    await until(check)


async def test_a_server_warms_its_roots(connect, tmp_path):
    async with connect(service(tmp_path), backends=backends(warm="words")) as gateway:
        await files_are(gateway, 9)


async def test_a_watch_indexes_edits_without_a_question(connect, tmp_path):
    root = service(tmp_path)
    async with connect(root, backends=backends(warm="none")) as gateway:
        assert (await native(gateway, "watch_start_semantic", path=str(root)))["watching"]
        await files_are(gateway, 9)
        write_tree(root, {"build/new.py": "x = 1\n"})
        await files_are(gateway, 10)
        assert (await native(gateway, "watch_stop_semantic"))["projects_stopped"] == [str(root)]
        assert (await native(gateway, "watch_stop_semantic", path=str(root)))["message"] == "Not watching"


async def abandoned_worktree(connect, tmp_path):
    worktree = service(tmp_path / "worktree", {"only_here.py": "def only_here():\n    pass\n"})
    async with connect(worktree, backends=WORDS_ONLY) as gateway:
        await ask(gateway, "only here")
    shutil.rmtree(worktree)
    return worktree


async def test_pruning_needs_age_and_permission_and_spares_shared_text(connect, tmp_path):
    worktree, root = await abandoned_worktree(connect, tmp_path), service(tmp_path)
    async with connect(root, backends=backends()) as gateway:
        await ask(gateway, "expired cookies")
        assert (await native(gateway, "prune_orphans"))["orphans"] == []
    async with connect(root, backends=backends(prune_min_age=0)) as gateway:
        refused = await native(gateway, "prune_orphans", dry_run=False)
    (orphan,) = refused["orphans"]
    assert refused["dry_run"] and "allow_delete" in refused["refused_reason"] and refused["reclaimed_bytes"] == 0
    assert (orphan["project_path"], orphan["reason"]) == (str(worktree), "project_path_enoent")
    assert 0 < orphan["bytes"] < 1000
    async with connect(root, backends=backends(prune_min_age=0, allow_delete=True)) as gateway:
        assert (await native(gateway, "prune_orphans"))["orphans"] == [orphan]
        pruned = await native(gateway, "prune_orphans", dry_run=False)
        assert (pruned["deleted_dirs"], pruned["reclaimed_bytes"]) == (1, orphan["bytes"])
        assert (await native(gateway, "prune_orphans"))["orphans"] == []


async def test_invalidating_forgets_a_folder_and_touches_no_file(connect, tmp_path):
    worktree, root = await abandoned_worktree(connect, tmp_path), service(tmp_path)
    async with connect(root, backends=backends(allow_delete=True)) as gateway:
        await ask(gateway, "expired cookies")
        done = await native(gateway, "invalidate_worktree_cache", paths=[str(worktree), str(root), str(tmp_path)])
        assert (await native(gateway, "status_semantic", path=str(root)))["disk_cache"] is None
        assert paths(await ask(gateway, "expired cookies"))[0] == "web/cookies.py"
    assert done["paths_cleaned"] == 2 and [entry["cache_deleted"] for entry in done["entries"]] == [True, True, False]
    assert "outside" in done["entries"][2]["error"]
