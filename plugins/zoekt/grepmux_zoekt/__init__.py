"""The `zoekt` plugin: a `zoekt-webserver`, through its JSON API."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_zoekt.settings import ZoektSettings


def _create(context: BackendContext[ZoektSettings]) -> Backend:
    from grepmux_zoekt.backend import ZoektBackend

    return ZoektBackend(context.settings)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [BackendKind("zoekt", _create, ZoektSettings, "The repositories that a Zoekt server has indexed.")]
