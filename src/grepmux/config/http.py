"""The `http` key: settings of `grepmux serve --http`."""

from dataclasses import dataclass

from grepmux.api import ConfigError, setting


@dataclass(frozen=True)
class HttpSettings:
    # Not `str | None`: an empty variable would then read as no token at all, and the service would start unguarded.
    token: str = setting(
        "Clients must send it as `Authorization: Bearer <token>`. Without one, only loopback is served.",
        None,
        secret=True,
    )
    allowed_hosts: tuple[str, ...] = setting(
        "The names by which clients reach the service, such as `code.example.com`; `*` accepts any. `localhost`, IP "
        "addresses and the machine's own name need no entry. Needs a token.",
        (),
    )
    allowed_origins: tuple[str, ...] = setting(
        "Values of the `Origin` header to accept besides the service's own, such as `https://ide.example.com`.", ()
    )
    max_request_bytes: int = setting("A larger request is refused with status 413.", 1 << 20)
    max_concurrent_calls: int = setting("While this many calls run, another is refused with status 503.", 64)
    drain_seconds: float = setting("How long running calls may go on after SIGTERM.", 25.0)

    def __post_init__(self) -> None:
        if self.token and not all("!" <= char <= "~" for char in self.token):
            raise ConfigError("The token must be printable ASCII with no spaces or line breaks.", "token")
        for key in ("max_request_bytes", "max_concurrent_calls"):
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
