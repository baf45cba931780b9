"""The embedder that runs on this machine."""

import os
from collections.abc import Sequence

from grepmux.api import Services, Unavailable
from grepmux_semantic.embedding.embedder import Embedded
from grepmux_semantic.workers.worker import Worker


class LocalEmbedder:
    remote = False
    batch = 32

    def __init__(self, services: Services, model: str) -> None:
        # `owner/name` is never looked for in the working directory: a searched folder must not supply the model.
        is_folder = os.path.isabs(model) or model.startswith((".", "~"))
        self.model = self.identity = os.path.abspath(os.path.expanduser(model)) if is_folder else model
        self._worker = Worker(services, "grepmux_semantic.embedding.onnx_model:OnnxModel", self.model)

    async def embed(self, texts: Sequence[str], *, question: bool) -> Embedded:
        try:
            embedded: Embedded = await self._worker.call("embed", list(texts), urgent=question)
        except Unavailable:
            # A process without a model only takes memory.
            if self._worker.is_idle:
                self._worker.stop()
            raise
        return embedded

    async def close(self) -> None:
        self._worker.stop()
