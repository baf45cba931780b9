"""The settings of a `symbols` backend."""

from dataclasses import dataclass

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings

_LEAST_RESULT_CHARS = 1000


@dataclass(frozen=True)
class SymbolsSettings(ConnectionSettings):
    max_result_chars: int = setting("The longest reply of a native tool. JSON is cut by whole items.", 50_000)
    tool_timeout: float = setting(
        "Seconds for one of lgrep's look-up tools. Its two indexing tools get ten minutes.",
        45.0,
        env="LGREP_TOOL_TIMEOUT_S",
    )
    allow_delete: bool = setting(
        "Let MCP clients call `invalidate_cache` and a real `prune_symbols`. Never honoured over HTTP.",
        False,
        env="LGREP_ALLOW_DESTRUCTIVE_MCP",
    )
    github_api_url: str = setting("The REST API that `index_symbols_repo` asks for a tree.", "https://api.github.com")
    github_raw_url: str | None = setting(
        "Where `index_symbols_repo` downloads files. Without it: GitHub's raw host, or an Enterprise server's API.",
        None,
    )
    github_token: str | None = setting("For `index_symbols_repo`, when the call brings no token.", None, secret=True)

    def __post_init__(self) -> None:
        if self.max_result_chars < _LEAST_RESULT_CHARS:
            raise ConfigError(f"max_result_chars must be at least {_LEAST_RESULT_CHARS}.", "max_result_chars")
        if not self.tool_timeout > 0:
            raise ConfigError("tool_timeout must be more than 0 seconds.", "tool_timeout")
        for key in ("github_api_url", "github_raw_url"):
            if url := getattr(self, key):
                object.__setattr__(self, key, checked_url(url, key))
