"""What a backend returns: pages of hits, and an honest account of what it could not do."""

from collections.abc import Collection, Container, Mapping, Sequence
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


class Certainty(StrEnum):
    """Whether a reference is known to be to the definition that was asked for."""

    SURE = "sure"
    POSSIBLE = "possible"


class State(StrEnum):
    """How a backend fared in one call. A backend sets the first four; the gateway sets the rest."""

    OK = "ok"
    PARTIAL = "partial"
    INDEXING = "indexing"
    APPROXIMATE = "approximate"
    """Nothing failed, but the engine's index leaves files out without saying which."""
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
    """Numbered lines to show in place of `text`: a chunk's best ones, or all those of a match across lines."""
    certainty: Certainty | None = None
    """For a reference, or a definition that a relation reached. A reference without one counts as possible."""
    via: str | None = None
    """How a relation or a report led here, in a few words: `calls Cart.total`, `frame 2`."""
    depth: int = 0
    """For a relation, the steps from the definition that was asked for, which itself has 0."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A file with its spans: best first in the ranked modes, else in any order."""

    repo: str
    path: str
    """From the repository's top, with `/`."""
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True)
class Coverage:
    """The files of one repository for which a backend's answer is the whole answer. The default is all of them."""

    only: Container[str] | None = None
    """Just these files."""
    left: Collection[str] = ()
    """All but these files."""

    def __contains__(self, path: str) -> bool:
        return path not in self.left and (self.only is None or path in self.only)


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
    covered: Mapping[str, Coverage] = field(default_factory=dict)
    """By repository, the files that this answer decides. No backend of a lower `precision` adds a line to them."""
    ruled_out: Mapping[str, int] = field(default_factory=dict)
    """For a symbol, how many lines hold the name and are no use of it, by reason: `{"in comments": 4}`."""
    advice: str = ""
    """What to try next, which the reply shows only if it has no hits."""
