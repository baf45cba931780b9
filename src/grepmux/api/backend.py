"""A backend: `search` is the one method that matters. All else has a default or is an optional protocol.

A backend raises the errors of `grepmux.api.errors` and never returns an empty page for a failure. It needs no timeout
of its own: the gateway cancels it at the deadline.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol, runtime_checkable

from grepmux.api.errors import Unsupported
from grepmux.api.hits import Page, Span, Token
from grepmux.api.paths import PathFilter
from grepmux.api.query import Mode, Relation, SearchRequest
from grepmux.api.repos import Listing, Project, Repo
from grepmux.api.tools import Progress, Tool


@dataclass(frozen=True, slots=True)
class Health:
    """A backend's part of `status`."""

    summary: str = ""
    """One line: the engine, its version, the state of its index."""
    problems: tuple[str, ...] = ()
    """Each names a cause and its fix."""


class Precision(IntEnum):
    """How a backend finds its answer. Better ones are asked first, and weaker ones get only the files that are left."""

    TEXT = 0
    INDEX = 1
    """By text, from an index that knows which files it holds as they are now."""
    SYNTAX = 2
    COMPILER = 3


class Backend:
    """The base of every backend. Its constructor does no I/O and imports nothing heavy."""

    modes: frozenset[Mode] = frozenset()
    """The modes that `search` serves. One with `REGEX` alone is also asked the simpler modes, as a regex.

    It is read for each call, after `open`, so it may change.
    """
    remote: bool = False
    """True if it searches projects of its own, not this machine's folders."""
    precision: Precision = Precision.TEXT
    """Above `TEXT`, it says in `Page.covered` which files it decides."""
    multiline: bool = False
    """True if it serves a `Query.multiline`."""
    relations: frozenset[Relation] = frozenset((Relation.USES,))
    """The relations that it serves in `Mode.SYMBOL`."""
    instructions: str = ""
    """Added to the server's instructions."""

    async def open(self) -> None:
        """Runs in the background before first use. An error is shown in `status`, and a later call tries again."""

    async def close(self) -> None:
        """Release what the backend holds. It may run in another task than `open`, or without it."""

    async def search(self, request: SearchRequest, token: Token) -> Page:
        """One page of results. The same request and token should give the same page, so that cursors replay."""
        raise Unsupported("it does not search")

    async def tools(self) -> Sequence[Tool]:
        """The native tools. Called without waiting for `open`, and given about a second."""
        return ()

    async def health(self) -> Health:
        """Check the engine now. Raise if it is down."""
        return Health()


@runtime_checkable
class LineSource(Protocol):
    """For a backend that returns `Page.counted`."""

    async def lines(
        self, request: SearchRequest, repo: Repo, paths: Sequence[str], most: int
    ) -> Mapping[str, Sequence[Span]]:
        """The first `most` matching lines of each file, in order."""


@runtime_checkable
class Shortlister(Protocol):
    """For a local backend whose index can spare the scan for a sentence's exact occurrences."""

    async def shortlist(self, repo: Repo, text: str) -> Sequence[str] | None:
        """Every file that may hold `text` in any case, those not indexed included; None if that cannot be promised."""


@runtime_checkable
class Catalog(Protocol):
    """For a remote backend, so that `repo` can name its projects. The router caches the answer for a minute."""

    async def projects(self) -> Sequence[Project]: ...


@runtime_checkable
class ProjectFinder(Protocol):
    """For a remote backend that has more projects than its catalog lists."""

    async def project_named(self, name: str) -> Project | None:
        """The project that a `repo` name means, if it is there."""


@runtime_checkable
class Reader(Protocol):
    """For a remote backend, so that `read` opens its hits."""

    async def read(self, repo: Repo, path: str) -> bytes:
        """A whole file. Raises `NotFound` if it is not there."""


@runtime_checkable
class Lister(Protocol):
    """For a remote backend, so that `list` shows its projects."""

    async def entries(self, repo: Repo, folder: str) -> Listing:
        """The files and folders directly in `folder` (`""` is the top). Raises `NotFound` if it is not there."""

    async def files(self, repo: Repo, paths: PathFilter) -> Listing:
        """At least the files that the filter keeps, at any depth."""


@runtime_checkable
class RepoProvider(Protocol):
    """For a backend that brings repositories onto this machine, where the local backends then serve them."""

    def provides(self, name: str) -> bool:
        """Whether `name` (without its `@ref`) has a form that this backend fetches."""

    async def provide(self, name: str, ref: str | None) -> Repo:
        """The repository, fetched if need be. Do the fetch as a job, so that it outlives a call's deadline."""

    def provided(self) -> Sequence[Repo]:
        """Those that are on disk already."""


@dataclass(frozen=True, slots=True)
class Synced:
    """The repositories that a backend keeps on this machine."""

    repos: Sequence[Repo]
    missing: Mapping[str, str] = field(default_factory=dict)
    """By name, why a repository that belongs among them cannot be searched. `*` stands for any number of them."""


@runtime_checkable
class Syncer(Protocol):
    """For a backend that keeps repositories current on this machine. A call with no `repo` covers them like roots."""

    async def synced(self) -> Synced:
        """What is there now. It must not wait for a network, unless the caller `waits`."""


@runtime_checkable
class GitHost(Protocol):
    """For a remote backend whose projects are git repositories, so that a clone of one is merged with it."""

    def project_at(self, remote_url: str) -> str | None:
        """The name of its project that has this clone address, if the address is of its host. No I/O."""


@runtime_checkable
class Indexer(Protocol):
    """For a backend with an index of its own, so that `grepmux index` builds it."""

    async def build_index(self, repo: Repo, progress: Progress) -> str:
        """Index the repository to the end, and say in a line what is there."""


@dataclass(frozen=True, slots=True)
class Pruned:
    """Something in a cache that is not needed any more."""

    what: str
    reason: str
    size: int = 0
    """In bytes."""


@runtime_checkable
class Pruner(Protocol):
    """For a backend that stores things, so that `grepmux prune` cleans up after it."""

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        """What is unused. It is deleted only if `execute` is set."""
