"""Who is asking: the Host and Origin checks, which keep web pages out, and the token."""

import logging
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from grepmux.api import Call, ConfigError, GrepmuxError
from grepmux.config.http import HttpSettings
from grepmux.server.http.accounts import Accounts
from grepmux.server.http.address import Address, ip_of, is_loopback
from grepmux.server.http.audit import AuditLog
from grepmux.server.http.refusals import refusal

_SET_A_TOKEN = 'Put `http: {token: "${GREPMUX_TOKEN}"}` in the configuration and set that variable, or add http.users'
_log = logging.getLogger(__name__)


def check_exposure(address: Address, settings: HttpSettings) -> None:
    """Refuse to start a service that other machines could use without a token."""
    if settings.asks_for_tokens:
        return
    if settings.token is not None:
        raise ConfigError("http.token is empty. Give it a value, or remove the key to serve loopback alone.")
    if not is_loopback(address.host):
        raise ConfigError(f"{address} is not loopback, so it needs http.token. {_SET_A_TOKEN}.")
    if settings.allowed_hosts:
        raise ConfigError(f"http.allowed_hosts lets other machines in, so it needs http.token. {_SET_A_TOKEN}.")


class Guard:
    """ASGI middleware. It answers before a byte of the body is read, or sets `state.account` and `state.call`."""

    def __init__(self, app: ASGIApp, address: Address, accounts: Accounts, audit: AuditLog) -> None:
        self._app, self._accounts, self._audit = app, accounts, audit
        names = (*accounts.settings.allowed_hosts, address.host, socket.gethostname())
        self._names = {_host_of(f"//{name}") for name in names}
        self._origins = allowed_origins(accounts.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._accounts.refresh()
        connection = HTTPConnection(scope)
        app = self._refuse_web_pages(connection.headers) or await self._authenticate(connection)
        await app(scope, receive, send)

    def _refuse_web_pages(self, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if not self._serves(_host_of(f"//{host}")):
            self._audit.refused(None, "host")
            return refusal(421, f"This service is not known as '{host[:100]}'. Add the name to http.allowed_hosts.")
        for origin in headers.getlist("origin"):
            if not self._trusts(origin.lower(), host.lower()):
                self._audit.refused(None, "origin")
                return refusal(403, f"Pages of '{origin[:100]}' may not call. Add it to http.allowed_origins.")
        return None

    async def _authenticate(self, connection: HTTPConnection) -> ASGIApp:
        provider = self._accounts.provider
        if provider and connection.scope["path"] == provider.metadata_route.path:
            return provider.metadata_route
        try:
            account = await self._accounts.identify(connection)
        except GrepmuxError as error:
            _log.error("%s", error)
            self._audit.refused(None, "provider")
            return refusal(503, "The identity provider cannot be reached. Try again, or see the service's log.")
        if account is None:
            self._audit.refused(None, "token")
            return self._challenge(connection.headers)
        if account.repos == ():
            self._audit.refused(account.name, "rights")
            return refusal(403, "You may see no repository. Ask for one in http.users or http.oauth.groups.")
        connection.state.account = account
        connection.state.call = Call(
            "http", user=account.name, repos=account.repos, sees_ignored=self._accounts.settings.serve_ignored
        )
        return self._app

    def _challenge(self, headers: Headers) -> Response:
        challenge = 'Bearer realm="grepmux"'
        if provider := self._accounts.provider:
            challenge += ', error="invalid_token"' * ("authorization" in headers)
            challenge += f', resource_metadata="{provider.metadata_url}"'
        text = "The token is missing, wrong or expired. Send the header `Authorization: Bearer <token>`."
        return refusal(401, text, headers={"WWW-Authenticate": challenge})

    def _serves(self, name: str) -> bool:
        if not name or not self._accounts.need_token:
            return is_loopback(name)
        oauth = self._accounts.settings.oauth
        names = self._names | {_host_of(oauth.resource)} if oauth else self._names
        # DNS rebinding needs a name, so an IP address is safe.
        return is_loopback(name) or ip_of(name) is not None or not names.isdisjoint((name, "*"))

    def _trusts(self, origin: str, host: str) -> bool:
        return (
            origin in self._origins or origin in (f"http://{host}", f"https://{host}") or is_loopback(_host_of(origin))
        )


def allowed_origins(settings: HttpSettings) -> list[str]:
    """The configured origins as browsers spell them."""
    return [origin.lower().rstrip("/") for origin in settings.allowed_origins]


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else (parts.hostname or "").removesuffix(".")
