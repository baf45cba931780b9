"""Talking to a search server, so that every remote backend fails in the same words. httpx loads on first use.

No message holds a credential or a query string. Nothing here has a timeout: the gateway cancels a call at its deadline.
"""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from grepmux.api.errors import BadInput, ConfigError, GrepmuxError, NotFound, Unavailable

if TYPE_CHECKING:
    import ssl

    import httpx

_MAX_REDIRECTS = 5
_MAX_PAUSE = 3600.0


class ReplyTooLarge(GrepmuxError):
    """The server's reply passed the size cap. The server is well, so this never pauses its backend."""


def checked_url(url: str, key: str = "url") -> str:
    """A server's address from the configuration, without stray spaces or a trailing slash."""
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ConfigError(f"{key} must be an address such as https://search.example.com.", key)
    if parts.query or parts.fragment:
        raise ConfigError(f"{key} must be the server's base address, without a ? or # part.", key)
    if "@" in parts.netloc:
        raise ConfigError(f"{key} must not hold credentials. Give them in their own settings.", key)
    return url


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for an address.

    httpx would read the variables itself, but it fails on a range such as `fd00::/8` in `NO_PROXY`.
    """
    from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    exempt = [
        entry.removeprefix("*.").rpartition("://")[2] for entry in proxies.get("no", "").replace(",", " ").split()
    ]
    if not proxy or "*" in exempt or any(_in_range(parts.hostname or "", entry) for entry in exempt):
        return None
    if proxy_bypass_environment(parts.netloc.rpartition("@")[2], {"no": ",".join(exempt)}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def trusted_certificates(ca_file: Path | None, verify_tls: bool) -> "ssl.SSLContext | bool":
    """What an HTTP client takes as `verify`. It blocks."""
    import ssl

    try:
        return ssl.create_default_context(cafile=os.path.expanduser(ca_file)) if ca_file and verify_tls else verify_tls
    except OSError:
        raise ConfigError(f"Cannot read certificates from {ca_file}. Name a PEM file.", "ca_file") from None


@dataclass(frozen=True, slots=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes

    @property
    def content_type(self) -> str:
        """The media type alone, such as `text/html`."""
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def json(self) -> Any:
        """The body's value, or None if it is not JSON: a login page, say."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    @property
    def reason(self) -> str:
        """The server's own words for a failure, where it sent some as JSON."""
        said = self.json() if len(self.body) < 1 << 20 else None
        text = (said.get("Error") or said.get("error") or said.get("message")) if isinstance(said, dict) else None
        return " ".join(text[:300].split()).rstrip(".") if isinstance(text, str) else ""

    @property
    def retry_after(self) -> float | None:
        """The seconds for which the server asks to be left alone."""
        return _retry_after(self.headers.get("retry-after", ""))


