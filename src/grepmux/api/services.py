"""What the host lends to a backend: the roots, the index, child processes and background work."""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from grepmux.api.hits import Span
from grepmux.api.index import CodeIndex, StaleIndex
from grepmux.api.query import Query
from grepmux.api.repos import Repo
from grepmux.api.syntax import Binding, ParsedFile
from grepmux.api.text import printable
from grepmux.api.tools import ToolResult

if TYPE_CHECKING:
    from anyio.abc import Process

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Completed:
    """A child that has ended."""

    returncode: int
    stdout: bytes
    stderr: str
    truncated: bool = False
    """It was ended for writing more than `max_output`."""


class Children(Protocol):
    """Child processes. None sees a shell or the protocol's stdin, and each one's whole process group ends with its
    call, or with the gateway, however that ends. A program that cannot be started raises `Unavailable`."""

    async def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        max_output: int = 64 << 20,
        queued: bool = True,
    ) -> Completed:
        """Run a program to its end. `env` replaces the environment.

        Few run at once. Pass `queued=False` for one that waits on a network, so that it keeps no search waiting.
        """

    def spawn(
        self, argv: Sequence[str], *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> AbstractAsyncContextManager["Process"]:
        """Start a program with three pipes, for as long as the block lasts."""


class Job(Protocol[T_co]):
    """Background work that belongs to the gateway, not to the call that started it."""

    @property
    def done(self) -> bool: ...

    async def result(self) -> T_co:
        """Wait for its value or its error. Cancelling the wait leaves the work running."""

    def cancel(self) -> None: ...


class Jobs(Protocol):
    def start(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> Job[T]:
        """Start `work`, or join the unfinished job that has this key. All jobs are cancelled at shutdown."""


@dataclass(frozen=True, slots=True)
class FileList:
    """A local repository's files: those that `rg --hidden` sees, and those that git tracks."""

    paths: Sequence[str]
    """In no order."""
    trouble: str = ""
    """Why some files could not be listed; empty when all were."""
    absent: Sequence[str] = ()
    """What git tracks and a sparse checkout leaves out, and the submodules that are not checked out, with a `/`."""
    links: int = 0
    unwalked: Sequence[str] = ()
    """Those of `paths` that ripgrep's walk passes over."""
    overwalked: frozenset[str] = frozenset()
    """The files that ripgrep's walk visits although git ignores them."""
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """The causes of `trouble`, by the full name of the folder."""

    @property
    def skipped(self) -> dict[str, int]:
        """How many were passed over, by reason."""
        return {"links": self.links} | ({"not checked out": len(self.absent)} if self.absent else {})

    @property
    def gap(self) -> str:
        """Why an answer from these files is not complete; empty when it is."""
        submodules = [path for path in self.absent if path.endswith("/")]
        files = len(self.absent) - len(submodules)
        causes = [self.trouble] if self.trouble else []
        if files:
            causes.append(f"the sparse checkout lacks {files} of the tracked files (git sparse-checkout add)")
        if submodules:
            which = f"{len(submodules)} submodules are" if len(submodules) > 1 else "1 submodule is"
            causes.append(f"{which} not checked out ({printable(submodules[0])}; git submodule update --init)")
        return "; ".join(causes)


@dataclass(frozen=True, slots=True)
class Counts:
    """Matching lines by file, and an account of the scan."""

    lines: Mapping[str, int]
    searched: int | None = None
    """How many text files were searched. It is given when nothing was found."""
    skipped: Mapping[str, int] | None = None
    trouble: str = ""
    """Why some files could not be searched; empty when all were."""
    spans: Mapping[str, Sequence[Span]] | None = None
    """The lines themselves, when they are so few that the scan kept them."""


class Scanner(Protocol):
    """Live text search by ripgrep, else `git grep`. It alone decides which files a local repository has."""

    async def program(self) -> tuple[str, str]:
        """The path of the program in use, and a description such as `ripgrep 14.1.0`."""

    async def listing(self, repo: Repo, *, ignored: bool = False, among: Sequence[str] | None = None) -> FileList:
        """The repository's files, listed afresh. With `among`, at least those at or below these paths."""

    async def files(self, repo: Repo, *, ignored: bool = False) -> list[str]:
        """The paths of `listing`."""

    async def holds(self, repo: Repo, path: str) -> bool:
        """Whether `listing` has this file. It is quick while the answer is yes and no folder has changed."""

    async def count(
        self,
        repo: Repo,
        query: Query,
        *,
        ignored: bool = False,
        within: Sequence[str] = (),
        only: Sequence[str] | None = None,
    ) -> Counts:
        """Count matching lines. `within` are folders that the scan may keep to; `only` are the very files to read."""

    async def count_all(
        self,
        repos: Sequence[Repo],
        query: Query,
        *,
        ignored: bool = False,
        within: Sequence[str] = (),
        only: Mapping[str, Sequence[str]] | None = None,
        keeps: Callable[[str], bool] | None = None,
    ) -> list[Counts]:
        """`count` for each repository, in one scan. `only` is by name. Files that fail `keeps` may be left out."""

    async def lines(self, repo: Repo, query: Query, paths: Sequence[str], most: int) -> dict[str, list[Span]]:
        """The first `most` matching lines of each of these files, and the rest of a match that runs on from them."""

    async def run_ripgrep(self, arguments: Sequence[str], cwd: Path, max_output: int) -> Completed:
        """Run rg with a user's patterns, in their queue and within their limits. Raises `Unsupported` without rg."""


class Services(Protocol):
    """The host, as a backend sees it."""

    @property
    def roots(self) -> Sequence[Repo]: ...

    @property
    def cache_dir(self) -> Path:
        """Shared by all gateways of this user; keep to a folder of your own in it. It may be missing or read-only."""

    @property
    def instance(self) -> str:
        """A random name for this running gateway."""

    @property
    def children(self) -> Children: ...

    @property
    def jobs(self) -> Jobs: ...

    def scanner(self, binary: str | None = None) -> Scanner:
        """The shared scanner, or one that runs this `rg`."""

    def index(self, repo: Repo) -> CodeIndex:
        """The shared index of a local repository."""

    async def parse(self, path: str, text: str) -> ParsedFile:
        """Parse text that is not on this disk. `path` only chooses the language."""

    async def bindings(self, path: str, text: str) -> Sequence[Binding]:
        """The local names and imports of a text, with their scopes."""

    async def prune_index(self, *, execute: bool) -> Sequence[StaleIndex]:
        """What the shared index holds in vain. It is deleted only if `execute` is set."""

    async def resolve(self, name: str) -> Repo:
        """The local repository for one name as the `repo` argument takes it, fetched if need be."""

    def fetch_name(self, clone_url: str) -> str | None:
        """The `repo` argument that fetches the repository with this clone address, if a backend can."""

    def locate(self, path: str) -> tuple[Repo, str]:
        """The repository that holds an existing file or folder, and the path from its top (`""` for the top).

        Takes an absolute path, one relative to a root, or a root's name. Links are resolved, and a path that leads
        outside the roots and the fetched repositories raises `BadInput`. Pass every user's path through here.
        """

    async def call_tool(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        """Call one of the gateway's own tools, as a client would."""

    def tools_changed(self) -> None:
        """Tell the gateway and its clients that a backend's native tools have changed."""
