"""The file set and the scan, with ripgrep and on a machine that has only git."""

import os
import random

import pytest

from tests.support import engines
from tests.support.results import lines_of, paths_of, rg_lines
from tests.support.trees import git, git_repo, write_tree

BACKENDS = {"ripgrep": {}}
WHOLE_PATH = os.environ["PATH"]
program = engines.program
pytestmark = pytest.mark.usefixtures("program")


async def found(gateway, query, **arguments):
    """The lines of a search that must be complete."""
    pages = await gateway.pages("search", query=query, limit=500, **{"mode": "literal"} | arguments)
    assert all(page["complete"] for page in pages), pages[0]["backends"]
    return lines_of(pages)


async def files(gateway, query="needle", **arguments):
    return sorted({path for path, _ in await found(gateway, query, **arguments)})


@pytest.mark.parametrize("index", [(), ("--index-version=4",), ("--split-index",)], ids=["plain", "v4", "split"])
async def test_what_git_tracks_is_searched_though_ignored(connect, tmp_path, index):
    root = git_repo(tmp_path / "r", dict.fromkeys(("lib/money.js", "src/a.js", "src/b.js"), "needle\n"))
    write_tree(root, {".gitignore": "lib/\n", "lib/built.js": "needle\n"})
    git(root, "update-index", *index)
    async with connect(root, backends=BACKENDS) as gateway:
        assert await files(gateway) == ["lib/money.js", "src/a.js", "src/b.js"]
        assert await files(gateway, path="lib/") == await files(gateway, "ne+dle.?", mode="regex", path="lib/")
        write_tree(root, {"src/.ignore": "a.js\n"})
        git(root, "add", "-f", "lib/built.js")
        git(root, "rm", "-q", "--cached", "lib/money.js")
        assert await files(gateway) == ["lib/built.js", "src/a.js", "src/b.js"]
        (root / "src/.ignore").write_text("b.js\n")
        assert await files(gateway) == ["lib/built.js", "src/a.js", "src/b.js"]
        assert "lib/built.js" in paths_of((await gateway.pages("list", path="**"))[0])


async def test_a_tracked_name_that_now_leads_through_a_link_is_not_followed(connect, tmp_path):
    root = git_repo(tmp_path / "r", {"lib/a.js": "hay\n"})
    (root / "lib").rename(tmp_path / "outside")
    (root / "lib").symlink_to(write_tree(tmp_path / "outside", {"a.js": "needle\n"}))
    async with connect(root, backends=BACKENDS) as gateway:
        assert await files(gateway) == []


async def test_an_ignore_file_with_a_bom_keeps_its_first_rule(connect, tmp_path):
    root = git_repo(tmp_path / "r", {".gitignore": "\ufeffout/\r\n*.log\r\n", "a.py": "needle\n"})
    write_tree(root, {"sub/.gitignore": "\ufeff!kept.log\n"})
    write_tree(root, dict.fromkeys(("out/b.py", "c.log", "sub/kept.log"), "needle\n"))
    async with connect(root, backends=BACKENDS) as gateway:
        assert await files(gateway) == ["a.py", "sub/kept.log"]


async def test_rules_that_count_on_git_do_not_hide_an_unpacked_archive(connect, tmp_path):
    root = write_tree(tmp_path / "r", {".gitignore": "/*\n!/debian/\n", "kernel/a.c": "needle\n"})
    async with connect(root, backends=BACKENDS) as gateway:
        assert await files(gateway) == ["kernel/a.c"]


@pytest.mark.parametrize("kind", ["--no-sparse-index", "--sparse-index"])
async def test_a_sparse_checkout_is_not_complete(connect, tmp_path, kind):
    root = git_repo(tmp_path / "r", dict.fromkeys(("here/a.py", "away/b.py", "away/c.py"), "needle\n"))
    git(root, "sparse-checkout", "set", "--cone", kind, "here")
    async with connect(root, backends=BACKENDS) as gateway:
        (page,) = await gateway.pages("search", query="needle")
        assert (paths_of(page), page["complete"], page["skipped"]) == (["here/a.py"], False, {"not checked out": 2})
        assert "lacks 2 of the tracked files" in (await gateway.call("search", query="absent")).text
        assert "PARTIAL" in (await gateway.call("list", path="**")).text
        assert await files(gateway, path="here/") == ["here/a.py"]


