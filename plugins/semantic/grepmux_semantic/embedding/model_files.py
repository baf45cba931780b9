"""Finding a local model's two files: in a folder, in Hugging Face's cache, or by a download."""

import os
from pathlib import Path
from typing import NamedTuple

from grepmux.api import Unavailable
from grepmux.kit.http import ConnectionSettings

# The 8-bit weights take half the memory and two thirds of the time.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


class ModelFiles(NamedTuple):
    tokenizer: Path
    weights: Path


def files_of(model: str, connection: ConnectionSettings) -> ModelFiles:
    """Both are of one revision. A model that is here already costs no request."""
    if os.path.isabs(model):
        tokenizer = Path(model, _TOKENIZER)
        weights = _weights_in(tokenizer.parent)
        if weights is None or not tokenizer.is_file():
            raise Unavailable(f"{model} has no {_WEIGHTS[-1] if tokenizer.is_file() else _TOKENIZER}. Correct model")
        return ModelFiles(tokenizer, weights)
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(model, _TOKENIZER)
    if isinstance(cached, str) and (weights := _weights_in(Path(cached).parent)):
        return ModelFiles(Path(cached), weights)
    try:
        return _downloaded(model, connection)
    except Exception as error:
        cause = error if isinstance(error, Unavailable) else type(error).__name__
        raise Unavailable(f"cannot download {model} ({cause}). Set model to a folder, or embedder: none") from None


def _weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _downloaded(model: str, connection: ConnectionSettings) -> ModelFiles:
    import httpx2
    from huggingface_hub import constants, errors, hf_hub_download, set_client_factory

    if not constants.HF_HUB_OFFLINE:
        transport = httpx2.HTTPTransport(**connection.transport_options(constants.ENDPOINT))
        set_client_factory(lambda: httpx2.Client(transport=transport, follow_redirects=True, timeout=None))
    # Xet has a client of its own, which knows nothing of `ca_file` and `proxy`.
    constants.HF_HUB_DISABLE_XET = True
    tokenizer = Path(hf_hub_download(model, _TOKENIZER))
    for name in _WEIGHTS:
        try:
            # The cache names a revision's folder after its commit.
            return ModelFiles(tokenizer, Path(hf_hub_download(model, name, revision=tokenizer.parent.name)))
        except errors.RemoteEntryNotFoundError:
            continue
    raise Unavailable("it has no ONNX weights")
