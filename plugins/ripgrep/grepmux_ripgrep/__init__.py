"""The `ripgrep` kind: live text search of the local repositories, and the six tools of mcp-ripgrep."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_ripgrep.settings import RipgrepSettings


def _create(context: BackendContext[RipgrepSettings]) -> Backend:
    from grepmux_ripgrep.backend import RipgrepBackend

    return RipgrepBackend(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    summary = "Live text search of the local repositories, by ripgrep or else `git grep`."
    return [BackendKind("ripgrep", _create, RipgrepSettings, summary)]
