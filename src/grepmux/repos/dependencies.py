"""`dep:<package>`: the version of a dependency that the project has installed.

A package is served from its own folder. One that shares a folder (a single module, several top-level packages, part of
a namespace) is copied into the cache, so that its neighbours stay out of its results.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from anyio import to_thread

from grepmux.api import BadInput, NotFound, Origin, Repo, did_you_mean
from grepmux.repos.copies import Copies, Copy
from grepmux.repos.packages import NodeModules, Package, Shelf, SitePackages

_IN_A_ROOT = (".venv", "venv", "node_modules")
_SITE_PACKAGES = ("lib/*/site-packages", "lib64/*/site-packages", "Lib/site-packages", "lib/*/dist-packages")
_MAX_NAME = 214
_NAME_IT = "add its folder to `environments` in the configuration"


class Dependencies:
    def __init__(self, roots: Sequence[Repo], environments: Sequence[Path], cache_dir: Path) -> None:
        self._roots, self._environments = [root.root for root in roots], list(environments)
        self._copies = Copies(cache_dir)
        self._known: dict[str, Repo] = {}

    async def package(self, name: str) -> Repo:
        """The package as it is installed now. Roots are looked at before `environments`, and Python before npm."""
        name = name.removeprefix("dep:").strip()
        package, other = await to_thread.run_sync(self._find, name)
        copy = Copy(package.folder.resolve(), "") if package.files is None else await self._copy(name, package)
        notes = "; ".join(filter(None, (other, copy.note)))
        note = f"dep:{name} {notes}" if notes else ""
        self._known[name] = Repo(f"dep:{name}", copy.folder, Origin.DEPENDENCY, revision=package.version, note=note)
        return self._known[name]

    def known(self) -> Sequence[Repo]:
        """The packages that this gateway has served."""
        return tuple(self._known.values())

    def _find(self, name: str) -> tuple[Package, str]:
        """The first that is installed, and a remark if another version is too."""
        if not 0 < len(name) <= _MAX_NAME:
            raise BadInput("dep: takes a package's name, as in dep:httpx or dep:@scope/name.")
        shelves = list(self._shelves())
        found: list[Package] = []
        refusals: list[BadInput] = []
        for shelf in shelves:
            try:
                package = shelf.find(name)
            except BadInput as refusal:
                refusals.append(refusal)
                continue
            if package and self._allowed(package.folder):
                found.append(package)
            elif package:
                refusals.append(BadInput(f"'{name}' is a link that leads outside the roots. To search it, {_NAME_IT}."))
        if not found:
            raise refusals[0] if refusals else self._not_found(name, shelves)
        first = found[0]
        other = next((package for package in found if package.version != first.version), None)
        return first, f"is {first.version} from {first.folder}; {other.folder} has {other.version}" if other else ""

    def _not_found(self, name: str, shelves: Sequence[Shelf]) -> NotFound:
        places = [root / folder for root in self._roots for folder in _IN_A_ROOT]
        if outward := [place for place in places if os.path.exists(place) and not self._allowed(place)]:
            return NotFound(
                f"'{name}' was not found: {outward[0]} is a link to outside the roots. To use it, {_NAME_IT}."
            )
        if not shelves:
            return NotFound(
                f"Cannot look for '{name}': no root has a .venv, venv or node_modules. "
                f"Install the project's dependencies, or if its environment is elsewhere, {_NAME_IT}."
            )
        near = did_you_mean(name, (known for shelf in shelves for known in shelf.names()))
        return NotFound(
            f"'{name}' is not installed in {', '.join(str(shelf.folder) for shelf in shelves)}. {near}".strip()
        )

    def _shelves(self) -> Iterator[Shelf]:
        seen: set[str] = set()
        for place in (*(root / folder for root in self._roots for folder in _IN_A_ROOT), *self._environments):
            shelves: list[Shelf] = [
                SitePackages(folder, self._allowed)
                for pattern in _SITE_PACKAGES
                for folder in sorted(place.glob(pattern))
            ]
            if place.name == "node_modules":
                shelves = [NodeModules(place, self._allowed)]
            elif place in self._environments:
                shelves += [NodeModules(place / inner, self._allowed) for inner in ("node_modules", "lib/node_modules")]
                if place.name.endswith("-packages") or any(place.glob("*.dist-info")):
                    shelves.append(SitePackages(place, self._allowed))
            for shelf in shelves:
                real = os.path.realpath(shelf.folder)
                if real not in seen and os.path.isdir(real) and self._allowed(shelf.folder):
                    seen.add(real)
                    yield shelf

    def _allowed(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(os.path.realpath(top)) for top in (*self._roots, *self._environments))

    async def _copy(self, name: str, package: Package) -> Copy:
        stamps = await to_thread.run_sync(self._stamps, package)
        if not stamps:
            raise NotFound(f"The files of '{name}' are gone, or are links to outside the roots. Install it again.")
        key = f"package {package.folder} {stamps}"

        async def fill(folder: Path) -> str:
            await to_thread.run_sync(partial(_copy_files, package.folder, list(stamps), folder))
            absent = len(package.files or ()) - len(stamps)
            return f"leaves out {absent} of its files, which are gone or lead outside" if absent else ""

        return await self._copies.find(key) or await self._copies.make(key, f"dep:{name} {package.version}", fill)

    def _stamps(self, package: Package) -> dict[str, tuple[int, int, int]]:
        """What changes with each readable file, so that an upgrade or a local patch gets a new copy."""
        stamps = {}
        for path in package.files or ():
            file = package.folder / path
            if os.path.isfile(file) and self._allowed(file):
                status = file.stat()
                stamps[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return stamps


def _copy_files(source: Path, paths: Sequence[str], folder: Path) -> None:
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, folder / path)
