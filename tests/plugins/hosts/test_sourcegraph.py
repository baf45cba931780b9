"""Sourcegraph's traps."""

import pytest

from tests.plugins.hosts.double import Hosted
from tests.plugins.hosts.sourcegraph_double import LARGEST_INDEXED
from tests.support.results import lines_of

SHOP = "github.com/acme/shop"
CODE = {"a.py": "needle = 1  # repo:x or (y\n", "needle.txt": "exceeds\n", "b.py": "needle and = 1\n"}


@pytest.fixture
def kind():
    return "sourcegraph"


async def test_names_are_anchored_and_forks_and_archives_are_searched(host, gateway_on):
    projects = {SHOP: Hosted(CODE, fork=True, archived=True), f"{SHOP}-two": CODE, "githubxcom/acme/shop": CODE}
    async with gateway_on(host(projects)) as gateway:
        for query in ("needle = 1", "# repo:x or (y"):
            (page,) = await gateway.pages("search", query=query, mode="literal", repo=SHOP)
            assert [(hit["repo"], hit["path"]) for hit in page["hits"]] == [(SHOP, "a.py")]


@pytest.mark.parametrize("reason", ["shard-timeout", "shard-match-limit", "repository-cloning", "a-future-reason"])
async def test_what_it_skipped_is_passed_on(host, gateway_on, reason):
    server = host({SHOP: CODE})
    server.skipped = [{"reason": reason, "title": "2 left out", "severity": "info"}]
    async with gateway_on(server) as gateway:
        for tool in ("search", "sourcegraph_search"):
            text = (await gateway.call(tool, query="needle")).text
            assert all(part in text for part in ("PARTIAL", f"2 left out ({reason})", "a.py"))


async def test_a_stream_without_its_end_is_partial(host, gateway_on):
    server = host({SHOP: CODE})
    server.ends = False
    async with gateway_on(server) as gateway:
        text = (await gateway.call("search", query="needle")).text
    assert all(part in text for part in ("PARTIAL", "cut off", "a.py"))


async def test_an_error_event_and_an_alert_are_errors(host, gateway_on):
    server = host({SHOP: CODE})
    async with gateway_on(server) as gateway:
        assert "more than once" in (await gateway.call("sourcegraph_search", query="a case:yes case:no")).text
        server.answers["/stream"] = (
            200,
            {},
            b'event: error\ndata: {"message": "no searcher"}\n\nevent: done\ndata: {}\n\n',
        )
        reply = await gateway.call("search", query="needle")
    assert reply.is_error
    assert "no searcher" in reply.text


async def test_look_around_is_checked_here(host, gateway_on):
    async with gateway_on(host({SHOP: CODE})) as gateway:
        assert lines_of(await gateway.pages("search", query=r"needle(?! and)", mode="regex")) == [("a.py", 1)]


async def test_a_source_file_that_is_too_large_to_index_is_still_searched(host, gateway_on):
    big = f"# {'x' * LARGEST_INDEXED}\nneedle\n"
    async with gateway_on(host({SHOP: {**CODE, "big.js": big, "big.bin": big}})) as gateway:
        pages = await gateway.pages("search", query="needle")
        marker = await gateway.pages("search", query="exceeds")
    assert lines_of(pages) == [("a.py", 1), ("b.py", 1), ("big.js", 2)]
    assert lines_of(marker) == [("needle.txt", 1)]
    assert marker[0]["skipped"] == {"too large for Sourcegraph": 1}


async def test_a_definition_is_on_the_first_page(host, gateway_on):
    files = {f"f{number}.py": "wide()\n" for number in range(80)} | {"z.py": "def wide():\n    pass\n"}
    async with gateway_on(host({SHOP: files})) as gateway:
        assert (await gateway.call("symbol", name="wide", format="json")).json()["hits"][0]["path"] == "z.py"
