"""lgrep's tools on a folder. None is preceded by an index call unless that is what it tests."""

import os
import shutil
from functools import partial

import pytest

from grepmux.api import Call
from grepmux_symbols.lgrep import housekeeping
from tests.index.rig import modules
from tests.plugins.symbols.lgrep.client import ids, lgrep
from tests.support.trees import git_repo, write_tree

GATE = '''class Gate:
    """Lets guests in."""

    @audited
    def enter(self, guest):
        return verify(guest)

class Hatch:
    def enter(self):
        pass

def verify(guest):
    return guest.verify
'''
SUM = "class Sum {\n  int of(int a) { return a; }\n  int of(int a, int b) { return a + b; }\n}\n"
FILES = {"src/gate.py": GATE, "src/Sum.java": SUM, "notes.txt": "Verify\f all\n", "tests/test_gate.py": "verify(1)\n"}


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "r", FILES)


async def test_an_outline(root, connect):
    async with lgrep(connect, root) as call:
        outline = await call("get_file_outline", path=str(root / "src/gate.py"), repo_root=str(root))
        absolute = await call("get_file_outline", path="src/Sum.java")
        assert "no grammar" in (await call("get_file_outline", path="notes.txt"))["warning"]
        assert "get_repo_outline" in (await call("get_file_outline", path="src", fails=True))["error"]
        body = await call("get_symbol", symbol_id=absolute["symbols"][2]["id"])
    assert (outline["file_path"], outline["symbol_count"]) == (str(root / "src/gate.py"), 5)
    assert outline["symbols"][0]["docstring"] == "Lets guests in."
    enter = outline["symbols"][1]
    assert "audited" in enter.pop("decorators")[0]
    assert GATE[enter.pop("start_byte") : enter.pop("end_byte")].endswith("guest):\n        return verify(guest)")
    assert enter == {
        "id": "src/gate.py:method:Gate.enter",
        "name": "enter",
        "kind": "method",
        "parent": "Gate",
        "start_line": 5,
        "end_line": 6,
        "docstring": None,
    }
    file = root / "src/Sum.java"
    assert ids(absolute["symbols"]) == [f"{file}:class:Sum", f"{file}:method:Sum.of", f"{file}:method:Sum.of@44"]
    assert body["symbol"]["source"] == "int of(int a, int b) { return a + b; }"
    assert outline["_meta"]["tool"] == "get_file_outline" and outline["_meta"]["timing_ms"] > 0


async def test_both_forms_of_an_id_and_unknown_ones(root, connect):
    async with lgrep(connect, root) as call:
        asked = ["src/gate.py:method:Hatch.enter", "src/gate.py:method:enter", "src/gate.py:function:verfy", "junk"]
        long, short, misspelt, junk = (await call("get_symbols", symbol_ids=asked))["symbols"]
        assert "Did you mean 'verify'?" in (await call("get_symbol", symbol_id=asked[2]))["error"]
        below = await call("get_symbol", symbol_id="gate.py:class:Hatch", path="src")
    assert (long["source"], long["file_path"]) == ("def enter(self):\n        pass", "src/gate.py")
    assert (short["id"], short["other_candidates"]) == ("src/gate.py:method:Gate.enter", [asked[0]])
    assert [(item["id"], item["error"]) for item in (misspelt, junk)] == [
        (asked[2], "not_found"),
        ("junk", "not_found"),
    ]
    assert below["symbol"]["start_line"] == 8


async def test_an_id_gives_the_current_body_or_says_it_cannot(root, connect):
    async with lgrep(connect, root) as call:
        await call("index_symbols_folder")
        write_tree(root, {"src/gate.py": "# é🙂\n\n" + GATE.replace("guest.verify", "guest.VERIFY")})
        symbol = (await call("get_symbol", symbol_id="src/gate.py:function:verify"))["symbol"]
        assert symbol["source"] == "def verify(guest):\n    return guest.VERIFY"
        write_tree(root, {"src/Sum.java": "// moved\n" + SUM})
        assert "a + b" in (await call("get_symbol", symbol_id="src/Sum.java:method:Sum.of@44"))["symbol"]["source"]
        write_tree(root, {"src/Sum.java": SUM.replace("{\n", "{\n  int of() { return 0; }\n", 1)})
        assert "Their ids now" in (await call("get_symbol", symbol_id="src/Sum.java:method:Sum.of@44"))["error"]


async def test_every_id_that_is_given_out_resolves(tmp_path, connect):
    names = ["a b.py", "c:def:e.py", "line\nbreak.py", "-dash.py", os.fsdecode(b"caf\xe9.py")]
    files = dict.fromkeys(names, "def odd(): pass\n") | {
        "nest.py": "class A:\n    class B:\n        def odd(self): ...\n    def odd(self): ...\ndef odd(): ...\n",
        "run.sh": "ns::odd() { :; }\n",
        "bin/tool": "#!/usr/bin/env python3\ndef odd(): pass\n",
    }
    root = write_tree(tmp_path / "r", files)
    (root / "loop").symlink_to("loop")
    async with lgrep(connect, root) as call:
        found = (await call("search_symbols", query="odd"))["results"]
        fetched = (await call("get_symbols", symbol_ids=ids(found)))["symbols"]
        assert (await call("get_repo_outline"))["total_files"] == len(files)
    assert len(found) == 10
    assert [(item["id"], item.get("start_byte")) for item in fetched] == [
        (item["id"], item["start_byte"]) for item in found
    ]


