"""The targets of makefiles, as symbols. Every start of grepmux imports this file, so it stays light."""

from grepmux.api import Backend, BackendContext, BackendKind, NoSettings, hookimpl


def _create(context: BackendContext[NoSettings]) -> Backend:
    from grepmux_make.backend import Targets

    return Targets(context.services)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [BackendKind("make", _create, summary="The targets of makefiles", api_version=2)]
