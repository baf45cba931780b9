"""The settings of a semantic backend."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from grepmux.api import ConfigError, checked_url, setting
from grepmux.kit.http import ConnectionSettings

_MODELS = {"local": "Xenova/all-MiniLM-L6-v2", "voyage": "voyage-code-3"}


@dataclass(frozen=True)
class SemanticSettings(ConnectionSettings):
    embedder: Literal["local", "voyage", "openai", "none"] = setting(
        "What makes the vectors. `local` runs an ONNX model here; `voyage` and `openai` send code to that service; "
        "`none` ranks by words alone.",
        "local",
    )
    model: str | None = setting(
        "For `local`, a Hugging Face model or a folder (default Xenova/all-MiniLM-L6-v2). For `voyage`, the default "
        "is voyage-code-3. Required for `openai`.",
        None,
    )
    url: str | None = setting(
        "The service's base address, such as http://localhost:11434/v1. Required for `openai`.", None
    )
    api_key: str | None = setting("The key for `openai`, if its service needs one.", None, secret=True)
    voyage_api_key: str | None = setting("The key for `voyage`.", None, env="VOYAGE_API_KEY", secret=True)
    query_prefix: str = setting("Put before each question, for models that expect one, such as `query: `.", "")
    document_prefix: str = setting("Put before each passage, for models that expect one, such as `passage: `.", "")
    max_vectors: int = setting(
        "Definitions embedded in one repository. Files past the limit keep the vector of their summary.", 200_000
    )
    warm: Literal["none", "words", "all"] = setting(
        "What a server builds for its roots at start. The rest is built from the first question on.", "words"
    )
    history: bool = setting("Rank with the subjects and files of recent git commits too.", True)
    allow_delete: bool = setting(
        "Let MCP clients delete from the cache with this backend's tools, over stdio only.",
        False,
        env="LGREP_ALLOW_DESTRUCTIVE_MCP",
    )
    prune_min_age: float = setting(
        "Seconds for which pruning spares what was lately used or made.", 3600.0, env="LGREP_PRUNE_MIN_AGE_S"
    )
    max_result_chars: int = setting("About the longest reply of `search_semantic`; it drops whole results.", 50_000)

    @property
    def model_name(self) -> str:
        return (self.model or _MODELS.get(self.embedder, "")).strip()

    @property
    def has_default_model(self) -> bool:
        return self.embedder == "local" and self.model_name == _MODELS["local"]

    @property
    def missing_library(self) -> str | None:
        """What the local model needs and this installation lacks, since not every platform has wheels of them."""
        needed = ("onnxruntime", "tokenizers", "huggingface_hub") if self.embedder == "local" else ()
        return next((name for name in needed if find_spec(name) is None), None)

    @property
    def key(self) -> str | None:
        """Voyage's key never goes to another service."""
        return self.api_key or (self.voyage_api_key if self.embedder == "voyage" else None)

    def __post_init__(self) -> None:
        if self.embedder == "openai":
            for key in ("url", "model"):
                if not getattr(self, key):
                    raise ConfigError(f"embedder: openai needs {key}. Set it, or choose embedder: local.", key)
        if self.url is not None:
            checked_url(self.url)
            if self.embedder == "local":
                raise ConfigError("url is for a remote embedder. Set embedder to openai or voyage.", "url")
        for key in ("max_vectors", "prune_min_age"):
            if getattr(self, key) < 0:
                raise ConfigError(f"{key} must not be negative.", key)
