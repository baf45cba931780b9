"""The one way from a tool's path argument to a file or folder, so that none shows what its caller may not see."""

from anyio import to_thread

from grepmux.api import NotFound, Repo, Services, current_call, printable


async def locate(services: Services, name: str) -> tuple[Repo, str]:
    """As `Services.locate`, and an ignored path is refused to a caller who is not served those."""
    repo, path = await to_thread.run_sync(services.locate, name)
    if path and not current_call().sees_ignored:
        files = await services.scanner().files(repo)
        if not any(file == path or file.startswith(f"{path}/") for file in files):
            raise NotFound(f"{printable(name)} is empty or hidden by ignore rules, and ignored files are not served.")
    return repo, path
