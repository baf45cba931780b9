"""Pieces of Zoekt's query language. A user's text enters a query only through here, so it stays text."""

import re
from collections.abc import Iterable

from grepmux.api import PathFilter, endings_of, escape_regex

_ANYTHING = "(?s:.*)"


def literal(text: str) -> str:
    """A Go regex for exactly `text`. A byte that is not UTF-8 reaches us as a stand-in, and matches any character."""
    escaped = re.sub("[\0-\x1f\x7f]", lambda found: f"\\x{{{ord(found[0]):x}}}", escape_regex(text))
    return re.sub("[\ud800-\udfff\ufffd]", ".", escaped)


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
    """Keeps at least the files that the filters keep.

    `lang:` is not used, because Zoekt tells languages apart in its own way, and would drop files that ripgrep keeps.
    """
    clauses = []
    if paths.includes:
        clauses.append(quoted("file", "|".join(f"(?:{_loosely(glob)})" for glob in paths.includes)))
    if paths.prefixes:
        clauses.append(one_of("file", paths.prefixes, whole=False))
    if language:
        clauses.append(quoted("file", rf"(?i:{'|'.join(map(literal, sorted(endings_of(language))))})\z"))
    return all_of(*clauses)


def _loosely(glob: str) -> str:
    """The fixed pieces of a glob, in order."""
    pieces = (piece.strip("/") for piece in re.split(r"(?s)\[.*\]|[*?]", glob))
    return _ANYTHING.join(literal(piece) for piece in pieces if piece) or _ANYTHING