async def test_submodules_and_nested_clones(connect, tmp_path):
    root = git_repo(tmp_path / "r", {".gitignore": "*.txt\n", "a.py": "needle\n"})
    git_repo(root / "clone", {"b.txt": "needle\n", "deep/c.py": "needle\n"})
    git(root, "add", "--no-warn-embedded-repo", git_repo(root / "lib", {"gen/a.py": "needle\n"}))
    write_tree(root / "lib", {".gitignore": "gen\n"})
    async with connect(root, backends=BACKENDS) as gateway:
        assert await files(gateway) == ["a.py", "clone/b.txt", "clone/deep/c.py", "lib/gen/a.py"]
        (root / "lib").rename(tmp_path / "away")
        (root / "lib").mkdir()
        text = (await gateway.call("search", query="needle")).text
    assert "PARTIAL" in text
    assert "1 submodule is not checked out (lib/" in text


async def test_a_folder_that_cannot_be_read_is_named(connect, tmp_path, monkeypatch):
    root = write_tree(tmp_path / "r", {"src/a.py": "needle\n"})
    # Permissions do not stop the superuser, but a path that is too long stops everyone.
    monkeypatch.chdir(root)
    for _ in range(20):
        os.mkdir("d" * 250)
        os.chdir("d" * 250)
    os.chdir(root)
    async with connect(root, backends=BACKENDS) as gateway:
        for tool, arguments in (("search", {"query": "needle"}), ("search", {"query": "need.e"}), ("list", {})):
            header = (await gateway.call(tool, **arguments)).text.partition("\n")[0]
            assert "PARTIAL" in header
            assert header.count("could not read 1 of the files (ddd") == 1
        assert await files(gateway, path="src/") == ["src/a.py"]


async def test_a_large_binary_file_is_not_read_to_its_end(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"a.py": "needle\n", "disk.img": b""})
    os.truncate(root / "disk.img", 1 << 30)
    async with connect(root, backends=BACKENDS) as gateway:
        assert await files(gateway, r"\w{6}", mode="regex") == ["a.py"]


async def test_a_nul_hides_no_line_of_a_source_file(connect, tmp_path):
    late = "needle\n" + "hay\n" * 30_000 + "\0\nneedle\n"
    video = random.Random(1).randbytes(4000) + b"\nneedle\n"
    tree = {"key.ts": 'const key = "a\0b"; // needle\nneedle\n', "late": late, "clip.ts": video, "a.bin": b"\0needle"}
    async with connect(write_tree(tmp_path / "r", tree), backends=BACKENDS) as gateway:
        assert await found(gateway, "needle") == [("key.ts", 1), ("key.ts", 2), ("late", 1), ("late", 30_003)]
        assert await found(gateway, "const.*needle", mode="regex") == [("key.ts", 1)]
        assert (await gateway.pages("search", query="absent"))[0]["skipped"] == {"binary": 2}


@pytest.mark.parametrize("padding", [0, 320])
async def test_whatever_read_shows_search_finds(connect, tmp_path, padding):
    words = {"gbk": "用户登录失败", "latin-1": "café", "cp932": "設定を読む", "utf-16": "é🙂", "utf-8-sig": "Größe"}
    words |= {"utf-32": "übermäßig", "cp1251": "привет мир"}
    tree = {f"{codec}.py": f"start = 1\n# {word} end\n".encode(codec) for codec, word in words.items()}
    root = write_tree(tmp_path / "r", tree | {f"hay/{number}.py": "hay\n" for number in range(padding)})
    async with connect(root, backends=BACKENDS) as gateway:
        for codec, word in words.items():
            assert word in (await gateway.call("read", target=f"{codec}.py")).text
            (page,) = await gateway.pages("search", query=word, mode="literal")
            assert [(hit["path"], hit["spans"][0]["text"]) for hit in page["hits"]] == [
                (f"{codec}.py", f"# {word} end")
            ]
        for query in ("^start", r"^# [\w🙂 ]+ end$", r"^#\s.+\w$"):
            assert await files(gateway, query, mode="regex") == sorted(tree), query


