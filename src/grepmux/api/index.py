"""The shared code index of one repository: one parse and one freshness check for every plugin."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from grepmux.api.backend import Pruned
from grepmux.api.hits import Page
from grepmux.api.query import Query
from grepmux.api.syntax import Definition, ParsedFile


class Source(NamedTuple):
    """A file as it is on disk now, with the parse of exactly that text."""

    digest: str
    text: str
    parsed: ParsedFile


class Located(NamedTuple):
    path: str
    definition: Definition


class Meant(NamedTuple):
    """Where a name is declared. The bytes are those of the name, in the text as UTF-8."""

    path: str
    start_byte: int
    end_byte: int
    is_import: bool = False
    """It is an import that leads out of the repository, or nowhere."""


@dataclass(frozen=True, slots=True)
class Found:
    """The answer to a look-up by name, and what it could not cover."""

    definitions: Sequence[Located] = ()
    pending: int = 0
    """Files that may hold more and are not parsed yet."""
    too_large: int = 0
    """Files that may hold more and are too large, or otherwise unfit, to parse."""
    lines: Sequence[str] = ()
    """For each definition, the line of its name as it stands in the file; a very long one is cut around the name."""
    trouble: str = ""
    """Why some files could not be listed or read, which makes an answer partial; empty when all were."""


@dataclass(frozen=True, slots=True)
class Names:
    """The answer to a look-up by part of a name. The other fields are as in `Found`."""

    by_path: Mapping[str, Sequence[str]]
    """The matching names in lower case, one for each definition."""
    pending: int = 0
    too_large: int = 0
    trouble: str = ""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The index at one moment. Compare two by their digests to learn what changed."""

    version: int
    """Grows whenever anything below changes."""
    digests: Mapping[str, str]
    """Content hash by path, for each indexed text file."""
    pending: Collection[str] = ()
    """Files that are new or changed and not indexed yet."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Reason by path, for the other files: `binary`, `too large`, `excluded` or `unreadable`."""
    parser: str = ""
    """Changes with the grammars and queries. What is derived from a parse holds for one digest and one `parser`."""
    trouble: str = ""
    """As in `Found`."""


@dataclass(frozen=True, slots=True)
class StaleIndex(Pruned):
    """A part of the code index's cache that is not needed any more."""

    file: str = ""
    """The cache file that holds it."""
    folder: str | None = None
    """The folder that it describes, if it is of one."""


class CodeIndex(Protocol):
    """Every answer reflects the disk at the time of the call. Cancelling a call never stops shared work."""

    async def outlines(self, paths: Sequence[str]) -> Mapping[str, ParsedFile]:
        """These files' parses, made on demand, without waiting for the rest of the index.

        Only `language` and `definitions` are sure to be filled. A file that is gone, binary or too large is absent.
        """

    async def sources(self, paths: Sequence[str], *, references: bool = True) -> Mapping[str, Source]:
        """Like `outlines`, with the text and the whole parse. Doing without `references` saves most of the cost."""

    async def texts(self, paths: Sequence[str]) -> Mapping[str, tuple[str, str]]:
        """Digest and text of each of these files that `sources` would give, with nothing parsed or loaded."""

    async def definitions(
        self,
        name: str,
        *,
        ignore_case: bool = False,
        among: Collection[str] | None = None,
        keeps: Callable[[str], bool] | None = None,
    ) -> Found:
        """The definitions of exactly `name`. While the index warms, files that hold the word are parsed on demand.

        `among` names the files that a text search already found. That call is on the hot path of `search`: it does
        no sweep or scan of its own and bounds its parsing, so it may leave some `pending`. Without `among`, `keeps`
        limits the look-up, and its counts, to some paths.
        """

    async def resolve(self, query: Query, *, keeps: Callable[[str], bool] | None = None) -> Page:
        """The answer to a query in `Mode.SYMBOL`: its definitions, and the uses or the relation that it asks for.

        `keeps` limits the files that are reported, not those that are consulted.
        """

    async def meaning(self, path: str, offset: int) -> Sequence[Meant]:
        """The declarations, local ones too, that the name at this byte stands for. Empty if that is not known."""

    async def names_containing(self, part: str, *, keeps: Callable[[str], bool] | None = None) -> Names:
        """The defined names that hold `part`, in any case. Like `definitions`, it needs no finished index."""

    async def near_names(self, name: str, limit: int = 3) -> Sequence[Located]:
        """Definitions whose names are close to a name that was not found, best first. Quick, even while warming."""

    async def snapshot(self) -> Snapshot:
        """The state after a freshness check. Starts the indexing of what is pending, and does not wait for it."""

    async def ready(self) -> Snapshot:
        """Like `snapshot`, but waits until nothing is pending."""

    async def changed(self, version: int) -> None:
        """Wait, using no CPU, until the snapshot's version is past `version`."""

    async def forget(self) -> bool:
        """Drop what is known of this repository, so that every file is read again. False if nothing was known."""

    def language_for(self, path: str) -> str | None:
        """The grammar that parses a file of this name, if one does. No I/O, so a script with no ending has none."""

    def describe(self) -> str:
        """One line for `status`, with no I/O: how many files are indexed, pending and left out."""
