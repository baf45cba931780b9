"""The files and folders of a project, by routes that need no token."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from grepmux.api import GrepmuxError, Listing, NotFound, PathFilter, Repo, Unsupported, printable
from grepmux_opengrok.candidates import fetch_window
from grepmux_opengrok.catalog import Catalog, Scope
from grepmux_opengrok.client import Client, quoted
from grepmux_opengrok.markup import folder_entries
from grepmux_opengrok.pathquery import EVERY_FILE, path_query, phrase

_WINDOW = 5_000
_MAX_FILES = 20_000


async def indexed_files(
    client: Client, scope: Scope, fields: Mapping[str, str], keeps: Callable[[str, str], bool]
) -> tuple[list[tuple[str, str]], str]:
    """The project and path of each indexed file that matches and is kept, in order; and why some may be missing."""
    found: set[tuple[str, str]] = set()
    missing = ""
    for start in range(0, _MAX_FILES, _WINDOW):
        window = await fetch_window(client, scope, fields, start, _WINDOW)
        found.update(where for key in window.results.files if (where := scope.split(key)) and keeps(*where))
        missing = missing or window.missing
        if not window.more:
            return sorted(found), missing
    return sorted(found), f"Only {_MAX_FILES:,} of {window.results.total:,} files were looked at. Narrow the path."


async def files(client: Client, catalog: Catalog, repo: Repo, paths: PathFilter) -> Listing:
    scope = await _scope(catalog, repo)
    fields = {"path": path_query(paths) or EVERY_FILE}
    found, missing = await indexed_files(client, scope, fields, lambda _, path: paths.matches(path))
    return Listing(tuple(path for _, path in found), missing)


async def entries(client: Client, catalog: Catalog, repo: Repo, folder: str) -> Listing:
    scope = await _scope(catalog, repo)
    key = scope.key(repo.name, folder)
    route, prefix = "/xref" + quoted(key).rstrip("/") + "/", (folder.strip("/") + "/").lstrip("/")
    # Where the web pages are closed to us, the index still knows every file.
    with suppress(GrepmuxError):
        page = await client.get(route)
        if names := folder_entries(page.body.decode("utf-8", "replace")):
            return Listing(tuple(sorted(prefix + name for name in names)))
    fields = {"path": phrase(key) or EVERY_FILE}
    found, missing = await indexed_files(client, scope, fields, lambda _, path: path.startswith(prefix))
    if not found and not missing and prefix:
        raise NotFound(f"OpenGrok has no folder {printable(key)} with files in it. List the folder above it.")
    children = {prefix + "".join(path[len(prefix) :].partition("/")[:2]) for _, path in found}
    return Listing(tuple(sorted(children)), missing)


async def _scope(catalog: Catalog, repo: Repo) -> Scope:
    if repo.ref:
        raise Unsupported(f"OpenGrok lists only the revision that it indexed, not '{repo.ref}'. Leave out the @ref.")
    return await catalog.scope([repo.name])