async def test_search_symbols_ranks_filters_and_states_its_cut(tmp_path, connect):
    files = {"a.py": "def reload(): ...\ndef loader(): ...\n", "tests/t.py": "def load(): ...\n"}
    root = write_tree(tmp_path / "r", files | {"z.go": "package z\ntype Load struct{}\n", **modules(700)})
    async with lgrep(connect, root) as call:
        found = await call("search_symbols", query="LOAD")
        assert [symbol["name"] for symbol in found["results"]] == ["Load", "load", "loader", "reload"]
        assert (found["total_matches"], "warning" in found) == (4, False)
        (struct,) = (await call("search_symbols", query="load", kind="class"))["results"]
        assert (await call("get_symbol", symbol_id="z.go:class:Load"))["symbol"]["id"] == struct["id"]
        assert ids((await call("search_symbols", query="load", path="tests"))["results"]) == ["t.py:function:load"]
        assert "Did you mean 'class'?" in (await call("search_symbols", query="x", kind="klass", fails=True))["error"]
        assert (await call("search_symbols", query="work_699"))["total_matches"] == 1
        assert (await call("index_symbols_folder"))["files_indexed"] == 703
        many = await call("search_symbols", query="work_", limit=3)
        assert (many["total_matches"], many["warning"][:14]) == (3, "697 more match")


