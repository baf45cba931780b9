import json

import pytest

from tests.support.trees import write_tree

MAIN = """\
from app.util import helper

class Job:
    def __init__(self):
        self.size = helper(0)

    @retry
    def run(self):
        return helper(self.run()) + helper(len("é"))  # helper twice

def run():
    # see helper
    return map(helper, [])
"""
FILES = {
    "app/main.py": MAIN,
    "app/util.py": "def helper(n):\n    return n and helper(n - 1)\n\ndef Helper_two(): pass\n",
    "lib/pool.rs": "pub struct Pool;\nimpl Pool {\n    fn take(&self) { helper(); }\n}\n",
    "lib/types.d.ts": "declare function helper(): void;\n",
    ".hidden/tool.py": "def helper(): pass\n",
    "out/built.py": "def helper(): pass\n",
    ".gitignore": "/out/\n",
    ".git/HEAD": "ref: refs/heads/main\n",
    "notes.md": "helper\n",
    "blob.py": b"\0\1\2" * 20,
}


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "shop", FILES)


@pytest.fixture
async def gateway(root, connect):
    async with connect(root, backends={"symbols": {}}) as gateway:
        yield gateway


async def ask(gateway, tool, **arguments):
    reply = await gateway.call(f"symbols_{tool}", **arguments)
    assert not reply.is_error, reply.text
    return reply.json()


async def test_outline_tiers(gateway):
    assert await ask(gateway, "outline", file="app/main.py", detail=0) == [
        {"kind": "class", "name": "Job", "line": 3},
        {"kind": "function", "name": "__init__", "parent": "Job", "line": 4},
        {"kind": "property", "name": "size", "parent": "Job", "line": 5},
        {"kind": "function", "name": "run", "parent": "Job", "line": 8},
        {"kind": "function", "name": "run", "line": 11},
    ]
    usual = {"id": "python:app/main.py#run@8", "kind": "function", "name": "run", "parent": "Job", "line": 8, "col": 9}
    usual["signature"] = "def run(self):"
    assert (await ask(gateway, "outline", file="app/main.py"))[3] == usual
    data = MAIN.encode()
    span = {"start_byte": data.index(b"@retry"), "end_byte": data.index(b"  # helper twice")}
    full = {**usual, **span, "is_definition": True, "file": "app/main.py"}
    assert (await ask(gateway, "outline", file="app/main.py", detail=2))[3] == full


@pytest.mark.parametrize(
    ("file", "kind", "names"),
    [
        ("app/main.py", "struct", ["Job"]),
        ("app/main.py", "function", ["__init__", "run", "run"]),
        ("app/main.py", "method", ["__init__", "run"]),
        ("lib/pool.rs", "class", ["Pool"]),
        ("lib/pool.rs", "function", []),
    ],
)
async def test_kind_filters(gateway, file, kind, names):
    assert [found["name"] for found in await ask(gateway, "outline", file=file, kind=kind)] == names


async def test_symbols(gateway):
    async def ids(**arguments):
        return [found["id"] for found in await ask(gateway, "symbols", **arguments) if "id" in found]

    assert await ids(dir=".", name="HELPER") == ["python:app/util.py#helper@1"]
    assert await ids(dir="app", name="two", nameContains=True) == ["python:app/util.py#Helper_two@4"]
    assert await ids(dir="lib") == ["rust:lib/pool.rs#Pool@1", "rust:lib/pool.rs#take@3"]
    assert await ids(dir=".hidden") == ["python:.hidden/tool.py#helper@1"]
    assert await ids(dir="lib/types.d.ts") == ["typescript:lib/types.d.ts#helper@1"]
    (call,) = await ask(gateway, "symbols", dir="lib", name="helper", refs=True)
    assert (call["kind"], call["is_definition"], call["line"], call["col"]) == ("call", False, 3, 22)
    assert FILES["lib/pool.rs"][call["start_byte"] : call["end_byte"]] == "helper"


async def test_source(gateway, root):
    method = MAIN[MAIN.index("@retry") : MAIN.index("  # helper twice")]
    exact = {"id": "python:app/main.py#run@8", "source": method}
    assert await ask(gateway, "source", id="python:app/main.py#run@8") == exact
    assert await ask(gateway, "source", id="cobol:app/main.py#run@8") == exact
    assert await ask(gateway, "source", file=str(root / "app/main.py"), name="Job.run") == exact
    unsure = {**exact, "other_candidates": ["python:app/main.py#run@11"]}
    assert await ask(gateway, "source", id="python:app/main.py#run@99") == unsure
    assert await ask(gateway, "source", id="app/main.py#run") == unsure
    assert await ask(gateway, "source", file="app/main.py", name="run") == unsure


