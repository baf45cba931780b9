"""Finds an installed Python or npm package by reading what its installer wrote. None of its code is imported."""

import csv
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grepmux.api import BadInput, NotFound

_MAX_METADATA = 32 << 20
_SOURCE = (".py", ".pyi")


@dataclass(frozen=True, slots=True)
class Package:
    folder: Path
    version: str | None
    files: tuple[str, ...] | None = None
    """Its own files, where it shares `folder` with other packages."""


@dataclass(frozen=True, slots=True)
class Shelf:
    """A `site-packages` or `node_modules` folder."""

    folder: Path
    allowed: Callable[[Path], bool]
    """Whether a path, with its links resolved, may be read."""

    def find(self, name: str) -> Package | None:
        raise NotImplementedError

    def names(self) -> list[str]:
        raise NotImplementedError

    def _text(self, path: Path) -> str:
        try:
            if self.allowed(path) and path.is_file() and path.stat().st_size < _MAX_METADATA:
                return path.read_text("utf-8-sig", "surrogateescape")
        except OSError:
            pass
        return ""


class NodeModules(Shelf):
    def find(self, name: str) -> Package | None:
        if not re.fullmatch(r"(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", name):
            return None
        # pnpm links only direct dependencies at the top; the others are in its store.
        store = self.folder / ".pnpm"
        stored = sorted(store.glob(f"{name.replace('/', '+')}@*/node_modules/{name}"), reverse=True)
        for folder in (self.folder / name, store / "node_modules" / name, *stored):
            if os.path.isfile(folder / "package.json"):
                return Package(folder, self._version(folder))
        return None

    def names(self) -> list[str]:
        found = [*self.folder.glob("[!.@]*"), *self.folder.glob("@*/*")]
        return [path.relative_to(self.folder).as_posix() for path in found]

    def _version(self, folder: Path) -> str | None:
        try:
            version = json.loads(self._text(folder / "package.json"))["version"]
        except (ValueError, KeyError, TypeError, RecursionError):
            return None
        return version[:80] if isinstance(version, str) else None


class SitePackages(Shelf):
    def find(self, name: str) -> Package | None:
        """By distribution name, which covers all that it installed, else by import name."""
        if not re.fullmatch(r"\w[\w.-]*", name):
            return None
        record = next((record for record in self._records() if _normal(_distribution(record)) == _normal(name)), None)
        package = (record and self._distributed(record)) or self._imported(name)
        if record and not package:
            if '"editable"' in self._text(record / "direct_url.json"):
                raise BadInput(f"'{name}' is installed in editable mode. Add its source folder as a root instead.")
            raise NotFound(f"'{name}' is installed, but has no Python source of its own. Try an import name.")
        return package

    def names(self) -> list[str]:
        modules = [path.parent.name for path in self.folder.glob("*/__init__.py")]
        return [*map(_distribution, self._records()), *modules, *(path.stem for path in self.folder.glob("*.py"))]

    def _records(self) -> list[Path]:
        return sorted([*self.folder.glob("*.dist-info"), *self.folder.glob("*.egg-info")])

    def _distributed(self, record: Path) -> Package | None:
        files = list(self._installed(record))
        sources = [path for path in files if path.endswith(_SOURCE)]
        if not sources:
            return None
        top = posixpath.commonpath([posixpath.dirname(path) for path in sources])
        if top and any(f"{top}/__init__{ending}" in sources for ending in _SOURCE):
            return Package(self.folder / top, self._version(record))
        owned = {top} if top else {path.partition("/")[0] for path in sources}
        prefixes = tuple(f"{name}/" for name in owned)
        kept = [path.removeprefix(f"{top}/") for path in files if path in owned or path.startswith(prefixes)]
        return Package(self.folder / top, self._version(record), tuple(sorted(kept)))

    def _imported(self, name: str) -> Package | None:
        parts = name.replace("-", "_").split(".")
        if not all(part.isidentifier() and part != "__pycache__" for part in parts):
            return None
        path = "/".join(parts)
        if os.path.isdir(self.folder / path):
            return Package(self.folder / path, self._version_of_owner(f"{path}/"))
        if os.path.isfile(self.folder / f"{path}.py"):
            return Package((self.folder / path).parent, self._version_of_owner(f"{path}.py"), (f"{parts[-1]}.py",))
        return None

    def _version_of_owner(self, prefix: str) -> str | None:
        """None for a namespace that several distributions share."""
        top = prefix.partition("/")[0].removesuffix(".py")
        likely = (record for record in self._records() if top in self._listing(record))
        owners = [record for record in likely if any(path.startswith(prefix) for path in self._installed(record))]
        return self._version(owners[0]) if len(owners) == 1 else None

    def _listing(self, record: Path) -> str:
        return self._text(record / "RECORD") or self._text(record / "top_level.txt")

    def _installed(self, record: Path) -> Iterator[str]:
        """The distribution's files within this folder, without bytecode and the installer's own."""
        if listed := self._text(record / "RECORD"):
            paths = [row[0].replace("\\", "/") for row in _rows(listed) if row]
        else:
            tops = [name for name in self._text(record / "top_level.txt").split() if name.isidentifier()]
            found = (path for top in tops for path in (self.folder / f"{top}.py", *(self.folder / top).rglob("*")))
            paths = [path.relative_to(self.folder).as_posix() for path in found if path.is_file()]
        for path in paths:
            parts = path.split("/")
            foreign = parts[0].endswith((".dist-info", ".data", ":")) or parts[0].startswith("__editable__")
            if not foreign and {"", ".", "..", "__pycache__"}.isdisjoint(parts) and "\0" not in path:
                yield path

    def _version(self, record: Path) -> str | None:
        text = self._text(record / "METADATA") or self._text(record / "PKG-INFO") or self._text(record)
        found = re.search(r"(?m)^Version:[ \t]*(\S{1,80})", text) or re.search(r"-(\d[^-]*)", record.stem)
        return found[1] if found else None


def _rows(text: str) -> list[list[str]]:
    try:
        return list(csv.reader(text.splitlines()))
    except csv.Error:
        return []


def _distribution(record: Path) -> str:
    return re.split(r"-(?=\d)", record.stem)[0]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
