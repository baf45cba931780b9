"""Who may use the service, and how much may be sent to it."""

import json
import socket

import anyio
import httpx2
import pytest

from grepmux.api import BadInput
from grepmux.server.http.address import Address
from tests.server.http.service import GREPMUX, TOKEN, call_json, lines_of, running_service, write_config
from tests.support.trees import write_tree

PING = {"jsonrpc": "2.0", "id": 7, "method": "ping"}
ACCEPT = {"Accept": "application/json, text/event-stream"}
IDE = "https://ide.example.com"


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    write_tree(folder / "shop", {"a.py": "needle = 1\n"})
    http = {
        "token": TOKEN,
        "allowed_hosts": ["Code.example.com"],
        "allowed_origins": [IDE + "/"],
        "max_request_bytes": 5000,
    }
    async with running_service(folder, roots=[folder / "shop"], http=http) as running:
        yield running


async def ping(service, **headers):
    async with service.http() as http:
        return await http.post("/mcp", json=PING, headers=ACCEPT | headers)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_clients_of_both_protocol_generations_search(service, mode):
    async with service.client(mode) as client:
        assert lines_of(await call_json(client, "search", query="needle")) == [("shop", "a.py", 1)]
        assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]


@pytest.mark.parametrize(
    "header", ["", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, b"Bearer \xe9"]
)
async def test_a_wrong_token_is_refused(service, header):
    reply = await ping(service, Authorization=header)
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, 'Bearer realm="grepmux"')
    assert TOKEN[:-1] not in reply.text + service.log.read_text()


async def test_only_the_health_check_needs_no_token(service):
    async with httpx2.AsyncClient(base_url=service.base, trust_env=False) as http:
        assert (await http.get("/healthz", headers={"Host": "probe.internal"})).json() == {"status": "ok"}
        for path in ("/mcp", "/mcp/", "/metrics", "/", "/healthz/x"):
            assert (await http.get(path)).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": f"bearer {TOKEN}"}, 200),
        ({"Host": "code.example.com"}, 200),
        ({"Host": "CODE.example.com:8443", "Origin": "https://code.example.com:8443"}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "192.0.2.7:8700"}, 200),
        ({"Host": "other.example.com"}, 421),
        ({"Host": "localhost.example.com"}, 421),
        ({"Host": "other.example.com@localhost"}, 421),
        ({"Host": "[broken"}, 421),
        ({"Origin": IDE}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Origin": "https://other.example.com"}, 403),
        ({"Origin": IDE + ".example.net"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_host_and_origin(service, headers, status):
    reply = await ping(service, **headers)
    assert reply.status_code == status
    assert {200: '"result"', 421: "http.allowed_hosts", 403: "http.allowed_origins"}[status] in reply.text


async def test_a_listed_origin_passes_a_browsers_preflight(service):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    async with httpx2.AsyncClient(trust_env=False) as http:
        listed = await http.options(service.url, headers={"Origin": IDE, **asked})
        other = await http.options(service.url, headers={"Origin": "https://other.example.com", **asked})
    assert listed.headers["access-control-allow-origin"] == IDE
    assert "access-control-allow-origin" not in other.headers


async def test_a_large_request_is_refused_with_or_without_a_length(service):
    body = json.dumps({**PING, "params": {"padding": "x" * 5000}}).encode()

    async def in_pieces():
        yield body[:3000]
        yield body[3000:]

    async with service.http() as http:
        for content in (body, in_pieces()):
            reply = await http.post("/mcp", content=content, headers={**ACCEPT, "Content-Type": "application/json"})
            assert reply.status_code == 413
            assert "5,000 bytes (http.max_request_bytes)" in reply.json()["error"]["message"]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"[" * 4000, b"\xff", b'{"method": 3}'])
async def test_a_malformed_body_is_a_client_error(service, body):
    async with service.http() as http:
        reply = await http.post("/mcp", content=body, headers={**ACCEPT, "Content-Type": "application/json"})
    assert reply.status_code == 400


async def test_any_session_id_is_accepted_and_a_wrong_path_names_the_right_one(service):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    async with service.http() as http:
        reply = await http.post("/mcp/", json={**PING, "method": "initialize", "params": hello}, headers=ACCEPT)
        lost = await http.post("/sse", json=PING)
    assert '"name":"grepmux"' in reply.text
    for session in (reply.headers["mcp-session-id"], "from-another-replica"):
        assert (await ping(service, **{"Mcp-Session-Id": session})).status_code == 200
    assert (lost.status_code, "is /mcp" in lost.text) == (404, True)


async def test_without_a_token_only_loopback_names_are_served(tmp_path):
    async with running_service(tmp_path, roots=[tmp_path]) as service:
        assert service.base.startswith("http://127.0.0.1:")
        assert (await ping(service)).status_code == 200
        for host in ("192.0.2.7", "code.example.com"):
            assert (await ping(service, Host=host)).status_code == 421


async def refused_start(folder, address, **http):
    config = write_config(folder, roots=[folder], http=http)
    with anyio.fail_after(60):
        done = await anyio.run_process([*GREPMUX, "serve", "--config", str(config), "--http", address], check=False)
    assert done.returncode == 2
    assert b"Traceback" not in done.stderr
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("address", "http", "cause"),
    [
        ("192.0.2.7:0", {}, "is not loopback, so it needs http.token"),
        ("0", {"token": "${NO_SUCH_VARIABLE:-}"}, "http.token is empty"),
        ("0", {"allowed_hosts": ["code.example.com"]}, "needs http.token"),
    ],
)
async def test_it_does_not_start_unguarded(tmp_path, address, http, cause):
    assert cause in await refused_start(tmp_path, address, **http)


async def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}: Address already in use" in await refused_start(tmp_path, str(port))


@pytest.mark.parametrize(
    ("text", "read"),
    [("8700", "127.0.0.1:8700"), (":8700", "127.0.0.1:8700"), ("[::1]:80", "[::1]:80"), ("localhost:1", "localhost:1")],
)
def test_addresses(text, read):
    assert str(Address.parse(text)) == read


@pytest.mark.parametrize("text", ["", "localhost", "70000", "-1", "::1:80", "http://localhost:80"])
def test_a_bad_address_shows_the_form(text):
    with pytest.raises(BadInput, match=r"\[HOST:\]PORT"):
        Address.parse(text)
