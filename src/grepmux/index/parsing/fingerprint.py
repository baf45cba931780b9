"""A digest of all that decides a parse, taken without loading a grammar."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from grepmux.api import Language
from grepmux.kit import components

_FORMAT = 1
"""Raise it when `ParsedFile` changes shape. The code of this package is hashed, so a change here needs no raise."""


def fingerprint(languages: Sequence[Language]) -> str:
    """The same for equal installations in different places, since they may share a cache."""
    digest = hashlib.sha256(str(_FORMAT).encode())
    files = sorted(Path(__file__).parent.rglob("*.py"))
    files.append(Path(components.__file__))
    for language in languages:
        facts = language.name, language.extensions, language.grammar, language.file_names, language.claims
        digest.update(repr((facts, language.preprocessor, language.hidden_decorators, len(language.queries))).encode())
        files += language.queries
    for file in dict.fromkeys(files):
        with suppress(OSError), open(file, "rb", buffering=0) as stream:
            digest.update(stream.read())
    grammars = (language.grammar for language in languages if not language.is_scanned)
    packages = {"tree_sitter", *(grammar.partition(":")[0].partition(".")[0] for grammar in grammars)}
    digest.update(repr(list(_versions(packages))).encode())
    return digest.hexdigest()[:16]


def _versions(packages: set[str]) -> Iterator[str]:
    # importlib.metadata would take longer than the search that waits for this.
    records: dict[str, str] = {}
    for package in sorted(packages):
        with suppress(ImportError, OSError, ValueError):
            if package not in records and (spec := find_spec(package)) and spec.origin:
                home = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
                names = (name for name in os.listdir(home.parent) if name.endswith(".dist-info"))
                records = {name.partition("-")[0].lower(): name for name in names} | records
                if package not in records:
                    files = filter(Path.is_file, home.iterdir()) if home.is_dir() else [home]
                    records[package] = repr(sorted((file.name, file.stat().st_size) for file in files))
        yield records.get(package, "")
