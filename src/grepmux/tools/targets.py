"""A target such as `far:src/a.py:10-40` or `a.py#Client.send`, resolved to a file and a part of it.

File names may hold `:` and `#` too, so a reading that names an existing file wins over one that only parses.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING

from grepmux.api import BadInput, Definition, Mode, NotFound, ParsedFile, Query, Repo, Unavailable, printable, spellings
from grepmux.host.running import RunningBackend
from grepmux.kit.names import is_qualified
from grepmux.repos.roots import confine
from grepmux.search.scope import Scope
from grepmux.tools.shared import location

if TYPE_CHECKING:
    from grepmux.gateway import Gateway

_MAX_TARGET = 4096
_MAX_MARKS = 24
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
    repo_name: str
    """The public name."""
    repo: Repo
    """Local, or the project of `remote`."""
    path: str
    """From the top. A local one exists, and may be a folder."""
    part: Part
    remote: RunningBackend | None = None
    other_readings: tuple[tuple[str, Part], ...] = ()
    """What to try if a remote backend has no `path`: what looked like a part may belong to the file's name."""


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
    gateway: "Gateway", text: str, repo: str | None = None, *, gone_is_fine: bool = False
) -> Target:
    """`repo` is the tool's argument. With `gone_is_fine`, a missing path passes if only one repository is meant."""
    if len(text) > _MAX_TARGET or "\0" in text or not text.strip():
        raise BadInput(
            f"A target is a file, `file:10-40`, `file:25` or `file#Name`, of at most {_MAX_TARGET} characters."
        )
    scope = await gateway.scopes.resolve(repo)
    if found := _find_local(gateway, scope.local, text):
        return found
    prefix = re.match(r"(dep:[^:]+|[^:#]+):(?!\d+(?:[-–,:].*)?$|:|\\)", text)
    if prefix and not os.path.isabs(text):
        try:
            scope, text = await gateway.scopes.resolve(prefix[1]), text[prefix.end() :]
        except NotFound:
            if not re.search(r"[./]", prefix[1]) or "@" in prefix[1] or prefix[1].startswith("dep:"):
                raise
        if found := _find_local(gateway, scope.local, text or "."):
            return found
    if scope.gaps and not scope.local and not scope.remote:
        raise Unavailable("; ".join(map(str, scope.gaps)))
    (path, part), *others = _likeliest_readings(text)
    if not os.path.isabs(path) and (remote := await _find_remote(gateway, scope, path, part)):
        inside = [one for one in others if not re.search(r"(?:^|[/\\])\.\.(?:[/\\]|$)|^/", one[0])]
        return replace(remote, other_readings=tuple(inside))
    if not scope.local:
        raise gateway.scopes.no_root() if not scope.remote else NotFound(f"Say which repository has it: repo:{path}")
    if gone_is_fine and len(scope.local) == 1:
        return Target(scope.local[0].name, scope.local[0], path, part)
    raise await missing_file(gateway, scope.local, path)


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


def _find_local(gateway: "Gateway", repos: Sequence[Repo], text: str) -> Target | None:
    for file, part in readings_of(text):
        for spelling in filter(None, [*spellings(file), file.strip(" \t`'\"")]):
            if os.path.isabs(full := os.path.expanduser(spelling)):
                if os.path.exists(full):
                    repo, path = gateway.locate(full)
                    return Target(repo.name, repo, path, part)
                spelling = spelling.lstrip("/")
            holders = [repo for repo in repos if os.path.exists(confine(repo, spelling))]
            if len(holders) > 1:
                choices = " or ".join(location(repo.name, spelling, ()) for repo in holders)
                raise BadInput(f"'{printable(spelling)}' is in several repositories. Say which: {choices}.")
            if holders:
                real = confine(holders[0], spelling).relative_to(os.path.realpath(holders[0].root))
                return Target(holders[0].name, holders[0], "/".join(real.parts), part)
    return None


async def _find_remote(gateway: "Gateway", scope: Scope, path: str, part: Part) -> Target | None:
    """The remote project that the call means: the one named, the one mapped onto the only root, or the only one."""
    identities = gateway.scopes.identities
    if not scope.named and len(scope.local) == 1:
        scope = await gateway.scopes.resolve(scope.local[0].name)
    found = [(r, project) for r in identities.remotes for project in scope.remote.get(r.name, ())]
    if not scope.named and not scope.local:
        catalogs = await identities.catalogs(identities.remotes)
        listed = ((r, p) for r in identities.remotes if r.name in catalogs for p in catalogs[r.name].value or ())
        found = [(running, Repo(project.name)) for running, project in listed if project.default]
    names = {identities.public_name(running, project.name) for running, project in found}
    if len(names) != 1:
        return None
    if ".." in path.split("/"):
        raise BadInput(f"'{printable(path)}' leaves the repository. Give the path from its top.")
    running, project = found[0]
    return Target(names.pop() + (f"@{project.ref}" if project.ref else ""), project, path, part, running)


async def missing_file(gateway: "Gateway", repos: Sequence[Repo], path: str) -> NotFound:
    """The error for a file that is not there, with the nearest ones that are."""
    by_name: dict[str, list[str]] = {}
    for repo in repos:
        for file in sorted(await gateway.scanner().files(repo)):
            by_name.setdefault(file.rpartition("/")[2].lower(), []).append(location(repo.name, file, gateway.roots))
    name = path.rpartition("/")[2].lower()[:200]
    names = [name] if name in by_name else get_close_matches(name, by_name, n=3, cutoff=0.75)
    near = get_close_matches(path[:400], [file for close in names for file in by_name[close][:200]], n=3, cutoff=0)
    advice = f"Did you mean {', '.join(near)}?" if near else "Use list to see the files."
    return NotFound(f"There is no file '{printable(path)}' in {', '.join(repo.name for repo in repos)}. {advice}")


def definitions_named(parsed: ParsedFile, symbol: str, path: str) -> list[Definition]:
    """The definitions that `A.b` or `b` names in one file; raises with the nearest names if there is none."""
    *qualifier, name = re.split(r"::|[./#]", symbol.removesuffix("()"))
    query = Query(name, Mode.SYMBOL, qualifier=tuple(qualifier))
    found = [d for d in parsed.definitions if d.qualified in (symbol, ".".join((*qualifier, name)))]
    found = found or [d for d in parsed.definitions if d.name == name and is_qualified(query, d.qualified, path)]
    if found:
        return found
    close = get_close_matches(name[:200], {definition.name for definition in parsed.definitions})
    near = [d.qualified for short in close for d in parsed.definitions if d.name == short]
    advice = f"Did you mean {', '.join(near[:3])}?" if near else "Use list with outline=true to see what it defines."
    raise NotFound(f"{printable(path)} defines no '{symbol[:200]}'. {advice}")