class HttpService:
    """One server. Proxies come from `proxy`, else from the usual environment variables."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        username: str | None = None,
        password: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: Path | None = None,
        verify_tls: bool = True,
        proxy: str | None = None,
        max_reply_bytes: int = 32 << 20,
    ) -> None:
        self.url = url
        self._headers = {name.title(): value for name, value in (headers or {}).items()}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        self._basic = (username, password or "") if username and not token else None
        self._ca_file, self._verify_tls, self._proxy = ca_file, verify_tls, proxy
        self._max_reply_bytes = max_reply_bytes
        self._client: httpx.AsyncClient | None = None

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Sequence[tuple[str, str]] = (),
        json_body: Any = None,
        headers: Mapping[str, str] | None = None,
        allow: Collection[int] = (),
    ) -> HttpReply:
        """Ask for `url + path`, which must be quoted already. A status outside 2xx and `allow` raises its error.

        Redirects are followed within the server's origin alone, so credentials go nowhere else.
        """
        client = await self._connected()
        # Only now, so that the thread which made the client has paid for the import.
        import httpx

        # ASCII only, because a file name that is not UTF-8 cannot be encoded otherwise.
        content = None if json_body is None else json.dumps(json_body).encode()
        headers = {**(headers or {}), **({} if content is None else {"Content-Type": "application/json"})}
        try:
            request = client.build_request(
                method, self.url + path, params=tuple(params) or None, content=content, headers=headers
            )
            reply = await self._send(client, request)
        except (httpx.InvalidURL, UnicodeError):
            raise BadInput("The request is too long or holds bytes that a URL cannot carry. Shorten it.") from None
        except httpx.HTTPError as error:
            raise Unavailable(self._unreachable(error)) from None
        if not 200 <= reply.status < 300 and reply.status not in allow:
            raise self.error_for(reply)
        return reply

    def error_for(self, reply: HttpReply) -> GrepmuxError:
        """The general error for a failed reply."""
        said = f"{self.url} answered {reply.status}{reply.reason and f': {reply.reason}'}."
        if reply.status in (401, 403, 407):
            sent = "Authorization" in self._headers or self._basic
            step = "Check the credentials and their rights." if sent else "Set token, or username and password."
            return Unavailable(f"{said} {step}")
        if reply.status == 404:
            return NotFound(f"{said} Check url.")
        if reply.status in (400, 413, 414, 422, 431):
            return BadInput(f"{said} Simplify or shorten the request.")
        step = "It limits the rate of requests; try again later." if reply.status == 429 else "Check the server's log."
        return Unavailable(f"{said} {step}", reply.retry_after)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.aclose()

    async def _connected(self) -> "httpx.AsyncClient":
        if self._client is None:
            from anyio import to_thread

            # Loading the certificates takes long enough to stall other calls.
            client = await to_thread.run_sync(self._make_client)
            self._client = self._client or client
        return self._client

    def _make_client(self) -> "httpx.AsyncClient":
        import httpx

        if not all(text.isascii() and text.isprintable() for pair in self._headers.items() for text in pair):
            raise ConfigError("token or headers holds a character that HTTP cannot carry. Retype it.")
        verify = trusted_certificates(self._ca_file, self._verify_tls)
        try:
            transport = httpx.AsyncHTTPTransport(verify=verify, proxy=self._proxy or proxy_for(self.url))
            return httpx.AsyncClient(headers=self._headers, auth=self._basic, transport=transport, timeout=None)
        except OSError as error:
            raise ConfigError(f"SSL_CERT_FILE cannot be read ({error.strerror}). Correct it, or set ca_file.") from None
        except (ValueError, ImportError, httpx.InvalidURL):
            raise ConfigError("The proxy's address cannot be used. Give an http:// or https:// one.", "proxy") from None

    async def _send(self, client: "httpx.AsyncClient", request: "httpx.Request") -> HttpReply:
        for _ in range(_MAX_REDIRECTS):
            response = await client.send(request, stream=True)
            try:
                following = response.next_request
                if following is None:
                    return HttpReply(response.status_code, dict(response.headers), await self._body(response))
            finally:
                await response.aclose()
            target = following.url
            if (target.scheme, target.netloc, following.method) != (
                request.url.scheme,
                request.url.netloc,
                request.method,
            ):
                raise Unavailable(
                    f"{self.url} redirects to {target.scheme}://{target.netloc.decode()}{target.path}. "
                    "If that is a login page, set credentials; if the server has moved, correct url."
                )
            request = following
        raise Unavailable(f"{self.url} redirects in a circle, as a login page may. Check url and the credentials.")

    async def _body(self, response: "httpx.Response") -> bytes:
        body = bytearray()
        async for piece in response.aiter_bytes():
            body += piece
            if len(body) > self._max_reply_bytes:
                raise ReplyTooLarge(
                    f"The reply of {self.url} passed {self._max_reply_bytes:,} bytes. "
                    "Narrow the request, or raise max_reply_bytes."
                )
        return bytes(body)

    def _unreachable(self, error: Exception) -> str:
        import httpx

        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return f"The certificate of {self.url} is not trusted. Set ca_file to its authority's certificate."
        if isinstance(error, httpx.ProxyError):
            return f"The proxy refused to reach {self.url} ({error}). Check the proxy settings."
        if isinstance(error, httpx.ConnectError):
            return f"Cannot connect to {self.url} ({error or 'no answer'}). Check url and that the server runs."
        return f"{self.url} broke off its reply ({type(error).__name__}). Try again, or check the server's log."


def _in_range(host: str, entry: str) -> bool:
    from ipaddress import ip_address, ip_network

    try:
        return ip_address(host) in ip_network(entry.replace("[", "").replace("]", ""), strict=False)
    except ValueError:
        return False


def _retry_after(value: str) -> float | None:
    from datetime import UTC, datetime
    from email.utils import parsedate_to_datetime

    try:
        seconds = (
            float(value) if value.isdigit() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError, OverflowError):
        return None
    return min(seconds, _MAX_PAUSE) if seconds > 0 else None
