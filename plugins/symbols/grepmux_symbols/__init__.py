"""The `symbols` plugin: definitions from the shared code index, with the tools of lgrep and grove."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_symbols.settings import SymbolsSettings


def _create(context: BackendContext[SymbolsSettings]) -> Backend:
    from grepmux_symbols.backend import SymbolsBackend

    return SymbolsBackend(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    summary = "Definitions and outlines by tree-sitter, always current and with no index step."
    return [BackendKind("symbols", _create, SymbolsSettings, summary)]
