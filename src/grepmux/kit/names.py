"""Whether a definition is the one that a qualified name means."""

from grepmux.api import Query


def is_qualified(query: Query, symbol: str | None, path: str) -> bool:
    """Whether a definition fits the names before the last. Those that its own name lacks may be its folders or file."""
    wanted = list(query.qualifier)
    if not wanted or symbol is None:
        return True
    owners = symbol.split(".")[:-1]
    while wanted and owners and wanted[-1] == owners[-1]:
        wanted.pop()
        owners.pop()
    places = path.replace(".", "/").split("/")
    if len(wanted) < len(query.qualifier):
        # Its class fits, so the rest is a package's name, which may lie above the root.
        return not wanted or not owners or wanted[-1] in places
    return wanted[-1] in places
