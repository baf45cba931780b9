"""The very next answer follows the disk, whether the tree is swept or watched."""

import mmap
import os
import random
import shutil
import sys

import anyio
import pytest

from grepmux.index.freshness import stamps, tree, watcher
from grepmux.index.symbols import folder
from grepmux.kit import inotify
from grepmux.repos.scan.scanner import TextScanner
from tests.index.rig import modules, places, repo_at
from tests.support.programs import require
from tests.support.trees import git, git_repo, write_tree

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a watcher's events come late")


@pytest.fixture(params=["swept", pytest.param("watched", marks=linux_only)])
def either_way(request, monkeypatch):
    if request.param == "swept":
        monkeypatch.setattr(watcher, "_is_local", lambda root: False)


@pytest.fixture
def listings(monkeypatch):
    """Grows by one with each listing of a tree."""
    calls, files = [], TextScanner.listing

    async def counted(self, repo, **options):
        calls.append(repo)
        return await files(self, repo, **options)

    monkeypatch.setattr(TextScanner, "listing", counted)
    return calls


async def test_a_branch_switch(tmp_path, open_service, either_way):
    root = git_repo(tmp_path / "r", {"m.py": "def on_main(): pass\n"})
    git(root, "switch", "-qc", "side")
    write_tree(root, {"m.py": "\n\n\ndef on_side(): pass\n", "new/deep/n.py": "def on_side(): pass\n"})
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Side")
    async with open_service() as service:
        index = service.index(repo_at(root))
        for _ in range(2):
            git(root, "switch", "-q", "main")
            assert (await places(index, "on_main"), await places(index, "on_side")) == (["m.py:1"], [])
            git(root, "switch", "-q", "side")
            assert (await places(index, "on_side"), await places(index, "on_main")) == (
                ["m.py:4", "new/deep/n.py:1"],
                [],
            )


