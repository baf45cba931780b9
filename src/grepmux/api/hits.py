"""What a backend returns: pages of hits, and an honest account of what it could not do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

Token: TypeAlias = Any
"""A backend's place in its results: plain data that it makes and is handed back. None starts a search."""


class Role(StrEnum):
    MATCH = "match"
    DEFINITION = "definition"
    REFERENCE = "reference"
    CHUNK = "chunk"


class State(StrEnum):
    """How a backend fared in one call. A backend sets the first three; the router sets the rest."""

    OK = "ok"
    PARTIAL = "partial"
    INDEXING = "indexing"
    TIMED_OUT = "timed_out"
    FAILED = "failed"
    PAUSED = "paused"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Span:
    """Lines `start` to `end` of a file, counted from 1. A definition's runs from its name to its last line."""

    start: int
    end: int
    text: str
    """The line `start`, without its line end. The gateway cuts a long one around the match."""
    role: Role = Role.MATCH
    symbol: str | None = None
    """The dotted name of the definition, or of the enclosing one. The gateway fills it in where it has the file."""
    kind: str | None = None
    excerpt: tuple[tuple[int, str], ...] = ()
    """For a chunk, the numbered lines worth showing in place of `text`."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A file with its spans: best first in the ranked modes, else in any order."""

    repo: str
    path: str
    """From the repository's top, with `/`."""
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True)
class Page:
    """One batch of a backend's results. A file may come again on a later page with more spans."""

    hits: Sequence[Hit] = ()
    next_token: Token = None
    """None on the last page."""
    state: State = State.OK
    detail: str = ""
    """Why the state is not ok; else a remark for the reply's header, which should be rare and short."""
    counted: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Matching lines by repository and path, for files whose lines a `LineSource` fetches when they are shown."""
    searched: int | None = None
    """How many files were searched, where that is known."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many files were passed over, by reason: `{"binary": 2}`."""
