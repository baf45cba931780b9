"""A search as the caller means it: all that decides which lines are found, and in which order."""

from dataclasses import dataclass, field
from typing import Literal

from grepmux.api import Mode, PathFilter, Query, in_language

Output = Literal["lines", "files", "count"]


@dataclass(frozen=True, slots=True)
class Reading:
    """How a text was taken. A sentence has both kinds of query: its exact occurrences come before the ranked files."""

    text: str
    mode: Mode
    """The reading that was most likely meant."""
    exact: tuple[Query, ...] = ()
    """One query, or one for each of several names."""
    ranked: Query | None = None
    literal: Query | None = None
    """The text as it was typed, where the exact query is a regex that joins it with other readings."""
    note: str = ""
    advice: str = ""
    """The call that was probably meant, for a reply with no hits."""
    member: Query | None = None
    """The `Cart.total` that the text may stand for. The line that defines it never holds that text."""


@dataclass(frozen=True, slots=True)
class Search:
    reading: Reading
    repo: str | None = None
    paths: PathFilter = field(default_factory=PathFilter)
    globs: PathFilter = field(default_factory=PathFilter)
    """grep's `--glob`, which a file must pass besides `paths`."""
    language: str | None = None
    ignored: bool = False
    backends: tuple[str, ...] = ()
    output: Output = "lines"
    show: str = "all"
    """For a symbol, which of its lines are wanted."""

    @property
    def is_filtered(self) -> bool:
        return bool(self.paths or self.globs or self.language)

    def keeps(self, path: str) -> bool:
        in_paths = self.paths.matches(path) and self.globs.matches(path)
        return in_paths and (self.language is None or in_language(path, self.language))
