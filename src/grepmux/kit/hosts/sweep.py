"""Reading every file of a small scope, for the queries that a host's index cannot answer in full."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from anyio import to_thread

from grepmux.api import SearchRequest, Unsupported, gather
from grepmux.kit.hosts.catalog import Target
from grepmux.kit.hosts.paging import File, Found, wanted

_MOST_PROJECTS = 5


class Sweep(NamedTuple):
    targets: Sequence[Target]
    files_of: Callable[[Target, SearchRequest], Awaitable[Sequence[File] | None]]
    """At least the files that the request keeps; None if they are too many to list."""
    most_files: int
    cause: str = ""
    """Why there is no other way. Without it, a scope that is too large is left to the index."""
    alone: bool = True
    """No other step covers other projects."""

    async def take(self, request: SearchRequest) -> Found:
        if self.most_files and len(self.targets) <= _MOST_PROJECTS:
            lists = await gather(lambda target: self.files_of(target, request), self.targets)
            files = await to_thread.run_sync(wanted, request, (file for listed in lists for file in listed or ()))
            if None not in lists and len(files) <= self.most_files:
                return Found(files)
        refusal = self.cause and f"{self.cause}, or narrow it to {self.most_files:,} files with repo and path."
        if refusal and self.alone:
            raise Unsupported(refusal)
        return Found(trouble=refusal)
