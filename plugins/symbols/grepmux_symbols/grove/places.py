"""What grove's `file` and `dir` arguments stand for, and the parsed files in them."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

from anyio import CancelScope, current_effective_deadline, to_thread

from grepmux.api import BadInput, CodeIndex, ParsedFile, Query, Repo, Services, Source, printable
from grepmux_symbols.grove.replies import Gathered, Item
from grepmux_symbols.limits import to_json
from grepmux_symbols.locating import locate

_BATCH = 16
_SECONDS_TO_REPLY = 0.5
_TYPE_DECLARATIONS = (".d.ts", ".d.cts", ".d.mts")


@dataclass(frozen=True)
class File:
    """A file as it is now. Byte offsets and columns are into its text as UTF-8."""

    repo: Repo
    path: str
    shown: str
    """The path in replies, which `file` takes back."""
    text: str
    parsed: ParsedFile

    @cached_property
    def data(self) -> bytes:
        return self.text.encode("utf-8", "replace")

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.split(b"\n")

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]


@dataclass(frozen=True, slots=True)
class Walk:
    """The source files that a call covers, in order."""

    files: Sequence[tuple[Repo, str]]
    unparsed: Sequence[str]
    """What belongs to it and cannot be parsed, each with the reason."""


class Places:
    def __init__(self, services: Services) -> None:
        self._services = services

    def index(self, repo: Repo) -> CodeIndex:
        return self._services.index(repo)

    def shown(self, repo: Repo, path: str) -> str:
        """Relative in the first root, where a relative path is looked for first; else absolute."""
        roots = self._services.roots
        return path if roots and roots[0].root == repo.root else str(repo.root / path)

    async def file(self, name: str) -> File:
        repo, path = await self._locate(name, "file")
        if await to_thread.run_sync((repo.root / path).is_dir):
            raise BadInput(f"{printable(name)} is a folder. Give a file, or use `symbols` or `map` for a folder.")
        source = (await self.index(repo).sources([path])).get(path)
        if source is None:
            raise BadInput(f"{printable(name)} is binary, unreadable or too large to parse. Use `search` or `read`.")
        if source.parsed.language is None:
            raise BadInput(f"No grammar is installed for {printable(name)}. Use `search` or `read` for its text.")
        return self._file(repo, path, source)

    async def load(self, repo: Repo, paths: Sequence[str], *, references: bool = False) -> list[File]:
        """Those of these files that exist and have a grammar."""
        sources = await self.index(repo).sources(paths, references=references)
        return [
            self._file(repo, path, sources[path]) for path in paths if path in sources and sources[path].parsed.language
        ]

    async def walk(self, folder: str, holding: Query | None = None) -> Walk:
        """The files under a folder, or only those with a match. `.` is every root."""
        tops = [(root, "") for root in self._services.roots] if folder in (".", "./") else []
        files, unparsed = [], []
        for repo, top in tops or [await self._locate(folder, "dir")]:
            index = self.index(repo)
            snapshot = await index.snapshot()
            paths = {*snapshot.digests, *snapshot.pending, *snapshot.left_out}
            if await to_thread.run_sync((repo.root / top).is_file):
                paths = {top}
            elif holding:
                counts = await self._services.scanner().count(repo, holding, within=[top] if top else [])
                paths = set(counts.lines)
                unparsed += [counts.trouble] if counts.trouble else []
            for path in sorted(path for path in paths if _is_walked(path, top)):
                reason = snapshot.left_out.get(path)
                if reason in ("too large", "unreadable", "unparsable") and index.language_for(path):
                    unparsed.append(f"{self.shown(repo, path)} is {reason}")
                elif (path == top or not reason) and (index.language_for(path) or not posixpath.splitext(path)[1]):
                    files.append((repo, path))
        return Walk(files, unparsed)

    async def gather(
        self, walk: Walk, items_of: Callable[[File], Iterable[Item]], max_chars: int, *, references: bool = False
    ) -> Gathered:
        """Each file's items. It reads a few files at a time, until the reply is full or the call's deadline is near."""
        gathered = Gathered([], len(walk.files), list(walk.unparsed))
        size = 0
        with CancelScope(deadline=current_effective_deadline() - _SECONDS_TO_REPLY) as scope:
            while gathered.files_not_read and size <= max_chars:
                done = len(walk.files) - gathered.files_not_read
                repo = walk.files[done][0]
                paths = [path for holder, path in walk.files[done : done + _BATCH] if holder is repo]
                files = await self.load(repo, paths, references=references)
                items = await to_thread.run_sync(list, chain.from_iterable(map(items_of, files)))
                lost = sorted({*filter(self.index(repo).language_for, paths)} - {file.path for file in files})
                gathered.not_parsed += [f"{self.shown(repo, path)} is binary, unreadable or unfit" for path in lost]
                gathered.items += items
                gathered.files_not_read -= len(paths)
                size += len(to_json(items[:max_chars]))
        gathered.is_late = scope.cancelled_caught
        return gathered

    async def _locate(self, name: str, argument: str) -> tuple[Repo, str]:
        if not name.strip():
            raise BadInput(f"`{argument}` is empty. Give a path from the root, or an absolute one.")
        return await locate(self._services, name)

    def _file(self, repo: Repo, path: str, source: Source) -> File:
        return File(repo, path, self.shown(repo, path), source.text, source.parsed)


def _is_walked(path: str, top: str) -> bool:
    """Like grove, pass over what is hidden below `top`, and TypeScript's declaration files."""
    if path == top:
        return True
    if top and not path.startswith(f"{top}/"):
        return False
    return "/." not in f"/{path[len(top) :]}" and not path.endswith(_TYPE_DECLARATIONS)
