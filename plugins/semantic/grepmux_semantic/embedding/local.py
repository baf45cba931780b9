"""The embedder that runs on this machine."""

import os
from collections.abc import Sequence
from typing import Any

from grepmux.api import Services, Unavailable
from grepmux.kit.workers import Worker
from grepmux_semantic.embedding.embedder import Embedded
from grepmux_semantic.settings import SemanticSettings

_QUIET = {"TOKENIZERS_PARALLELISM": "false", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


class LocalEmbedder:
    remote = False
    batch = 32

    def __init__(self, services: Services, settings: SemanticSettings) -> None:
        model = settings.model_name
        # `owner/name` is never looked for in the working directory: a searched folder must not supply the model.
        is_folder = os.path.isabs(model) or model.startswith((".", "~"))
        self.model = os.path.abspath(os.path.expanduser(model)) if is_folder else model
        target = "grepmux_semantic.embedding.onnx_model:OnnxModel"
        self._worker = Worker(services.children, services.jobs, target, self.model, settings, env=_QUIET)

    async def identify(self) -> str:
        identity: str = await self._call("identify", urgent=True)
        return identity

    async def embed(self, texts: Sequence[str], *, question: bool) -> Embedded:
        embedded: Embedded = await self._call("embed", list(texts), urgent=question)
        return embedded

    async def close(self) -> None:
        self._worker.stop()

    async def _call(self, method: str, *arguments: object, urgent: bool) -> Any:
        try:
            return await self._worker.call(method, *arguments, urgent=urgent)
        except Unavailable:
            # A process without a model only takes memory.
            if self._worker.is_idle:
                self._worker.stop()
            raise
