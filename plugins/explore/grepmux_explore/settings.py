"""The settings of an `explore` backend."""

from dataclasses import dataclass

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings


@dataclass(frozen=True)
class ExploreSettings(ConnectionSettings):
    url: str = setting(
        "The endpoint's base address. Ollama's is `http://localhost:11434/v1`.", "http://localhost:8080/v1"
    )
    model: str = setting("The model's name there. It must be able to call tools.", "qwen3.5-4b")
    api_key: str | None = setting("Sent as a bearer token, if the endpoint needs one.", None, secret=True)
    max_turns: int = setting("Rounds of tool calls before the model must answer.", 12)
    max_seconds: float = setting("Seconds of searching before the model must answer.", 90.0)
    max_prompt_tokens: int = setting("The size that the conversation may reach before the model must answer.", 28_000)
    max_output_tokens: int = setting("Tokens for each reply. A model that reasons may need more.", 1024)
    temperature: float = setting("The sampling temperature. It is left out for a model that refuses it.", 0.0)
    timeout: float = setting("Seconds that a whole question may take.", 300.0)
    ask_wait: float = setting("Seconds that `ask` waits before it returns a thread to poll.", 50.0)

    def __post_init__(self) -> None:
        checked_url(self.url)
        if not self.model.strip():
            raise ConfigError("model is blank. Give a name that the endpoint lists.", "model")
        for key in ("max_turns", "max_seconds", "max_prompt_tokens", "max_output_tokens", "timeout"):
            if not getattr(self, key) > 0:
                raise ConfigError(f"{key} must be more than 0.", key)
        for key in ("temperature", "ask_wait"):
            if not getattr(self, key) >= 0:
                raise ConfigError(f"{key} must be 0 or more.", key)
