"""The `github` plugin: search, read and list the projects on GitHub."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_github.settings import GitHubSettings


def _create(context: BackendContext[GitHubSettings]) -> Backend:
    from grepmux_github.backend import GitHubBackend

    return GitHubBackend(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [
        BackendKind(
            "github", _create, GitHubSettings, "Repositories on GitHub or a GitHub Enterprise Server.", api_version=2
        )
    ]
