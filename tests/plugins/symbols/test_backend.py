"""The `symbol` tool over the symbols backend."""

import sys
from contextlib import suppress
from pathlib import Path

import anyio
import pytest

from grepmux.index import repo_index
from grepmux.index.symbols.entries import MAX_FILE_BYTES
from tests.index.rig import modules
from tests.support.trees import git, git_repo, write_tree

ALONE = {"symbols": {}}
WITH_RIPGREP = {"symbols": {}, "ripgrep": {}}
SHOP = {
    "src/cart.py": "class Cart:\n    @cached\n    def total(self,\n              tax):\n        return 1\n",
    "src/pay.py": "def pay(cart):\n    return cart.total(2)  # not subtotal\n",
    "docs/notes.md": "Call total last.\n",
}


async def spans(gateway, name, **arguments):
    reply = await gateway.call("symbol", name=name, format="json", **arguments)
    assert not reply.is_error, reply.text
    return [(hit["path"], span["start"], span["role"]) for hit in reply.json()["hits"] for span in hit["spans"]]


async def test_a_definition_s_span(tmp_path, connect):
    async with connect(write_tree(tmp_path / "shop", SHOP), backends=ALONE) as gateway:
        reply = (await gateway.call("symbol", name="Cart.total", show="definitions", format="json")).json()
    assert reply["complete"]
    assert reply["hits"][0]["spans"] == [
        {
            "start": 3,
            "end": 5,
            "text": "def total(self, tax)",
            "role": "definition",
            "symbol": "Cart.total",
            "kind": "method",
        }
    ]


@pytest.mark.parametrize("backends", [ALONE, WITH_RIPGREP], ids=["alone", "with ripgrep"])
async def test_a_mention_in_prose_is_counted_and_not_shown(tmp_path, connect, backends):
    async with connect(write_tree(tmp_path / "shop", SHOP), backends=backends) as gateway:
        assert await spans(gateway, "total") == [
            ("src/cart.py", 3, "definition"),
            ("src/pay.py", 2, "reference"),
        ]
        assert "1 in comments or strings" in (await gateway.call("symbol", name="total", path="docs")).text


async def test_ignore_rules(tmp_path, connect):
    folders = ["addons/mine", "addons/other", "out", "src/out", "src/tmp"]
    root = git_repo(tmp_path / "r", {".gitignore": "addons/*\n!addons/mine\n/out/\n", "src/.gitignore": "tmp\n"})
    write_tree(root, {f"{folder}/m.py": "def probe(): pass\n" for folder in folders})
    async with connect(root, backends=ALONE) as gateway:
        found = await spans(gateway, "probe", show="definitions")
        assert sorted(path for path, *_ in found) == ["addons/mine/m.py", "src/out/m.py"]


async def test_a_branch_switch_needs_no_refresh(tmp_path, connect):
    root = git_repo(tmp_path / "r", {"m.py": "def on_main(): pass\n"})
    git(root, "switch", "-qc", "side")
    write_tree(root, {"m.py": "\n\n\ndef on_side(): pass\n"})
    git(root, "commit", "-qam", "Side")
    git(root, "switch", "-q", "main")
    async with connect(root, backends=ALONE) as gateway:
        assert await spans(gateway, "on_main") == [("m.py", 1, "definition")]
        git(root, "switch", "-q", "side")
        assert await spans(gateway, "on_side") == [("m.py", 4, "definition")]
        assert await spans(gateway, "on_main") == []


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("latin_fn", "# café\ndef latin_fn(): pass\n".encode("latin-1")),
        ("größe", "# Maß\ndef größe(): pass\n".encode("latin-1")),
        ("korean_fn", "# 안녕하세요 세계\ndef korean_fn(): pass\n".encode("cp949")),
        ("wide_fn", "# é\r\ndef wide_fn(): pass\r\n".encode("utf-16")),
        ("marked_fn", "# é\ndef marked_fn(): pass\n".encode("utf-8-sig")),
    ],
    ids=["latin-1", "latin-1 name", "cp949", "utf-16", "utf-8 with a BOM"],
)
async def test_encodings(tmp_path, connect, name, data):
    async with connect(write_tree(tmp_path / "r", {"m.py": data}), backends=ALONE) as gateway:
        reply = await gateway.call("symbol", name=name, show="definitions", format="json")
    (span,) = reply.json()["hits"][0]["spans"]
    assert (span["start"], span["text"]) == (2, f"def {name}(): pass")


