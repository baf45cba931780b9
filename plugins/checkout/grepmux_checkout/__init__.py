"""Any git repository by `owner/name[@ref]`, fetched for the local backends, and questions answered by opencode."""

from collections.abc import Iterable

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_checkout.settings import CheckoutSettings


@hookimpl
def grepmux_backend_kinds() -> Iterable[BackendKind]:
    summary = "Fetches `owner/name[@ref]` with git, and answers `ask` through opencode"
    return [BackendKind("checkout", _create, CheckoutSettings, summary)]


def _create(context: BackendContext[CheckoutSettings]) -> Backend:
    from grepmux_checkout.backend import CheckoutBackend

    return CheckoutBackend(context)
