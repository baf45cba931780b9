"""A target such as `far:src/a.py:10-40` or `a.py#Client.send`, resolved to a file and a part of it.

File names may hold `:` and `#` too, so a reading that names an existing file wins over one that only parses.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from grepmux.api import (
    BadInput,
    Definition,
    NotFound,
    Origin,
    ParsedFile,
    Repo,
    Unavailable,
    language_of,
    printable,
    spellings,
)
from grepmux.kit.gaps import is_unparsed
from grepmux.kit.names import is_qualified
from grepmux.query.names import read_name
from grepmux.repos.confinement import confine
from grepmux.repos.local import LocalRepository
from grepmux.repos.locations import location
from grepmux.repos.remote import RemoteRepository
from grepmux.repos.repositories import Repositories
from grepmux.repos.repository import Repository
from grepmux.repos.selection import Selection

_MAX_TARGET = 4096
_MAX_MARKS = 24
_MAX_LISTED = 20
_SYMBOL = re.compile(r"(?:#|::)(\s*\S.*)")
_LINES = re.compile(r"(?::|#L)(\d{1,12})(?:(?::\d+)?:?|\s*([-–,])\s*L?(\d{0,12}))", re.ASCII)


@dataclass(frozen=True, slots=True)
class Part:
    """Which part of a file. All None is the whole."""

    first: int | None = None
    last: int | None = None
    """None with `first` set: to the end."""
    around: int | None = None
    """The definition around this line."""
    symbol: str | None = None


@dataclass(frozen=True, slots=True)
class Target:
    repository: Repository
    path: str
    """From the top. A local one exists, and may be a folder."""
    part: Part
    other_readings: tuple[tuple[str, Part], ...] = ()
    """What to try if a remote backend has no `path`: what looked like a part may belong to the file's name."""
    root: LocalRepository | None = None
    """The root that lacks the file, if a remote project is tried in its place."""


def readings_of(text: str) -> Iterator[tuple[str, Part]]:
    """The ways to split `text` into a file and a part, starting with the whole as a file's name."""
    yield text, Part()
    marks = [found.start() for found in re.finditer("[:#]", text)][-_MAX_MARKS:]
    for position in marks:
        if lines := _LINES.fullmatch(text, position):
            first, last = int(lines[1]), int(lines[3]) if lines[3] else None
            yield text[:position], Part(first, last) if lines[2] else Part(around=first)
    for position in marks:
        if symbol := _SYMBOL.fullmatch(text, position):
            yield text[:position], Part(symbol=symbol[1].strip())


async def resolve_target(
    repositories: Repositories, text: str, repo: str | None = None, *, gone_is_fine: bool = False
) -> Target:
    """`repo` is the tool's argument. With `gone_is_fine`, a missing path passes if only one repository is meant."""
    if len(text) > _MAX_TARGET or "\0" in text or not text.strip():
        raise BadInput(
            f"A target is a file, `file:10-40`, `file:25` or `file#Name`, of at most {_MAX_TARGET} characters."
        )
    selection = await repositories.select(repo)
    if found := _find_local(repositories, selection.local, text):
        return found
    prefix = re.match(r"(dep:[^:]+|[^:#]+):(?!\d+(?:[-–,:].*)?$|:|\\)", text)
    if prefix and not os.path.isabs(text):
        try:
            selection, text = await repositories.select(prefix[1]), text[prefix.end() :]
        except NotFound:
            if not re.search(r"[./]", prefix[1]) or "@" in prefix[1] or prefix[1].startswith("dep:"):
                raise
        if found := _find_local(repositories, selection.local, text or "."):
            return found
    if selection.gaps and not selection.local and not selection.remote:
        raise Unavailable("; ".join(map(str, selection.gaps)))
    (path, part), *others = _likeliest_readings(text)
    if not os.path.isabs(path) and (remote := await _only_remote(repositories, selection)):
        if ".." in path.split("/"):
            raise BadInput(f"'{printable(path)}' leaves the repository. Give the path from its top.")
        inside = [one for one in others if not re.search(r"(?:^|[/\\])\.\.(?:[/\\]|$)|^/", one[0])]
        return Target(remote, path, part, tuple(inside), selection.local_by_name.get(remote.name))
    if not selection.local:
        raise repositories.no_root() if not selection.remote else NotFound(f"Say which repository has it: repo:{path}")
    if gone_is_fine and len(selection.local) == 1:
        return Target(selection.local[0], path, part)
    raise await missing_file(selection.local, path, repositories.roots)


