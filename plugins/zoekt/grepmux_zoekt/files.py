"""Reading and listing. Zoekt has no route for either, so both are searches by file name."""

from grepmux.api import BadInput, Listing, NotFound, PathFilter, Unavailable, did_you_mean, printable
from grepmux_zoekt.atoms import all_of, file_filter, one_of, quoted
from grepmux_zoekt.client import Client
from grepmux_zoekt.replies import Result
from grepmux_zoekt.scope import Scope

_ROUNDS = 20
_VERSIONS = 64
"""A repository has at most this many branches, and so versions of a file."""


async def read_file(client: Client, scope: Scope, path: str) -> bytes:
    result = await client.search(all_of("case:yes", scope.query, one_of("file", [path])), work=_VERSIONS, Whole=True)
    place = f"{scope.targets[0].name}:{printable(path)}"
    for file in result.files:
        if file.path == path and any(scope.holders(file)):
            if file.unindexed is not None:
                raise BadInput(f"Zoekt has only the name of {place}, which {file.unindexed}. Read it in a checkout.")
            return file.content
    if result.trouble:
        raise Unavailable(f"Cannot read {place}: {result.trouble}.")
    namesakes = await files_in(client, scope, PathFilter((path.rpartition("/")[2] or path,)), _VERSIONS)
    near = did_you_mean(path, namesakes.paths) or "Use list to see its files."
    raise NotFound(f"Zoekt has no file {place}. {near}")


async def files_in(client: Client, scope: Scope, paths: PathFilter, most: int) -> Listing:
    result = await client.names(all_of("case:yes", scope.query, file_filter(paths), quoted("file", ".")), most)
    missing = f"over {most:,} files; narrow path" if result.match_count > most else result.trouble
    return Listing(tuple(sorted(filter(paths.matches, _paths(scope, result)))), missing)


async def entries_in(client: Client, scope: Scope, folder: str, most: int) -> Listing:
    """Zoekt lists only files. Where there are too many, each round leaves out the subfolders that it has seen."""
    prefix = f"{folder.strip('/')}/" if folder.strip("/") else ""
    below = all_of("case:yes", scope.query, one_of("file", [prefix], whole=False))
    entries: set[str] = set()
    for _ in range(_ROUNDS):
        seen = sorted(entry for entry in entries if entry.endswith("/"))
        result = await client.names(all_of(below, "-" + one_of("file", seen, whole=False) if seen else ""), most)
        count = len(entries)
        rests = (path.removeprefix(prefix) for path in _paths(scope, result) if path.startswith(prefix))
        entries.update(prefix + "".join(rest.partition("/")[:2]) for rest in rests)
        if result.match_count <= most or len(entries) == count:
            break
    missing = "too many entries; give a glob as path" if result.match_count > most else result.trouble
    if prefix and not entries and not missing:
        raise NotFound(f"Zoekt has no folder {scope.targets[0].name}:{printable(prefix)}. List its parent.")
    return Listing(tuple(sorted(entries)), missing)


def _paths(scope: Scope, result: Result) -> set[str]:
    return {file.path for file in result.files if any(scope.holders(file))}
