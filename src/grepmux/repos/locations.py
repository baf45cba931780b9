"""Files as replies print them, and as arguments name them."""

import os
from collections.abc import Sequence
from pathlib import Path

from grepmux.api import BadInput, PathFilter, Repo, printable


def path_filter(text: str, roots: Sequence[Repo]) -> tuple[PathFilter, str | None]:
    """The `path` argument, and the repository that it names, if it does: `shop:src`, or an absolute path in a root."""
    entries, named = [], set()
    for entry in PathFilter.entries(text):
        mark, pattern = ("!", entry[1:]) if entry.startswith("!") else ("", entry)
        name, colon, rest = pattern.partition(":")
        if colon and any(root.name == name for root in roots):
            named.add(name)
            pattern = rest or "."
        elif os.path.isabs(full := os.path.expanduser(pattern)) and "\0" not in full:
            places = (Path(full), Path(os.path.realpath(full)))
            inside = [(root, place) for place in places for root in roots if place.is_relative_to(root.root)]
            if inside:
                root, place = inside[0]
                named.add(root.name)
                pattern = "/" + place.relative_to(root.root).as_posix()
            elif (
                pattern.strip("/")
                and os.path.exists(full)
                and not any(os.path.exists(f"{r.root}{full}") for r in roots)
            ):
                folders = ", ".join(str(root.root) for root in roots)
                raise BadInput(f"The path '{pattern}' is outside the roots ({folders}). Give one from a root's top.")
        entries.append(mark + pattern)
    return PathFilter.parse(",".join(entries)), ",".join(sorted(named)) or None


def location(repo: str, path: str, roots: Sequence[Repo], *, remote_only: bool = False) -> str:
    """A file as replies print it and `read` takes it."""
    in_only_root = len(roots) == 1 and roots[0].name == repo and not remote_only
    return printable(path if in_only_root else f"{repo}:{path}")
