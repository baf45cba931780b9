"""Rust's crates, and which file holds which module."""

import tomllib
from posixpath import basename, dirname

from grepmux.index.resolution.layout import folders_above, joined
from grepmux.index.resolution.project import Project

_ROOT_NAMES = ("lib.rs", "main.rs")
_TARGET_FOLDERS = ("tests", "examples", "benches", "bin")


def is_root(project: Project, path: str) -> bool:
    """Whether a file is the top of a crate."""
    folder = dirname(path)
    is_target = basename(folder) in _TARGET_FOLDERS and joined(folder, "mod.rs") not in project.layout
    return basename(path) in (*_ROOT_NAMES, "build.rs") or (is_target and f"{folder}.rs" not in project.layout)


def roots_of(project: Project, path: str) -> list[str]:
    """The files that `crate` may mean. A library and a program may share a folder."""
    if is_root(project, path):
        return [path]
    beside = ([joined(folder, name) for name in _ROOT_NAMES] for folder in folders_above(path))
    return next(filter(None, ([one for one in paths if one in project.layout] for paths in beside)), [])


def parents_of(project: Project, path: str) -> list[str]:
    """The files that `super` may mean at the top of a file."""
    folder = dirname(dirname(path)) if basename(path) == "mod.rs" else dirname(path)
    places = (f"{folder}.rs", *(joined(folder, name) for name in ("mod.rs", *_ROOT_NAMES)))
    return [place for place in places if place in project.layout and place != path]


def submodule_files(project: Project, path: str, names: list[str]) -> list[str]:
    """The file of `mod name;`. `names` are the inline modules around that, and the name."""
    folder = dirname(path) if basename(path) == "mod.rs" or is_root(project, path) else path.removesuffix(".rs")
    place = joined(folder, *names)
    return [one for one in (f"{place}.rs", f"{place}/mod.rs") if one in project.layout]


def crate_files(project: Project, path: str) -> list[str]:
    """The sources of the package that holds a file."""
    folder = dirname(project.layout.nearest(path, "Cargo.toml") or "")
    return project.remembered("rust files", folder, lambda: project.layout.below(folder, ".rs"), [])


def library_named(project: Project, name: str) -> str | None:
    """The top file of the repository's own library crate of this name."""

    def read() -> dict[str, str]:
        found = {}
        for path in project.layout.files_ending("Cargo.toml"):
            try:
                manifest = tomllib.loads(project.read(path).text)
                library = manifest.get("lib", {})
                own = library.get("name") or manifest["package"]["name"]
                found[own.replace("-", "_")] = joined(dirname(path), library.get("path", "src/lib.rs"))
            except (ValueError, KeyError, TypeError, AttributeError):
                # A workspace's own manifest names no package.
                continue
        return found

    libraries: dict[str, str] = project.remembered("rust libraries", None, read, {})
    return libraries.get(name)
