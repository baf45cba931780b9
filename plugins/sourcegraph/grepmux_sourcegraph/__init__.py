"""The `sourcegraph` plugin: search, read and list the projects on Sourcegraph."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_sourcegraph.settings import SourcegraphSettings


def _create(context: BackendContext[SourcegraphSettings]) -> Backend:
    from grepmux_sourcegraph.backend import SourcegraphBackend

    return SourcegraphBackend(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [
        BackendKind(
            "sourcegraph", _create, SourcegraphSettings, "The repositories of a Sourcegraph instance.", api_version=2
        )
    ]
