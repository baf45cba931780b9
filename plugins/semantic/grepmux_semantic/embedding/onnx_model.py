"""A sentence model under onnxruntime. This runs in a worker, which keeps its memory and its download to itself."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from grepmux_semantic.embedding.embedder import Embedded

# The 8-bit weights take half the memory and two thirds of the time.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MOST_TOKENS = 128


class OnnxModel:
    def __init__(self, model: str) -> None:
        self._model = model
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def embed(self, texts: Sequence[str]) -> Embedded:
        with self._loading:
            self._loaded = self._loaded or self._load()
        tokenizer, session = self._loaded
        inputs = {one.name for one in session.get_inputs()}
        vectors, tokens = [], 0
        # One text a run: quantized activations would make a vector depend on the rest of its batch.
        for text in texts:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = session.run(None, {name: feed[name] for name in inputs})[0][0]
            vectors.append(states.mean(0) if states.ndim > 1 else states)
            tokens += ids.size
        return Embedded(np.array(vectors, np.float32), tokens)

    def _load(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(self._file([_TOKENIZER]))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self._file(_WEIGHTS), options, providers=["CPUExecutionProvider"])
        return tokenizer.compile(), session

    def _file(self, names: Sequence[str]) -> str:
        """The first of these files that the model has."""
        if os.path.isabs(self._model):
            for name in names:
                if (path := Path(self._model, name)).is_file():
                    return str(path)
            raise FileNotFoundError(f"{self._model} has no {names[-1]}. Correct model")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        # The cache first, so that a model that is here costs no request.
        for name in names:
            if isinstance(cached := try_to_load_from_cache(self._model, name), str):
                return cached
        failure = ""
        for name in names:
            try:
                return str(hf_hub_download(self._model, name))
            except Exception as error:
                failure = failure or type(error).__name__
        raise OSError(f"cannot download {self._model} ({failure}). Set model to a folder, or embedder: none")
