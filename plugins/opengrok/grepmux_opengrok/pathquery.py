"""Path and language filters as a query on OpenGrok's `path` field that keeps at least the files that they keep.

The field is cut into tokens at `/`, spaces and dots, and no wildcard spans two tokens.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote

from grepmux.api import PathFilter, endings_of

EVERY_FILE = "*"

_MAX_BYTES = 1200


def phrase(path: str) -> str:
    """The query for whole segments in a row, anywhere in a path; empty if it cannot be written."""
    return f'"{path}"' if path.strip("/") and path.isprintable() and not re.search(r'["\\]', path) else ""


def path_query(paths: PathFilter, language: str | None = None) -> str:
    """Empty when nothing can be ruled out."""
    clauses = [_any_of(map(_glob, paths.includes))]
    if language:
        endings = sorted(endings_of(language))
        clauses.append(_any_of(_extension(end[1:]) if end.startswith(".") else phrase(end) for end in endings))
    return " ".join(clause for clause in clauses if clause and len(quote(clause)) <= _MAX_BYTES)


def _any_of(queries: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(queries))
    if not distinct or not all(distinct):
        return ""
    return distinct[0] if len(distinct) == 1 else "(" + " OR ".join(f"({query})" for query in distinct) + ")"


def _glob(glob: str) -> str:
    clauses: list[str] = []
    fixed: list[str] = []
    for segment in glob.strip("/").split("/"):
        if re.search(r"[*?\[]", segment):
            clauses += [phrase("/".join(fixed)), *_wild_segment(segment)]
            fixed = []
        else:
            fixed.append(segment)
    return " ".join(filter(None, [*clauses, phrase("/".join(fixed))]))


def _wild_segment(segment: str) -> list[str]:
    clauses = []
    segment = re.sub(r"\[.*\]", "*", segment, flags=re.DOTALL)
    if ending := re.search(r"\.([A-Za-z0-9_]+)\Z", segment):
        segment = segment[: ending.start()]
        clauses.append(_extension(ending[1]))
    if words := re.findall("[A-Za-z0-9_]{3,60}", segment):
        word = max(words, key=len)
        clauses.append(("" if segment.startswith(word) else "*") + word.lower() + "*")
    return clauses


def _extension(ending: str) -> str:
    # The dot stays with the token at the start of a name and after a space or another dot.
    return f'("{ending}" OR ".{ending}")'
