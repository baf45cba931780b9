"""The commits that touched a repository, a folder, a file or a range of lines."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from grepmux.api import Commit, HistoryRequest, Log, decode, printable
from grepmux.kit.git import DIFF_OPTIONS, FilesAbsent, Git
from grepmux.repos.git.patches import FilePatch, parse_patches, unquoted

_MAX_DIFF = 2 << 20


class Change(NamedTuple):
    """What a commit did to one file."""

    path: str
    old_path: str
    status: str
    """git's letter: A, C, D, M, R or T."""
    blob: str | None
    old_blobs: tuple[str | None, ...]
    """One for each parent."""


class _Logged(NamedTuple):
    commit: Commit
    changes: tuple[Change, ...]


class FileWalk:
    """A file's commits through its renames, newest first, in growing steps: the oldest are seldom needed."""

    def __init__(self, git: Git, start: str, path: str, since: datetime | None, *, merges: bool = False) -> None:
        """With `merges`, those whose version of the file differs from every parent's come too."""
        self._git, self._names = git, {path}
        self._arguments = [*(["-c"] if merges else []), *_since(since), start, "--", path]
        self.follows_renames = True
        """False in a partial clone, which lacks the contents by which git tells a rename."""
        self._taken = 0
        self.finished = False

    async def more(self) -> list[tuple[Commit, Change]]:
        count = max(64, 4 * self._taken)
        renames = "--follow" if self.follows_renames else "--no-renames"
        try:
            entries = await _entries(self._git, f"--max-count={count}", renames, *self._arguments)
        except FilesAbsent:
            if not self.follows_renames:
                raise
            self.follows_renames = False
            return await self.more()
        fresh, self._taken, self.finished = entries[self._taken :], len(entries), len(entries) < count
        found = []
        for entry in fresh:
            if change := next((change for change in entry.changes if change.path in self._names), None):
                if change.status == "R":
                    self._names.add(change.old_path)
                # git also follows a new file back into any older one that looks like it.
                found.append((entry.commit, change._replace(old_blobs=(None,)) if change.status == "C" else change))
        return found


def is_wanted(commit: Commit, request: HistoryRequest) -> bool:
    return (request.message or "").casefold() in commit.message.casefold() and commit.is_by(request.author)


def filters(request: HistoryRequest) -> list[str]:
    """The options by which git does what `is_wanted` does, and keeps to the request's `since`."""
    texts = [f"--{name}={text}" for name, text in (("grep", request.message), ("author", request.author)) if text]
    return [*(["--fixed-strings", "--regexp-ignore-case", *texts] if texts else []), *_since(request.since)]


async def pathspec(git: Git, path: str, within: Sequence[str] = ()) -> Sequence[str]:
    """None at a repository's top, as any path hides merges and empty commits, whose messages may be looked for."""
    if path or within:
        return [path] if path else within
    return ["."] if (await git.output("rev-parse", "--show-prefix")).strip(b"\n") else []


async def file_log(git: Git, start: str, request: HistoryRequest) -> Log:
    # The message and the author are matched here, because git loses a rename that its own filter hides.
    walk = FileWalk(git, start, request.path, request.since)
    found: list[tuple[Commit, Change]] = []
    while len(found) < request.limit and not walk.finished:
        found += [(commit, change) for commit, change in await walk.more() if is_wanted(commit, request)]
    commits = []
    for position, (commit, change) in enumerate(found[: request.limit]):
        paths = (change.path, change.old_path) if change.status == "R" else (change.path,)
        wanted = request.diff and position >= request.shown
        commits.append(replace(commit, files=paths, diff=await _diff(git, commit, paths) if wanted else ""))
    return Log(commits, "" if walk.follows_renames else "a partial clone, so renames are not followed")


async def folder_log(
    git: Git, start: str, request: HistoryRequest, keeps: Callable[[str], bool] | None, within: Sequence[str] = ()
) -> list[Commit]:
    """With `keeps`, only the files that it keeps, and their commits. `within` are folders that hold all of those."""
    paths, count = await pathspec(git, request.path, within), request.limit
    while True:
        entries = await _entries(git, "--no-renames", f"--max-count={count}", *filters(request), start, "--", *paths)
        commits = [replace(entry.commit, files=tuple(filter(keeps, entry.commit.files))) for entry in entries]
        commits = [commit for commit in commits if commit.files or not keeps][: request.limit]
        if len(commits) == request.limit or len(entries) < count:
            break
        count *= 8
    for position in range(request.shown, len(commits)) if request.diff else ():
        commits[position] = replace(commits[position], diff=await _diff(git, commits[position], paths, keeps))
    return commits


