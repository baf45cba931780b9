"""The settings of an `opengrok` backend."""

from dataclasses import dataclass

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings


@dataclass(frozen=True)
class OpenGrokSettings(ConnectionSettings):
    url: str = setting("The address of OpenGrok's front page, which usually ends in /source.", env="OPENGROK_URL")
    token: str | None = setting(
        "A bearer token. Searching and reading need none; blame and full history usually do. It wins over username.",
        None,
        env="OPENGROK_TOKEN",
        secret=True,
    )
    username: str | None = setting("For basic authentication.", None, env="OPENGROK_USERNAME")
    password: str | None = setting("For basic authentication.", None, env="OPENGROK_PASSWORD", secret=True)
    default_projects: tuple[str, ...] = setting(
        "The projects that a call covers when it names none. Empty means all.", (), env="OPENGROK_DEFAULT_PROJECT"
    )
    instructions: str = setting("Text to add to the instructions that agents get.", "", env="OPENGROK_INSTRUCTIONS")
    timeout_ms: int | None = setting(
        "How long one request may take (30,000 if unset). If set, native tools may wait that long past the deadline.",
        None,
        env="OPENGROK_TIMEOUT_MS",
    )
    max_scan_files: int = setting("A query with no word in it reads every file in scope, up to this many.", 500)
    max_reply_bytes: int = setting("The largest reply or file to take from the server.", 32 << 20)
    max_result_chars: int = setting("The longest reply of a native tool.", 30_000)

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", checked_url(self.url).removesuffix("/api/v1"))
        names = (name.strip() for entry in self.default_projects for name in entry.split(","))
        object.__setattr__(self, "default_projects", tuple(dict.fromkeys(filter(None, names))))
        if self.password and not self.username:
            raise ConfigError("password is set without username. Set both, or use token.", "password")
        for key, least in (("timeout_ms", 1), ("max_scan_files", 0), ("max_reply_bytes", 1), ("max_result_chars", 500)):
            if (value := getattr(self, key)) is not None and value < least:
                raise ConfigError(f"{key} must be at least {least}.", key)
