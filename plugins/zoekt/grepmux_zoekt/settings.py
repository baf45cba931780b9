"""What YAML can say about a Zoekt backend."""

from dataclasses import dataclass

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings


@dataclass(frozen=True)
class ZoektSettings(ConnectionSettings):
    url: str = setting("The address of a zoekt-webserver that was started with `-rpc`.", env="ZOEKT_URL")
    projects: tuple[str, ...] = setting(
        "The repositories that a call with no `repo` searches, by Zoekt's names. Empty means all.", ()
    )
    token: str | None = setting("A bearer token, for a proxy in front of Zoekt.", None, env="ZOEKT_TOKEN", secret=True)
    username: str | None = setting("For a proxy's basic authentication.", None)
    password: str | None = setting("For a proxy's basic authentication.", None, secret=True)
    batch_files: int = setting("The most file names to ask for at once. A wider search is taken in parts.", 5000)
    max_reply_bytes: int = setting("The most to accept in one reply. A larger one is asked for in parts.", 32 << 20)
    max_result_chars: int = setting("The size limit of the native `search` tool's reply.", 8000)

    def __post_init__(self) -> None:
        url = checked_url(self.url)
        for route in ("/api/search", "/api/list", "/api"):
            url = url.removesuffix(route) if url.count("/") > route.count("/") + 1 else url
        object.__setattr__(self, "url", url)
        for key, least in (("batch_files", 1), ("max_reply_bytes", 10_000), ("max_result_chars", 1000)):
            if getattr(self, key) < least:
                raise ConfigError(f"{key} must be at least {least:,}.", key)
        if self.token and self.username:
            raise ConfigError("Set token, or username and password, but not both.", "token")
        if self.password and not self.username:
            raise ConfigError("password needs a username.", "password")
