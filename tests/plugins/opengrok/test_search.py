"""Searches beside a working tree, on unusual servers, and where part of the answer cannot be had."""

import json
import time

import pytest

from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.opengrok.paging import all_lines, all_pages
from tests.support.trees import write_tree

JSON = {"Content-Type": "application/json"}


def only(server, **settings):
    return {"opengrok": {"url": server.url, **settings}}


async def test_a_mapped_project_merges_with_the_working_tree(connect, tmp_path):
    root = tmp_path / "shop"
    write_tree(root, {"both.py": "\n\n\nneedle = 1\n"})
    with OpenGrokDouble({"shop-main": {"both.py": "needle = 1\nneedle = 2\n", "far.py": "far = needle\n"}}) as server:
        async with connect(root, backends={"ripgrep": {}, **only(server, repos={"shop-main": "shop"})}) as gateway:
            (page,) = await all_pages(gateway, query="needle")
            opened = await gateway.call("read", target="shop:far.py")
    assert [
        (hit["repo"], hit["path"], hit["backends"], [s["start"] for s in hit["spans"]]) for hit in page["hits"]
    ] == [
        ("shop", "both.py", ["ripgrep", "opengrok"], [4]),
        ("shop", "far.py", ["opengrok"], [1]),
    ]
    assert "far = needle" in opened.text


async def test_a_hanging_server_costs_only_its_own_hits(connect, tmp_path, server):
    write_tree(tmp_path, {"a.py": "needle\n"})
    server.hang = True
    async with connect(tmp_path, backends={"ripgrep": {}, **only(server, deadline=0.5)}) as gateway:
        started = time.monotonic()
        reply = await gateway.call("search", query="needle")
        assert time.monotonic() - started < 6
        alone = await gateway.call("search", query="needle", backends="opengrok")
    assert "PARTIAL: opengrok timed out" in reply.text.splitlines()[0]
    assert "a.py" in reply.text
    assert alone.is_error


@pytest.mark.parametrize("profile", ["old", "new"])
async def test_paging_gives_each_line_once_over_several_windows(connect, tmp_path, monkeypatch, profile):
    monkeypatch.setattr("grepmux_opengrok.search._WINDOW", 50)
    files = {f"d{number % 3}/f{number}.txt": "needle\n" * (12 if number % 50 == 0 else 1) for number in range(110)}
    with OpenGrokDouble({"big": files}, profile=profile) as server:
        async with connect(tmp_path, backends=only(server)) as gateway:
            found = await all_lines(gateway, query="needle")
    assert found == sorted((f"big/{path}", n + 1) for path, text in files.items() for n in range(text.count("\n")))


async def test_a_definition_is_on_the_first_page_among_many_uses(connect, tmp_path):
    files = {**{f"use{number}.py": "needle()\n" for number in range(70)}, "z.py": "def needle(): ...\n"}
    with OpenGrokDouble({"p": files}) as server:
        async with connect(tmp_path, backends=only(server)) as gateway:
            first = (await gateway.call("search", query="needle", format="json")).json()["hits"][0]
    assert (first["path"], first["spans"][0]["role"]) == ("z.py", "definition")


async def test_a_cursor_works_in_another_gateway(connect, tmp_path, server):
    async with connect(tmp_path, backends=only(server)) as gateway:
        cursor = (await gateway.call("search", query="line 3", mode="literal", format="json")).json()["cursor"]
        arguments = {"query": "line 3", "mode": "literal", "format": "json", "cursor": cursor}
        here = (await gateway.call("search", **arguments)).json()
    async with connect(tmp_path, backends=only(server)) as gateway:
        there = (await gateway.call("search", **arguments)).json()
    assert here["hits"]
    assert there == here


async def test_a_match_deep_in_a_minified_file(connect, tmp_path):
    with OpenGrokDouble({"web": {"big.js": " " * 2_500_000 + "f(needle_min);" + " " * 2_500_000 + "\n"}}) as server:
        async with connect(tmp_path, backends=only(server)) as gateway:
            unified = await gateway.call("search", query="needle_min")
            native = await gateway.call("opengrok_search", full="needle_min")
    for reply in (unified, native):
        assert "f(needle_min);" in reply.text
        assert len(reply.text) < 1000


async def test_a_reply_over_the_cap_is_asked_for_again_without_lines(connect, tmp_path):
    with OpenGrokDouble({"p": {f"{n}.txt": "needle\n" * 100 for n in range(5)}}) as server:
        async with connect(tmp_path, backends=only(server, max_reply_bytes=2000)) as gateway:
            assert len(await all_lines(gateway, query="needle")) == 500
            native = await gateway.call("opengrok_search", full="needle")
    assert native.is_error
    assert "max_reply_bytes" in native.text


async def test_a_file_over_the_cap_is_named(connect, tmp_path):
    with OpenGrokDouble({"p": {"huge.txt": "needle\n" + " " * 5000, "a.txt": "needle\n"}}) as server:
        async with connect(tmp_path, backends=only(server, max_reply_bytes=2000)) as gateway:
            (page,) = await all_pages(gateway, query="needle")
    assert [hit["path"] for hit in page["hits"]] == ["a.txt", "huge.txt"]
    assert not page["complete"]
    assert "/p/huge.txt could not be read" in page["backends"][0]["detail"]