async def test_a_same_size_rewrite_that_restores_the_time(tmp_path, open_service, either_way):
    root = write_tree(tmp_path / "r", {"m.py": "def aaa(): pass\n"})
    await anyio.sleep(0.06)
    async with open_service() as service:
        index = service.index(repo_at(root))
        await index.ready()
        before = (root / "m.py").stat()
        (root / "m.py").write_text("def bbb(): pass\n")
        os.utime(root / "m.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (await places(index, "bbb"), await places(index, "aaa")) == (["m.py:1"], [])


async def test_rewrites_within_one_tick_of_a_coarse_clock(tmp_path, open_service, either_way, monkeypatch):
    for module in (folder, stamps):
        monkeypatch.setattr(module, "stamp_of", lambda status: status.st_size)
    monkeypatch.setattr(folder, "has_settled", lambda status: False)
    root = write_tree(tmp_path / "r", {"m.py": "def aaa(): pass\n"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        first = await index.ready()
        assert await index.snapshot() is first
        (root / "m.py").write_text("def bbb(): pass\n")
        assert await places(index, "bbb") == ["m.py:1"]
        (root / "m.py").write_text("def ccc(): pass\n")
        assert (await index.outlines(["m.py"]))["m.py"].definitions[0].name == "ccc"
        (root / "m.py").write_text("def ddd(): pass\n")
    async with open_service() as service:
        assert await places(service.index(repo_at(root)), "ddd") == ["m.py:1"]


@pytest.mark.parametrize("rules", [".gitignore", "src/.gitignore", ".ignore", ".git/info/exclude", ".grepmuxignore"])
async def test_a_changed_ignore_file(tmp_path, open_service, either_way, rules):
    if rules == ".ignore":
        require("rg")
    root = git_repo(tmp_path / "r", {"a.py": "def f(): pass\n"})
    write_tree(root, {"src/b.py": "def f(): pass\n", rules: ""})
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert await places(index, "f") == ["a.py:1", "src/b.py:1"]
        write_tree(root, {rules: "b.py\n"})
        assert await places(index, "f") == ["a.py:1"]
        write_tree(root, {"src/b.py": "\ndef f(): pass\n"})
        assert await places(index, "f") == ["a.py:1"]
        (root / rules).unlink()
        assert await places(index, "f") == ["a.py:1", "src/b.py:2"]


async def test_a_root_that_is_replaced(tmp_path, open_service, either_way):
    root = write_tree(tmp_path / "r", {"a.py": "def f(): pass\n"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        await index.ready()
        for name in ("b.py", "c.py"):
            shutil.rmtree(root)
            write_tree(root, {name: "def f(): pass\n"})
            assert await places(index, "f") == [f"{name}:1"]
            write_tree(root, {"late.py": "def g(): pass\n"})
            assert await places(index, "g") == ["late.py:1"]


@pytest.mark.parametrize("seed", range(3))
async def test_random_edits_moves_and_deletions(tmp_path, open_service, either_way, seed):
    chance, root = random.Random(seed), write_tree(tmp_path / "r", {"keep.txt": "x"})
    away = write_tree(tmp_path / "away", {})

    def somewhere(ending=""):
        return root.joinpath(*chance.choices("abc", k=chance.randint(0, 2)), chance.choice("abc") + ending)

    def change(step):
        file, source, target = somewhere(".py"), somewhere(), somewhere()
        match chance.choice(["write"] * 4 + ["delete", "move", "move", "remove", "mkdir", "out", "in"]):
            case "write":
                write_tree(file.parent, {file.name: "\n" * chance.randrange(9) + "def f(): pass\n"})
            case "delete":
                file.unlink(missing_ok=True)
            case "move" if source.exists() and not target.exists() and not target.is_relative_to(source):
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
            case "remove":
                shutil.rmtree(source, ignore_errors=True)
            case "mkdir":
                target.mkdir(parents=True, exist_ok=True)
            case "out" if source.exists():
                source.rename(away / step)
            case "in" if target.parent.exists() and not target.exists() and any(away.iterdir()):
                min(away.iterdir()).rename(target)

    async with open_service() as service:
        index = service.index(repo_at(root))
        for turn in range(40):
            for step in range(chance.randint(1, 6)):
                change(f"{turn}-{step}")
            on_disk = [f"{file.relative_to(root)}:{file.read_text().count(chr(10))}" for file in root.rglob("*.py")]
            assert sorted(await places(index, "f")) == sorted(on_disk), turn


async def test_followers_wake_on_a_change_and_see_which_file(tmp_path, open_service, either_way):
    root = write_tree(tmp_path / "r", {"a.py": "x = 1\n", "b.txt": "text\n"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        first = await index.ready()
        with anyio.move_on_after(0.05) as idle:
            await index.changed(first.version)
        assert idle.cancelled_caught
        write_tree(root, {"a.py": "x = 2\n"})
        (root / "b.txt").rename(root / "c.txt")
        with anyio.fail_after(10):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(index.changed, first.version)
                second = await index.ready()
        assert second.digests["a.py"] != first.digests["a.py"]
        assert second.digests["c.txt"] == first.digests["b.txt"] and "b.txt" not in second.digests


async def test_concurrent_callers_share_a_sweep(tmp_path, open_service, listings):
    root = write_tree(tmp_path / "r", modules(5))
    async with open_service() as service, anyio.create_task_group() as tasks:
        for _ in range(20):
            tasks.start_soon(service.index(repo_at(root)).snapshot)
    assert len(listings) <= 2


@linux_only
async def test_a_watched_tree_is_listed_only_for_a_new_file(tmp_path, open_service, listings):
    root = git_repo(tmp_path / "r", {**modules(5), ".gitignore": "*.log\n"})
    write_tree(root, {"busy.log": "0"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        await index.ready()
        await anyio.sleep(0.06)
        first = await index.ready()
        listings.clear()
        write_tree(root, {"busy.log": "2"})
        git(root, "tag", "only-files-of-git-change")
        assert await index.snapshot() is first
        write_tree(root, {"pkg1/m1.py.tmp": "def edited(): pass\n"})
        (root / "pkg1/m1.py.tmp").rename(root / "pkg1/m1.py")
        (root / "pkg2/m2.py").unlink()
        snapshot = await index.snapshot()
        assert (snapshot.pending, "pkg2/m2.py" in snapshot.digests, listings) == ({"pkg1/m1.py"}, False, [])


@linux_only
async def test_an_overflowing_event_queue_loses_nothing(tmp_path, open_service):
    root = write_tree(tmp_path / "r", {"a.txt": "", "b.txt": ""})
    async with open_service() as service:
        index = service.index(repo_at(root))
        await index.ready()
        with open("/proc/sys/fs/inotify/max_queued_events") as limit:
            for _ in range(int(limit.read()) // 2 + 1):
                os.utime(root / "a.txt")
                os.utime(root / "b.txt")
        write_tree(root, {"new/m.py": "def f(): pass\n"})
        assert await places(index, "f") == ["new/m.py:1"]
        write_tree(root, {"new/m.py": "\ndef g(): pass\n"})
        assert await places(index, "g") == ["new/m.py:2"]


@linux_only
@pytest.mark.parametrize("when", ["at the start", "later"])
async def test_without_watches_sweeps_take_over(tmp_path, open_service, monkeypatch, when):
    monkeypatch.setattr(inotify, "watch_limit", lambda: 2 if when == "at the start" else 8)
    root = write_tree(tmp_path / "r", modules(2))
    async with open_service() as service:
        index = service.index(repo_at(root))
        await index.ready()
        write_tree(root, {"a/b/c/d/e/f/m.py": "def f(): pass\n"})
        assert await places(index, "f") == ["a/b/c/d/e/f/m.py:1"]
        write_tree(root, {"a/b/c/d/e/f/m.py": "\ndef f(): pass\n"})
        assert await places(index, "f") == ["a/b/c/d/e/f/m.py:2"]
        assert "r cannot be watched (no inotify watch is left" in service.problems()[0]


@pytest.mark.parametrize("linked", ["before the start", "later", "before, with too few watches for files"])
async def test_a_write_through_a_hard_link(tmp_path, open_service, either_way, monkeypatch, linked):
    root = write_tree(tmp_path / "r", {"m.py": "def f(): pass\n", **modules(20)})
    if "few" in linked:
        monkeypatch.setattr(inotify, "watch_limit", lambda: 30)
    if linked != "later":
        os.link(root / "m.py", tmp_path / "same-file")
    async with open_service() as service:
        index = service.index(repo_at(root))
        await anyio.sleep(0.06)
        await index.ready()
        if linked == "later":
            os.link(root / "m.py", tmp_path / "same-file")
        for name in ("g", "h"):
            (tmp_path / "same-file").write_text(f"def {name}(): pass\n")
            assert await places(index, name) == ["m.py:1"]
        assert service.problems() == []


@linux_only
async def test_a_write_through_a_memory_map(tmp_path, open_service, monkeypatch):
    root = write_tree(tmp_path / "r", {"m.py": "def f(): pass\n"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        await anyio.sleep(0.06)
        await index.ready()
        with open(root / "m.py", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[4:5] = b"g"
            monkeypatch.setattr(tree, "_AUDIT_SECONDS", 0)
            with anyio.fail_after(10):
                while await places(index, "g") != ["m.py:1"]:
                    await anyio.sleep(0.06)
            monkeypatch.undo()
            mapped[4:5] = b"h"
        assert await places(index, "h") == ["m.py:1"]


@pytest.mark.parametrize("rules", ["r/.gitignore", "r/.git/info/exclude", "config/git/ignore", "named-ignore"])
async def test_ignore_rules_outside_the_root(tmp_path, open_service, either_way, monkeypatch, rules):
    require("rg")
    root = git_repo(tmp_path / "r", {"sub/a.py": "def f(): pass\n"}) / "sub"
    write_tree(root, {"b.py": "def f(): pass\n"})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    if rules == "named-ignore":
        write_tree(tmp_path, {".gitconfig": f"[core]\n\texcludesFile = {tmp_path / rules}\n"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        for _ in range(2):
            await anyio.sleep(0.06)
            assert await places(index, "f") == ["a.py:1", "b.py:1"]
            write_tree(tmp_path, {rules: "b.py\n"})
            assert await places(index, "f") == ["a.py:1"]
            (tmp_path / rules).unlink()


@linux_only
async def test_the_version_changes_with_any_file_and_never_costs_a_sweep(tmp_path, open_service, listings):
    repo = repo_at(git_repo(tmp_path / "r", modules(1)))
    write_tree(repo.root, modules(2))
    async with open_service() as service:
        assert (await service.versions([repo]), listings) == ([None], [])
        await service.index(repo).ready()
        first = await service.versions([repo])
        assert first != [None] and await service.versions([repo]) == first
        write_tree(repo.root, {"pkg1/m1.py": "x = 1\n"})
        second = await service.versions([repo], exact=False)
        assert second not in ([None], first)
        write_tree(tmp_path, {".ignore": "m1.py"})
        assert await service.versions([repo]) not in ([None], first, second)
