"""A sentence model under onnxruntime. This runs in a worker, which keeps its memory and its download to itself."""

import threading
from collections.abc import Sequence
from hashlib import blake2b, file_digest
from typing import Any

import numpy as np

from grepmux.api import Unavailable
from grepmux.kit.http import ConnectionSettings
from grepmux_semantic.embedding.embedder import Embedded
from grepmux_semantic.embedding.model_files import files_of

_MOST_TOKENS = 128


class OnnxModel:
    def __init__(self, model: str, connection: ConnectionSettings) -> None:
        self._model, self._connection = model, connection
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any, str] | None = None

    def identify(self) -> str:
        """A digest of the model's files, since a name or a folder may come to hold another revision."""
        return self._ready()[2]

    def embed(self, texts: Sequence[str]) -> Embedded:
        tokenizer, session, identity = self._ready()
        inputs = {one.name for one in session.get_inputs()}
        vectors, tokens = [], 0
        # One text a run: quantized activations would make a vector depend on the rest of its batch.
        for text in texts:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = session.run(None, {name: feed[name] for name in inputs})[0][0]
            vectors.append(states.mean(0) if states.ndim > 1 else states)
            tokens += ids.size
        return Embedded(np.array(vectors, np.float32), tokens, identity)

    def _ready(self) -> tuple[Any, Any, str]:
        with self._loading:
            self._loaded = self._loaded or self._load()
        return self._loaded

    def _load(self) -> tuple[Any, Any, str]:
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise Unavailable(f"the model cannot run here ({error}). Set embedder to none, or to a service") from None

        files, identity = files_of(self._model, self._connection), blake2b(digest_size=16)
        for path in files:
            with path.open("rb") as file:
                identity.update(file_digest(file, "sha256").digest())
        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(str(files.weights), options, providers=["CPUExecutionProvider"])
        return tokenizer.compile(), session, identity.hexdigest()