async def test_a_file_that_is_too_much_for_pcre2_costs_only_its_own_hits(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"long.txt": "a" * 400_000 + "!b\n", "short.txt": "aab\n"})
    async with connect(root, backends=BACKENDS) as gateway:
        reply = await gateway.call("search", query="^(?=a)(a|aa)+b", mode="regex")
    header = reply.text.partition("\n")[0]
    assert all(part in header for part in ("PARTIAL", "long.txt", "PCRE2")), header
    assert "1: aab" in reply.text


@pytest.mark.parametrize(
    "pattern", [r"\<need", r"a\/b", r"[a-z&&[^n]]eedle", r"(?x) nee dle  # word", r"(?<!\s)needle", r"[[:alpha:]]{6}"]
)
async def test_one_dialect_on_every_program(connect, tmp_path, pattern):
    root = write_tree(tmp_path / "r", {"a.txt": "ééééééé\nneedle a/b weedle\n"})
    async with connect(root, backends=BACKENDS) as gateway:
        assert await found(gateway, pattern, mode="regex") == [("a.txt", 2)]


@pytest.mark.parametrize("layout", ["clones", "folders", "packages"])
async def test_many_roots_keep_their_own_rules(connect, tmp_path, layout):
    top = tmp_path / "all"
    if layout == "packages":
        git_repo(top, {".gitignore": "/r1/deep/c.py\n"})
    roots = []
    for number in range(4):
        rules = {".gitignore": "/a.py\n" if number % 2 else "deep/b.py\n"}
        roots.append((git_repo if layout == "clones" else write_tree)(top / f"r{number}", rules))
        write_tree(roots[-1], dict.fromkeys(("a.py", "deep/b.py", "deep/c.py"), "needle\n" * 60))
    async with connect(*roots, roots[0] / "deep", backends=BACKENDS) as gateway:
        pages = await gateway.pages("search", query="needle", output="files")
        lines = await found(gateway, "needle", path="deep/")
    hits = [hit for page in pages for hit in page["hits"]]
    by_root = {root.name: sorted(hit["path"] for hit in hits if hit["repo"] == root.name) for root in roots}
    assert by_root["r0"] == by_root["r2"] == ["a.py", "deep/c.py"]
    assert by_root["r1"] == (["deep/b.py"] if layout == "packages" else ["deep/b.py", "deep/c.py"])
    assert by_root["r3"] == ["deep/b.py", "deep/c.py"]
    assert len(lines) == 60 * (5 if layout == "packages" else 6)


async def test_random_ignore_rules_give_the_union_of_rg_and_git_grep(connect, tmp_path, monkeypatch):
    rng = random.Random(3)
    rules = ["a", "b/", "/c", "*.py", "!*.py", "!b", "a/*", "!a/b/", "**/c/*.js", "b/**", "x.*", "!x.js", "*", "!*/"]
    paths = [
        f"{one}{two}x.{ending}" for one in ("", "a/", "b/", "c/") for two in ("", "b/", "c/") for ending in ("py", "js")
    ]
    root = git_repo(tmp_path / "r", dict.fromkeys(rng.sample(paths, 4), "needle\n"))
    write_tree(root, dict.fromkeys(paths, "needle\n"))
    tracked = {(path, 1) for path in git(root, "grep", "-l", "needle").split()}
    async with connect(root, backends=BACKENDS) as gateway:
        for _ in range(25):
            file = rng.choice(("", "a/", "b/")) + rng.choice((".gitignore", ".gitignore", ".ignore"))
            (root / file).write_text("\n".join(rng.sample(rules, 3)))
            with monkeypatch.context() as patch:
                patch.setenv("PATH", WHOLE_PATH)
                expected = sorted(tracked.union(rg_lines(root, "needle")))
            assert await found(gateway, "needle") == expected
