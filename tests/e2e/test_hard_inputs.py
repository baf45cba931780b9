"""Files and queries that broke other code-search servers, through every local engine alike.

The other kinds have their own tests: protocol and processes in test_stdio.py, a shared cache in test_soak.py, and
configuration, paging, plugin schemas and checkouts beside their code.
"""

import os
import sys

import anyio
import pytest

from tests.support import engines
from tests.support.results import lines_in_text, lines_of, paths_of, states_of
from tests.support.trees import git, git_repo, write_tree

BACKENDS = {"ripgrep": {}, "symbols": {}, "semantic": {"embedder": "none"}}
program = engines.program


@pytest.fixture
def serve(connect, program):
    return lambda root: connect(root, backends=BACKENDS)


async def files_by_engine(gateway, name, **arguments):
    """The files in which each way of asking finds the function `name`."""
    calls = {
        "literal": ("search", {"query": name, "mode": "literal"}),
        "regex": ("search", {"query": rf"\b{name}\b", "mode": "regex"}),
        "semantic": ("search", {"query": name, "mode": "semantic"}),
        "symbol": ("symbol", {"name": name, "show": "definitions"}),
    }
    found = {}
    for engine, (tool, own) in calls.items():
        found[engine] = sorted(
            {path for page in await gateway.pages(tool, **own, **arguments) for path in paths_of(page)}
        )
    return found


def everywhere(*paths):
    return dict.fromkeys(("literal", "regex", "semantic", "symbol"), sorted(paths))


async def test_status_names_the_program(serve, program, tmp_path):
    async with serve(write_tree(tmp_path / "r", {})) as gateway:
        assert {"rg": "ok | ripgrep 1", "git": "ok | git grep -P"}[program] in (await gateway.call("status")).text


async def test_a_branch_switch_shows_at_once(serve, tmp_path):
    root = git_repo(tmp_path / "r", {"m.py": "def alpha():\n    pass\n"})
    git(root, "checkout", "-qb", "side")
    (root / "m.py").write_text("\n\n\ndef omega():\n    pass\n")
    git(root, "commit", "-qam", "Side")
    git(root, "checkout", "-q", "main")
    async with serve(root) as gateway:
        assert await files_by_engine(gateway, "alpha") == everywhere("m.py")
        git(root, "checkout", "-q", "side")
        assert lines_of(await gateway.pages("symbol", name="omega")) == [("m.py", 4)]
        assert await files_by_engine(gateway, "alpha") == everywhere()


async def test_a_rewrite_of_the_same_size_shows_at_once(serve, tmp_path):
    root = write_tree(tmp_path / "r", {})
    async with serve(root) as gateway:
        for number in range(5):
            (root / "m.py").write_text(f"def f():\n    return {number}\n")
            assert (await gateway.call("read", target="m.py#f")).text.endswith(f"return {number}")


@pytest.mark.parametrize("make", [git_repo, write_tree])
async def test_ignore_rules(serve, tmp_path, make):
    code = "def needle():\n    pass\n"
    rules = {".gitignore": "addons/*\n!addons/mine\n/out/\n", "src/.gitignore": "gen.py\n"}
    paths = ["addons/mine/a.py", "addons/other/a.py", "out/a.py", "src/out/a.py", "src/gen.py", ".github/a.py"]
    async with serve(make(tmp_path / "r", rules | dict.fromkeys(paths, code))) as gateway:
        assert await files_by_engine(gateway, "needle") == everywhere(
            "addons/mine/a.py", "src/out/a.py", ".github/a.py"
        )
        assert await files_by_engine(gateway, "needle", path="addons/") == everywhere("addons/mine/a.py")
        assert sorted(paths_of((await gateway.pages("search", query="needle", ignored=True))[0])) == sorted(paths)
        assert "ignored=true" in (await gateway.call("search", query="needle", path="out")).text


async def test_no_searchable_file_is_a_warning(serve, tmp_path):
    async with serve(git_repo(tmp_path / "r", {".gitignore": "*\n", "a.py": "needle\n"})) as gateway:
        assert "warning: no file is searchable" in (await gateway.call("search", query="needle")).text


