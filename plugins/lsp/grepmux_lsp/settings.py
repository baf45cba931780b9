"""The settings of the `lsp` kind."""

from collections.abc import Mapping
from dataclasses import dataclass

from grepmux.api import BadInput, ConfigError, language_named, setting


@dataclass(frozen=True)
class ServerSettings:
    command: str = setting("The program, which must speak the protocol on stdin and stdout")
    args: tuple[str, ...] = setting("Its arguments", ())
    env: Mapping[str, str] = setting("Variables to set for it", {}, secret=True)


@dataclass(frozen=True)
class LspSettings:
    servers: Mapping[str, ServerSettings] = setting(
        "The server for each language, such as `python`. With none, the known ones on PATH are used", {}
    )
    idle_minutes: float = setting("A server that has had no question for so long is stopped", 15.0)

    def __post_init__(self) -> None:
        if self.idle_minutes <= 0:
            raise ConfigError("must be more than 0", "idle_minutes")
        for language in self.servers:
            try:
                language_named(language)
            except BadInput as error:
                raise ConfigError(str(error).partition(" Or filter")[0], "servers") from None
