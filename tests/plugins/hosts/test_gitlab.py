"""GitLab's traps."""

import pytest

from tests.plugins.hosts.double import Hosted, as_json
from tests.support.results import lines_of

CODE = {"src/a.py": "if  this:\n    Load_Config(a|b)  # path:x -y\n", "load_config.txt": "nothing\n"}
GROUP = {f"platform/team/p{number}": {"a.py": "other\n"} for number in range(6)} | {
    "platform/old": Hosted(CODE, archived=True),
    "platform/team/deep/copy": Hosted(CODE, fork=True),
}


@pytest.fixture
def kind():
    return "gitlab"


@pytest.mark.parametrize(
    ("query", "line"), [("if  this:", 1), ("Load_Config(a|b)", 2), ("# path:x -y", 2), ("load_config", 2)]
)
async def test_basic_search_gets_nothing_that_it_would_misread(host, gateway_on, query, line):
    async with gateway_on(host({"acme/shop": CODE}, engine="zoekt"), max_scan_files=0) as gateway:
        assert lines_of(await gateway.pages("search", query=query, mode="literal")) == [("src/a.py", line)]


@pytest.mark.parametrize("query", ["if", "y", "this"])
async def test_a_query_that_counts_as_abuse_is_never_sent(host, gateway_on, query):
    server = host({"acme/shop": CODE})
    async with gateway_on(server, max_scan_files=1) as gateway:
        assert "cannot express" in (await gateway.call("search", query=query)).text
        assert lines_of(await gateway.pages("search", query=query, path="src"))
        assert (await gateway.call("gitlab_search", query=query, project="acme/shop")).is_error
    assert not server.searches()


async def test_a_very_long_term_and_an_odd_ref(host, gateway_on):
    async with gateway_on(host({"acme/shop": Hosted({"a": "x" * 150}, {"fix#1": CODE})})) as gateway:
        assert lines_of(await gateway.pages("search", query="x" * 150)) == [("a", 1)]
        assert lines_of(await gateway.pages("search", query="Load_Config", repo="acme/shop@fix#1")) == [("src/a.py", 2)]


@pytest.mark.parametrize(("engine", "first", "later"), [("zoekt", 1, 1), ("advanced", 2, 1), (None, 10, 8)])
async def test_a_group_is_searched_by_the_engine_that_it_has(host, gateway_on, engine, first, later):
    server = host(GROUP, engine=engine)
    async with gateway_on(server, default_projects="platform/*") as gateway:
        (page,) = await gateway.pages("search", query="Load_Config(a|b)", mode="literal")
        assert len(server.searches()) == first
        await gateway.pages("search", query="nothing")
    assert len(server.searches()) == first + later
    assert {hit["repo"] for hit in page["hits"]} == {"platform/old", "platform/team/deep/copy"}


async def test_alternatives_survive_the_change_of_engine(host, gateway_on):
    async with gateway_on(host(GROUP, engine="advanced")) as gateway:
        pages = await gateway.pages("search", query="nothing|load_config", mode="regex")
    assert lines_of(pages, "platform/old") == [("load_config.txt", 1), ("src/a.py", 2)]


async def test_too_many_projects_for_basic_search(host, gateway_on):
    async with gateway_on(host(GROUP), max_projects=3) as gateway:
        text = (await gateway.call("search", query="nothing")).text
    assert all(part in text for part in ("PARTIAL", "only 3 of 8", "platform/old:load_config.txt"))


async def test_a_rate_limit_in_mid_search_keeps_the_hits_so_far(host, gateway_on):
    server = host(GROUP)
    server.searches_left = 3
    async with gateway_on(server) as gateway:
        text = (await gateway.call("search", query="nothing")).text
    assert all(part in text for part in ("PARTIAL", "rate limit", "platform/old:load_config.txt"))


async def test_code_that_the_token_may_not_read_is_no_empty_answer(host, gateway_on):
    async with gateway_on(host({"acme/shop": Hosted(CODE, readable=False)})) as gateway:
        assert "may not read the code of acme/shop" in (await gateway.call("search", query="nothing")).text


async def test_a_time_out(host, gateway_on):
    server = host({"acme/shop": CODE})
    server.answers["/search"] = as_json({"message": "Request timed out"}, 408)
    async with gateway_on(server) as gateway:
        assert "search timed out" in (await gateway.call("search", query="nothing")).text


async def test_a_proxy_that_undoes_escapes_is_named(host, gateway_on):
    server = host({"acme/shop": CODE})
    server.undoes_escapes = True
    async with gateway_on(server) as gateway:
        assert "%2F" in (await gateway.call("search", query="Load_Config")).text


async def test_a_tree_of_several_pages(host, gateway_on):
    files = {f"d{number % 3}/f{number}.py": "" for number in range(250)}
    async with gateway_on(host({"acme/shop": files})) as gateway:
        pages = await gateway.pages("list", repo="acme/shop", path="*.py", limit=1000)
    assert {hit["path"] for page in pages for hit in page["hits"]} == set(files)