@pytest.mark.parametrize("answer", [(403, {}, b""), (404, {}, b""), (200, {"Content-Type": "text/html"}, b"<html>")])
async def test_when_files_cannot_be_read(connect, tmp_path, server, answer):
    server.answers["/raw/"] = answer
    async with connect(tmp_path, backends=only(server)) as gateway:
        anonymous = await gateway.call("search", query="load_config")
    async with connect(tmp_path, backends=only(server, token="right-token")) as gateway:
        assert await all_lines(gateway, query="after_feed") == [("shop/odd/feed.txt", 4)]
    assert "PARTIAL" in anonymous.text
    assert "return load_config(path, retries=3)" in anonymous.text


async def test_a_stale_index(connect, tmp_path, server):
    server.disk["/shop/src/net/client.py"] = b"\n\nparseConfig = None\n"
    server.disk["/shop/src/use.py"] = b"nothing\n"
    del server.disk["/shop/odd/wide.txt"]
    async with connect(tmp_path, backends=only(server)) as gateway:
        assert await all_lines(gateway, query="parseConfig", path="src") == [("shop/src/net/client.py", 3)]
        assert "1 deleted since indexing" in (await gateway.call("search", query="wide_word")).text


async def test_files_that_the_server_counts_but_does_not_name(connect, tmp_path, server):
    server.answers["/api/v1/search"] = (200, JSON, json.dumps({"resultCount": 2, "results": {}}).encode())
    async with connect(tmp_path, backends=only(server)) as gateway:
        reply = await gateway.call("search", query="parseConfig")
    assert "PARTIAL" in reply.text
    assert "2 more matching files" in reply.text


async def test_a_server_that_forbids_leading_wildcards(connect, tmp_path, server):
    server.leading_wildcards = False
    async with connect(tmp_path, backends=only(server)) as gateway:
        assert await all_lines(gateway, query="d_config", path="*lient*") == [("shop/src/net/client.py", 10)]
        assert await all_lines(gateway, query="'", mode="literal", repo="shop") == [("shop/odd/latin.py", 2)]
        assert "/shop/src/main.cpp" in (await gateway.call("opengrok_find_file", path_pattern="ain.c")).text


async def test_a_query_without_a_word_is_refused_on_a_large_scope(connect, tmp_path, server):
    async with connect(tmp_path, backends=only(server, max_scan_files=20)) as gateway:
        refused = await gateway.call("search", query="()", mode="literal")
        assert len(await all_lines(gateway, query="()", mode="literal", repo="shop")) == 2
    assert refused.is_error
    assert "Add a word" in refused.text


@pytest.mark.parametrize(
    ("query", "cause"), [("(unclosed", "regex"), ("a" * 200_000, "limit")], ids=["invalid", "huge"]
)
async def test_a_bad_regex_gets_its_cause(connect, tmp_path, server, query, cause):
    async with connect(tmp_path, backends=only(server)) as gateway:
        reply = await gateway.call("search", query=query, mode="regex")
    assert reply.is_error
    assert cause in reply.text


async def test_a_ref_is_never_ignored(connect, tmp_path, server):
    first = server.commits[-1].revision[:8]
    async with connect(tmp_path, backends=only(server)) as gateway:
        assert "load_config(path,)" in (await gateway.call("read", target=f"shop@{first}:src/net/client.py")).text
        mixed = await gateway.call("search", query="parseConfig", repo=f"shop@{first},tools")
        for tool, arguments in (("search", {"query": "x"}), ("list", {"path": "src"}), ("history", {"target": "src"})):
            reply = await gateway.call(tool, repo=f"shop@{first}", **arguments)
            assert "Leave out the @ref" in reply.text
    assert "PARTIAL" in mixed.text
    assert "run.sh" in mixed.text
    assert "client.py" not in mixed.text


async def test_a_definition_that_only_ctags_knows(connect, tmp_path):
    with OpenGrokDouble({"p": {"a.sh": "# func deploy\ndeploy\n"}}, profile="new") as server:
        async with connect(tmp_path, backends=only(server)) as gateway:
            (page,) = await all_pages(gateway, "symbol", name="deploy")
    assert [(span["start"], span["role"], span["kind"]) for span in page["hits"][0]["spans"]] == [
        (1, "definition", "function"),
        (2, "reference", None),
    ]


async def test_a_sentence_that_many_files_match_whole_asks_no_broader_query(connect, tmp_path, server):
    async with connect(tmp_path, backends=only(server)) as gateway:
        reply = await gateway.call("search", query="where are the common lines", mode="semantic")
    assert "bulk" in reply.text
    by_keywords = [search["full"] for search in server.searches() if " OR " in search["full"]]
    assert by_keywords
    assert all("(*common* *line*)" in query for query in by_keywords)


async def test_whole_words_and_matches_across_lines(connect, tmp_path):
    files = {"a.py": "try:\r\n    total()\r\nexcept Oops:\r\n    pass\r\n", "b.txt": "subtotal\n", "c.txt": "total²\n"}
    with OpenGrokDouble({"shop": files}) as server:
        async with connect(tmp_path, backends=only(server)) as gateway:
            (words,) = await gateway.pages("search", query="total", word=True)
            (across,) = await gateway.pages("search", query=r"except.*:\n\s+pass", mode="regex")
    assert sorted(hit["path"] for hit in words["hits"]) == ["a.py", "c.txt"]
    assert [(span["start"], span["end"]) for hit in across["hits"] for span in hit["spans"]] == [(3, 4)]


async def test_an_index_that_cannot_be_opened_is_no_empty_answer(connect, tmp_path, server):
    server.answers["/api/v1/search"] = (200, {}, b'{"resultCount": 0, "results": {}}')
    async with connect(tmp_path, backends=only(server)) as gateway:
        text = (await gateway.call("search", query="load_config")).text
    assert "PARTIAL" in text
    assert "cannot be opened" in text
