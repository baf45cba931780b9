"""The settings of the `ripgrep` kind."""

from dataclasses import dataclass

from grepmux.api import ConfigError, setting


@dataclass(frozen=True)
class RipgrepSettings:
    binary: str | None = setting("The `rg` to run. By default the one on PATH, else `git grep -P`", None)
    max_result_chars: int = setting("Where a native tool's reply is cut, unless the call sets `maxCharacters`", 50_000)
    max_output_bytes: int = setting("How much of rg's output a native tool reads", 20 << 20)

    def __post_init__(self) -> None:
        for key in ("max_result_chars", "max_output_bytes"):
            if getattr(self, key) < 1:
                raise ConfigError("must be at least 1", key)
