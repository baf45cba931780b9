"""What the scanner needs from a search program. Files are named in full, so that one run can serve many roots."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from grepmux.api import Query, Span, clip, printable
from grepmux.repos.scan.contents import Content
from grepmux.repos.scan.walk import Walk


@dataclass
class Found:
    counts: dict[str, int] = field(default_factory=dict)
    """Matching lines by file, binary ones included."""
    spans: dict[str, list[Span]] = field(default_factory=dict)
    """The lines of those files for which they came at no extra cost."""
    troubles: dict[str, str] = field(default_factory=dict)
    """Why a file or a folder could not be searched. The name is empty where the program gave none."""

    @property
    def has_all_spans(self) -> bool:
        return len(self.spans) == len(self.counts)

    def add(self, other: "Found") -> None:
        self.counts |= other.counts
        self.spans |= other.spans
        self.troubles |= other.troubles

    def drop(self, files: Collection[str]) -> None:
        for file in files:
            for facts in (self.counts, self.spans, self.troubles):
                facts.pop(file, None)


def is_about(name: str, prefix: str) -> bool:
    """Whether the trouble of this name may concern the folder `prefix`."""
    return not name or f"{name}/".startswith(prefix)


def trouble_in(prefix: str, troubles: Mapping[str, str]) -> str:
    """What a reply says of the troubles of the folder `prefix`."""
    own = sorted(name for name in troubles if is_about(name, prefix))
    if not own:
        return ""
    cause = troubles[own[0]]
    verb = "search" if cause.startswith(("PCRE2", "The regex")) else "read"
    example = f"{clip(printable(own[0][len(prefix) :] or '.'))}: {cause}" if own[0] else cause
    return f"could not {verb} {len(own)} of the files ({example})"


class Engine(Protocol):
    binary: str
    walks: bool
    """Whether `count` takes walks. If not, it must be given each file by name."""
    misreads: frozenset[Content]
    """The kinds of file in which it does not even find ASCII text."""

    async def describe(self) -> str: ...

    async def files(self, walks: Sequence[Walk]) -> list[tuple[list[str], Mapping[str, str]]]:
        """For each walk, its files from its top, and its troubles."""

    async def count(
        self, query: Query, walks: Sequence[Walk], files: Sequence[str], *, is_common: bool = False
    ) -> Found:
        """Search whatever the walks visit, and these files. No walk's folder may hold another's.

        `is_common` foretells far more lines than a page holds.
        """

    async def holding(self, query: Query, walks: Sequence[Walk]) -> Found:
        """Like `count`, but it stops at the first match of each file."""

    async def lines(self, query: Query, files: Sequence[str], most: int) -> Found:
        """`spans` for the first `most` matching lines of each file."""
