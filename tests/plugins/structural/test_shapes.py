import json
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import anyio
import pytest

from grepmux.testing import check_contract, connect
from grepmux_structural import backend
from tests.support.results import lines_of
from tests.support.trees import write_tree

pytestmark = pytest.mark.anyio
pytest.importorskip("ast_grep_py")

BACKENDS = {"ripgrep": {}, "symbols": {}, "structural": {}}
FILES = {
    "net.py": "def fetch(url):\n    # retry(get, attempts=1)\n    return retry(\n  get,\n  attempts=3,\n    )\n",
    "job.py": "retry(run, attempts=2); retry(stop, attempts=2)\nretry(run)\n",
    "web/a.ts": "function go() { retry(load, 3); console.log('a') }\n",
    "web/b.tsx": "const B = () => <p onClick={() => retry(save, 1)} />\n",
    "web/C.vue": "<template><p/></template>\n<script lang='ts'>\nretry(mount as F, 2)\n</script>\n",
    "main.go": 'package main\n\nfunc main() {\n\tfmt.Println("a")\n\tif err != nil {\n\t\treturn err\n\t}\n}\n',
    "mem.c": "void f(void) {\n  free(p);\n}\n",
    "lib.rs": "fn f() {\n    x.unwrap()\n        .unwrap();\n}\n",
    "README.md": "Call retry(f, attempts=1).\n",
}


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "shop", FILES)


async def shapes(gateway, pattern, **arguments):
    return await gateway.pages("search", query=pattern, mode="structural", **arguments)


async def test_it_keeps_the_contract():
    await check_contract("structural")


async def test_hits_span_the_match_and_name_their_definition(root):
    async with connect(root, backends=BACKENDS) as gateway:
        (page,) = await shapes(gateway, "retry($F, attempts=$N)")
        spans = {
            hit["path"]: [(span["start"], span["end"], span.get("symbol")) for span in hit["spans"]]
            for hit in page["hits"]
        }
        assert spans == {"job.py": [(1, 1, None)], "net.py": [(3, 6, "fetch")]}
        assert page["complete"]
        assert lines_of(await shapes(gateway, "retry($F, $N)", language="ts")) == [("web/a.ts", 1), ("web/b.tsx", 1)]
        assert lines_of(await shapes(gateway, "retry($F, $N)", path="*.vue")) == [("web/C.vue", 3)]


@pytest.mark.parametrize("patterns", [["retry($$$)", "$A.unwrap()", "if $A != nil { $$$ }", "def $F($$$)", "$A($B)"]])
async def test_hits_equal_those_of_ast_greps_command(root, patterns):
    (root / "web/C.vue").unlink()
    (root / "mem.c").unlink()
    program = Path(sysconfig.get_path("scripts")) / "ast-grep"
    async with connect(root, backends=BACKENDS) as gateway:
        for pattern in patterns:
            done = subprocess.run([program, "run", "-p", pattern, "--json=compact"], cwd=root, capture_output=True)
            expected = {
                (hit["file"].replace("\\", "/"), hit["range"]["start"]["line"] + 1) for hit in json.loads(done.stdout)
            }
            assert expected
            assert lines_of(await shapes(gateway, pattern)) == sorted(expected), pattern


async def test_a_call_is_found_where_the_grammar_reads_the_bare_pattern_otherwise(root):
    async with connect(root, backends=BACKENDS) as gateway:
        assert lines_of(await shapes(gateway, "fmt.Println($A)")) == [("main.go", 4)]
        assert lines_of(await shapes(gateway, "free($A)")) == [("mem.c", 2)]


async def test_an_expression_is_found_where_the_grammar_takes_none_alone(tmp_path):
    files = {
        "a.dart": "int f() {\n  x = cost(a, 2) + 1;\n  return cost(b);\n}\n",
        "a.sol": "contract A { function f() public {\n  x = cost(a, 2) + 1;\n  return cost(b);\n} }\n",
        "a.tf": "locals {\n  x = cost(a, 2) + 1\n  y = cost(b)\n}\n",
        "a.lua": "function f()\n  x = cost(a, 2) + 1\n  return cost(b)\nend\n",
        "a.cs": "class A { int F() {\n  x = cost(a, 2) + 1;\n  return cost(b);\n} }\n",
        "a.zig": "fn f() u8 {\n  x = cost(a, 2) + 1;\n  return cost(b);\n}\n",
    }
    async with connect(write_tree(tmp_path, files), backends=BACKENDS) as gateway:
        for pattern, line in [("cost($A)", 3), ("cost($$$) + 1", 2), ("$X = cost($A, 2) + $Y", 2)]:
            assert lines_of(await shapes(gateway, pattern)) == [(path, line) for path in sorted(files)], pattern
        returns = [(path, 3) for path in sorted(files) if path != "a.tf"]
        assert lines_of(await shapes(gateway, "return cost($$$)")) == returns


