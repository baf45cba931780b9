"""Pieces of Sourcegraph's query language. A user's text enters a query only through here, so it stays text."""

import re
from collections.abc import Iterable

from grepmux.api import BadInput, PathFilter
from grepmux.kit.re2 import literal, path_patterns

EVERY_KIND = "fork:yes archived:yes"

_SPECIAL = re.compile(r"""\\x\{(?P<code>[0-9a-f]+)\}|\\(?P<syntax>[()\\])|\\.|(?P<plain>[\s"'@])""")
_ANCHORS = {r"\A": "^", r"\z": "$"}


def field(name: str, regex: str) -> str:
    """In quotes, newer releases take a regex for plain text. So what would end a bare value is written as a code."""
    return f"{name}:{_SPECIAL.sub(_coded, regex)}"


def repos(patterns: Iterable[str], ref: str | None = None) -> str:
    """Whole names, in which `*` stands for any text."""
    if ref and re.search(r"""["'()]""", ref):
        raise BadInput(f"Sourcegraph cannot search at a revision named '{ref}'. Give its commit.")
    names = [".*".join(map(literal, pattern.split("*"))) for pattern in patterns]
    return field("repo", f"^{names[0]}$" if len(names) == 1 else f"^(?:{'|'.join(names)})$") + (
        f"@{ref}" if ref else ""
    )


def files(paths: PathFilter, language: str | None = None) -> str:
    return " ".join(field("file", pattern) for pattern in path_patterns(paths, language))


def _coded(found: re.Match[str]) -> str:
    char = chr(int(found["code"], 16)) if found["code"] else found["syntax"] or found["plain"]
    if char is None:
        return _ANCHORS.get(found[0], found[0])
    return f"\\x{ord(char):02x}" if char <= "\xff" else f"\\x{{{ord(char):x}}}" if char.isspace() else char
