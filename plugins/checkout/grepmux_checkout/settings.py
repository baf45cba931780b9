"""The settings of a `checkout` backend."""

import re
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings


@dataclass(frozen=True)
class CheckoutSettings(ConnectionSettings):
    url_template: str = setting(
        "Where git finds a repository. `{repo}` stands for `owner/name`; `{owner}` and `{name}` work too.",
        "https://github.com/{repo}.git",
    )
    allow: tuple[str, ...] | None = setting(
        "The only repositories that may be fetched, as names or globs such as `acme/*`. Without it, any may be.", None
    )
    sync: tuple[str, ...] = setting(
        "Repositories to keep cloned and current, which every call then covers: names, globs such as `acme/*`, and "
        "exceptions such as `!acme/huge`.",
        (),
    )
    sync_minutes: float = setting("Minutes between two fetches of a synced repository.", 10.0)
    api_url: str | None = setting(
        "The GitHub or GitLab API that lists the repositories for a glob. Default: that of `url_template`'s host.", None
    )
    token: str | None = setting(
        "For the API and for git over HTTP. Synced repositories also use the host's usual variable, like `GH_TOKEN`.",
        None,
        secret=True,
    )
    dir: Path | None = setting(
        "The folder for checkouts; by default `repos` in the cache folder. All goes into its subfolder `.grepmux`.",
        None,
        env="OPENCODE_REPOS_DIR",
    )
    ttl_days: float = setting("Days before a branch or tag is fetched again.", 3.0, env="OPENCODE_REPO_TTL_DAYS")
    keep_days: float = setting("`grepmux prune` removes what was not used for this many days.", 30.0)
    fetch_timeout: float = setting("Seconds that one clone or fetch may take.", 900.0)
    blobless: bool = setting(
        "Clone without old files' contents. Quicker for huge repositories, but `history` then has commits only.",
        False,
    )
    manifest_dir: Path | None = setting(
        "The folder of opencode-mcp's `.opencode_mcp_manifest.json`, whose clones spare a first fetch. Default: home.",
        None,
        env="OPENCODE_MANIFEST_DIR",
    )
    opencode: str = setting("The opencode program: a name on PATH, or a path.", "opencode", env="OPENCODE_BIN")
    model: str | None = setting("The model, as opencode names it: `provider/model`. Default: opencode's own.", None)
    agent: str | None = setting(
        "An agent of your opencode configuration that lends its model and prompt, never its permissions.",
        None,
        env="OPENCODE_AGENT",
    )
    timeout: float = setting("Seconds that opencode may take for one answer.", 600.0, env="ASK_CODEBASE_TIMEOUT")
    ask_wait: float = setting("Seconds that `ask` waits before it returns a thread to poll.", 50.0)
    max_runs: int = setting("How many opencode runs go on at once. Each takes about 600 MB.", 2)
    max_result_chars: int = setting("`ask_codebase` cuts a longer answer.", 12_000)

    def __post_init__(self) -> None:
        fields = set(re.findall(r"\{(\w*)\}", self.url_template))
        if not fields & {"repo", "name"} or fields - {"repo", "owner", "name"}:
            raise ConfigError(
                "url_template must hold {repo}, or {owner} and {name}, as in https://github.com/{repo}.git.",
                "url_template",
            )
        for pattern in self.allow or ():
            if "/" not in pattern and pattern != "*":
                raise ConfigError(f"allow takes owner/name or a glob. For all of an owner's: '{pattern}/*'.", "allow")
        for pattern in self.sync:
            if not re.fullmatch(r"!?[\w.-]+(/[][\w.*?!-]+)+", pattern, re.ASCII):
                raise ConfigError(
                    f"sync takes owner/name, or a glob below one owner, such as acme/*: '{pattern}'.", "sync"
                )
        if self.api_url is not None:
            checked_url(self.api_url, "api_url")
        # A caller would choose where the credentials go.
        open_host = re.match(r"(?i)https?://([^/]*@)?[^/]*\{", self.url_template)
        if open_host and (open_host[1] or self.token or self.headers):
            raise ConfigError("With credentials, url_template must name one host, without {...} in it.", "url_template")
        if any(not f"{name}{value}".isprintable() for name, value in self.headers.items()):
            raise ConfigError("headers holds a character that HTTP cannot carry. Retype it.", "headers")
        for key in ("ttl_days", "keep_days", "ask_wait"):
            if not getattr(self, key) >= 0:
                raise ConfigError(f"{key} must be 0 or more.", key)
        for key in ("sync_minutes", "fetch_timeout", "timeout", "max_runs", "max_result_chars"):
            if not getattr(self, key) > 0:
                raise ConfigError(f"{key} must be more than 0.", key)
