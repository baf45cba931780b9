"""The settings that all code hosts have."""

import re
from dataclasses import dataclass

from grepmux.api import ConfigError, setting
from grepmux.kit.http import ConnectionSettings


@dataclass(frozen=True)
class HostSettings(ConnectionSettings):
    """Each host declares `url` and `token` again, with its own defaults."""

    url: str = setting("The host's address.")
    token: str | None = setting("An access token.", None, secret=True)
    default_projects: tuple[str, ...] = setting(
        "The projects that a call covers when it names none, such as `acme/*`. Empty means all of the token's own.", ()
    )
    max_reply_bytes: int = setting("The largest reply or file to take from the host.", 32 << 20)
    max_result_chars: int = setting("The longest reply of the native `search` tool.", 8000)

    def __post_init__(self) -> None:
        names = (name.strip().strip("/") for entry in self.default_projects for name in entry.split(","))
        object.__setattr__(self, "default_projects", tuple(dict.fromkeys(filter(None, names))))
        for name in self.default_projects:
            if re.search(r"[\s:?\[]", name):
                raise ConfigError(
                    f"default_projects takes names and `*`, such as acme/*, not '{name}'.", "default_projects"
                )
        for key, least in (("max_reply_bytes", 10_000), ("max_result_chars", 1000)):
            if getattr(self, key) < least:
                raise ConfigError(f"{key} must be at least {least:,}.", key)


def with_scheme(address: str) -> str:
    """The hosts' own tools take a bare host name."""
    return address if "://" in address else f"https://{address.strip()}"