async def test_a_file_too_large_to_parse_is_named_only_where_it_matters(tmp_path, connect):
    files = {"big/huge.py": "# padding\n" * (MAX_FILE_BYTES // 10 + 1) + "def probe(): pass\n", "src/a.py": "x = 1\n"}
    async with connect(write_tree(tmp_path / "r", files), backends=ALONE) as gateway:
        reply = (await gateway.call("symbol", name="probe", format="json")).json()
        assert (reply["complete"], reply["hits"][0]["path"]) == (False, "big/huge.py")
        assert reply["backends"][0]["state"] == "partial"
        assert "1 file with this text too large" in reply["backends"][0]["detail"]
        for elsewhere in ({"name": "probe", "path": "src"}, {"name": "x"}):
            assert (await gateway.call("symbol", format="json", **elsewhere)).json()["complete"]


async def test_files_not_parsed_yet_make_the_reply_incomplete(tmp_path, connect, monkeypatch):
    monkeypatch.setattr(repo_index, "_FOR_LOOK_UP", repo_index._FOR_LOOK_UP._replace(files_read=2))
    monkeypatch.setattr(repo_index.RepoIndex, "start_build", lambda self: None)
    root = write_tree(tmp_path / "r", {f"m{number}.py": f"def run(): return {number}\n" for number in range(5)})
    async with connect(root, backends=ALONE) as gateway:
        reply = (await gateway.call("symbol", name="run", show="definitions", format="json")).json()
    assert (reply["complete"], len(reply["hits"]), reply["backends"][0]["state"]) == (False, 2, "indexing")
    assert "3 files with this text not parsed yet" in reply["backends"][0]["detail"]


async def has_begun_to_index(process):
    """Wait until the process has started its workers. Without Linux's /proc, only wait a moment."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while children.exists() and process.returncode is None:
        with suppress(OSError):
            if any(b"worker_main" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children.read_text().split()):
                break
        await anyio.sleep(0.02)
    await anyio.sleep(0.2)


async def test_three_gateways_share_a_cache_and_one_is_killed_while_it_indexes(tmp_path, connect):
    root = write_tree(tmp_path / "r", modules(20))
    config = write_tree(tmp_path, {"backends.yaml": "backends: {symbols: {}}\n"}) / "backends.yaml"
    command = [sys.executable, "-m", "grepmux", "index", "--root", root, "--config", config]
    async with connect(root, backends=ALONE, stdio=True) as first, connect(root, backends=ALONE) as second:
        await spans(first, "work_1")
        write_tree(root, modules(1500, "later"))
        async with await anyio.open_process(command) as third:
            await has_begun_to_index(third)
            third.kill()
            for turn in range(3):
                rewritten = {f"r{number}.py": "\n" * turn + f"def turn_{turn}(): {number}\n" for number in range(20)}
                write_tree(root, rewritten)
                for gateway in (first, second):
                    found = await spans(gateway, f"turn_{turn}", show="definitions", limit=50)
                    assert sorted(found) == sorted((path, turn + 1, "definition") for path in rewritten)
                    assert await spans(gateway, f"turn_{(turn + 2) % 3}") == []
    async with connect(root, backends=ALONE) as gateway:
        assert await spans(gateway, "later_1499") == [("pkg1/m1499.py", 1, "definition")]
        assert await spans(gateway, "work_1") == []


async def test_six_callers_are_named_within_200_tokens(tmp_path, connect):
    callers = ["send_request", "follow_redirect", "open_stream", "retry_upload", "refresh_token", "fetch_manifest"]
    files = {"client/headers.py": "def merge_headers(base, extra):\n    return {**base, **extra}\n"}
    for number, caller in enumerate(callers):
        path = f"client/{['session', 'transport', 'auth'][number % 3]}.py"
        body = f"def {caller}(request):\n    headers = merge_headers(DEFAULTS, request.headers)\n"
        files[path] = files.get(path, "") + body
    async with connect(write_tree(tmp_path / "shop", files), backends=WITH_RIPGREP) as gateway:
        text = (await gateway.call("symbol", name="merge_headers")).text
    assert all(f"<{caller}>" in text for caller in callers)
    assert len(text.encode()) <= 200 * 3.6
