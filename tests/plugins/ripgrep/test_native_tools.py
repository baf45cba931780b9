"""The six tools of mcp-ripgrep."""

import json
import os

import pytest

from tests.support.programs import require
from tests.support.trees import git_repo

FILES = {
    "src/cart.py": "class Cart:\n    def add(self, item):\n        return price(item)\n\n\n"
    "def price(item):\n    return Price\n",
    "src/Tax.java": "class Tax {}\r\n",
    "notes.txt": "Price list\n",
    ".hidden": "price\n",
    ".gitignore": "out/\n",
    "out/built.txt": "price\n",
}


@pytest.fixture
def shop(tmp_path):
    require("rg")
    return git_repo(tmp_path / "shop", FILES)


@pytest.fixture
async def call(connect, shop):
    async with connect(shop, backends={"ripgrep": {}}) as gateway:

        async def call(tool, path="", **arguments):
            reply = await gateway.call(f"ripgrep_{tool}", path=f"{shop}{path}", **arguments)
            return ("ERROR " if reply.is_error else "") + reply.text.replace(str(shop), "/r")

        yield call


async def test_search_prints_as_upstream(call):
    assert await call("search", pattern="Price") == (
        "[2 matches, 2 files contained matches, 3 files searched]\n\n"
        "/r/notes.txt:1:Price list\n/r/src/cart.py:7:    return Price"
    )
    assert (await call("search", pattern="zzz")).endswith("3 files searched]\n\nNo matches found.")


@pytest.mark.parametrize(
    ("arguments", "body"),
    [
        (
            {"pattern": "^class|return P", "contextLines": 1, "afterContext": 0},
            "1:class Cart:\n--\n6-def price(item):\n7:    return Price",
        ),
        ({"pattern": "price", "caseSensitive": True, "maxResults": 1}, "3:        return price(item)"),
        (
            {"pattern": "PRICE(", "fixedStrings": True, "caseSensitive": False, "maxResults": "1"},
            "3:        return price(item)",
        ),
        ({"pattern": "car", "wordMatch": True, "additionalPatterns": ["Price"]}, "7:    return Price"),
        ({"pattern": "Cart:.*add", "multiline": True}, "1:class Cart:\n2:    def add(self, item):"),
        ({"pattern": "item|^$|Cart", "invertMatch": True}, "7:    return Price"),
        ({"pattern": "class", "maxColumns": 7}, "1:class C…"),
        ({"pattern": "--files"}, "No matches found."),
    ],
)
async def test_search_options(call, arguments, body):
    assert (await call("search", "/src/cart.py", **arguments)).partition("\n\n")[2] == body


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({}, "notes.txt src/Tax.java src/cart.py"),
        ({"fileType": "py"}, "src/cart.py"),
        ({"fileTypeNot": ["py", "java"]}, "notes.txt"),
        ({"glob": ["src/*", "!*.py"]}, "src/Tax.java"),
        ({"includeHidden": True, "maxDepth": 1}, ".gitignore .hidden notes.txt"),
        ({"noIgnore": True, "glob": "*.txt"}, "notes.txt out/built.txt"),
    ],
)
async def test_scope_options(call, arguments, names):
    assert await call("list_files", **arguments) == "".join(f"/r/{name}\n" for name in names.split())


async def test_the_other_tools(call, connect, shop):
    replaced = await call("search_and_replace", "/src/cart.py", pattern=r"def (?P<n>\w+)", replacement="fn ${n}")
    assert replaced == "2:    fn add(self, item):\n6:fn price(item):\n"
    assert (
        await call("search_and_replace", "/notes.txt", pattern=r"(l)ist", replacement="-$1", onlyMatching=True)
        == "1:-l\n"
    )
    assert (shop / "src/cart.py").read_text() == FILES["src/cart.py"]
    assert await call("search_count", pattern="price", sortBy="count") == "/r/src/cart.py:3\n/r/notes.txt:1"
    assert await call("search_count", "/notes.txt", pattern="i", countMode="matches") == "2\n"
    assert (
        await call("search_count", "/src", pattern=r"\}$", includeZero=True) == "/r/src/Tax.java:1\n/r/src/cart.py:0\n"
    )
    assert await call("search_files", pattern="price", invertMatch=True) == "/r/src/Tax.java\n"
    assert await call("search_files", pattern="zzz") == "No matching files found."
    os.utime(shop / "src/cart.py", (1, 1))
    assert await call("search_files", pattern="price", sortBy="modified") == "/r/src/cart.py\n/r/notes.txt\n"
    async with connect(shop) as gateway:
        assert "\npy: *.py" in (await gateway.call("ripgrep_list_file_types")).text


async def test_json_output(call):
    events = [json.loads(line) for line in (await call("search", pattern="Price", jsonOutput=True)).split("\n")]
    assert [e["data"]["path"]["text"] for e in events if e["type"] == "match"] == ["/r/notes.txt", "/r/src/cart.py"]
    assert events[-1]["type"] == "summary"


async def test_limits_are_stated(call, connect, shop):
    cut = await call("search", "/src/cart.py", pattern="item", maxCharacters=40)
    assert "\n\n2:    def add(self, item):\n\n--- Result truncated ---\nShowing: 40 / 74 characters" in cut
    async with connect(shop, backends={"ripgrep": {"max_output_bytes": 80}}) as gateway:
        capped = (await gateway.call("ripgrep_search", pattern="e", path="src/cart.py")).text
    assert capped.startswith("2:    def add")
    assert "--- Output truncated (memory limit) ---" in capped


async def test_errors(call):
    assert "unclosed group" in (invalid := await call("search", pattern="("))
    assert invalid.startswith("ERROR Error: ")
    assert "unrecognized file type" in await call("list_files", fileType="nope")
    assert "outside allowed directories: /r" in await call("search", "/..", pattern="a")
    assert "does not exist" in await call("search", "/nope", pattern="a")
    assert "git's own data" in await call("search", "/.git", pattern="a")


async def test_links_never_lead_outside(call, shop, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/key.txt").write_text("price of the secret\n")
    for name, target in {
        "src/sh [a]red": tmp_path / "private",
        "inner": "src",
        "loop": ".",
        "dangling": "nowhere",
    }.items():
        (shop / name).symlink_to(target)
    text = await call("search", pattern="price", followSymlinks=True, glob="**")
    assert "secret" not in text
    assert "/r/inner/cart.py:6:def price(item):" in text
    assert "/r/src/sh [a]red: not followed" in text
    assert "outside allowed directories" in await call("search", "/src/sh [a]red", pattern="price")


async def test_odd_names_and_long_lines(call, shop):
    (shop / "a:1\nb").write_text("x" * 50_000 + "needle" + "y" * 50_000)
    (shop / "data.bin").write_bytes(b"\0needle")
    line = (await call("search", pattern="needle")).partition("\n\n")[2]
    assert line.startswith('"/r/a:1\\\\nb":1:…x')
    assert "xneedley" in line
    assert "binary file matches" in await call("search", "/data.bin", pattern="needle")
