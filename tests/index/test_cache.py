"""The cache is shared, and only a cache: whatever happens to it, answers stay right."""

import os
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from grepmux.kit import database
from grepmux.kit.files import claim
from tests.index.rig import build, modules, places, repo_at
from tests.support.trees import git, git_repo, write_tree


def store_file(cache):
    (path,) = cache.glob("index/[0-9a-f]*.sqlite")
    return path


def run_sql(cache, script):
    with closing(sqlite3.connect(store_file(cache))) as connection:
        connection.executescript(script)


async def test_a_second_worktree_parses_only_what_differs(tmp_path, open_service):
    root = git_repo(tmp_path / "r", modules(150))
    other = root / ".claude/worktrees/w1"
    git(root, "worktree", "add", "-q", other)
    write_tree(other, {"pkg1/m1.py": "\ndef work_1(): pass\n"})
    async with open_service() as service:
        assert await build(service, root) == "150 files indexed; 150 definitions; 150 files parsed now"
        assert await places(service.index(repo_at(root)), "work_1") == ["pkg1/m1.py:1"]
    async with open_service() as service:
        assert (await build(service, other)).endswith("; 150 definitions; 1 files parsed now")
        assert await places(service.index(repo_at(other)), "work_1") == ["pkg1/m1.py:2"]


async def test_the_same_bytes_in_another_language_are_parsed_anew(tmp_path, open_service):
    root = write_tree(tmp_path / "r", dict.fromkeys(["a.txt", "b.py"], "def f(): pass\n"))
    async with open_service() as service:
        await build(service, root)
        assert await places(service.index(repo_at(root)), "f") == ["b.py:1"]


def scribble(path):
    data = bytearray(path.read_bytes())
    data[8192:] = random.Random(1).randbytes(len(data) - 8192)
    path.write_bytes(data)


