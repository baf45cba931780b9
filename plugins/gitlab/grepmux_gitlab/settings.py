"""What YAML can say about a GitLab backend."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.hosts.settings import HostSettings, with_scheme
from grepmux.kit.hosts.variables import GITLAB_VARIABLES, first_set
from grepmux.kit.http import host_of

API = "/api/v4"


@dataclass(frozen=True)
class GitLabSettings(HostSettings):
    url: str = setting("The server's address.", "https://gitlab.com", env="GITLAB_HOST")
    token: str | None = setting(
        "A token with the scope `read_api`. Default: `GITLAB_TOKEN` or `GITLAB_ACCESS_TOKEN`, unless `GITLAB_HOST` "
        "names another server.",
        None,
        secret=True,
    )
    max_scan_files: int = setting("A query that GitLab cannot express reads all files, up to this many.", 100)
    max_projects: int = setting("The most projects to search one by one, on a server that cannot search a group.", 20)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "url", checked_url(with_scheme(self.url)).removesuffix(API) + API)
        for key, least in (("max_scan_files", 0), ("max_projects", 1)):
            if getattr(self, key) < least:
                raise ConfigError(f"{key} must be at least {least}.", key)
        if bare := next((name for name in self.default_projects if "/" not in name), None):
            raise ConfigError(f"default_projects takes group/name or group/*, not '{bare}'.", "default_projects")

    @classmethod
    def variable_for(cls, key: str, values: Mapping[str, Any], env: Mapping[str, str]) -> str | None:
        if key != "token":
            return super().variable_for(key, values, env)
        theirs = host_of(env.get("GITLAB_HOST", ""))
        is_elsewhere = theirs and theirs != host_of(values.get("url") or theirs)
        return None if is_elsewhere else first_set(GITLAB_VARIABLES, env)
