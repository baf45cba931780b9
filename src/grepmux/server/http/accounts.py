"""Whose token this is, and what they may see. The answer follows the configuration file while the service runs."""

import hashlib
import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
from starlette.requests import HTTPConnection

from grepmux.api import ConfigError, decode
from grepmux.config.http import HttpSettings, UserSettings, check_token
from grepmux.config.loader import load_http_settings
from grepmux.config.model import Config
from grepmux.server.http.metrics import Metrics
from grepmux.server.http.oauth import IdentityProvider

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Account:
    name: str = ""
    """Empty for the shared token, and for a service without one."""
    repos: tuple[str, ...] | None = None
    """None is all of them."""
    calls_per_minute: int | None = None


class Accounts:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        self._config, self._metrics = config, metrics
        self.settings = config.http
        self.provider = IdentityProvider(self.settings.oauth) if self.settings.oauth else None
        self.need_token = self.settings.asks_for_tokens
        """It never turns false: a file that lost its last user, or is half saved, must not open the service."""
        self._by_digest = self._tokens_of(self.settings)
        self._token_files = _token_files(self.settings)
        # The file may have changed since the gateway read it, so the first request reads it again.
        self._stamps: list[object] = []

    def refresh(self) -> None:
        """Read the users again if their files have changed. After a mistake the last good ones stay."""
        file = self._config.file
        if file is None or (stamps := _stamps([file, *self._token_files])) == self._stamps:
            return
        self._stamps = stamps
        try:
            settings = load_http_settings(file, os.environ, self._config.secrets)
            self._token_files = _token_files(settings)
            self._by_digest = self._tokens_of(settings)
        except ConfigError as error:
            _log.error("The users were not read again, so the earlier ones still apply. %s", error)
            self._metrics.users_stale.set(1)
            return
        self._metrics.users_stale.set(0)
        if settings.oauth != self.settings.oauth:
            self.provider = IdentityProvider(settings.oauth) if settings.oauth else None
        self.settings = settings
        self.need_token = self.need_token or settings.asks_for_tokens

    async def identify(self, connection: HTTPConnection) -> Account | None:
        """None without a valid token. Raises `GrepmuxError` if the identity provider's keys cannot be had."""
        if not self.need_token:
            return Account()
        scheme, _, offered = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (account := self._by_digest.get(_digest(offered.strip()))):
            return account
        provider = self.provider
        if provider is None or (verified := await BearerAuthBackend(provider).authenticate(connection)) is None:
            return None
        token = verified[1].access_token
        # No name under `users` has a colon, so the provider's users cannot pass for those.
        return Account(f"oauth:{token.subject}", _confinement(provider.repos_of(token)))

    def _tokens_of(self, settings: HttpSettings) -> dict[bytes, Account]:
        found = {_digest(settings.token): Account()} if settings.token else {}
        for name, user in settings.users.items():
            if (token := self._token_of(name, user)) is None:
                continue
            account = Account(name, _confinement(user.repos), user.calls_per_minute)
            if (other := found.setdefault(_digest(token), account)) is not account:
                owner = f"'{other.name}'" if other.name else "http.token"
                raise ConfigError(f"The user '{name}' has the same token as {owner}. Give each its own.")
        return found

    def _token_of(self, name: str, user: UserSettings) -> str | None:
        """Deleting or emptying a token's file withdraws that token, and must not keep the old one alive."""
        if user.token_file is None:
            return user.token
        try:
            token = decode(user.token_file.read_bytes()).strip()
            check_token(token)
        except (OSError, ConfigError) as error:
            _log.warning("The user '%s' cannot sign in. Check token_file: %s", name, error)
            return None
        self._config.secrets.add(token)
        return token or None


def _confinement(repos: Iterable[str]) -> tuple[str, ...] | None:
    patterns = tuple(sorted(set(repos)))
    return None if "*" in patterns else patterns


def _digest(token: str) -> bytes:
    """Tokens are looked up by digest, so the time that a look-up takes tells nothing about them."""
    return hashlib.sha256(token.encode()).digest()


def _token_files(settings: HttpSettings) -> list[Path]:
    return [user.token_file for user in settings.users.values() if user.token_file]


def _stamps(files: Iterable[Path]) -> list[object]:
    stamps: list[object] = []
    for file in files:
        try:
            status = file.stat()
            stamps.append((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
        except OSError:
            stamps.append(None)
    return stamps