async def range_log(git: Git, start: str, request: HistoryRequest) -> list[Commit]:
    """`request.lines` are numbered as `start` has them."""
    first, last = request.lines or (1, 1)
    limit = [] if request.message or request.author else [f"--max-count={request.limit}"]
    patch = [] if request.diff else ["--no-patch"]
    records = await _records(git, f"-L{first},{last}:{request.path}", *patch, *limit, *_since(request.since), start)
    commits = (replace(commit, diff=_hunks(rest)) for commit, rest in records if is_wanted(commit, request))
    return list(commits)[: request.limit]


async def commits_in(git: Git, *arguments: str) -> list[Commit]:
    """The commits that `git log` lists for these arguments, without their files."""
    return [commit for commit, _ in await _records(git, "--no-patch", *arguments)]


def diff_text(patches: Sequence[FilePatch]) -> str:
    """A patch with one line for each file in place of git's four."""
    lines = []
    for patch in patches:
        status = f"renamed from {printable(patch.old_path)}" if patch.status == "renamed" else patch.status
        lines += [f"== {printable(patch.path)} ({status}{', binary' * patch.binary})", *patch.lines()]
    return "\n".join(lines)


def moment(seconds: bytes) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        return None


async def _diff(git: Git, commit: Commit, paths: Sequence[str], keeps: Callable[[str], bool] | None = None) -> str:
    arguments = ("diff-tree", "-r", "--root", "--patch", *DIFF_OPTIONS, commit.revision, "--", *paths)
    done = await git.attempt(*arguments, max_output=_MAX_DIFF)
    if done.returncode and not done.truncated:
        raise git.error(done)
    whole_lines = done.stdout[: done.stdout.rfind(b"\n") + 1]
    cut = f"\n== cut at {_MAX_DIFF >> 20} MB; give a file as target for the rest" if done.truncated else ""
    return diff_text([patch for patch in parse_patches(whole_lines) if not keeps or keeps(patch.path)]) + cut


def _hunks(output: bytes) -> str:
    return "\n".join(line for patch in parse_patches(output.rstrip(b"\n") + b"\n") for line in patch.lines())


def _since(since: datetime | None) -> list[str]:
    return [f"--max-age={max(0, int(since.timestamp()))}"] if since else []


async def _entries(git: Git, *arguments: str) -> list[_Logged]:
    entries = []
    for commit, rest in await _records(git, "--raw", "--no-abbrev", *arguments):
        changes = tuple(raw_changes(rest))
        entries.append(_Logged(replace(commit, files=tuple(change.path for change in changes)), changes))
    return entries


async def _records(git: Git, *arguments: str) -> list[tuple[Commit, bytes]]:
    """Each commit, with what git printed below it."""
    # Random, because a message or a patch may hold any fixed separator.
    mark = os.urandom(12).hex()
    layout = mark.join(("", "%H", "%ct", "%aN", "%aE", "%B", ""))
    output = await git.output("log", f"--format={layout}", "--use-mailmap", "--no-notes", *DIFF_OPTIONS, *arguments)
    fields = iter(output.split(mark.encode())[1:])
    return [
        (Commit(revision.decode(), moment(date), decode(author), decode(message).strip(), email=decode(email)), rest)
        for revision, date, author, email, message, rest in zip(*[fields] * 6, strict=True)
    ]


def raw_changes(raw: bytes) -> Iterator[Change]:
    for line in raw.split(b"\n"):
        if line.startswith(b":"):
            facts, *paths = line.split(b"\t")
            *words, status = facts.decode().split()
            modes, ids = words[: len(words) // 2], words[len(words) // 2 :]
            blobs = [blob if mode.lstrip(":").startswith("10") else None for mode, blob in zip(modes, ids, strict=True)]
            yield Change(unquoted(paths[-1]), unquoted(paths[0]), status[0], blobs[-1], tuple(blobs[:-1]))
