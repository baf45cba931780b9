"""Lucene queries that find at least the files that a query matches.

The index holds whole tokens, so a word at the edge of the text gets a wildcard. What lies between the edges is sent as
a phrase, which the server cuts into tokens just as it cut the files.
"""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from grepmux.api import Query
from grepmux.kit.fragments import BREAK, GAP, fragments_of, of_literal
from grepmux_opengrok.alphabet import indexed

_MAX_BYTES = 3000
_MAX_CLAUSES = 6
_SELECTIVE_LENGTH = 3

# A dot between digits may lie inside a token (`1.5`), also where the digit is beyond the edge.
_RUN = re.compile(r"(?:\w|(?<![^\d])\.(?![^\d]))+")
# Servers from before 2022 index no other punctuation, and drop a phrase that holds no token.
_ALWAYS_INDEXED = re.compile(r"[\w@$%^&+=?.:-]")


def full_query(query: Query, *, phrases: bool = True, word_edges: bool = True) -> str | None:
    """The query for the `full` field; None if no file can be ruled out."""
    fragments = [re.sub(" +", " ", fragment) for fragment in fragments_of(query, indexed)]
    if not word_edges:
        fragments = [fragment.replace(BREAK, GAP) for fragment in fragments]
    if not phrases:
        fragments = [re.sub(rf"[^\w{GAP}]", BREAK, fragment) for fragment in fragments]
    branches = [_clauses(fragment) for fragment in fragments]
    if not all(branches):
        return None
    for most in (_MAX_CLAUSES, 1):
        texts = list(dict.fromkeys(" ".join(clauses[:most]) for clauses in branches))
        text = texts[0] if len(texts) == 1 else " OR ".join(f"({text})" for text in texts)
        if len(quote(text)) <= _MAX_BYTES:
            return text
    return None


def containing(text: str) -> str | None:
    """One wildcard term for the longest word of `text`, wherever it stands in a token."""
    words = re.findall(r"[^\W\d]\w*|\d+", of_literal(text, indexed))
    return f"*{max(words, key=len)}*" if words else None


def name_query(query: Query) -> str:
    """The query for a name in the `def` and `symbol` fields, which keep case."""
    if query.case_sensitive and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", query.text):
        return f'"{query.text}"'
    # Other text is cut into identifiers; a regex is not, so it finds `valid?` and `$scope`.
    return "/" + "".join(_name_char(char, query.case_sensitive) for char in query.text[:100]) + "/"


def without_leading_wildcards(text: str) -> str:
    """The same query for a server that forbids leading wildcards: it allows them in a regex."""
    return re.sub(r'"[^"]*"|[\w*]+', lambda term: _as_regex(term[0]), text)


def _as_regex(term: str) -> str:
    return "/" + term.replace("*", ".*") + "/" if term.startswith("*") else term


def _name_char(char: str, case_sensitive: bool) -> str:
    if not char.isalnum():
        # An escaped slash would still end the regex.
        return "." if char in "/\\" or not char.isprintable() else "\\" + char
    return char if case_sensitive or not (char.isascii() and char.isalpha()) else f"[{char.lower()}{char.upper()}]"


def _clauses(fragment: str) -> Sequence[str]:
    """The clauses that a fragment demands, the most selective first."""
    clauses = [clause for stretch in _stretches(fragment) for clause in _stretch_clauses(stretch)]
    ranked = sorted(dict.fromkeys(filter(_ALWAYS_INDEXED.search, clauses)), key=_weight, reverse=True)
    # A short wildcard term costs the server much and rules out little.
    strong = [
        clause for clause in ranked if "*" not in clause or clause[0] == '"' or _weight(clause) >= _SELECTIVE_LENGTH
    ]
    return strong if strong and _weight(strong[0]) >= _SELECTIVE_LENGTH else ranked


def _weight(clause: str) -> int:
    return len(clause.strip('"*').replace(" ", ""))


def _stretches(fragment: str) -> Iterator[str]:
    """The known parts. A `BREAK` beside one becomes a space, unless it may be the dot of a number."""
    for part in fragment.split(GAP):
        stretches = part.split(BREAK)
        for position, stretch in enumerate(stretches):
            closed_left = position > 0 and not re.match(r"[\d.]", stretch)
            closed_right = position < len(stretches) - 1 and not re.search(r"(?:(?<!\w)\d+|\.)$", stretch)
            yield " " * closed_left + stretch + " " * closed_right


def _stretch_clauses(stretch: str) -> Iterator[str]:
    start, end = 0, len(stretch)
    for run in _RUN.finditer(stretch):
        at_start, at_end = run.start() == 0, run.end() == len(stretch)
        start, end = run.end() if at_start else start, run.start() if at_end else end
        if at_start or at_end:
            words = run[0].split(".")
            for position, word in enumerate(words):
                yield _word(word, at_start and position == 0, at_end and position == len(words) - 1)
    middle = stretch[start:end].strip()
    yield middle if re.fullmatch(r"[^\W\d]\w*", middle) else f'"{middle}"'


def _word(word: str, open_left: bool, open_right: bool) -> str:
    # Digits before a letter may be a token of their own: `0xff` is `0` and `xff`.
    letters = word.lstrip("0123456789")
    return "*" * open_left + letters + "*" * open_right if letters else f"*{word}*"
