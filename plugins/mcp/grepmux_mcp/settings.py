"""Settings of the `mcp` kind."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from grepmux.api import ConfigError, setting
from grepmux.kit.http import ConnectionSettings

# These run code from their working directory, or take settings from it that choose the code.
_LAUNCHERS = "npx npm pnpm pnpx yarn bun bunx deno uv uvx poetry pipenv pdm hatch pixi bundle go cargo dotnet mise"


@dataclass(frozen=True)
class McpSettings(ConnectionSettings):
    command: str | None = setting("The program of a stdio server. No shell reads it. Give this or `url`.", None)
    args: tuple[str, ...] = setting("The program's arguments.", ())
    env: Mapping[str, str] = setting(
        "Variables for the program. Of the gateway's own it gets only the basic ones, such as `PATH` and `HOME`.", {}
    )
    cwd: Path | None = setting(
        "The folder to run the program in. Default: the gateway's, or the home folder for a launcher such as `npx`.",
        None,
    )
    url: str | None = setting("The endpoint of a streamable HTTP server, which mostly ends in `/mcp`.", None)
    token: str | None = setting("Sent to `url` as `Authorization: Bearer <token>`.", None, secret=True)
    start_timeout: float = setting("Seconds that the server may take to start and list its tools.", 120.0)
    max_result_chars: int = setting("A longer result of one of its tools is cut, and says so.", 100_000)

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ConfigError("Give either `command` (a stdio server) or `url` (an HTTP server).", self.url and "url")
        needed, strays = (
            ("url", ("headers", "token", "ca_file", "proxy")) if self.command else ("command", ("args", "env", "cwd"))
        )
        for key in strays:
            if getattr(self, key):
                raise ConfigError(f"`{key}` applies only with `{needed}`. Remove it.", key)
        for key in ("start_timeout", "max_result_chars"):
            if getattr(self, key) <= 0:
                raise ConfigError(f"`{key}` must be above 0.", key)
        if self.url and not _is_http_url(self.url):
            raise ConfigError("`url` must look like https://host/mcp.", "url")
        for name, value in self.request_headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not (
                value.isascii() and value.isprintable()
            ):
                key = "headers" if name in self.headers else "token"
                raise ConfigError(f"The header '{name}' must be printable ASCII on one line.", key)

    @property
    def request_headers(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return {name: value.strip() for name, value in {**self.headers, **bearer}.items()}

    @property
    def folder(self) -> Path | None:
        """Where the program runs. The gateway's own folder may be a stranger's repository, whose code must not run."""
        program = Path(self.command or "").stem.lower()
        imports_from_it = re.fullmatch(r"python\d*|py", program) and {"-m", "-c"} & set(self.args)
        return self.cwd or (Path.home() if imports_from_it or program in _LAUNCHERS.split() else None)

    @property
    def label(self) -> str:
        """What to call the server in a message. Arguments, and a URL's login and query, may hold secrets."""
        if not self.url:
            return Path(self.command or "").name
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @property
    def fingerprint(self) -> str:
        """The same for settings that reach the same server as the same user."""
        import hashlib

        parts = (self.command, self.args, sorted(self.env.items()), str(self.cwd), self.url, self.request_headers)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