async def test_a_pattern_that_does_not_parse_gets_the_cause_and_an_example(root):
    async with connect(root, backends=BACKENDS) as gateway:
        for pattern, language, cause in [
            ("retry($F,", None, "`(` is not closed"),
            ("absent($F,", "python", "`(` is not closed"),
            ("a = 1\nb = 2", "python", "several statements"),
            ("$$$", "python", "needs code around it"),
        ]:
            filters = {"language": language} if language else {}
            reply = await gateway.call("search", query=pattern, mode="structural", **filters)
            assert reply.is_error and cause in reply.text and "retry($F, $$$)" in reply.text, reply.text
        for pattern in ("absent($A)", "struct Absent { $$$ }", "def absent($$$)"):
            (page,) = await shapes(gateway, pattern)
            assert page["complete"] and not page["hits"]


async def test_code_that_cannot_be_searched_makes_the_reply_partial(root):
    write_tree(root, {"old.pl": "retry($f, 1);\n", "other.pl": "1;\n", "D.vue": '<p @click="retry(a, 1)"/>'})
    async with connect(root, backends=BACKENDS) as gateway:
        header = (await gateway.call("search", query="retry($F, $N)", mode="structural")).text.partition("\n")[0]
        assert "PARTIAL" in header and "old.pl (perl" in header and "D.vue (vue markup" in header
        reply = await gateway.call("search", query="absent($F)", mode="structural", language="sql")
        assert "PARTIAL" in reply.text and "does not read sql" in reply.text


async def test_many_files_are_paged_without_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "_FILES_A_PAGE", 7)
    files = {f"m{number:02}.py": "retry(a)\n" if number > 15 else "retry = 1\n" for number in range(40)}
    async with connect(write_tree(tmp_path, files), backends=BACKENDS) as gateway:
        assert lines_of(await shapes(gateway, "retry($F)", limit=5)) == [
            (f"m{number}.py", 1) for number in range(16, 40)
        ]


def workers_marked(mark):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if b"worker_main" in (process / "cmdline").read_bytes() and mark in (process / "environ").read_bytes():
                found.append(process.name)
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_a_match_that_takes_too_long_is_stopped(root, monkeypatch):
    monkeypatch.setenv("TEST_MARK", str(root))
    write_tree(root, {"slow.py": ("x = " + "(" * 3000 + "1" + ")" * 3000 + "\n") * 1000})
    async with connect(root, backends={"structural": {"deadline": 2}}) as gateway:
        with anyio.fail_after(60):
            while not lines_of(await shapes(gateway, "free($A)")):
                await anyio.sleep(0.1)
            assert workers_marked(bytes(root))
            reply = await gateway.call("search", query="(" * 500 + "$A" + ")" * 500, mode="structural", path="slow.py")
            assert "timed out" in reply.text
        with anyio.fail_after(5):
            while workers_marked(bytes(root)):
                await anyio.sleep(0.05)


async def test_a_pattern_that_fails_in_the_language_of_its_words_is_not_a_complete_miss(tmp_path):
    files = {"a.py": "try:\n    go()\nexcept OSError:\n    pass\n", "a.css": "p { color: red }\n", "a.sh": "ls\n"}
    async with connect(write_tree(tmp_path / "shop", files), backends=BACKENDS) as gateway:
        text = (await gateway.call("search", query="except $E: pass", mode="structural")).text
    assert "PARTIAL: structural: the pattern does not parse as python" in text and "complete" not in text


async def test_a_shape_without_its_mode_gets_the_call_that_finds_it(root):
    async with connect(root, backends=BACKENDS) as gateway:
        text = (await gateway.call("search", query="retry($F, $$$)")).text
    assert 'try: search query="retry($F, $$$)" mode="structural"' in text
