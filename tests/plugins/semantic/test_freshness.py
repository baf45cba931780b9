"""The index follows the disk, and survives its cache."""

import os
import sqlite3

import anyio
import pytest

from tests.plugins.semantic.sample import WORDS_ONLY, ask, ask_once, paths, report, service, until
from tests.support.trees import git, git_repo, write_tree

STORE = "semantic/store-2.sqlite"


async def lead(gateway, question):
    answer = await ask(gateway, question, limit=30)
    assert report(answer)[0] == "ok"
    return [(hit["path"], hit["spans"][0]["symbol"], hit["spans"][0]["start"]) for hit in answer["hits"]]


async def test_a_branch_switch_shows_at_once(connect, tmp_path):
    root = tmp_path / "repo"
    git_repo(root, {"m.py": "def on_trunk():\n    pass\n"})
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert await lead(gateway, "trunk") == [("m.py", "on_trunk", 1)]
        git(root, "switch", "-c", "side")
        write_tree(root, {"m.py": "\n\n\ndef on_side():\n    pass\n"})
        git(root, "commit", "-am", "Move")
        assert await lead(gateway, "side") == [("m.py", "on_side", 4)]
        assert await lead(gateway, "trunk") == []
        git(root, "switch", "-")
        assert await lead(gateway, "trunk") == [("m.py", "on_trunk", 1)]


async def test_many_edits_rank_as_a_fresh_index_does(connect, tmp_path):
    root = service(tmp_path)
    async with connect(root, backends=WORDS_ONLY) as gateway:
        for number in range(14):
            write_tree(root, {f"web/extra_{number}.py": f"def cookie_{number}():\n" + "    request()\n" * (number + 1)})
            if number % 4 == 3:
                (root / f"web/extra_{number - 1}.py").rename(root / f"web/moved_{number}.py")
            followed = await lead(gateway, "cookies of a request")
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert await lead(gateway, "cookies of a request") == followed
    assert "web/moved_3.py" in {path for path, *_ in followed}


async def test_it_sees_the_files_that_ripgrep_sees(connect, tmp_path):
    text = "def wanted_thing():\n    pass\n"
    root = tmp_path / "repo"
    git_repo(root, {".gitignore": "addons/*\n!addons/mine\n/out/\n"})
    write_tree(root, {f"{folder}/a.py": text for folder in ("addons/mine", "addons/other", "out", "src/out")})
    write_tree(tmp_path / "outside", {"a.py": text})
    (root / "shared").symlink_to(tmp_path / "outside")
    (root / "loop").symlink_to(".")
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert sorted(paths(await ask(gateway, "wanted things"))) == ["addons/mine/a.py", "src/out/a.py"]
        assert "out/a.py" in paths(await ask(gateway, "wanted things", ignored=True))


async def test_odd_files_are_found_with_true_lines(connect, tmp_path):
    body = "def odd_answer():\n    return 41\n"
    files = {
        "latin.py": b"# caf\xe9\n" + body.encode(),
        "wide.py": ("# wide\n" + body).encode("utf-16"),
        "bom.py": ("# bom\n" + body).encode("utf-8-sig"),
        "crlf.py": ("# crlf\n" + body).replace("\n", "\r\n").encode(),
        "feed.py": "# ééé 🙂\x0c\u2028\n" + body,
        **dict.fromkeys(["a b.py", "a:b.py", "-a.py", "a\nb.py", os.fsdecode(b"\xff.py")], "# name\n" + body),
    }
    write_tree(tmp_path / "odd", files)
    async with connect(tmp_path / "odd", backends=WORDS_ONLY) as gateway:
        hits = (await ask(gateway, "the odd answer", limit=20))["hits"]
    assert [(hit["spans"][0]["start"], hit["spans"][0]["text"]) for hit in hits] == [(2, body.strip())] * 10


