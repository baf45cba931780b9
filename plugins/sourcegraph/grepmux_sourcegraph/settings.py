"""What YAML can say about a Sourcegraph backend."""

from dataclasses import dataclass

from grepmux.api import checked_url, setting
from grepmux.kit.hosts.settings import HostSettings, with_scheme


@dataclass(frozen=True)
class SourcegraphSettings(HostSettings):
    url: str = setting("The instance's address.", env="SRC_ENDPOINT")
    token: str | None = setting(
        "An access token. The variable is used unless `SRC_ENDPOINT` names another instance.",
        None,
        env="SRC_ACCESS_TOKEN",
        secret=True,
    )
    default_projects: tuple[str, ...] = setting(
        "The repositories that a call covers when it names none, such as `github.com/acme/*`. Empty means all.", ()
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "url", checked_url(with_scheme(self.url)).partition("/.api")[0])
