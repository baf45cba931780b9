"""Every backend that reaches a server takes `ca_file`, `proxy` and `headers` in the same way."""

from http.server import BaseHTTPRequestHandler

import anyio
import certifi
import pytest

from tests.support.loopback import LoopbackDouble
from tests.support.tls import private_authority

BACKENDS = {
    "github": lambda url: {"kind": "github", "url": url, "token": "a-token"},
    "gitlab": lambda url: {"kind": "gitlab", "url": url, "token": "a-token"},
    "sourcegraph": lambda url: {"kind": "sourcegraph", "url": url},
    "opengrok": lambda url: {"kind": "opengrok", "url": url},
    "zoekt": lambda url: {"kind": "zoekt", "url": url},
    "mcp": lambda url: {"kind": "mcp", "url": f"{url}/mcp"},
    "checkout's git": lambda url: {"kind": "checkout", "url_template": f"{url}/{{repo}}"},
    "checkout's listing": lambda url: {
        "kind": "checkout",
        "url_template": f"{url}/{{repo}}",
        "sync": ["acme/*"],
        "api_url": f"{url}/api/v3",
    },
}


class Recorder(LoopbackDouble):
    """Refuses every request and keeps its `X-Team` header. It serves as a proxy too."""

    def __init__(self, tls=None):
        super().__init__(_Handler)
        self.teams = []
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{self._address}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.double.teams.append(self.headers.get("X-Team"))
        self.send_error(403)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(params=BACKENDS)
def reach(request, connect, tmp_path):
    async def call(url, **settings):
        backend = BACKENDS[request.param](url) | {"headers": {"X-Team": "search"}} | settings
        repo = {"repo": "acme/lib"} if request.param == "checkout's git" else {}
        async with connect(tmp_path, backends={"ripgrep": {}, "far": backend}) as gateway:
            for _ in range(100):
                text = (await gateway.call("search", query="needle", **repo)).text
                if "still being" not in text:
                    return text
                await anyio.sleep(0.1)
        pytest.fail(text)

    return call


async def test_a_private_authority(reach, tmp_path, monkeypatch):
    # conda and Nix set it, and git would let it win over its own configuration.
    monkeypatch.setenv("GIT_SSL_CAINFO", certifi.where())
    tls, ca_file = private_authority(tmp_path)
    with Recorder(tls) as server:
        assert "ca_file" in await reach(server.url) and not server.teams
        await reach(server.url, ca_file=ca_file)
    assert set(server.teams) == {"search"}


async def test_a_proxy_in_the_settings_wins_over_no_proxy(reach, monkeypatch):
    with Recorder() as server, Recorder() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "fd00::/8,127.0.0.1")
        await reach(server.url)
        assert (set(server.teams), proxy.teams) == ({"search"}, [])
        server.teams.clear()
        await reach(server.url, proxy=proxy.url)
        assert (server.teams, set(proxy.teams)) == ([], {"search"})