async def test_large_files_are_ranked_or_counted(connect, tmp_path):
    files = {
        "tall.txt": "filler\n" * 70_000 + "rare beacon\n",
        "big.js": "var a=[" + "1," * 100_000 + "hidden_needle," + "2," * 100_000 + "];",
        "huge.txt": "rare beacon\n" * 400_000,
    }
    async with connect(service(tmp_path, files), backends=WORDS_ONLY, config={"deadline": 60}) as gateway:
        await until(lambda: _is_ok(gateway))
        text = (await gateway.call("search", query="beacons that are rare", mode="semantic")).text
        needle = (await gateway.call("search", query="needles hidden away", mode="semantic")).text
    assert "70001:" in text and "too large" in text
    assert "hidden_needle" in needle and len(needle) < 2000


async def _is_ok(gateway):
    return report(await ask(gateway, "anything at all"))[0] == "ok"


async def test_a_large_tree_answers_from_live_text_while_it_is_indexed(connect, tmp_path):
    filler = {f"filler/{n // 100}/part_{n}.py": f"def part_{n}():\n    return {n}\n" for n in range(2200)}
    async with connect(service(tmp_path, filler), backends=WORDS_ONLY) as gateway:
        first = await ask_once(gateway, "removing expired cookies")
        state, detail = report(first)
        assert state == "indexing" and "of 2,209 files" in detail and not first["complete"]
        assert "web/cookies.py" in paths(first)
        await until(lambda: _is_ok(gateway))
        assert (await lead(gateway, "part 2100"))[0] == ("filler/21/part_2100.py", "part_2100", 1)


@pytest.mark.parametrize("damage", ["garbage", "blobs", "deleted while open"])
async def test_a_damaged_cache_is_rebuilt(connect, tmp_path, cache_dir, damage):
    root = service(tmp_path)
    async with connect(root, backends=WORDS_ONLY) as gateway:
        before = await lead(gateway, "expired cookies")
        if damage == "deleted while open":
            with sqlite3.connect(cache_dir / STORE) as db:
                db.execute("DELETE FROM blobs")
            db.close()
            assert await lead(gateway, "expired cookies") == before
    if damage == "garbage":
        (cache_dir / STORE).write_bytes(b"not a database" * 500)
    elif damage == "blobs":
        with sqlite3.connect(cache_dir / STORE) as db:
            db.execute("UPDATE blobs SET data = substr(data, 1, 9)")
        db.close()
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert await lead(gateway, "expired cookies") == before
        assert report(await ask(gateway, "expired cookies")) == ("ok", "")


async def test_a_cache_that_cannot_be_written_costs_a_warning(connect, tmp_path, cache_dir):
    write_tree(cache_dir, {"semantic": "a file where the folder should be"})
    async with connect(service(tmp_path), backends=WORDS_ONLY) as gateway:
        answer = await ask(gateway, "expired cookies")
        status = (await gateway.call("status")).text
    assert paths(answer)[0] == "web/cookies.py"
    assert report(answer)[0] == "ok" and "cannot be saved" in report(answer)[1] and "cannot be saved" in status


async def test_gateways_that_share_a_cache_agree_with_the_disk(connect, tmp_path):
    root = service(tmp_path)
    async with connect(root, backends=WORDS_ONLY) as one, connect(root, backends=WORDS_ONLY) as two:

        async def check(gateway, word, line):
            assert sorted(await lead(gateway, word)) == sorted((f"f{n}.py", word, line) for n in range(20))

        for line, word in enumerate(("alpha", "beta", "gamma"), 1):
            write_tree(root, {f"f{n}.py": "\n" * (line - 1) + f"def {word}():\n    return {n}\n" for n in range(20)})
            async with anyio.create_task_group() as tasks:
                for gateway in (one, two) * 4:
                    tasks.start_soon(check, gateway, word, line)


async def test_a_file_that_someone_else_put_in_the_cache_is_kept(connect, tmp_path, cache_dir):
    write_tree(cache_dir, {STORE: "my own notes"})
    async with connect(service(tmp_path), backends=WORDS_ONLY) as gateway:
        assert paths(await ask(gateway, "expired cookies"))[0] == "web/cookies.py"
    assert (cache_dir / STORE).read_text() == "my own notes"
