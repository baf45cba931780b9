"""Reaching the server: credentials, addresses, and a named cause for each way to fail."""

import httpx
import pytest
import respx

from tests.plugins.opengrok.double import OpenGrokDouble
from tests.support.tls import private_authority

FILES = {"shop": {"a.py": "needle\n"}}
JSON = {"Content-Type": "application/json"}
CALLS = [("search", {"query": "needle"}), ("opengrok_search", {"full": "needle"})]


async def search(connect, root, **settings):
    async with connect(root, backends={"opengrok": settings}) as gateway:
        return await gateway.call("search", query="needle")


@pytest.mark.parametrize("suffix", ["", "/", "/api/v1", "/api/v1/ "])
async def test_ordinary_forms_of_the_url(connect, tmp_path, suffix):
    with OpenGrokDouble(FILES) as server:
        assert "shop:a.py" in (await search(connect, tmp_path, url=server.url + suffix)).text


async def test_a_url_without_its_context_path(connect, tmp_path):
    with OpenGrokDouble(FILES) as server:
        reply = await search(connect, tmp_path, url=server.url.removesuffix("/source"))
    assert reply.is_error
    assert "usually ends in /source" in reply.text


async def test_basic_authentication(connect, tmp_path):
    with OpenGrokDouble(FILES, basic=("me", "s3cret-word")) as server:
        right = await search(connect, tmp_path, url=server.url, username="me", password="s3cret-word")
        wrong = await search(connect, tmp_path, url=server.url, username="me", password="wr0ng-word")
        none = await search(connect, tmp_path, url=server.url)
    assert "shop:a.py" in right.text
    assert wrong.is_error
    assert "401. Check the credentials" in wrong.text
    assert "wr0ng-word" not in wrong.text
    assert "401. Set token, or username and password" in none.text


async def test_a_token_wins_over_a_password_and_status_says_if_it_is_wrong(connect, tmp_path, server):
    settings = {"url": server.url, "token": "wrong-token", "username": "me", "password": "s3cret-word"}
    async with connect(tmp_path, backends={"opengrok": settings}) as gateway:
        status = await gateway.call("status")
    assert {headers["Authorization"] for _, _, headers in server.requests} == {"Bearer wrong-token"}
    assert "token was not accepted" in status.text
    assert "allowInsecureTokens" in status.text
    assert "wrong-token" not in status.text


async def test_the_variables_of_the_replaced_server(connect, tmp_path, server):
    env = {
        "OPENGROK_URL": server.url,
        "OPENGROK_DEFAULT_PROJECT": "tools, bulk",
        "OPENGROK_TOKEN": "right-token",
        "OPENGROK_TIMEOUT_MS": "1500",
    }
    async with connect(tmp_path, backends={"opengrok": {}}, env=env) as gateway:
        found = await gateway.call("opengrok_search", full="parseConfig")
        server.hang = True
        late = await gateway.call("opengrok_search", full="parseConfig")
    assert found.text.startswith("1 matching file in tools, bulk")
    assert server.requests[0][2]["Authorization"] == "Bearer right-token"
    assert late.is_error
    assert "did not answer in 1.5 s" in late.text


async def test_a_custom_certificate_authority(connect, tmp_path):
    tls, certificate = private_authority(tmp_path)
    with OpenGrokDouble(FILES, tls=tls) as server:
        assert "Set ca_file" in (await search(connect, tmp_path, url=server.url)).text
        assert "shop:a.py" in (await search(connect, tmp_path, url=server.url, ca_file=certificate)).text


async def test_a_proxy(connect, tmp_path):
    # The double reads only the path of a request, so it serves as a proxy too.
    with OpenGrokDouble(FILES) as proxy, OpenGrokDouble({"other": {}}) as server:
        reply = await search(connect, tmp_path, url=server.url, proxy=proxy.url.removesuffix("/source"))
    assert "shop:a.py" in reply.text
    assert not server.requests


