"""The `lsp` kind: references as a language server resolves them."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_lsp.settings import LspSettings


def _create(context: BackendContext[LspSettings]) -> Backend:
    from grepmux_lsp.backend import LspBackend

    return LspBackend(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    summary = "References as the language servers on this machine resolve them."
    return [BackendKind("lsp", _create, LspSettings, summary, api_version=2)]
