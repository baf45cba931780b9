"""Who may ask: the Host and Origin checks, which keep web pages out, and the token."""

import hashlib
import hmac
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from grepmux.api import ConfigError
from grepmux.config.http import HttpSettings
from grepmux.server.http.address import Address, ip_of, is_loopback
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.refusals import refusal

_SET_A_TOKEN = 'Put `http: {token: "${GREPMUX_TOKEN}"}` in the configuration and set that variable'


def check_exposure(address: Address, settings: HttpSettings) -> None:
    """Refuse to start a service that other machines could use without a token."""
    if settings.token:
        return
    if settings.token is not None:
        raise ConfigError("http.token is empty. Give it a value, or remove the key to serve loopback alone.")
    if not is_loopback(address.host):
        raise ConfigError(f"{address} is not loopback, so it needs http.token. {_SET_A_TOKEN}, or drop the host.")
    if settings.allowed_hosts:
        raise ConfigError(f"http.allowed_hosts lets other machines in, so it needs http.token. {_SET_A_TOKEN}.")


class Guard:
    """ASGI middleware. It answers before a byte of the body is read."""

    def __init__(self, app: ASGIApp, address: Address, settings: HttpSettings, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._token = _digest(settings.token) if settings.token else None
        self._names = {_host_of(f"//{name}") for name in (*settings.allowed_hosts, address.host, socket.gethostname())}
        self._origins = allowed_origins(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(Headers(scope=scope)) or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if not self._serves(_host_of(f"//{host}")):
            self._metrics.refused("host")
            return refusal(421, f"This service is not known as '{host[:100]}'. Add the name to http.allowed_hosts.")
        for origin in headers.getlist("origin"):
            if not self._trusts(origin.lower(), host.lower()):
                self._metrics.refused("origin")
                return refusal(403, f"Pages of '{origin[:100]}' may not call. Add it to http.allowed_origins.")
        if not self._authorizes(headers.get("authorization", "")):
            self._metrics.refused("token")
            return refusal(401, "The token is missing or wrong. Send the header `Authorization: Bearer <http.token>`.")
        return None

    def _serves(self, name: str) -> bool:
        if not name or self._token is None:
            return is_loopback(name)
        # DNS rebinding needs a name, so an IP address is safe.
        return is_loopback(name) or ip_of(name) is not None or not self._names.isdisjoint((name, "*"))

    def _trusts(self, origin: str, host: str) -> bool:
        return (
            origin in self._origins or origin in (f"http://{host}", f"https://{host}") or is_loopback(_host_of(origin))
        )

    def _authorizes(self, header: str) -> bool:
        if self._token is None:
            return True
        scheme, _, offered = header.partition(" ")
        return hmac.compare_digest(_digest(offered.strip()), self._token) and scheme.lower() == "bearer"


def allowed_origins(settings: HttpSettings) -> list[str]:
    """The configured origins as browsers spell them."""
    return [origin.lower().rstrip("/") for origin in settings.allowed_origins]


def _digest(token: str) -> bytes:
    """Digests are of one length, so comparing them does not even give the token's length away."""
    return hashlib.sha256(token.encode()).digest()


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else (parts.hostname or "").removesuffix(".")
