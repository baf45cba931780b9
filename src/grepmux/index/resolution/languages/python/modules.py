"""From the module that a Python import names to its files."""

import sys
from posixpath import dirname

from grepmux.index.resolution.layout import closest, joined
from grepmux.index.resolution.model import UNKNOWN, Entity, Foreign, Module
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.source_file import words

_PLAIN_MODULES = words(
    "base64 binascii codecs csv datetime decimal email gzip hashlib hmac http io json logging math mimetypes os "
    "pathlib platform re secrets shutil socket sqlite3 ssl string struct subprocess tarfile tempfile textwrap time "
    "urllib uuid warnings zipfile zlib"
)
"""Those of the standard library that never hand back one of the program's own objects."""
_FILES = ("/__init__.py", "/__init__.pyi", ".py", ".pyi")


def find_module(project: Project, importer: str, written: str) -> list[Entity]:
    dotted = written.lstrip(".")
    if dots := len(written) - len(dotted):
        return _at(project, joined(dirname(importer), *[".."] * (dots - 1), *dotted.split("."))) or [UNKNOWN]
    return project.remembered("python", (dirname(importer), dotted), lambda: _absolute(project, importer, dotted), [])


def _absolute(project: Project, importer: str, dotted: str) -> list[Entity]:
    layout, (top, *rest), tail = project.layout, dotted.split("."), dotted.replace(".", "/")
    places = {path.removesuffix(ending) for ending in _FILES for path in layout.files_ending(tail + ending)}
    is_standard = top in sys.stdlib_module_names
    if not places and not is_standard:
        # A namespace package is only a folder.
        places = {folder for folder in layout.folders_ending(tail) if _holds_code(project, folder)}
    tops = {place: place.removesuffix(tail).rstrip("/") for place in places}
    # The folders on the import path are not packages themselves.
    likely = [place for place, folder in tops.items() if joined(folder, "__init__.py") not in layout]
    if is_standard:
        likely = [place for place in likely if tops[place] in ("", "src", dirname(importer))]
    if likely:
        return [module for place in closest(sorted(likely), importer) for module in _at(project, place)]
    if "__init__.py" in layout and not is_standard:
        # The root is itself a package, or a part of one.
        names = [top, *rest]
        if project.name in names and (found := _at(project, "/".join(names[names.index(project.name) + 1 :]))):
            return found
    if places and not is_standard:
        return [UNKNOWN]
    return [Foreign(dotted, is_exact=True, is_plain=top in _PLAIN_MODULES, is_imported=True)]


def _holds_code(project: Project, folder: str) -> bool:
    return project.remembered("python folder", folder, lambda: bool(project.layout.below(folder, ".py")), False)


def _at(project: Project, place: str) -> list[Entity]:
    """The module or package whose path, without an ending, is `place`."""
    paths = [path for ending in _FILES if (path := (place + ending).lstrip("/")) in project.layout]
    if not paths and place not in project.layout.folders_ending(place):
        return []

    def find(name: str) -> list[Entity]:
        declared = [entity for file in project.files(paths) for entity in file.exported(name)]
        # `from . import sub` in a package's own file leads back to that file, and so to nothing known.
        known = [entity for entity in declared if entity != UNKNOWN]
        return known or _at(project, joined(place, name)) or declared

    return [Module(place, find)]
