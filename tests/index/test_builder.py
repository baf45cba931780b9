"""The background build and its worker processes."""

import dataclasses
import os
import sys

import anyio

from grepmux.index.parsing.languages import BUILT_IN
from tests.index.rig import build, modules, places, repo_at
from tests.support.trees import write_tree

PYTHON = next(language for language in BUILT_IN if language.name == "python")
CRASHING_GRAMMAR = "import os\n\ndef language():\n    os._exit(1)\n"


async def test_warming_indexes_every_file_and_reports_progress(tmp_path, open_service):
    root = write_tree(tmp_path / "r", {**modules(700), "notes.md": "# Notes\n", "logo.png": b"\0"})
    reports = []

    async def progress(done, total, message):
        reports.append((done, total))

    async with open_service() as service:
        service.warm(repo_at(root))
        summary = await service.build(repo_at(root), progress)
    assert summary == "701 files indexed, left out: 1 binary; 700 definitions; 701 files parsed now"
    assert reports == sorted(reports) and reports[0][0] < reports[-1][0] == reports[-1][1] == 702


async def test_a_cancelled_call_leaves_the_build_running_and_the_text_comes_first(tmp_path, open_service):
    root = write_tree(tmp_path / "r", modules(300))
    async with open_service() as service:
        index = service.index(repo_at(root))
        await index.snapshot()
        with anyio.move_on_after(0):
            await index.ready()
        with anyio.fail_after(60):
            while "pending" in index.describe():
                await anyio.sleep(0.05)
        assert index.describe().startswith("300 files indexed | text index: 300 files, and 0 that are scanned")


async def test_workers_know_a_plugin_s_language(tmp_path, open_service):
    starlark = dataclasses.replace(PYTHON, name="starlark", extensions=(".bzl",))
    root = write_tree(tmp_path / "r", {**modules(150), "rules.bzl": "def cc_thing(): pass\n"})
    async with open_service(languages=[starlark]) as service:
        await build(service, root)
        assert await places(service.index(repo_at(root)), "cc_thing") == ["rules.bzl:1"]


async def test_a_file_that_kills_its_worker_is_left_out_alone(tmp_path, open_service, monkeypatch):
    monkeypatch.syspath_prepend(write_tree(tmp_path / "lib", {"crashing_grammar.py": CRASHING_GRAMMAR}))
    crashing = dataclasses.replace(PYTHON, name="crash", extensions=(".crash",), grammar="crashing_grammar:language")
    root = write_tree(tmp_path / "r", {**modules(101), "z.crash": "def work_5(): pass\n"})
    async with open_service(languages=[crashing]) as service:
        index = service.index(repo_at(root))
        snapshot = await index.ready()
        assert (len(snapshot.digests), snapshot.left_out) == (101, {"z.crash": "unreadable"})
        found = await index.definitions("work_5")
        assert (len(found.definitions), found.too_large) == (1, 1)
        assert await index.outlines(["z.crash"]) == await index.sources(["z.crash"]) == {}


async def test_without_workers_the_gateway_indexes_by_itself(tmp_path, open_service, monkeypatch):
    root = write_tree(tmp_path / "r", modules(150))
    monkeypatch.setattr(sys, "executable", os.fspath(tmp_path / "no-python"))
    async with open_service() as service:
        assert (await build(service, root)).startswith("150 files indexed")
        assert "workers cannot start" in service.problems()[0]


async def test_workers_import_nothing_from_the_working_directory(tmp_path, open_service, monkeypatch):
    planted = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    root = write_tree(tmp_path / "r", {**modules(150), "json.py": planted, "tree_sitter.py": planted})
    monkeypatch.chdir(root)
    async with open_service() as service:
        await build(service, root)
        assert service.problems() == []
    assert not (tmp_path / "ran").exists()
