"""A Zoekt that is down, slow, limited or hidden never looks like one with no hits."""

import json

import pytest

from grepmux.api import ConfigError
from grepmux_zoekt.settings import ZoektSettings
from tests.plugins.zoekt.double import ZoektDouble
from tests.support.trees import write_tree

FILES = {"far": {"a.py": "needle = 1\n"}}
JSON, HTML = {"Content-Type": "application/json"}, {"Content-Type": "text/html"}
SECRET = "s3cret-value-123"


@pytest.fixture
def search(connect, tmp_path):
    async def run(server, **settings):
        root = write_tree(tmp_path / "near", {"b.py": "needle = 2\n"})
        async with connect(root, backends={"zoekt": {"url": server.url, **settings}, "ripgrep": {}}) as gateway:
            reply = await gateway.call("search", query="needle")
        assert "needle = 2" in reply.text
        return reply.text

    return run


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((404, {}, b"404 page not found"), "with -rpc"),
        ((200, HTML, b"<html><input type=password>"), "login page"),
        ((302, {"Location": "http://127.0.0.1:1/login?state=x"}, b""), "redirects to http://127.0.0.1:1/login."),
        ((401, {}, b""), "Set token"),
        ((429, {"Retry-After": "30"}, b""), "limits the rate"),
        ((500, JSON, b'{"Error": "shard exploded"}'), "shard exploded"),
        ((200, JSON, b"{}"), "did not answer as Zoekt does"),
        ((200, JSON, b'{"List": {"Repos": [7]}}'), "did not answer as Zoekt does"),
        ((200, JSON, b"[" * 100_000), "did not answer as Zoekt does"),
        ((200, JSON, json.dumps({"List": {"Repos": []}}).encode()), "has no repositories"),
        ((200, JSON, json.dumps({"List": {"Repos": [], "Crashes": 1}}).encode()), "still loading"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_each_failure_has_its_own_explanation(search, fault, cause):
    with ZoektDouble(FILES) as server:
        server.fault = fault
        text = await search(server)
    assert cause in text and "| complete" not in text


async def test_a_server_without_rpc(search):
    with ZoektDouble(FILES, rpc=False) as server:
        assert "is a Zoekt without its JSON API. Restart zoekt-webserver with -rpc" in await search(server)


async def test_a_server_that_is_gone(search):
    with ZoektDouble(FILES) as server:
        pass
    assert "Cannot connect" in await search(server)


async def test_a_server_that_hangs(search):
    with ZoektDouble(FILES) as server:
        server.awake.clear()
        assert "zoekt timed out" in await search(server, deadline=0.5)


@pytest.mark.parametrize(
    ("statistics", "cause"),
    [({"ShardsSkipped": 2}, "2 shards"), ({"FilesSkipped": 9}, "9 files"), ({"Crashes": 1}, "a shard failed")],
)
async def test_what_zoekt_skipped_makes_the_reply_partial(search, statistics, cause):
    with ZoektDouble(FILES) as server:
        server.statistics = statistics
        text = await search(server)
    assert "PARTIAL" in text and cause in text and "needle = 1" in text


async def test_zoekt_is_told_to_stop_before_the_deadline(search):
    with ZoektDouble(FILES) as server:
        await search(server, deadline=20)
    assert 1e9 < server.requests[-1]["Opts"]["MaxWallTime"] < 20e9


@pytest.mark.parametrize(
    ("settings", "authorization"),
    [
        ({"token": SECRET}, f"Bearer {SECRET}"),
        ({"username": "me", "password": "pass"}, "Basic bWU6cGFzcw=="),
        ({"headers": {"Authorization": f"token {SECRET}"}}, f"token {SECRET}"),
    ],
)
async def test_credentials_for_a_proxy(search, settings, authorization):
    with ZoektDouble(FILES, authorization=authorization) as server:
        assert "needle = 1" in await search(server, **settings)
        server.authorization = "another"
        refused = await search(server, **settings)
    assert "Check the credentials" in refused and SECRET not in refused


async def test_a_new_repository_is_found_without_a_restart(connect, tmp_path):
    with ZoektDouble({**FILES, "new": {"c.py": "needle = 3\n"}}) as server:
        late = server.projects.pop()
        async with connect(tmp_path, backends={"zoekt": {"url": server.url, "repos": {"new": "fresh"}}}) as gateway:
            await gateway.call("search", query="needle")
            server.projects.append(late)
            assert "needle = 3" in (await gateway.call("search", query="needle", repo="fresh")).text


@pytest.mark.parametrize("written", ["http://api/z/", " http://api/z/api ", "http://api/z/api/search"])
def test_ordinary_forms_of_the_address(written):
    assert ZoektSettings(url=written).url == "http://api/z"
    assert ZoektSettings(url="http://api").url == "http://api"


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"url": "zoekt:6070"}, "url"),
        ({"url": "http://zoekt:port"}, "url"),
        ({"url": "http://zoekt/search?q=x"}, "url"),
        ({"url": f"http://me:{SECRET}@zoekt"}, "url"),
        ({"batch_files": 0}, "batch_files"),
        ({"password": SECRET}, "password"),
    ],
)
def test_mistakes_in_the_settings(settings, key):
    with pytest.raises(ConfigError) as raised:
        ZoektSettings(**{"url": "http://zoekt", **settings})
    assert raised.value.key == key and SECRET not in str(raised.value)


async def test_source_that_zoekt_takes_for_binary_is_named(connect, tmp_path):
    files = {"a.cs": "needle\n".encode("utf-16"), "logo.png": b"\x89PNG\0needle", "b.cs": "needle\n"}
    with ZoektDouble({"shop": files}) as server:
        async with connect(tmp_path, backends={"zoekt": {"url": server.url}}) as gateway:
            text = (await gateway.call("search", query="needle")).text
    assert "binary to Zoekt, so not searched: shop:a.cs" in text
    assert "logo.png" not in text
