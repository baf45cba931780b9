"""References from the real pyright, typescript-language-server and gopls."""

import os
import signal
import sys

import anyio
import pytest

from tests.index.resolution.marks import SYMBOLS
from tests.support.programs import require
from tests.support.results import states_of
from tests.support.trees import git, git_repo, write_tree

# In each project, only the types of the standard library tell the two calls of `send` apart. The index has none.
PYTHON = {
    "net.py": "class A:\n    def send(self): ...\n\n\nclass B:\n    def send(self): ...\n",
    "use.py": "from net import A, B\n\nmax([A()], key=id).send()\nmax([B()], key=id).send()\n",
}
TYPESCRIPT = {
    "net.ts": "export class A {\n  send() {}\n}\nexport class B {\n  send() {}\n}\n",
    "use.ts": 'import { A, B } from "./net";\nconst same = Object.seal;\n/* é😀 */ same(new A()).send();\n'
    "same(new B()).send();\n",
    "tsconfig.json": "{}",
}
GO = {
    "net.go": "package p\nfunc (A) Send() {}\ntype A struct{}\ntype B struct{}\nfunc (B) Send() {}\n",
    "use.go": 'package p\nimport "sync/atomic"\nfunc one() { new(atomic.Pointer[A]).Load().Send() }\n'
    "func two() { new(atomic.Pointer[B]).Load().Send() }\n",
    "go.mod": "module example.com/p\n\ngo 1.21\n",
}


def with_lsp(**settings):
    return {"backends": {"ripgrep": {}, "symbols": {}, "lsp": settings}, "config": {"deadline": 120}}


async def uses_of(gateway, name):
    page = (await gateway.call("symbol", name=name, show="references", format="json")).json()
    assert page["complete"], page
    return [(hit["path"], span["start"], span["certainty"]) for hit in page["hits"] for span in hit["spans"]]


async def until_status_says(gateway, text):
    with anyio.fail_after(60):
        while text not in (await gateway.call("status")).text:
            await anyio.sleep(0.1)


@pytest.mark.parametrize(
    ("program", "language", "files", "name"),
    [
        ("pyright-langserver", "python", PYTHON, "A.send"),
        ("typescript-language-server", "typescript", TYPESCRIPT, "A.send"),
        ("gopls", "go", GO, "A.Send"),
    ],
    ids=["python", "typescript", "go"],
)
async def test_a_server_decides_and_follows_edits(connect, tmp_path, program, language, files, name):
    root = git_repo(tmp_path / "my project", files)
    use = next(root.glob("use.*"))
    async with connect(root, backends=SYMBOLS) as gateway:
        assert await uses_of(gateway, name) == [(use.name, 3, "possible"), (use.name, 4, "possible")]
    async with connect(root, **with_lsp(servers={language: {"command": require(program)}})) as gateway:
        assert await uses_of(gateway, name) == [(use.name, 3, "sure")]
        assert git(root, "status", "--porcelain", "--ignored") == ""
        *start, first, second = use.read_text().splitlines()
        use.write_text("\n".join([*start, second, first, ""]))
        assert await uses_of(gateway, name) == [(use.name, 4, "sure")]
        moved = use.rename(use.with_stem("moved"))
        assert await uses_of(gateway, name) == [(moved.name, 4, "sure")]


async def test_a_string_is_shown_only_if_more_than_its_spelling_speaks_for_it(connect, tmp_path):
    strings = 'from net import A\n\ngetattr(A(), "send")\npatch("net.A.send")\nevents = ["send"]\n'
    root = write_tree(tmp_path / "r", PYTHON | {"use.py": strings, "jobs.yaml": "run: net:A.send\nverb: send\n"})
    async with connect(root, **with_lsp(servers={"python": {"command": require("pyright-langserver")}})) as gateway:
        shown = [("jobs.yaml", 1, "possible"), ("use.py", 3, "possible"), ("use.py", 4, "possible")]
        assert sorted(await uses_of(gateway, "A.send")) == shown
        assert "2 in comments or strings" in (await gateway.call("symbol", name="A.send")).text


async def test_a_crash_fails_no_call_and_an_idle_server_stops(connect, tmp_path):
    root = write_tree(tmp_path / "r", PYTHON | {"any.py": "def f(thing):\n    thing.send()\n"})
    script = tmp_path / "pyright-langserver"
    script.write_text(f'#!/bin/sh\necho $$ > {tmp_path}/pid\nexec {require("pyright-langserver")} "$@"\n')
    script.chmod(0o755)
    judged = [("use.py", 3, "sure"), ("any.py", 2, "possible")]
    async with connect(root, **with_lsp(servers={"python": {"command": script}}, idle_minutes=0.05)) as gateway:
        assert await uses_of(gateway, "A.send") == judged
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        await until_status_says(gateway, "failed for r")
        assert await uses_of(gateway, "A.send") == judged
        await until_status_says(gateway, "pyright-langserver stopped")
        assert await uses_of(gateway, "A.send") == judged


@pytest.mark.parametrize(
    ("code", "said"), [("import sys; sys.exit('no licence')", "failed"), ("import time; time.sleep(600)", "not ready")]
)
async def test_the_index_answers_for_a_server_that_dies_or_hangs(connect, tmp_path, code, said):
    root = write_tree(tmp_path / "r", PYTHON | {"plain.py": "from net import A\n\nA().send()\n"})
    backends = {"symbols": {}, "lsp": {"servers": {"python": {"command": sys.executable, "args": ["-c", code]}}}}
    async with connect(root, backends=backends) as gateway:
        page = (await gateway.call("symbol", name="A.send", show="references", format="json")).json()
    assert (page["complete"], states_of(page)["symbols"]) == (True, "ok")
    assert "plain.py" in [hit["path"] for hit in page["hits"]]
    assert said in page["backends"][1]["detail"]


async def test_no_server_runs_on_a_revision(connect, tmp_path):
    root = git_repo(tmp_path / "r", PYTHON)
    trap = {"command": "touch", "args": [tmp_path / "started"]}
    async with connect(root, tmp_path, **with_lsp(servers={"python": trap})) as gateway:
        assert not (await gateway.call("symbol", name="A.send", repo="r@main")).is_error
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("show", ["all", "definitions"])
async def test_what_a_server_leaves_is_no_complete_miss_without_another_backend(connect, tmp_path, show):
    backends = {"lsp": {"servers": {"python": {"command": sys.executable, "args": ["-c", "pass"]}}}}
    async with connect(write_tree(tmp_path / "r", PYTHON), backends=backends) as gateway:
        page = (await gateway.call("symbol", name="A.send", show=show, format="json")).json()
    assert (page["complete"], page["hits"], states_of(page)["lsp"]) == (False, [], "partial")