DAMAGE = {
    "garbage": lambda cache: store_file(cache).write_bytes(b"not a database" * 500),
    "emptied": lambda cache: store_file(cache).write_bytes(b""),
    "cut short": lambda cache: os.truncate(store_file(cache), 10_000),
    "scribbled": lambda cache: scribble(store_file(cache)),
    "table lost": lambda cache: run_sql(cache, "DROP TABLE parses"),
    "rows lost": lambda cache: run_sql(cache, "DELETE FROM parses"),
    "names lost": lambda cache: run_sql(cache, "DELETE FROM names"),
    "bad blobs": lambda cache: run_sql(cache, "UPDATE parses SET outline = x'7801ff', uses = 'x'"),
    "bad text": lambda cache: run_sql(cache, "UPDATE names SET names = CAST(x'ff00fe' AS TEXT)"),
    "deleted": shutil.rmtree,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("running", [False, True])
async def test_a_damaged_cache_is_rebuilt(tmp_path, cache, open_service, damage, running):
    root = write_tree(tmp_path / "r", modules(30))

    async def check(service):
        index = service.index(repo_at(root))
        assert await places(index, "work_8") == ["pkg1/m8.py:1"]
        assert (await index.outlines(["pkg2/m9.py"]))["pkg2/m9.py"].definitions[0].name == "work_9"
        assert (await index.sources(["pkg3/m3.py"]))["pkg3/m3.py"].parsed.chunks
        await build(service, root)
        assert service.problems() == []

    async with open_service() as service:
        await build(service, root)
        if running:
            run_sql(cache, "PRAGMA wal_checkpoint(TRUNCATE)")
            DAMAGE[damage](cache)
            await check(service)
    if not running:
        DAMAGE[damage](cache)
    async with open_service() as service:
        await check(service)
    async with open_service() as service:
        assert (await build(service, root)).endswith("; 30 definitions; 0 files parsed now")


async def test_a_busy_cache_is_waited_out_and_never_deleted(tmp_path, cache, open_service, monkeypatch):
    root = write_tree(tmp_path / "r", modules(2))
    async with open_service() as service:
        await build(service, root)
    inode = store_file(cache).stat().st_ino
    write_tree(root, {"new.py": "def f(): pass\n"})
    async with open_service() as service:
        with closing(sqlite3.connect(store_file(cache), isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert await places(service.index(repo_at(root)), "f") == ["new.py:1"]
            assert service.problems() == []
            monkeypatch.setattr(database, "_LOCKED_SECONDS", 0)
            await places(service.index(repo_at(root)), "f")
            assert "another program keeps it locked" in service.problems()[0]
        write_tree(root, {"newer.py": "def g(): pass\n"})
        await build(service, root)
        assert service.problems() == []
    assert store_file(cache).stat().st_ino == inode


@pytest.mark.parametrize("count", [5, 150])
async def test_a_cache_folder_that_cannot_be_made_only_warns(tmp_path, cache, open_service, count):
    cache.write_text("a file where the folder should be")
    root = write_tree(tmp_path / "r", modules(count))
    async with open_service() as service:
        assert (await build(service, root)).startswith(f"{count} files indexed; {count} definitions")
        assert await places(service.index(repo_at(root)), "work_3") == ["pkg3/m3.py:1"]
        assert service.problems()
        assert all("cannot be saved" in problem and "GREPMUX_CACHE_DIR" in problem for problem in service.problems())
        assert await service.prune(execute=True) == []


@pytest.mark.parametrize(("pragma", "cause"), [("max_page_count = 1", "full"), ("query_only = 1", "readonly")])
async def test_a_full_or_read_only_cache_only_warns(tmp_path, cache, open_service, pragma, cause):
    root = write_tree(tmp_path / "r", modules(1))
    async with open_service() as service:
        await build(service, root)
        inode = store_file(cache).stat().st_ino
        service._parses.store.database.read(lambda connection: connection.execute(f"PRAGMA {pragma}"))
        write_tree(root, modules(90))
        await build(service, root)
        assert await places(service.index(repo_at(root)), "work_80") == ["pkg3/m80.py:1"]
        assert cause in service.problems()[0]
    assert store_file(cache).stat().st_ino == inode


async def test_a_file_that_grepmux_did_not_make_is_never_replaced(tmp_path, cache, open_service):
    root = write_tree(tmp_path / "r", modules(3))
    async with open_service() as service:
        await build(service, root)
    path = store_file(cache)
    shutil.rmtree(cache)
    write_tree(path.parent, {path.name: "my notes"})
    async with open_service() as service:
        await build(service, root)
        assert "was not made by grepmux" in service.problems()[0]
        assert await service.prune(execute=True) == []
    assert path.read_text() == "my notes"


async def test_prune_removes_only_what_is_unused_and_only_when_told(tmp_path, cache, open_service):
    kept, gone, idle = (write_tree(tmp_path / name, modules(3, name)) for name in ("kept", "gone", "idle"))
    write_tree(gone, {"shared.py": modules(1, "kept")["pkg0/m0.py"]})
    async with open_service() as service:
        for root in (kept, gone, idle):
            await build(service, root)
        write_tree(kept, {"pkg1/m1.py": "def edited(): pass\n"})
        await build(service, kept)
    shutil.rmtree(gone)
    run_sql(cache, f"UPDATE trees SET used = {time.time() - 40.5 * 86_400}")
    unmarked = cache / "index/0123456789ab.sqlite"
    shutil.copy(store_file(cache), unmarked)
    for name in ("old.sqlite", "recent.sqlite"):
        claim(cache / "index" / name)
    write_tree(cache / "index", dict.fromkeys(["old.sqlite", "recent.sqlite", "mine.sqlite"], "x"))
    with closing(sqlite3.connect(cache / "index/ba9876543210.sqlite")) as mine:
        mine.execute("CREATE TABLE parses (digest)")
    for name in ("old", "mine", "ba9876543210", unmarked.stem):
        os.utime(cache / f"index/{name}.sqlite", (0, 0))
    async with open_service() as service:
        service.index(repo_at(kept))
        found = await service.prune(execute=False)
        assert [(item.what, item.reason) for item in found] == [
            (str(unmarked), "a code index of another version"),
            (str(cache / "index/old.sqlite"), "a code index of another version"),
            ("parses of 1 old file versions", "no indexed folder holds their text"),
            (f"code index of {gone}", "the folder is gone"),
            (f"code index of {idle}", "not used for 40 days"),
        ]
        assert all(item.size for item in found)
        assert await service.prune(execute=True) == found
        assert await service.prune(execute=False) == []
        assert all((cache / f"index/{name}.sqlite").exists() for name in ("recent", "mine", "ba9876543210"))
        assert (await build(service, kept)).endswith("; 0 files parsed now")
        assert (await build(service, idle)).endswith("; 3 files parsed now")
