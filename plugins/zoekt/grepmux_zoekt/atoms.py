"""Pieces of Zoekt's query language. A user's text enters a query only through here, so it stays text."""

from collections.abc import Iterable

from grepmux.api import PathFilter
from grepmux.kit.re2 import literal, path_patterns


def quoted(field: str, value: str) -> str:
    """Quotes only protect spaces, and they use up one level of backslashes."""
    return f'{field}:"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def one_of(field: str, texts: Iterable[str], *, whole: bool = True) -> str:
    """The field is one of the texts, or with `whole` unset, starts with one."""
    return quoted(field, rf"\A(?:{'|'.join(map(literal, texts))})" + (r"\z" if whole else ""))


def any_of(clauses: Iterable[str]) -> str:
    """The spaces matter: without them Zoekt reads the brackets as part of a regex."""
    return f"( {' or '.join(clauses)} )"


def all_of(*clauses: str) -> str:
    return " ".join(filter(None, clauses))


def case(sensitive: bool) -> str:
    return "case:yes" if sensitive else "case:no"


def file_filter(paths: PathFilter, language: str | None = None) -> str:
    """Keeps at least the files that the filters keep."""
    return all_of(*(quoted("file", pattern) for pattern in path_patterns(paths, language)))
