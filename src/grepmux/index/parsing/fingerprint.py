"""A digest of all that decides a parse, taken without loading a grammar."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from grepmux.api import Language

_FORMAT = 1
"""Raise it when `ParsedFile` changes shape. The code of this package is hashed, so a change here needs no raise."""


def fingerprint(languages: Sequence[Language]) -> str:
    """The same for equal installations in different places, since they may share a cache."""
    digest = hashlib.sha256(str(_FORMAT).encode())
    files = sorted(Path(__file__).parent.glob("*.py"))
    for language in languages:
        facts = language.name, language.extensions, language.grammar, language.file_names, language.claims
        digest.update(repr((facts, language.preprocessed, language.hidden_decorators)).encode())
        files += language.queries
    for file in files:
        with suppress(OSError):
            digest.update(Path(file).read_bytes())
    packages = {"tree_sitter", *(language.grammar.partition(":")[0].partition(".")[0] for language in languages)}
    digest.update(repr(sorted(_versions(packages))).encode())
    return digest.hexdigest()[:16]


def _versions(packages: set[str]) -> Iterator[str]:
    # importlib.metadata would take longer than the search that waits for this.
    listings: dict[Path, list[str]] = {}
    for package in packages:
        with suppress(ImportError, OSError, ValueError):
            spec = find_spec(package)
            if spec is None or spec.origin is None:
                continue
            home = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            if home.parent not in listings:
                listings[home.parent] = [name for name in os.listdir(home.parent) if name.endswith(".dist-info")]
            if records := [name for name in listings[home.parent] if name.lower().startswith(f"{package}-")]:
                yield from records
            else:
                files = filter(Path.is_file, home.iterdir()) if home.is_dir() else [home]
                yield from (f"{package}/{file.name}:{file.stat().st_size}" for file in files)
