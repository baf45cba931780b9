"""The lines that may still import a file that a change moved or deleted.

Name resolution cannot find them, because it takes an import that leads nowhere for one of an installed package.
"""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from grepmux.api import Category, Mode, Query, category_of, escape_regex, is_installed, language_of
from grepmux.repos.local import LocalRepository

_STATEMENT = r"^\s*(?:#\s*(?:include|import)|import|from|(?:pub\S*\s+)?(?:use|mod))\b"
_BEFORE_A_STRING = r"""\b(?:from|require\w*|import)[\s(]*['"]"""
_NAMED_BY_FOLDER = ("__init__", "index", "mod")
_NO_IMPORTS_OF_FILES = (".go", ".cs", ".swift")
_MOST_LINES = 20


def is_importable(path: str) -> bool:
    return _is_code(path) and not path.endswith(_NO_IMPORTS_OF_FILES)


async def stale_imports(
    repository: LocalRepository, old_path: str, present: Collection[str]
) -> tuple[list[tuple[str, int]], str]:
    """Their paths and lines, and why some files were not searched. `present` are the changed version's files."""
    module = _module_of(old_path)
    name = rf"(?:.*[^\w-])?{escape_regex(module.name)}(?:[^\w-]|$)"
    query = Query(f"(?:{_STATEMENT}|{_BEFORE_A_STRING}){name}", Mode.REGEX)
    counts = await repository.scanner.count(repository.repo, query)
    paths = [path for path in counts.lines if is_importable(path) and not is_installed(path)]
    found = await repository.scanner.lines(repository.repo, query, paths, _MOST_LINES) if paths else {}
    # If another module has that name, only a neighbour or a line that names the folder can mean this one.
    is_shared = any(_module_of(path).name == module.name for path in present if module.name in path and _is_code(path))
    return [
        (path, span.start)
        for path, spans in found.items()
        for span in spans
        if not is_shared
        or PurePosixPath(path).parent == module.parent
        or module.parent.name in re.findall(r"[\w-]+", span.text)
    ], counts.trouble


def _module_of(path: str) -> PurePosixPath:
    file = PurePosixPath(path)
    return file.parent if file.stem in _NAMED_BY_FOLDER and file.parent.name else file.with_suffix("")


def _is_code(path: str) -> bool:
    return language_of(path) is not None and category_of(path) is not Category.DOCS