async def test_search_references(root, connect):
    async with lgrep(connect, root) as call:
        found = await call("search_references", query="VERIFY")
        tests = await call("search_references", query="verify", usage_filter="tests_only")
        calls = await call("search_references", query="verify", kind="call", limit=1)
    start = GATE.index("verify(guest)")
    assert found["results"][0] == {
        "id": f"src/gate.py:occurrence:verify:{start}",
        "name": "verify",
        "file_path": "src/gate.py",
        "start_byte": start,
        "end_byte": start + 6,
        "line_number": 6,
        "line_text": "        return verify(guest)",
        "kind": "call",
        "enclosing_symbol_id": "src/gate.py:method:Gate.enter",
        "is_test_file": False,
        "is_stale": False,
    }
    assert [(use["kind"], use["is_test_file"]) for use in found["results"][1:]] == [
        ("attribute", False),
        ("call", True),
    ]
    counts = ["total_matches", "production_matches", "test_matches", "returned_production", "returned_tests"]
    assert [[reply[key] for key in counts] for reply in (found, tests, calls)] == [
        [3, 2, 1, 2, 1],
        [1, 2, 1, 0, 1],
        [2, 1, 1, 1, 0],
    ]
    assert (found["candidate_names"], found["stale_file_count"]) == (["verify"], 0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", 'def tick():\n    """Calls\n    tick."""  # tick\nrun("é tick", tick)\n'),
        ("a.ts", "function tick() {}\n/* it's a\n tick */ // tick\nrun('é tick', tick);\n"),
        ("a.go", 'package a\nfunc tick() { _ = `\ntick`; _ = \'"\' }\nvar _ = run("é tick", tick)\n'),
        ("a.rs", "fn tick() {}\n// tick\n\nfn f<'a>() { run(\"é tick\", tick); g::<'a>() }\n"),
    ],
)
async def test_a_bare_name_is_a_reference_but_not_in_a_comment_or_string(tmp_path, connect, name, text):
    async with lgrep(connect, write_tree(tmp_path / "r", {name: text})) as call:
        (use,) = (await call("search_references", query="tick"))["results"]
    assert (use["kind"], use["line_number"], use["start_byte"]) == ("reference", 4, text.encode().rindex(b"tick"))


async def test_search_text(root, connect):
    write_tree(root, {"min.js": "x();" * 50_000 + "a.b(--needle" + "y();" * 50_000})
    async with lgrep(connect, root) as call:
        found = await call("search_text", query="verify", max_results=2)
        exact = await call("search_text", query="Verify", case_sensitive=True)
        (long,) = (await call("search_text", query="a.b(--needle"))["results"]
        for bad in ("", "a\nb", "x" * 200_000):
            assert "query" in (await call("search_text", query=bad, fails=True))["error"]
    assert [(line["file_path"], line["line_number"]) for line in found["results"]] == [
        ("notes.txt", 1),
        ("src/gate.py", 6),
    ]
    assert (found["max_results"], found["error"], found["warning"][:12]) == (2, "", "3 more lines")
    assert exact["results"] == [{"file_path": "notes.txt", "line_number": 1, "line": "Verify\f all"}]
    assert "a.b(--needle" in long["line"] and len(long["line"]) < 210


async def test_trees_obey_every_ignore_file_and_state_their_cap(tmp_path, connect):
    root = git_repo(tmp_path / "r", {".lgrepignore": "gen/\n", "src/.gitignore": "out.py\n"})
    write_tree(root, dict.fromkeys(["gen/a.py", "src/out.py", "src/a.py", "build/b.py"], "def f(): return f\n"))
    async with lgrep(connect, root) as call:
        assert (await call("get_file_tree"))["files"] == [".lgrepignore", "build/b.py", "src/.gitignore", "src/a.py"]
        capped = await call("get_file_tree", path="src", max_files=1)
        assert (capped["files"], capped["total_files"], capped["warning"][:11]) == ([".gitignore"], 2, "1 file more")
        for tool in ("search_text", "search_references", "search_symbols"):
            assert [hit["file_path"] for hit in (await call(tool, query="f"))["results"]] == ["build/b.py", "src/a.py"]
        outline = await call("get_repo_outline", max_files=1)
    assert [file["file_path"] for file in outline["files"]] == [str(root / "build/b.py")]
    assert (outline["repo_path"], outline["total_symbols"], outline["warning"][:11]) == (str(root), 1, "1 file more")


async def test_long_replies_are_cut_by_whole_items(tmp_path, connect):
    big = "class Big:\n" + "".join(f"    def m{number}(self): pass\n" for number in range(300))
    root = write_tree(tmp_path / "r", {"big.py": big, **modules(60)})
    async with lgrep(connect, root, max_result_chars=2000) as call:
        outline = await call("get_file_outline", path="big.py")
        assert len(outline["symbols"]) + outline["omitted"] == outline["symbol_count"] == 301
        whole = await call("get_repo_outline")
        assert (whole["truncated"], whole["total_symbols"], whole["files"][0]["truncated"]) == (True, 361, True)
        symbol = (await call("get_symbol", symbol_id="big.py:class:Big"))["symbol"]
        assert symbol["truncated"] and symbol["source"].endswith("pass\n") and big.startswith(symbol["source"])


async def test_nothing_outside_the_roots_is_served(root, connect, tmp_path):
    outside = write_tree(tmp_path / "outside", {"secret.py": "def hidden(): return 'classified'\n"})
    (root / "shared").symlink_to(outside)
    async with lgrep(connect, root) as call:
        for path in (str(outside), "shared", "../outside"):
            assert "outside" in (await call("search_symbols", query="hidden", path=path, fails=True))["error"]
            await call("get_file_outline", path=f"{path}/secret.py", fails=True)
            await call("get_file_outline", path=f"{path}/secret.py", repo_root=str(root), fails=True)
            await call("get_symbol", symbol_id=f"{path}/secret.py:function:hidden", fails=True)
        assert "does not exist" in (await call("get_file_tree", path="nowhere", fails=True))["error"]


async def test_indexing_counts_changes_since_the_last_call(root, connect):
    keys = ["files_indexed", "files_skipped", "files_deleted", "symbols_indexed"]
    async with lgrep(connect, root) as call:
        first = await call("index_symbols_folder", max_files=1)
        (root / "src/Sum.java").unlink()
        write_tree(root, {"tests/test_gate.py": "def test(): pass\n", "blob.py": b"\0\1" * 20})
        second, full = await call("index_symbols_folder"), await call("index_symbols_folder", incremental=False)
    assert [[reply[key] for key in keys] for reply in (first, second, full)] == [
        [3, 0, 0, 8],
        [1, 1, 1, 6],
        [2, 0, 0, 6],
    ]
    assert first["repo_path"] == str(root) and first["occurrences_indexed"] > second["occurrences_indexed"] > 0
    assert second["warning"] == "left out: 1 file binary"


async def test_deleting_has_to_be_allowed_and_never_works_over_http(root, connect, tmp_path, monkeypatch):
    gone = write_tree(tmp_path / "gone", modules(2))
    async with lgrep(connect, gone) as call:
        await call("index_symbols_folder")
        assert "allow_delete" in (await call("invalidate_cache"))["refused_reason"]
        assert (await call("prune_symbols", dry_run=False))["dry_run"]
    shutil.rmtree(gone)
    monkeypatch.setenv("LGREP_ALLOW_DESTRUCTIVE_MCP", "1")
    async with lgrep(connect, root) as call:
        await call("index_symbols_folder")
        with monkeypatch.context() as patch:
            patch.setattr(housekeeping, "current_call", partial(Call, "http"))
            assert (await call("invalidate_cache"))["status"] == "refused"
            refused = await call("prune_symbols", dry_run=False)
            assert (refused["dry_run"], refused["deleted_files"], "HTTP" in refused["refused_reason"]) == (
                True,
                0,
                True,
            )
        (stale,) = (await call("prune_symbols"))["stale_indexes"]
        assert (stale["repo_path"], stale["reason"]) == (str(gone), "the folder is gone")
        pruned = await call("prune_symbols", dry_run=False)
        assert (pruned["deleted_files"], pruned["reclaimed_bytes"], pruned["refused_reason"]) == (1, stale["bytes"], "")
        assert (await call("prune_symbols"))["stale_indexes"] == []
        assert [(await call("invalidate_cache"))["status"] for _ in range(2)] == ["deleted", "not_found"]
        assert (await call("search_symbols", query="verify"))["total_matches"] == 1
