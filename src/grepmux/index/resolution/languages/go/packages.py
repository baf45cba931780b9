"""Go's packages: which folder an import path means, and the names that a package declares."""

import re
from posixpath import dirname

from grepmux.index.resolution.layout import joined
from grepmux.index.resolution.model import Declaration, Foreign, Module
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.source_file import words

_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_PACKAGE = re.compile(r"^package\s+(\w+)", re.MULTILINE)
_PLAIN_PACKAGES = words(
    "bufio bytes encoding/base64 encoding/hex math math/big net/url os path path/filepath regexp runtime "
    "strconv strings sync sync/atomic testing time unicode/utf8"
)
"""Those whose types are no interfaces, and whose functions give none that the repository's types could be behind."""


def package_name(project: Project, path: str) -> str:
    def read() -> str:
        found = _PACKAGE.search(project.read(path).text)
        return found[1] if found else ""

    return project.remembered("go package", path, read, "")


def package_files(project: Project, folder: str, name: str) -> list[str]:
    def listed() -> list[str]:
        return [path for path in project.layout.in_folder(folder, ".go") if package_name(project, path) == name]

    return project.remembered("go files", (folder, name), listed, [])


def declared_in_package(project: Project, folder: str, package: str, name: str) -> list[Declaration]:
    """There are several where build tags choose between files."""

    def search() -> list[Declaration]:
        # Most files that hold the name only use it, and need no parse.
        word = re.escape(name)
        declaring = re.compile(rf"{word}\b(?:(?<=[\t ]{word})|(?<=[,;(]{word}))")
        paths = [path for path in package_files(project, folder, package) if declaring.search(project.read(path).text)]
        return [found for file in project.files(paths) for found in file.declared_in(file.root, name)]

    return project.remembered("go name", (folder, package, name), search, [])


def find_package(project: Project, written: str) -> tuple[str, Module | Foreign]:
    """The name that importing a path binds, and the package."""
    folder = _folder_of(project, written)
    paths = [] if folder is None else project.layout.in_folder(folder, ".go")
    names = (package_name(project, path) for path in paths if not path.endswith("_test.go"))
    name = next((name for name in names if name not in ("", "main")), None)
    if folder is None or name is None:
        last = re.sub(r"[/.]v\d+$", "", written).rpartition("/")[2].removeprefix("go-").removesuffix("-go")
        return last, Foreign(written, is_exact=True, is_plain=written in _PLAIN_PACKAGES, is_imported=True)
    return name, Module(folder, lambda inner: declared_in_package(project, folder, name, inner))


def _folder_of(project: Project, written: str) -> str | None:
    def read() -> list[tuple[str, str]]:
        found = ((_MODULE.search(project.read(path).text), path) for path in project.layout.files_ending("go.mod"))
        return sorted(((module[1], dirname(path)) for module, path in found if module), reverse=True)

    modules: list[tuple[str, str]] = project.remembered("go modules", None, read, [])
    for module, folder in modules:
        if f"{written}/".startswith(f"{module}/"):
            return joined(folder, written[len(module) :])
    if vendored := project.layout.folders_ending(f"vendor/{written}"):
        return vendored[0]
    if "go.mod" in project.layout or "/" not in written:
        return None
    # The root lies inside a module, so only the end of the path can tell.
    names = written.split("/")
    tails = ("/".join(names[at:]) for at in range(1, len(names)))
    found = next((tail for tail in tails if project.layout.in_folder(tail, ".go")), None)
    is_standard = "." not in names[0] and project.name not in names
    return None if is_standard else "" if found is None and names[-1] == project.name else found
