"""A model behind an OpenAI-compatible endpoint finds locations with the gateway's own tools."""

from collections.abc import Iterable

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_explore.settings import ExploreSettings


@hookimpl
def grepmux_backend_kinds() -> Iterable[BackendKind]:
    summary = "A model of your choice searches and reads, and returns checked locations"
    return [BackendKind("explore", _create, ExploreSettings, summary)]


def _create(context: BackendContext[ExploreSettings]) -> Backend:
    from grepmux_explore.backend import ExploreBackend

    return ExploreBackend(context)
