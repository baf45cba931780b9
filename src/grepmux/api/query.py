"""What a backend is asked: a query that is already read, and its scope."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from grepmux.api.files import in_language
from grepmux.api.hits import Coverage, Span
from grepmux.api.paths import PathFilter
from grepmux.api.regex_tokens import REGEX_SYNTAX
from grepmux.api.repos import Repo
from grepmux.api.text import split_lines

if TYPE_CHECKING:
    from grepmux.api.matcher import Matcher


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
    STRUCTURAL = "structural"
    """Every piece of code of the shape `text`, in ast-grep's syntax. A span runs over the whole piece."""


class Relation(StrEnum):
    """What a query in `Mode.SYMBOL` asks for, besides the definition itself."""

    USES = "uses"
    IMPLEMENTATIONS = "implementations"
    CALLEES = "callees"
    IMPACT = "impact"


class Anchor(NamedTuple):
    """Where the one definition that is meant stands."""

    path: str
    line: int | None = None
    """Of its name. None stands for any definition of that name in the file."""


def escape_regex(text: str) -> str:
    """`text` as a regex that ripgrep, PCRE, Go and Python all read alike."""
    return "".join("\\" + char if char in REGEX_SYNTAX else char for char in text)


@dataclass(frozen=True)
class Query:
    """A query in one mode. Smart case is already resolved."""

    text: str
    mode: Mode = Mode.LITERAL
    case_sensitive: bool = True
    keywords: tuple[str, ...] = ()
    """Lower-case word stems of a sentence, to be matched as substrings."""
    qualifier: tuple[str, ...] = ()
    """For a symbol, the names before the last: `("A",)` for `A.b`. The router checks definitions against it."""
    definitions: bool = True
    references: bool = True
    word: bool = False
    """A match must stand as a whole word. `pattern` does not say so; `find`, `ranges` and `spans` check it."""
    multiline: bool = False
    """For a regex: a match may run across lines, as with `rg -U`."""
    anchor: Anchor | None = None
    relation: Relation = Relation.USES
    depth: int = 3
    """How many steps of callers `Relation.IMPACT` follows."""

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
        is_plain = self.mode is Mode.LITERAL and not self.word
        if is_plain and (self.case_sensitive or (line.isascii() and self.text.isascii())):
            position = line.find(self.text) if self.case_sensitive else line.lower().find(self.text.lower())
            return None if position < 0 else position
        return next((start for start, _ in self.ranges(line)), None)

    def ranges(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and the end of each match in a line or, for a `multiline` query, in any text."""
        return self._matcher.ranges(text)

    def spans(self, text: str) -> list[Span]:
        """The matches in a whole file. Matches that share a line are one span. It blocks, so call it in a thread."""
        lines = split_lines(text)
        if not self.multiline:
            return [Span(n, n, line) for n, line in enumerate(lines, 1) if self.find(line) is not None]
        starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
        matches = (
            (bisect_right(starts, start), min(len(lines), bisect_right(starts, max(start, end - 1))))
            for start, end in self.ranges(text.replace("\r\n", "\n"))
        )
        return spans_across_lines(matches, lines)

    @cached_property
    def _matcher(self) -> "Matcher":
        # Importing `regex` would slow the start of every command.
        from grepmux.api.matcher import Matcher

        return Matcher(
            self.pattern, case_sensitive=self.case_sensitive, whole_word=self.word or self.mode is Mode.SYMBOL
        )


def spans_across_lines(matches: Iterable[tuple[int, int]], lines: Sequence[str], first_number: int = 1) -> list[Span]:
    """Spans for matches that are given, in order, by their first and last line. Those that share a line are joined."""
    runs: list[list[int]] = []
    for first, last in matches:
        if runs and first <= runs[-1][1]:
            runs[-1][1] = last
        elif first <= last:
            runs.append([first, last])
    spans = []
    for first, last in runs:
        own = lines[first - first_number : last - first_number + 1]
        spans.append(Span(first, last, own[0], excerpt=tuple(enumerate(own, first)) if last > first else ()))
    return spans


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
    decided: Mapping[str, Sequence[Coverage]] = field(default_factory=dict)
    """By repository, what better backends have covered. Hits in those files are dropped."""

    def is_decided(self, repo: str, path: str) -> bool:
        """Whether a better backend has answered for this file."""
        return any(path in coverage for coverage in self.decided.get(repo, ()))

    def keeps(self, path: str) -> bool:
        """Whether a file passes the path and language filters."""
        return self.paths.matches(path) and (self.language is None or in_language(path, self.language))
