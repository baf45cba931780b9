"""The `gitlab` plugin: search, read and list the projects on GitLab."""

from grepmux.api import Backend, BackendContext, BackendKind, hookimpl
from grepmux_gitlab.settings import GitLabSettings


def _create(context: BackendContext[GitLabSettings]) -> Backend:
    from grepmux_gitlab.backend import GitLabBackend

    return GitLabBackend(context)


@hookimpl
def grepmux_backend_kinds() -> list[BackendKind]:
    return [BackendKind("gitlab", _create, GitLabSettings, "Projects on a GitLab server.", api_version=2)]
