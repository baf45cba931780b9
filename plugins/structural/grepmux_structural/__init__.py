"""The `structural` kind: search by the shape of code, through ast-grep."""

from grepmux.api import Backend, BackendContext, BackendKind, NoSettings, hookimpl


def _create(context: BackendContext[NoSettings]) -> Backend:
    from grepmux_structural.backend import StructuralBackend

    return StructuralBackend(context.services)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [BackendKind("structural", _create, summary="Search by the shape of code, in ast-grep's syntax.")]
