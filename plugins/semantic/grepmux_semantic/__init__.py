"""Answers to questions in words: a ranker over split identifiers, names and paths, with embeddings on top."""

from collections.abc import Iterable

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_semantic.settings import SemanticSettings


def _create(context: BackendContext[SemanticSettings]) -> Backend:
    from grepmux_semantic.backend import SemanticBackend

    return SemanticBackend(context)


@hookimpl
def grepmux_backend_kinds() -> Iterable[BackendKind]:
    return [BackendKind("semantic", _create, SemanticSettings, "Ranks files and definitions for a question in words.")]