async def test_a_nested_worktree_is_another_tree(serve, tmp_path):
    root = git_repo(tmp_path / "r", {"m.py": "def needle():\n    return 'main'\n"})
    git(root, "worktree", "add", "-q", ".claude/worktrees/w1")
    nested = write_tree(root / ".claude/worktrees/w1", {"m.py": "def needle():\n    return 'w1'\n"})
    for tree, body in ((root, "'main'"), (nested, "'w1'")):
        async with serve(tree) as gateway:
            assert await files_by_engine(gateway, "needle") == everywhere("m.py")
            assert body in (await gateway.call("read", target="m.py#needle")).text


async def test_links_and_pipes(serve, tmp_path):
    code = "def needle():\n    pass\n"
    root, outside = write_tree(tmp_path / "r", {"a.py": code}), write_tree(tmp_path / "outside", {"b.py": code})
    for name, target in {"shared": outside, "loop": ".", "dangling": "nowhere", "c.py": outside / "b.py"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.py")
    async with serve(root) as gateway:
        assert await files_by_engine(gateway, "needle") == everywhere("a.py")
        assert "4 links not followed" in (await gateway.call("search", query="needle")).text
        for path in ("shared", "shared/", "shared/b.py", "c.py"):
            assert await files_by_engine(gateway, "needle", path=path) == everywhere()
        assert "shared is a link" in (await gateway.call("search", query="needle", path="shared")).text
        assert all([(await gateway.call("read", target=name)).is_error for name in ("shared/b.py", "c.py", "pipe.py")])


async def test_a_minified_file(serve, tmp_path):
    root = write_tree(tmp_path / "r", {"big.js": "var a=1;" * 320_000 + "needle_min();" + "var b=2;" * 320_000})
    async with serve(root) as gateway:
        (span,) = (await gateway.pages("search", query="needle_min"))[0]["hits"][0]["spans"]
        assert len((await gateway.call("read", target="big.js:1")).text) < 8000
    assert "a=1;needle_min();var b" in span["text"]
    assert len(span["text"]) < 210


async def test_there_is_no_silent_cap(serve, tmp_path):
    files = {f"m{number}.py": "def needle():\n    pass\n" for number in range(700)}
    files["large.py"] = ("# " + "x" * 97 + "\n") * 21_000 + "def needle():\n    pass\n"
    async with serve(write_tree(tmp_path / "r", files)) as gateway:
        assert len(lines_of(await gateway.pages("search", query="needle", limit=1000))) == 701
        with anyio.fail_after(120):
            while not (pages := await gateway.pages("symbol", name="needle", show="definitions", limit=1000))[0][
                "complete"
            ]:
                assert "indexing" in states_of(pages[0]).values() or "timed_out" in states_of(pages[0]).values()
                await anyio.sleep(0.1)
    assert len(lines_of(pages)) == 701


@pytest.mark.parametrize(
    ("encoding", "word"), [("latin-1", "café"), ("cp949", "한글"), ("utf-16", "é🙂"), ("utf-8-sig", "é🙂")]
)
async def test_encodings(serve, tmp_path, encoding, word):
    root = write_tree(
        tmp_path / "r", {"a.py": f"# {word}\ndef needle():\n    return '{word}' + found\n".encode(encoding)}
    )
    async with serve(root) as gateway:
        assert (await gateway.call("read", target="a.py#needle")).text.endswith(f"3:     return '{word}' + found")
        reply = await gateway.call("search", query="found")
        assert reply.text.endswith(f"3: return '{word}' + found  <needle>")
        assert lines_of(await gateway.pages("search", query=word, mode="literal")) == [("a.py", 1), ("a.py", 3)]
        assert await files_by_engine(gateway, "needle") == everywhere("a.py")


async def test_line_ends(serve, tmp_path):
    root = write_tree(
        tmp_path / "r", dict.fromkeys(("a.py", "b.py"), "def f():\r\n    return 41\r\n    return 410\r\n")
    )
    async with serve(root) as gateway:
        for query in ("return 41$", r"^\s+return 41\b"):
            hits = (await gateway.pages("search", query=query))[0]["hits"]
            assert [span["text"] for hit in hits for span in hit["spans"]] == ["    return 41"] * 2
        assert "\r" not in (await gateway.call("read", target="a.py")).text


async def test_odd_file_names(serve, tmp_path):
    names = ["a b.py", "a:1.py", "c:12", "new\nline.py", "-rf.py", "a#b.py", "[x]*.py", "é.py"]
    names += [b"caf\xe9.py"] if sys.platform == "linux" else []
    root = write_tree(tmp_path / "r", {name: f"def needle():\n    return {n}\n" for n, name in enumerate(names)})
    async with serve(root) as gateway:
        found = await files_by_engine(gateway, "needle")
        printed = [place for place, _ in lines_in_text([(await gateway.call("search", query="needle")).text])]
        for targets in (found["literal"], printed, [f"{place}:2-2" for place in printed]):
            bodies = {(await gateway.call("read", target=target)).text.rpartition(" ")[2] for target in targets}
            assert bodies == {str(number) for number in range(len(names))}
    assert found["literal"] == found["regex"] == found["semantic"] == sorted([*found["symbol"], "c:12"])


@pytest.mark.parametrize(
    ("path", "count"),
    [("src", 2), ("src/*.py", 1), ("src/**/*.py", 2), ("*.py", 2), ("src\\a.py", 1), ("*.go", 0), ("*.{go, py}", 2)],
)
async def test_globs(serve, tmp_path, path, count):
    root = write_tree(tmp_path / "r", dict.fromkeys(("src/a.py", "src/x/b.py"), "def needle():\n    pass\n"))
    async with serve(root) as gateway:
        assert await files_by_engine(gateway, "needle", path=path) == everywhere(*["src/a.py", "src/x/b.py"][:count])
        assert len(paths_of((await gateway.pages("list", path=path))[0])) == count
        for tool, arguments in (
            ("search", {"query": "needle"}),
            ("search", {"query": "needle", "mode": "semantic"}),
            ("symbol", {"name": "needle", "show": "definitions"}),
        ):
            assert ("selects no file" in (await gateway.call(tool, path=path, **arguments)).text) == (count == 0)


async def test_a_folder_with_brackets_in_a_glob(serve, tmp_path):
    paths = ("app/[id]/page.tsx", "app/[...rest]/page.tsx", "app/other/page.tsx")
    async with serve(write_tree(tmp_path / "r", dict.fromkeys(paths, "function needle() {}\n"))) as gateway:
        assert await files_by_engine(gateway, "needle", path="app/[id]/*.tsx") == everywhere(paths[0])
        assert await files_by_engine(gateway, "needle", path="**/[...rest]/**") == everywhere(paths[1])


async def test_a_query_stays_text(serve, tmp_path):
    queries = [
        "--dry-run",
        "foo(",
        "a OR",
        "src/net",
        '"',
        "404",
        "=x",
        "$(touch y)",
        "`z`",
        "\\",
        "-e",
        "{",
        "*.py",
        "é" * 3000,
    ]
    async with serve(write_tree(tmp_path / "r", {"a.txt": "".join(f"{query}\n" for query in queries)})) as gateway:
        for number, query in enumerate(queries, 1):
            assert lines_of(await gateway.pages("search", query=query)) == [("a.txt", number)], query
        assert lines_of(await gateway.pages("search", query=404)) == [("a.txt", 6)]


async def test_argument_types(connect, tmp_path):
    root = git_repo(tmp_path / "r", {"a.py": "1\n2\nneedle\n4\n5\n6\n", "b.py": "needle\n", ".gitignore": "b.py"})
    async with connect(root) as gateway:
        expected = await gateway.call("search", query="needle", context=2)
        for arguments in (
            {"context": "2", "ignored": "false", "cursor": None, "backends": '["ripgrep"]'},
            {"context": 2.0, "backends": ["ripgrep"], "path": ["a.py", "b.py"], "mode": "", "repo": "", "cursor": ""},
        ):
            assert await gateway.call("search", query="needle", **arguments) == expected
    assert expected.text.endswith("\n1- 1\n2- 2\n3: needle\n4- 4\n5- 5")


async def test_a_cache_that_cannot_be_written_costs_only_a_warning(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"a.py": "def needle():\n    pass\n"})
    async with connect(root, backends=BACKENDS, env={"GREPMUX_CACHE_DIR": str(root / "a.py/cache")}) as gateway:
        assert await files_by_engine(gateway, "needle") == everywhere("a.py")
        assert "GREPMUX_CACHE_DIR" in (await gateway.call("status")).text
