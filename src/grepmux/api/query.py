"""What a backend is asked: a query that is already read, and its scope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from grepmux.api.errors import BadInput
from grepmux.api.files import in_language
from grepmux.api.paths import PathFilter
from grepmux.api.repos import Repo

_REGEX_SYNTAX = frozenset("\\.+*?()|[]{}^$")
_MATCH_SECONDS = 1.0


class Mode(StrEnum):
    """How to read a query. A backend declares the modes that it serves."""

    LITERAL = "literal"
    """Every line that holds the text. Spans are single lines."""
    REGEX = "regex"
    """Every line that matches, in ripgrep's dialect. Spans are single lines."""
    SYMBOL = "symbol"
    """Definitions of, and references to, the name `text`, as `Query.definitions` and `Query.references` ask."""
    KEYWORDS = "keywords"
    """The best few dozen files for `Query.keywords`, each with its lines that hold any. The router ranks them."""
    SEMANTIC = "semantic"
    """The best files for a question in words, ranked by the backend."""


def escape_regex(text: str) -> str:
    """`text` as a regex that ripgrep, PCRE, Go and Python all read alike."""
    return "".join("\\" + char if char in _REGEX_SYNTAX else char for char in text)


@dataclass(frozen=True)
class Query:
    """A query in one mode. Smart case is already resolved, and `text` is one line in the exact modes."""

    text: str
    mode: Mode = Mode.LITERAL
    case_sensitive: bool = True
    keywords: tuple[str, ...] = ()
    """Lower-case word stems of a sentence, to be matched as substrings."""
    qualifier: tuple[str, ...] = ()
    """For a symbol, the names before the last: `("A",)` for `A.b`. The router checks definitions against it."""
    definitions: bool = True
    references: bool = True

    @property
    def pattern(self) -> str:
        """The query as one regex. A symbol's must also stand as a whole word, which `find` checks."""
        if self.mode is Mode.REGEX:
            return self.text
        if self.mode in (Mode.KEYWORDS, Mode.SEMANTIC) and self.keywords:
            return "|".join(map(escape_regex, self.keywords))
        return escape_regex(self.text)

    def find(self, line: str) -> int | None:
        """Where the query first matches in `line`, or None. Use it to verify what a remote index returns."""
        if self.mode is Mode.LITERAL and (self.case_sensitive or (line.isascii() and self.text.isascii())):
            position = line.find(self.text) if self.case_sensitive else line.lower().find(self.text.lower())
            return None if position < 0 else position
        try:
            found = self._compiled.search(line, timeout=_MATCH_SECONDS)
        except TimeoutError:
            raise BadInput("The regex backtracks too much to be checked. Remove its nested repetition.") from None
        return None if found is None else int(found.start())

    @cached_property
    def _compiled(self) -> Any:
        # Importing `regex` would slow the start of every command.
        from grepmux.api.dialect import compiled

        pattern = rf"(?<!\w){self.pattern}(?!\w)" if self.mode is Mode.SYMBOL else self.pattern
        return compiled(pattern, case_sensitive=self.case_sensitive)


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """One search. A backend may use the filters to save work; the router applies them again to what it returns."""

    query: Query
    repos: tuple[Repo, ...] = ()
    """Local backends get folders. Remote ones get their own projects, or none for "your default projects"."""
    paths: PathFilter = field(default_factory=PathFilter)
    language: str | None = None
    ignored: bool = False
    """Also search the files that ignore rules hide."""
    shortlist: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For some repositories, the only files that can match. Searching more is slower, not wrong."""

    def keeps(self, path: str) -> bool:
        """Whether a file passes the path and language filters."""
        return self.paths.matches(path) and (self.language is None or in_language(path, self.language))
