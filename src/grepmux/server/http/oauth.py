"""An identity provider's access tokens: JSON Web Tokens, checked here against the keys that it publishes."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

import anyio
import jwt
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.routes import build_resource_metadata_url, create_protected_resource_routes

from grepmux.api import GrepmuxError, Unavailable
from grepmux.config.http import OAuthSettings, check_provider_url

# No HS256: a key that checks such a token could also sign one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_KEYS_FRESH_SECONDS = 300
_KEYS_USABLE_SECONDS = 3600
_SECONDS_BETWEEN_FETCHES = 5
_FETCH_SECONDS = 3


class IdentityProvider:
    """A `TokenVerifier` for the MCP SDK, with the metadata that tells a client where to sign in."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._settings = settings
        # As text: the SDK's URL type would add a slash to a bare host, and clients compare issuers exactly.
        resource, issuer = cast(Any, settings.resource), cast(Any, settings.issuer)
        self.metadata_url = str(build_resource_metadata_url(resource))
        (self.metadata_route,) = create_protected_resource_routes(resource, [issuer], list(settings.scopes) or None)
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -math.inf
        self._failure = ""
        self._fetching = anyio.Lock()

    async def verify_token(self, token: str) -> AccessToken | None:
        """Raises `Unavailable` if the keys cannot be had, since the token may be a good one."""
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, RecursionError):
            return None
        if (algorithm := header.get("alg")) not in _ALGORITHMS:
            return None
        for key in await self._keys_for(header.get("kid")):
            with suppress(jwt.PyJWTError, ValueError, TypeError, KeyError):
                claims = jwt.decode(
                    token,
                    jwt.PyJWK(key, key.get("alg", algorithm)),
                    [algorithm],
                    audience=self._settings.audience or self._settings.resource,
                    issuer=[self._settings.issuer],
                    # For a provider whose clock is ahead. The SDK then checks the expiry again, with no leeway.
                    leeway=30,
                    options={"require": ["exp"]},
                )
                return self._access_token(token, claims)
        return None

    def repos_of(self, token: AccessToken) -> list[str]:
        groups = _claim(token.claims or {}, self._settings.groups_claim)
        names = groups if isinstance(groups, list) else [groups]
        return [repo for name in names if isinstance(name, str) for repo in self._settings.groups.get(name, ())]

    def _access_token(self, token: str, claims: dict[str, Any]) -> AccessToken | None:
        user = _claim(claims, self._settings.user_claim)
        if not isinstance(user, str) or not user:
            return None
        client = str(claims.get("client_id") or claims.get("azp") or "")
        expiry = int(claims["exp"])
        return AccessToken(token=token, client_id=client, scopes=[], expires_at=expiry, subject=user, claims=claims)

    async def _keys_for(self, key_id: object) -> list[dict[str, Any]]:
        """An unknown key may be a new one. Made-up ones cause no more than one fetch in a few seconds."""

        def fitting() -> list[dict[str, Any]]:
            usable = self._keys if time.monotonic() - self._fetched_at < _KEYS_USABLE_SECONDS else []
            return [key for key in usable if key_id in (None, key.get("kid")) and key.get("use", "sig") == "sig"]

        if not fitting() or (time.monotonic() - self._fetched_at > _KEYS_FRESH_SECONDS and not self._fetching.locked()):
            async with self._fetching:
                if time.monotonic() - self._tried_at > _SECONDS_BETWEEN_FETCHES:
                    await self._fetch_keys()
        if self._failure and not fitting():
            raise Unavailable(f"The identity provider's keys cannot be fetched: {self._failure}")
        return fitting()

    async def _fetch_keys(self) -> None:
        try:
            with anyio.fail_after(_FETCH_SECONDS):
                url = self._settings.jwks_url or await self._discover_keys()
                keys = (await self._get(url)).get("keys")
            if not isinstance(keys, list):
                raise Unavailable(f"{url} holds no keys. Check http.oauth.")
            self._keys = [key for key in keys if isinstance(key, dict)]
            self._fetched_at, self._failure = time.monotonic(), ""
        except (GrepmuxError, TimeoutError) as error:
            self._failure = str(error) or f"{self._settings.issuer} gave no answer in {_FETCH_SECONDS} s."
        self._tried_at = time.monotonic()

    async def _discover_keys(self) -> str:
        issuer = urlsplit(self._settings.issuer.rstrip("/"))
        openid = issuer._replace(path=f"{issuer.path}/.well-known/openid-configuration")
        oauth = issuer._replace(path=f"/.well-known/oauth-authorization-server{issuer.path}")
        for url in (openid, oauth):
            metadata = await self._get(url.geturl())
            if metadata.get("issuer") == self._settings.issuer and isinstance(found := metadata.get("jwks_uri"), str):
                check_provider_url(found, "jwks_uri")
                return found
        raise Unavailable(f"no metadata names the issuer {self._settings.issuer}. Check its spelling, or set jwks_url.")

    async def _get(self, url: str) -> dict[str, Any]:
        address, _, query = url.partition("?")
        service = self._settings.http_service(address, max_reply_bytes=1 << 20)
        try:
            found = (await service.request("GET", "", params=parse_qsl(query), allow=(404,))).json()
        finally:
            with anyio.CancelScope(shield=True):
                await service.close()
        return found if isinstance(found, dict) else {}


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """Auth0 names a claim by a URL, which has dots of its own; Keycloak nests it, as in `realm_access.roles`."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), dict) else None
