"""Structural search for grepmux. Every start imports this file, so it stays light."""

from dataclasses import dataclass

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl, setting


@dataclass(frozen=True)
class Settings:
    program: str | None = setting("The ast-grep program. Default: the one installed with this plugin.", None)


def _create(context: BackendContext[Settings]) -> Backend:
    from grepmux_astgrep.backend import AstGrep

    return AstGrep(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [BackendKind("astgrep", _create, Settings, summary="Structural search with ast-grep")]