async def test_source_is_current_after_an_edit(gateway, root):
    await ask(gateway, "source", id="python:app/util.py#helper@1")
    (root / "app/util.py").write_text("# 🙂\n\ndef helper(): return 2\n", "utf-8")
    current = {"id": "python:app/util.py#helper@3", "source": "def helper(): return 2"}
    assert await ask(gateway, "source", id="python:app/util.py#helper@1") == current


@pytest.mark.parametrize("name", ["a b.js", "c#/a.js", "a:b.js", "-a.js", "a@1.js", "new\nline.js"])
async def test_ids_of_odd_names_come_back(gateway, root, name):
    write_tree(root, {name: "class A { #secret() {} }\n"})
    (found,) = await ask(gateway, "symbols", dir=".", name="#secret")
    assert (await ask(gateway, "source", id=found["id"]))["source"] == "#secret() {}"


@pytest.mark.parametrize("codec", ["latin-1", "utf-16", "utf-8-sig"])
async def test_encodings_and_crlf(gateway, root, codec):
    write_tree(root, {"old.py": "# café\r\ndef latin_fn():\r\n    return go('é')\r\n".encode(codec)})
    assert (await ask(gateway, "source", file="old.py", name="latin_fn"))[
        "source"
    ] == "def latin_fn():\r\n    return go('é')"
    (site,) = await ask(gateway, "callers", name="go")
    assert (site["line"], site["in_function"], site["text"]) == (3, "latin_fn", "return go('é')")


async def test_check(gateway, root):
    assert await ask(gateway, "check", file="app/main.py") == []
    write_tree(root, {"bad.c": "int a = 1\nint b;\n", "bad.py": "def f():\n    return ) " + "(x" * 80 + "\n"})
    missing = {"kind": "missing", "line": 1, "col": 10, "start_byte": 9, "end_byte": 9, "text": ";"}
    assert await ask(gateway, "check", file="bad.c") == [missing]
    errors = await ask(gateway, "check", file="bad.py")
    assert {error["kind"] for error in errors} == {"error"}
    assert max(len(error["text"]) for error in errors) == 60


async def test_callers(gateway):
    sites = await ask(gateway, "callers", name="helper")
    assert [(site["file"], site["line"], site["col"], site.get("in_function"), site["source"]) for site in sites] == [
        ("app/main.py", 5, 21, "Job::__init__", "structural"),
        ("app/main.py", 9, 16, "Job::run", "structural"),
        ("app/main.py", 9, 37, "Job::run", "structural"),
        ("app/util.py", 2, 18, "helper", "structural"),
        ("lib/pool.rs", 3, 22, "Pool::take", "structural"),
        ("app/main.py", 1, 22, None, "textual"),
        ("app/main.py", 12, 11, "run", "textual"),
        ("app/main.py", 13, 16, "run", "textual"),
    ]
    assert sites[0]["text"] == "self.size = helper(0)"
    assert len(await ask(gateway, "callers", name="util::helper", dir="lib")) == 1
    assert await ask(gateway, "callers", name="HELPER") == []


async def test_map(gateway):
    (main, util) = await ask(gateway, "map", dir="app", kind="function")
    assert (main["file"], util["file"]) == ("app/main.py", "app/util.py")
    assert [entry.get("references") for entry in main["entries"]] == [["helper"], ["helper", "len", "retry"], ["map"]]
    recursive = {"id": "python:app/util.py#helper@1", "kind": "function", "name": "helper", "row": 1}
    assert util["entries"][0] == {**recursive, "signature": "def helper(n):"}
    assert [file["file"] for file in await ask(gateway, "map", dir=".", name="ak", nameContains=True)] == [
        "lib/pool.rs"
    ]


