"""From the specifier of an import to a file: relative paths, `tsconfig` paths and the packages of a workspace."""

import json
import re
from collections.abc import Iterator
from posixpath import dirname
from typing import Any

from grepmux.index.resolution.layout import folders_above, joined
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.source_file import words

_ENDINGS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts", ".vue", ".svelte")
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_OUTPUT_FOLDER = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|es|types)/)?")
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_CONFIGS = ("tsconfig.json", "jsconfig.json", "tsconfig.app.json", "tsconfig.base.json")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
NODE_MODULES = words("assert buffer child_process crypto events fs http https net os path stream url util zlib")


def find_files(project: Project, importer: str, specifier: str) -> list[str]:
    """The source of the module and its declaration file, as far as the repository has them."""

    def search() -> list[str]:
        return next(filter(None, (_files_at(project, place) for place in _places(project, importer, specifier))), [])

    return project.remembered("script", (dirname(importer), specifier), search, [])


def is_library(project: Project, importer: str, specifier: str) -> bool:
    """Whether a specifier is known to name a package from elsewhere. A bundler may map any other to a file here."""
    name = _package_name(specifier)
    if specifier.startswith("node:") or name in NODE_MODULES:
        return True
    manifests = (_json(project, joined(folder, "package.json")) for folder in folders_above(importer))
    listed = any(name in _table(manifest, key) for manifest in manifests for key in _DEPENDENCIES)
    return listed and name not in _packages(project)


def _places(project: Project, importer: str, specifier: str) -> Iterator[str]:
    if specifier.startswith("."):
        place = joined(dirname(importer), specifier)
        yield place
        yield from _entries(project, place, "")
        return
    for folder in folders_above(importer):
        for name in _CONFIGS:
            yield from _configured(project, joined(folder, name), specifier)
    name = _package_name(specifier)
    if name in _packages(project):
        yield from _entries(project, _packages(project)[name], specifier[len(name) + 1 :])
    if manifest := project.layout.nearest(importer, "package.json"):
        for target in _mapped(_table(_json(project, manifest), "imports"), specifier):
            yield joined(dirname(manifest), target)
    if specifier.startswith(("@/", "~/")):
        yield from (joined(dirname(manifest or ""), folder, specifier[2:]) for folder in ("src", ""))


def _files_at(project: Project, place: str) -> list[str]:
    # TypeScript writes `./a.js` for `a.ts`.
    for stem in (_COMPILED.sub("", place), joined(place, "index")):
        if found := [stem + ending for ending in _ENDINGS if stem + ending in project.layout]:
            return found
    return [place] if place in project.layout else []


def _configured(project: Project, config: str, specifier: str) -> Iterator[str]:
    paths: tuple[str, dict[str, Any]] | None = None
    base: str | None = None
    waiting, seen = [config], set()
    while waiting:
        if (config := waiting.pop()) in seen:
            continue
        seen.add(config)
        settings = _json(project, config)
        options = _table(settings, "compilerOptions")
        if paths is None and "paths" in options:
            paths = dirname(config), _table(options, "paths")
        if base is None and isinstance(options.get("baseUrl"), str):
            base = joined(dirname(config), options["baseUrl"])
        extended = _strings(settings.get("extends"))
        waiting += (joined(dirname(config), name.removesuffix(".json") + ".json") for name in extended)
    if paths:
        yield from (joined(paths[0] if base is None else base, target) for target in _mapped(paths[1], specifier))
    if base is not None:
        yield joined(base, specifier)


def _mapped(table: dict[str, Any], specifier: str) -> Iterator[str]:
    """What a table of patterns such as `@app/*` makes of a specifier. The longest prefix comes first."""
    for pattern in sorted(table, key=lambda pattern: -len(pattern.partition("*")[0])):
        before, star, after = pattern.partition("*")
        if specifier == pattern or (star and specifier.startswith(before) and specifier.endswith(after)):
            middle = specifier[len(before) : len(specifier) - len(after)]
            yield from (target.replace("*", middle) for target in _strings(table[pattern]))


def _entries(project: Project, folder: str, subpath: str) -> Iterator[str]:
    """Where a package may keep the source of one of its entry points."""
    manifest = _json(project, joined(folder, "package.json"))
    targets = list(_mapped(_table(manifest, "exports"), f"./{subpath}" if subpath else "."))
    if not subpath:
        targets += (target for key in ("source", "module", "main", "types") for target in _strings(manifest.get(key)))
    for target in targets:
        yield from (joined(folder, _OUTPUT_FOLDER.sub("src/", target)), joined(folder, target))
    if manifest:
        yield from (joined(folder, "src", subpath), joined(folder, subpath))


def _packages(project: Project) -> dict[str, str]:
    """The folders of the repository's own packages, by name."""

    def read() -> dict[str, str]:
        manifests = [path for path in project.layout.files_ending("package.json") if "node_modules/" not in path]
        deepest_first = sorted(manifests, key=len, reverse=True)
        return {name: dirname(path) for path in deepest_first for name in _strings(_json(project, path).get("name"))}

    return project.remembered("packages", None, read, {})


def _package_name(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def _json(project: Project, path: str) -> dict[str, Any]:
    """A manifest, which may have comments and trailing commas. One that is absent or broken is empty."""

    def read() -> dict[str, Any]:
        text = _NOT_JSON.sub(lambda found: found[1] or "", project.read(path).text)
        try:
            value = json.loads(re.sub(r",(?=\s*[}\]])", "", text))
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}

    return project.remembered("json", path, read, {}) if path in project.layout else {}


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    """The strings in a value, at any depth: a target may be one path, a list, or a table of conditions."""
    if isinstance(value, dict | list):
        return [text for inner in (value.values() if isinstance(value, dict) else value) for text in _strings(inner)]
    return [value] if isinstance(value, str) else []