@pytest.mark.parametrize("login", ["page", "redirect"])
async def test_a_login_page(connect, tmp_path, server, login):
    server.login = login
    others = [("opengrok_list_projects", {}), ("opengrok_get_file", {"file_path": "/shop/src/use.py"})]
    for tool, arguments in CALLS + others:
        async with connect(tmp_path, backends={"opengrok": {"url": server.url}}) as gateway:
            reply = await gateway.call(tool, **arguments)
        assert reply.is_error
        assert "login page" in reply.text


async def test_credentials_do_not_follow_a_redirect_to_another_origin(connect, tmp_path, server):
    with OpenGrokDouble(FILES) as other:
        server.answers["/"] = (302, {"Location": other.url + "/?state=private"}, b"")
        reply = await search(connect, tmp_path, url=server.url, token="right-token")
    assert not other.requests
    assert "login page" in reply.text
    assert "private" not in reply.text


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, JSON, b'{"message": "index is locked"}'), "index is locked"),
        ((503, {}, b""), "503"),
        ((403, {}, b""), "403"),
        ((200, JSON, b'{"resultCount": 1, "resul'), "not what OpenGrok sends"),
        ((200, JSON, b'{"resultCount": 1, "results": []}'), "not what OpenGrok sends"),
        ((200, JSON, b'{"resultCount": 1, "results": {"/shop/a": [3]}}'), "not what OpenGrok sends"),
        ((200, JSON, b"[]"), "not what OpenGrok sends"),
        ((400, {}, b""), "rejected the query"),
    ],
)
async def test_a_bad_answer_is_an_error(connect, tmp_path, server, answer, cause):
    server.answers["/api/v1/search"] = answer
    async with connect(tmp_path, backends={"opengrok": {"url": server.url}}) as gateway:
        for tool, arguments in CALLS:
            reply = await gateway.call(tool, **arguments)
            assert reply.is_error
            assert cause in reply.text


@pytest.mark.parametrize("route", ["/api/v1/search", "/raw/"])
async def test_a_rate_limit_pauses_the_backend(connect, tmp_path, server, route):
    server.answers[route] = (429, {"Retry-After": "90"}, b"")
    async with connect(tmp_path, backends={"opengrok": {"url": server.url}}) as gateway:
        await gateway.call("search", query="load_config")
        asked = len(server.requests)
        reply = await gateway.call("search", query="load_config")
    assert len(server.requests) == asked
    assert "paused" in reply.text


@pytest.mark.parametrize(
    ("fault", "cause"), [(httpx.ConnectError("refused"), "Cannot connect"), (httpx.ReadError("reset"), "broke off")]
)
async def test_a_broken_connection(connect, tmp_path, server, fault, cause):
    with respx.mock as mock:
        mock.route().mock(side_effect=fault)
        reply = await search(connect, tmp_path, url=server.url)
    assert reply.is_error
    assert cause in reply.text


@pytest.mark.parametrize("path", ["../api/v1/projects", "/shop/../../api/v1/projects", r"shop\..\..\api"])
async def test_a_path_cannot_lead_to_another_route(connect, tmp_path, server, path):
    async with connect(tmp_path, backends={"opengrok": {"url": server.url, "token": "right-token"}}) as gateway:
        reply = await gateway.call("opengrok_get_file", file_path=path)
    assert reply.is_error
    assert not server.requests


@pytest.mark.parametrize(("token", "refused"), [("right-token", False), ("wrong-token", True)])
async def test_status_tries_the_token_on_a_server_that_leaves_most_routes_open(connect, tmp_path, token, refused):
    with OpenGrokDouble(FILES, profile="new", token="right-token") as server:
        async with connect(tmp_path, backends={"opengrok": {"url": server.url, "token": token}}) as gateway:
            assert ("token was not accepted" in (await gateway.call("status")).text) == refused
