"""What the Zoekt plugin's tests of failures leave out: redirects, the size cap, Retry-After and bad settings."""

import gzip
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from grepmux.api import ConfigError, HttpService, ReplyTooLarge, Unavailable
from tests.plugins.opengrok.double import OpenGrokDouble

URL = "http://127.0.0.1:1"


async def test_a_redirect_within_the_origin_keeps_the_credentials(respx_mock):
    respx_mock.get(f"{URL}/old").respond(301, headers={"Location": "/new"})
    respx_mock.get(f"{URL}/new", headers={"Authorization": "Bearer key"}).respond(json=[1])
    assert (await HttpService(URL, token="key\n").request("GET", "/old")).json() == [1]


async def test_a_circle_of_redirects(respx_mock):
    respx_mock.get(f"{URL}/a").respond(302, headers={"Location": "/a"})
    with pytest.raises(Unavailable, match="in a circle"):
        await HttpService(URL).request("GET", "/a")


async def test_the_cap_counts_unpacked_bytes(respx_mock):
    respx_mock.get(URL).respond(content=gzip.compress(b"0" * 100_000), headers={"Content-Encoding": "gzip"})
    with pytest.raises(ReplyTooLarge):
        await HttpService(URL, max_reply_bytes=10_000).request("GET", "")


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("30", 30), (timedelta(seconds=100), pytest.approx(100, abs=20)), ("9" * 400, 3600), ("soon", None), ("-5", None)],
    ids=["seconds", "date", "huge", "words", "negative"],
)
async def test_retry_after(respx_mock, header, seconds):
    value = header if isinstance(header, str) else format_datetime(datetime.now(UTC) + header, usegmt=True)
    respx_mock.get(URL).respond(503, headers={"Retry-After": value})
    with pytest.raises(Unavailable) as raised:
        await HttpService(URL).request("GET", "")
    assert raised.value.retry_after == seconds


async def test_an_untrusted_certificate_names_the_setting(respx_mock):
    respx_mock.get(URL).mock(side_effect=httpx.ConnectError("[SSL: CERTIFICATE_VERIFY_FAILED] self-signed"))
    with pytest.raises(Unavailable, match="Set ca_file"):
        await HttpService(URL).request("GET", "")


@pytest.mark.parametrize(
    "settings", [{"token": "hid\nden"}, {"proxy": "ftp://me:hidden@127.0.0.1:1"}, {"ca_file": __file__}]
)
async def test_a_setting_that_cannot_be_used_is_not_repeated(settings):
    with pytest.raises(ConfigError) as raised:
        await HttpService(URL, **settings).request("GET", "")
    assert "hid" not in str(raised.value)


@pytest.mark.parametrize(
    ("no_proxy", "direct"),
    [
        ("fd00::/8,127.0.0.0/8", True),
        ("fd00::/8, ::1 ,[::1]:80,*.example.com", False),
        ("example.com 127.0.0.1", True),
        ("127.0.0.1:1", False),
        ("localhost,*", True),
    ],
)
async def test_no_proxy_as_people_write_it(monkeypatch, no_proxy, direct):
    with OpenGrokDouble({"a": {}}) as proxy, OpenGrokDouble({"a": {}}) as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/source"))
        monkeypatch.setenv("no_proxy", no_proxy)
        service = HttpService(server.url)
        await service.request("GET", "/")
        await service.close()
    assert (len(server.requests), len(proxy.requests)) == (direct, not direct)
