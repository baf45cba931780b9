"""The `http` key: settings of `grepmux serve --http`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings

_PRIVATE_CHANNEL = re.compile(r"https://|http://(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/|$)")


def check_token(token: str, key: str = "token") -> None:
    if not all("!" <= char <= "~" for char in token):
        raise ConfigError("The token must be printable ASCII with no spaces or line breaks.", key)


def check_provider_url(url: str, key: str) -> None:
    """Whoever could change the provider's keys on their way here could sign a token for anyone."""
    if not _PRIVATE_CHANNEL.match(url):
        raise ConfigError(f"{key} must start with https://, unless it is on loopback.", key)


@dataclass(frozen=True)
class UserSettings:
    token: str | None = setting("The user sends it as `Authorization: Bearer <token>`.", None, secret=True)
    token_file: Path | None = setting(
        "A file that holds the token, in place of `token`. Unlike a variable, it can change while the service runs.",
        None,
    )
    repos: tuple[str, ...] = setting("The names and globs of the repositories that the user may see. `*` is all.")
    calls_per_minute: int | None = setting("In place of `http.calls_per_minute`.", None)

    def __post_init__(self) -> None:
        if bool(self.token) == bool(self.token_file):
            raise ConfigError("Give either a token that is not empty, or a token_file.")
        check_token(self.token or "")
        if self.calls_per_minute is not None and self.calls_per_minute < 1:
            raise ConfigError("calls_per_minute must be at least 1.", "calls_per_minute")


@dataclass(frozen=True)
class OAuthSettings(ConnectionSettings):
    issuer: str = setting("The identity provider, exactly as its tokens name it in `iss`.")
    resource: str = setting("The service's address as clients use it, such as `https://code.example.com/mcp`.")
    audience: str | None = setting("What a token must name in `aud`, if that is not `resource`.", None)
    groups: Mapping[str, tuple[str, ...]] = setting("Each group's repositories, as names and globs. `*` is all.")
    groups_claim: str = setting("The claim that lists a user's groups. Dots lead into an object.", "groups")
    user_claim: str = setting("The claim that names the user. It must be unique, and not theirs to choose.", "sub")
    scopes: tuple[str, ...] = setting("The scopes that clients are told to ask the provider for.", ())
    jwks_url: str | None = setting("Where the provider's public keys are. By default its metadata says.", None)

    def __post_init__(self) -> None:
        for key in ("issuer", "resource"):
            checked_url(getattr(self, key), key)
        check_provider_url(self.issuer, "issuer")
        if self.jwks_url:
            check_provider_url(self.jwks_url, "jwks_url")


@dataclass(frozen=True)
class HttpSettings:
    # Not `str | None`: an empty variable would then read as no token at all, and the service would start unguarded.
    token: str = setting(
        "Clients that send it as `Authorization: Bearer <token>` see every repository. With no token, users or "
        "oauth, only loopback is served.",
        None,
        secret=True,
    )
    users: Mapping[str, UserSettings] = setting("Users by name, each with a token and repositories.", {})
    oauth: OAuthSettings | None = setting("An identity provider whose signed access tokens are accepted.", None)
    serve_ignored: bool = setting("Let clients read and search the files that ignore rules hide.", False)
    audit_log: Path | None = setting("A file that gets one line of JSON for each call.", None)
    calls_per_minute: int = setting("A user's calls beyond this rate are refused with status 429.", 600)
    max_calls_per_user: int = setting("While this many of a user's calls run, another is refused with status 429.", 8)
    allowed_hosts: tuple[str, ...] = setting(
        "The names by which clients reach the service, such as `code.example.com`; `*` accepts any. `localhost`, IP "
        "addresses and the machine's own name need no entry. Needs a token.",
        (),
    )
    allowed_origins: tuple[str, ...] = setting(
        "Values of the `Origin` header to accept besides the service's own, such as `https://ide.example.com`.", ()
    )
    max_request_bytes: int = setting("A larger request is refused with status 413.", 1 << 20)
    max_concurrent_calls: int = setting(
        "While this many calls run, a user's call waits its turn, and any other is refused with status 503.", 64
    )
    max_connections: int = setting("Beyond this many open sockets, those that carry no request are closed.", 512)
    drain_seconds: float = setting("How long running calls may go on after SIGTERM.", 25.0)

    def __post_init__(self) -> None:
        check_token(self.token or "")
        for name in self.users:
            if not name or ":" in name:
                raise ConfigError(f"The user's name '{name}' must not be empty or hold a colon.", "users")
        limits = ("calls_per_minute", "max_calls_per_user", "max_request_bytes", "max_concurrent_calls")
        for key in (*limits, "max_connections"):
            if getattr(self, key) < 1:
                raise ConfigError(f"{key} must be at least 1.", key)
        if self.drain_seconds < 0:
            raise ConfigError("drain_seconds cannot be negative.", "drain_seconds")
        for origin in self.allowed_origins:
            if "://" not in origin:
                raise ConfigError(f"The origin '{origin}' needs its scheme: https://{origin}", "allowed_origins")
        for host in self.allowed_hosts:
            if "/" in host:
                raise ConfigError(f"'{host}' is a URL. Give only the host's name.", "allowed_hosts")

    @property
    def asks_for_tokens(self) -> bool:
        return bool(self.token or self.users or self.oauth)
