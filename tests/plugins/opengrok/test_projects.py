"""Projects: how they are listed, chosen and checked."""

import pytest

from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.opengrok.paging import all_lines

CLOSED = (403, {}, b"")


class ApiOnly(OpenGrokDouble):
    """Behind a proxy that lets only the API and raw files through."""

    def _web(self, route, params):
        return super()._web(route, params) if route.startswith("/raw/") else CLOSED


async def test_they_are_listed_without_a_token(connect, tmp_path, server):
    async with connect(tmp_path, backends={"opengrok": {"url": server.url, "default_projects": ["shop"]}}) as gateway:
        assert (await gateway.call("opengrok_list_projects")).text == "3 projects\nbulk\nshop (default)\ntools"
        assert "OpenGrok 1.11.4" in (await gateway.call("status")).text


async def test_the_order_of_scopes(connect, tmp_path, server):
    async with connect(tmp_path, backends={"opengrok": {"url": server.url, "default_projects": ["tools"]}}) as gateway:

        async def count(**scope):
            return (await gateway.call("opengrok_search", full="parseConfig", **scope)).text.split()[0]

        assert await count() == "1"
        assert await count(all_projects=True) == "4"
        assert await count(all_projects=True, projects=["shop"]) == "3"
        assert await count(projects="shop,tools") == "4"
        assert await all_lines(gateway, query="parseConfig") == [("tools/deep/er/run.sh", 2)]
        assert len(await all_lines(gateway, query="parseConfig", repo="shop")) == 4


@pytest.mark.parametrize("defaults", [["shpo"], ["tools", "shpo"]])
async def test_a_misspelt_default_never_passes_as_no_hits(connect, tmp_path, server, defaults):
    async with connect(tmp_path, backends={"opengrok": {"url": server.url, "default_projects": defaults}}) as gateway:
        reply = await gateway.call("search", query="load_config")
        status = await gateway.call("status")
    assert reply.is_error or "PARTIAL" in reply.text
    for text in (reply.text, status.text):
        assert "'shpo' (from default_projects)" in text
        assert "Did you mean 'shop'?" in text


async def test_with_the_web_pages_closed(connect, tmp_path):
    with ApiOnly({"shop": {"src/a.py": "needle\n", "src/x/b.py": ""}}, token="t0ken") as server:
        async with connect(tmp_path, backends={"opengrok": {"url": server.url, "token": "t0ken"}}) as gateway:
            assert (await gateway.call("opengrok_list_projects")).text.endswith("\nshop")
            listed = await gateway.call("list", repo="shop", path="src")
            assert "a.py" in listed.text
            assert "x/" in listed.text
        async with connect(tmp_path, backends={"opengrok": {"url": server.url}}) as gateway:
            assert await all_lines(gateway, query="needle") == [("shop/src/a.py", 1)]
            assert "needle" in (await gateway.call("read", target="shop:src/a.py")).text
            assert "no project 'nope'" in (await gateway.call("opengrok_search", full="x", projects=["nope"])).text
            assert "Set token" in (await gateway.call("opengrok_list_projects")).text


async def test_a_server_without_projects_goes_by_the_name_of_its_backend(connect, tmp_path):
    files = {"top.py": "needle\n", "src/a.py": "needle\n", **{f"many/{n}.txt": "common\n" for n in range(130)}}
    with OpenGrokDouble({"": files}, context="") as server:
        async with connect(tmp_path, backends={"grok": {"kind": "opengrok", "url": server.url}}) as gateway:
            assert await all_lines(gateway, query="needle") == [("grok/src/a.py", 1), ("grok/top.py", 1)]
            assert "needle" in (await gateway.call("read", target="grok:src/a.py")).text
            assert "top.py" in (await gateway.call("list", repo="grok", path=".")).text
            assert "stops at 125 files" in (await gateway.call("search", query="common")).text


async def test_a_server_that_hides_every_project_is_not_searched_in_vain(connect, tmp_path):
    with OpenGrokDouble({"": {}}) as server:
        async with connect(tmp_path, backends={"opengrok": {"url": server.url}}) as gateway:
            reply = await gateway.call("search", query="needle")
    assert reply.is_error
    assert "no projects and no files" in reply.text


async def test_more_default_projects_than_fit_in_a_request(connect, tmp_path):
    projects = {f"a-project-with-a-long-name-{n}": {"a.txt": "needle\n" * (n < 2)} for n in range(300)}
    with OpenGrokDouble(projects) as server:
        settings = {"url": server.url, "default_projects": list(projects)[1:]}
        async with connect(tmp_path, backends={"opengrok": settings}) as gateway:
            assert await all_lines(gateway, query="needle") == [("a-project-with-a-long-name-1/a.txt", 1)]
