"""The `opengrok` plugin: search, read and history on an OpenGrok server."""

from collections.abc import Iterable

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_opengrok.settings import OpenGrokSettings


def _create(context: BackendContext[OpenGrokSettings]) -> Backend:
    from grepmux_opengrok.backend import OpenGrokBackend

    return OpenGrokBackend(context)


@hookimpl
def grepmux_backend_kinds() -> Iterable[BackendKind]:
    return [BackendKind("opengrok", _create, OpenGrokSettings, "The projects of an OpenGrok server.")]
