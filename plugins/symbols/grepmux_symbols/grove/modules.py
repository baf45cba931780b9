"""From the module that an import names to the files that may be it."""

import posixpath
import re
from collections.abc import Collection

_STANDS_FOR_FOLDER = frozenset({"__init__.py", "__init__.pyi", "mod.rs", "lib.rs", "init.lua"})
_NO_PLACE = frozenset({"crate", "self", "super", "@", "~", ""})
_SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")


def module_files(importer: str, module: str, paths: Collection[str]) -> list[str]:
    """Those of `paths` that `module` may be when `importer` names it, the nearest to the importer first."""
    is_script, ending = importer.endswith(_SCRIPTS), posixpath.splitext(importer)[1]
    family = _SCRIPTS if is_script else (".py", ".pyi") if ending in (".py", ".pyi", "") else (ending,)
    by_place: dict[str, list[str]] = {}
    for path in paths:
        if path.endswith(family):
            by_place.setdefault(_place(path), []).append(path)
    if module.startswith("."):
        return sorted(by_place.get(_relative_place(importer, module, is_script), ()), key=len)
    words = re.split(r"/" if is_script or ending == ".go" else r"::|[./\\]", module)
    if is_script and words[0] not in _NO_PLACE:
        # A bare specifier names an installed package, whatever the project calls its own files.
        return []
    wanted = "/" + "/".join(word for word in words if word not in _NO_PLACE)
    if ending == ".go":
        # An import path starts with the module's address, and ends with a folder of the repository.
        found = [path for path in paths if path.endswith(".go") and wanted.endswith("/" + posixpath.dirname(path))]
    else:
        found = [path for place, files in by_place.items() if f"/{place}".endswith(wanted) for path in files]
    return sorted(found, key=lambda path: (-len(posixpath.commonpath([path, importer])), len(path), path))


def _place(path: str) -> str:
    """`a/b.py`, `a/b/__init__.py` and `a/b.d.ts` are all `a/b`."""
    stem = posixpath.splitext(path)[0].removesuffix(".d")
    folder, name = posixpath.split(path)
    is_index = posixpath.basename(stem) == "index" and path.endswith(_SCRIPTS)
    return folder if is_index or name in _STANDS_FOR_FOLDER else stem


def _relative_place(importer: str, module: str, is_script: bool) -> str:
    if not is_script:
        rest = module.lstrip(".")
        module = "../" * (len(module) - len(rest) - 1) + rest.replace(".", "/")
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(importer), module))
    if joined == "." or not is_script:
        return "" if joined == "." else joined
    # TypeScript writes `./a.js` for `a.ts`.
    return _place(joined if joined.endswith(_SCRIPTS) else f"{joined}.js")