def _likeliest_readings(text: str) -> list[tuple[str, Part]]:
    """A few readings in the order to try them, where each try costs a request."""
    whole, *splits = readings_of(text)
    readings = []
    for file, part in [*splits[:2], whole]:
        # A backslash is most often Windows's separator, unless it starts an escaped byte.
        *escaped, separated = spellings(file)[1:] or [file]
        paths = [*escaped, separated] if re.search(r"\\x[0-9a-f]{2}", file) else [separated, *escaped]
        readings += [(path.removeprefix("./"), part) for path in dict.fromkeys([*paths, file])]
    return readings


def _find_local(repositories: Repositories, local: Sequence[LocalRepository], text: str) -> Target | None:
    for file, part in readings_of(text):
        for spelling in filter(None, [*spellings(file), file.strip(" \t`'\"")]):
            if os.path.isabs(full := os.path.expanduser(spelling)):
                # Whether a path outside the repositories exists is nobody's business.
                with suppress(BadInput):
                    repo, path = repositories.locate(full)
                    return Target(repositories.local(repo), path, part)
                spelling = spelling.lstrip("/")
            holders = [own for own in local if os.path.exists(confine(own.repo, spelling))]
            # Replies print the files of a sole root with no prefix, whatever else is synced.
            if len(repositories.roots) == 1:
                holders = [own for own in holders if own.repo.origin is Origin.ROOT] or holders
            if len(holders) > 1:
                choices = " or ".join(location(own.name, spelling, ()) for own in holders[:8])
                raise BadInput(f"'{printable(spelling)}' is in several repositories. Say which: {choices}.")
            if holders:
                real = confine(holders[0].repo, spelling).relative_to(os.path.realpath(holders[0].repo.root))
                return Target(holders[0], "/".join(real.parts), part)
    return None


async def _only_remote(repositories: Repositories, selection: Selection) -> RemoteRepository | None:
    """The remote project that the call means: the one named, the one mapped onto the only root, or the only one."""
    projects = repositories.projects
    if len(selection.local) == 1:
        own = selection.local[0].name
        mapped = (
            (running, name)
            for running in projects.backends
            for name, to in projects.mapping(running).items()
            if to == own
        )
        return next((repositories.remote(running, Repo(name)) for running, name in mapped), None)
    found = [] if selection.local else (await repositories.remotes_in(selection))[0]
    return found[0] if len({remote.name for remote in found}) == 1 else None


async def missing_file(local: Sequence[LocalRepository], path: str, roots: Sequence[Repo]) -> BadInput:
    """The error for a file that is not there, with the nearest ones that are."""
    by_name: dict[str, list[str]] = {}
    for own in local[:_MAX_LISTED]:
        for file in sorted(await own.scanner.files(own.repo)):
            by_name.setdefault(file.rpartition("/")[2].lower(), []).append(location(own.name, file, roots))
    name = path.rpartition("/")[2].lower()[:200]
    names = [name] if name in by_name else get_close_matches(name, by_name, n=3, cutoff=0.75)
    near = get_close_matches(path[:400], [file for close in names for file in by_name[close][:200]], n=3, cutoff=0)
    advice = f"Did you mean {', '.join(near)}?" if near else "Use list to see the files."
    if not near and re.fullmatch(r"[\w$]+(?:\.[\w$]+)*", path) and not language_of(path):
        advice += " If it is a name, symbol finds its file, and the target is then `file#Name`."
    if os.path.isabs(path) and not any(Path(path).is_relative_to(own.repo.root) for own in local):
        advice = f"The path is outside allowed directories. {advice}"
    names_of_all = ", ".join(own.name for own in local[:_MAX_LISTED])
    return NotFound(f"There is no file '{printable(path)}' in {names_of_all}. {advice}")


def definitions_named(parsed: ParsedFile, symbol: str, path: str) -> list[Definition]:
    """The definitions that `A.b` or `b` names in one file; raises with the nearest names if there is none."""
    if is_unparsed(path, parsed):
        advice = "Find the line with search, and read a range."
        raise NotFound(f"{printable(path)} is not parsed, so its definitions are unknown. {advice}")
    if found := [d for d in parsed.definitions if d.qualified == symbol]:
        return found
    query = read_name(symbol)
    name = query.text
    found = [d for d in parsed.definitions if d.qualified == ".".join((*query.qualifier, name))]
    namesakes = (d for d in parsed.definitions if d.name == name)
    found = found or [d for d in namesakes if is_qualified(query, d.qualified, path, d.package)]
    if found:
        return found
    close = get_close_matches(name[:200], {definition.name for definition in parsed.definitions})
    near = [d.qualified for short in close for d in parsed.definitions if d.name == short]
    advice = f"Did you mean {', '.join(near[:3])}?" if near else "Use list with outline=true to see what it defines."
    raise NotFound(f"{printable(path)} defines no '{symbol[:200]}'. {advice}")
