"""The native tools' paging and size limits. What they find is checked in `agreement.py`."""

import re

import pytest


@pytest.fixture
def open_gateway(connect, tmp_path, server):
    return lambda **settings: connect(tmp_path, backends={"opengrok": {"url": server.url, **settings}})


@pytest.mark.parametrize("server", ["old", "new"], indirect=True)
@pytest.mark.parametrize(
    ("tool", "arguments"), [("search", {"full": "common"}), ("find_file", {"path_pattern": "bulk/"})]
)
async def test_following_next_names_each_file_once_within_the_size_limit(open_gateway, tool, arguments):
    paths, start = [], 0
    async with open_gateway(max_result_chars=2000) as gateway:
        while start is not None:
            text = (await gateway.call(f"opengrok_{tool}", start=start, **arguments)).text
            assert len(text) <= 2000
            paths += re.findall("^/bulk/.*", text, re.MULTILINE)
            following = re.search(r"next: start=(\d+)", text.splitlines()[0])
            start = following and int(following[1])
    assert sorted(paths) == [f"/bulk/f{number:03}.txt" for number in range(104)]


async def test_search_shows_ten_lines_of_a_file_and_counts_the_rest(open_gateway):
    async with open_gateway() as gateway:
        one = await gateway.call("opengrok_search", full="common", path="f007")
        many = await gateway.call("opengrok_search", full="common", max_results=1)
        beyond = await gateway.call("opengrok_search", full="common", start=500)
    assert one.text.endswith("  10: common line 9\n  (+2 lines)")
    assert "older servers cut" in many.text
    assert beyond.text == "104 matching files in all projects, none from start=500"


async def test_find_file_by_type(open_gateway):
    async with open_gateway() as gateway:
        reply = await gateway.call("opengrok_find_file", path_pattern="src", type="cxx")
    assert reply.text.splitlines()[1:] == ["/shop/src/main.cpp"]


async def test_get_file(open_gateway, server):
    server.disk["/shop/long.txt"] = b"some words here\n" * 100
    async with open_gateway(max_result_chars=600) as gateway:
        part = await gateway.call("opengrok_get_file", file_path=r"shop\src\use.py", start_line="2", end_line=9)
        long = await gateway.call("opengrok_get_file", file_path="/shop/long.txt")
    assert part.text == "/shop/src/use.py: lines 2-2 of 2\n2: return 41"
    assert long.text.startswith("/shop/long.txt: lines 1-15 of 100 | cut for size; next: start_line=16\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"file_path": "/shop/nope.py"}, "no file /shop/nope.py"),
        ({"file_path": "/shop/src"}, "folder"),
        ({"file_path": "/shop/odd/logo.png"}, "binary"),
        ({"file_path": "/shop/src/use.py", "start_line": 3}, "only 2 lines"),
        ({"file_path": "/shop/src/use.py", "start_line": 2, "end_line": 1}, "before start_line"),
    ],
)
async def test_get_file_explains_a_refusal(open_gateway, arguments, cause):
    async with open_gateway() as gateway:
        reply = await gateway.call("opengrok_get_file", **arguments)
    assert reply.is_error
    assert cause in reply.text