MISTAKES = [
    ("outline", {}, "file"),
    ("outline", {"file": "app/main.py", "detail": 3}, "detail"),
    ("outline", {"file": "gone.py"}, "does not exist"),
    ("outline", {"file": "app"}, "is a folder"),
    ("outline", {"file": " "}, "is empty"),
    ("outline", {"file": "notes.md"}, "No grammar"),
    ("check", {"file": "blob.py"}, "binary"),
    ("check", {"file": "../outside.py"}, "outside"),
    ("symbols", {"dir": ".."}, "outside"),
    ("source", {"file": "app/main.py"}, "Give `id`"),
    ("source", {"id": "run"}, "is no id"),
    ("source", {"id": "python:../outside.py#secret@1"}, "outside"),
    ("source", {"file": "app/main.py", "name": "rum"}, "Did you mean 'run'"),
    ("callers", {"name": " "}, "one name"),
    ("definition", {}, "Give `name`"),
    ("definition", {"at": "app/main.py:3"}, "file:line:col"),
    ("definition", {"at": "app/main.py:99:1"}, "outside the file"),
    ("definition", {"at": "app/main.py:2:1"}, "No identifier"),
]


async def test_errors_name_their_cause(gateway, root):
    (root.parent / "outside.py").write_text("def secret(): pass\n")
    for tool, arguments, cause in MISTAKES:
        reply = await gateway.call(f"symbols_{tool}", **arguments)
        assert reply.is_error, (tool, arguments)
        assert cause in reply.text


async def test_a_file_that_is_not_parsed_is_named(gateway, root):
    write_tree(root, {"lib/huge.py": "helper()\n" + "# padding\n" * 500_000})
    for tool, arguments in (("symbols", {}), ("map", {}), ("callers", {"name": "helper"})):
        (unparsed,) = (await ask(gateway, tool, dir="lib", **arguments))[-1]["not_parsed"]
        assert unparsed.startswith("lib/huge.py is")
    assert "not_parsed" in await ask(gateway, "definition", name="helper")


async def test_a_minified_line_is_cut_around_the_name(gateway, root):
    write_tree(root, {"big.js": "a();" * 1000 + "needle_min();" + "b();" * 1000})
    (site,) = await ask(gateway, "callers", name="needle_min")
    assert "needle_min" in site["text"]
    assert len(site["text"]) < 500


async def test_results_are_cut_by_whole_items(tmp_path, connect):
    body = "".join(f"def work_{number}():\n    shared()\n" for number in range(50))
    files = {f"m{number:02}.py": body for number in range(40)} | {"z.py": "def long():\n" + "    step()\n" * 500}
    async with connect(
        write_tree(tmp_path / "big", files), backends={"symbols": {"max_result_chars": 2000}}
    ) as gateway:
        for tool, arguments, total in (
            ("outline", {"file": "m00.py"}, 50),
            ("symbols", {"dir": "."}, 16 * 50),
            ("callers", {"name": "shared"}, 16 * 50),
        ):
            text = (await gateway.call(f"symbols_{tool}", **arguments)).text
            *items, notice = json.loads(text)
            assert 1500 < len(text) <= 2000
            assert (notice["truncated"], notice["omitted"]) == (True, total - len(items))
        assert notice["files_not_read"] == 24
        first, notice = await ask(gateway, "map", dir=".")
        assert len(first["entries"]) + notice["omitted"] == 16 * 50
        assert (await ask(gateway, "definition", name="work_7"))["truncated"]
        cut = await ask(gateway, "source", file="z.py", name="long")
        assert cut["source"].count("\n") + cut["omitted"] == 501


async def test_every_root_is_walked_and_its_ids_come_back(tmp_path, connect):
    first, second = (write_tree(tmp_path / name, {"a.py": f"def go(): return '{name}'\n"}) for name in ("one", "two"))
    async with connect(first, second, backends={"symbols": {}}) as gateway:
        found = await ask(gateway, "symbols", dir=".")
        assert [symbol["file"] for symbol in found] == ["a.py", str(second / "a.py")]
        assert (await ask(gateway, "source", id=found[1]["id"]))["source"].endswith("'two'")


async def test_a_walk_that_runs_out_of_time_says_so(root, connect, monkeypatch):
    async with connect(root, backends={"symbols": {}}) as gateway:
        monkeypatch.setattr("grepmux_symbols.grove.places._SECONDS_TO_REPLY", 1000)
        (notice,) = await ask(gateway, "symbols", dir="app")
    assert notice["files_not_read"] == 2
    assert "Time ran out" in notice["advice"]
