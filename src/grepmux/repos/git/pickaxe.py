"""The commits that added or removed a text: those of `git log -S`, in a search that can stop and go on.

`git log -S` says nothing until it finds a commit, so nobody knows how far it has come. Here one git lists the
commits and another examines each, and reports after every one.
"""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from grepmux.api import Completed, HistoryRequest, escape_regex, sole_error
from grepmux.kit.git import DIFF_OPTIONS, Git
from grepmux.repos.git.log import Change, FileWalk, filters, is_wanted, raw_changes

_MAX_STDERR = 400
_MAX_REPORT = 1 << 30
_DONE = b"\x01\n"
"""git echoes a line that is no commit, once it is done with the commit before. In a path it would quote this byte."""
_BATCH = 100
"""So few commits fit any pipe, so sending them never waits for their reports to be read."""


class Find(NamedTuple):
    position: int
    """How many commits come before it in the search."""
    commit: str
    changes: Sequence[Change]
    """The files in which the number of occurrences changed."""


@dataclass(slots=True)
class Progress:
    """It is kept up to date, so it holds when the search is cancelled."""

    position: int
    """How many commits have been examined, those of earlier pages included."""
    finds: list[Find] = field(default_factory=list)
    last: str | None = None
    """The oldest commit that was examined."""
    current: str | None = None
    """The commit that is being examined."""
    finished: bool = False


def pickaxe_options(code: str) -> list[str]:
    """Several lines match whichever line ends the file has."""
    if "\n" not in code:
        return [f"-S{code}"]
    return ["--pickaxe-regex", "-S" + "\r?\n".join(map(escape_regex, code.split("\n")))]


class CodeSearch:
    """`keeps` judges paths. The request gives the filters, and in `limit` how many finds end the search."""

    def __init__(
        self, git: Git, code: str, request: HistoryRequest, keeps: Callable[[str], bool], progress: Progress
    ) -> None:
        self._git, self._code, self._request, self._keeps = git, code, request, keeps
        self.progress = progress

    async def in_folders(self, commits: str, paths: Sequence[str]) -> None:
        options = [f"--skip={self.progress.position}", "--no-merges", "--use-mailmap", *filters(self._request)]
        async with self._running("log", "--format=%H", *options, commits, "--", *paths) as listing:
            assert listing.stdout is not None
            if not await self._examine(listing.stdout, paths):
                return
            if await listing.wait():
                raise anyio.IncompleteRead
        self.progress.finished = True

    async def in_file(self, commits: str, path: str) -> None:
        """Through its renames, none of which adds the text."""
        walk, passed = FileWalk(self._git, commits, path, self._request.since), 0
        while not walk.finished:
            steps = [step for step in await walk.more() if is_wanted(step[0], self._request)]
            todo, passed = steps[max(0, self.progress.position - passed) :], passed + len(steps)
            names = sorted({name for _, change in todo for name in (change.path, change.old_path)})
            own = {commit.revision: change.path for commit, change in todo}
            if todo and not await self._examine(_once("".join(f"{commit}\n" for commit in own).encode()), names, own):
                return
        self.progress.finished = True

    async def _examine(
        self, listing: AsyncIterable[bytes], paths: Sequence[str], only: dict[str, str] | None = None
    ) -> bool:
        """False if enough was found before the listing ended. `only` names the one file that counts in each commit."""
        options = ["--stdin", "-r", "--root", "--raw", "--no-abbrev", *DIFF_OPTIONS, *pickaxe_options(self._code)]
        progress, rest = self.progress, b""
        async with self._running("diff-tree", *options, "--", *paths) as examiner:
            assert examiner.stdin is not None and examiner.stdout is not None
            reports = BufferedByteReceiveStream(examiner.stdout)
            async for piece in listing:
                *commits, rest = (rest + piece).split(b"\n")
                for first in range(0, len(commits), _BATCH):
                    batch = commits[first : first + _BATCH]
                    await examiner.stdin.send(b"".join(b"%s\n%s" % (commit, _DONE) for commit in batch))
                    for commit in batch:
                        progress.current = commit.decode()
                        self._record(progress.current, await reports.receive_until(_DONE, _MAX_REPORT), only)
                        if len(progress.finds) == self._request.limit:
                            return False
        return True

    @asynccontextmanager
    async def _running(self, *arguments: str) -> AsyncIterator[Process]:
        """A git whose early end is raised as its error. Its warnings are read all along, or they would block it."""
        said = bytearray()

        async def listen(process: Process) -> None:
            async for piece in process.stderr or _once(b""):
                said[:] = (said + piece)[-_MAX_STDERR:]

        try:
            async with self._git.spawn(*arguments) as process, anyio.create_task_group() as tasks:
                tasks.start_soon(listen, process)
                try:
                    yield process
                except (anyio.IncompleteRead, anyio.BrokenResourceError, ConnectionError):
                    status = await process.wait()
                else:
                    tasks.cancel_scope.cancel()
                    return
        except ExceptionGroup as group:
            raise sole_error(group) from None
        raise self._git.error(Completed(status, b"", said.decode(errors="replace")))

    def _record(self, commit: str, report: bytes, only: dict[str, str] | None) -> None:
        progress = self.progress
        changes = [
            change
            for change in raw_changes(report)
            if (change.path == only[commit] if only else self._keeps(change.path) or self._keeps(change.old_path))
        ]
        if changes:
            progress.finds.append(Find(progress.position, commit, changes))
        progress.position, progress.last, progress.current = progress.position + 1, commit, None


async def _once(data: bytes) -> AsyncIterator[bytes]:
    yield data
