"""What YAML can say about a GitHub backend."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.hosts.settings import HostSettings, with_scheme
from grepmux.kit.hosts.variables import first_set, github_site, github_variables, is_github_cloud

_CLOUD = "https://api.github.com"


@dataclass(frozen=True)
class GitHubSettings(HostSettings):
    url: str = setting(
        "The API's address. For an Enterprise Server it is `https://HOST/api/v3`.", _CLOUD, env="GH_HOST"
    )
    token: str | None = setting(
        "A token that may read the code. Default: `GH_TOKEN` or `GITHUB_TOKEN`; for an Enterprise Server, "
        "`GH_ENTERPRISE_TOKEN` or `GITHUB_ENTERPRISE_TOKEN`.",
        None,
        secret=True,
    )
    max_scan_files: int = setting("Where the index cannot find every match, read all files, up to this many.", 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        parts = urlsplit(url := checked_url(with_scheme(self.url)))
        if is_github_cloud(self.site):
            url = f"https://api.{self.site}"
        elif not parts.path and not parts.port and not parts.netloc.startswith("api."):
            url += "/api/v3"
        object.__setattr__(self, "url", url)
        if self.max_scan_files < 0:
            raise ConfigError("max_scan_files must be at least 0.", "max_scan_files")
        if bare := next((name for name in self.default_projects if name.count("/") != 1), None):
            raise ConfigError(f"default_projects takes owner/name or owner/*, not '{bare}'.", "default_projects")

    @property
    def site(self) -> str:
        return github_site(self.url)

    @property
    def token_variable(self) -> str:
        return "GH_TOKEN" if is_github_cloud(self.site) else "GH_ENTERPRISE_TOKEN"

    @classmethod
    def variable_for(cls, key: str, values: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        if key != "token":
            return super().variable_for(key, values, env)
        return first_set(github_variables(github_site(values.get("url") or _CLOUD), env), env)
