"""The copy of a repository that opencode works in.

No flag stops opencode from running a project's plugins, its permissions do not see through links, and its grep prints
files that its read is denied. So those files are simply not in the copy. Its path never changes, because opencode
hangs when a session is resumed in another folder.
"""

import os
import re
import stat
import tempfile
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from grepmux.api import BINARY_PROBE, GrepmuxError, Origin, Pruned, Repo, Services, decode, is_binary, looks_secret
from grepmux.kit.files import write_atomically
from grepmux.kit.git import Git
from grepmux_checkout.disk import discard, draft_beside, locked, make_private, size_of
from grepmux_checkout.remotes import FOLDER_NAME, folder_name
from grepmux_checkout.store import unused_since

_WITHHELD = frozenset({".git", ".opencode", "opencode.json", "opencode.jsonc"})
# Some file systems read these names alike: any case, with invisible characters, or with dots and spaces at the end.
_IGNORED_IN_NAMES = r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]|[. ]+$"
_MAX_FILE_BYTES = 16 << 20
_BATCH = 200
_SECRET_RULE = "checked-for-secrets-2"
"""A file beside the copy. Without it, the copy was made under a laxer rule, and is made afresh."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    place: Path
    """Holds the copy, and what is kept about it."""
    notes: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.place / "files"

    def last_conversation(self) -> str | None:
        try:
            return (self.place / "conversation").read_text("utf-8", "replace")
        except OSError:
            return None

    def keep_conversation(self, conversation: str) -> None:
        with suppress(OSError):
            write_atomically(self.place / "conversation", conversation.encode())


class Snapshots:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._home = services.cache_dir / "snapshots"
        self._spare: tempfile.TemporaryDirectory[str] | None = None

    async def take(self, repo: Repo) -> Snapshot:
        """Bring the repository's copy up to date. Only what has changed is copied."""
        try:
            return await self._take(self._home.resolve(), repo, ())
        except OSError as error:
            note = f"the cache folder cannot be written ({error.strerror}), so opencode worked in a temporary one"
        try:
            self._spare = self._spare or tempfile.TemporaryDirectory(prefix="grepmux-", ignore_cleanup_errors=True)
            return await self._take(Path(self._spare.name).resolve(), repo, (note,))
        except OSError as error:
            raise GrepmuxError(
                f"Cannot copy {repo.name} for opencode: {error.strerror}. Free some space, or set GREPMUX_CACHE_DIR."
            ) from None

    async def prune(self, keep_seconds: float, *, execute: bool) -> list[Pruned]:
        """Only the files go. They come back at the same path, so a conversation about them can still be resumed."""
        pruned = []
        for label in sorted(self._home.glob("*/copy-of")):
            place, files = label.parent, Snapshot(label.parent).folder
            if place.is_symlink() or not re.fullmatch(FOLDER_NAME, place.name) or not files.is_dir():
                continue
            async with locked(place / "lock", wait=False) as idle:
                used_at = label.stat().st_mtime
                if idle and time.time() - used_at > keep_seconds:
                    what = f"opencode's copy of {label.read_text('utf-8', 'replace')}"
                    pruned.append(Pruned(what, unused_since(used_at), await to_thread.run_sync(size_of, files)))
                    if execute:
                        await to_thread.run_sync(discard, files)
        return pruned

    def close(self) -> None:
        if self._spare:
            self._spare.cleanup()

    async def _take(self, home: Path, repo: Repo, notes: tuple[str, ...]) -> Snapshot:
        # A checkout's folder changes when its ref moves, and its conversations should go on.
        identity = repo.root if repo.origin is Origin.ROOT else f"{repo.name} {repo.git_dir or repo.root}"
        place = home / folder_name(repo.name, str(identity))
        folder = Snapshot(place).folder
        listed = await self._services.scanner().files(repo)
        wanted = await to_thread.run_sync(_shareable, listed)
        make_private(home)
        async with locked(place / "lock"):
            (place / "copy-of").write_text(repo.name, "utf-8", "replace")
            # The list of files is final: the repository's ignore rules must hide no more of them from opencode's grep.
            (place / ".rgignore").write_text("!*\n.git\n")
            if not (place / _SECRET_RULE).exists():
                await to_thread.run_sync(discard, folder)
                (place / _SECRET_RULE).touch()
            for top in (place, folder):
                await self._make_worktree(top)
            await to_thread.run_sync(_remove_others, folder, set(wanted))
            too_large = 0
            for start in range(0, len(wanted), _BATCH):
                too_large += await to_thread.run_sync(_copy_changed, repo.root, folder, wanted[start : start + _BATCH])
        if too_large:
            notes += (f"files over {_MAX_FILE_BYTES >> 20} MB were not shown to the model: {too_large}",)
        return Snapshot(place, notes)

    async def _make_worktree(self, folder: Path) -> None:
        """opencode takes the nearest git work tree for its project: it loads plugins from all of that, and lets the
        model read it. Without one, it looks for plugins in every folder above."""
        if not all((folder / ".git" / name).exists() for name in ("HEAD", "objects", "refs")):
            folder.mkdir(exist_ok=True)
            await Git(self._services.children, folder).output("init", "--quiet", "--template=")


def _shareable(paths: Sequence[str]) -> list[str]:
    def withheld(name: str) -> bool:
        return re.sub(_IGNORED_IN_NAMES, "", name).casefold() in _WITHHELD

    return [path for path in paths if not looks_secret(path) and not any(map(withheld, path.split("/")))]


def _remove_others(folder: Path, wanted: Collection[str]) -> None:
    for parent, folders, names in os.walk(folder, topdown=False):
        here = Path(parent)
        relative = here.relative_to(folder)
        if relative.parts[:1] == (".git",):
            continue
        for path in (here / name for name in (*names, *folders)):
            if path.is_symlink() or (path.name in names and (relative / path.name).as_posix() not in wanted):
                path.unlink()
        if here != folder:
            with suppress(OSError):
                here.rmdir()


def _copy_changed(source: Path, folder: Path, paths: Sequence[str]) -> int:
    """Returns how many text files were too large."""
    return sum(_copy(path, source / path, folder / path) for path in paths)


def _copy(path: str, source: Path, copy: Path) -> bool:
    try:
        status = source.lstat()
        # The copy's mtime is the source's ctime, which moves even when a program puts the mtime back.
        changed_at = max(status.st_mtime_ns, status.st_ctime_ns)
        with suppress(FileNotFoundError):
            copied = copy.stat()
            if (copied.st_size, copied.st_mtime_ns) == (status.st_size, changed_at):
                return False
        stream = source.open("rb") if stat.S_ISREG(status.st_mode) else None
    except OSError:
        stream = None
    if stream is None:
        copy.unlink(missing_ok=True)
        return False
    with stream:
        start = stream.read(BINARY_PROBE)
        data = b"" if is_binary(start) else start + stream.read(_MAX_FILE_BYTES)
    too_large = len(data) > _MAX_FILE_BYTES
    # The very bytes that were judged are written, in case the file changes meanwhile.
    if is_binary(start) or too_large or looks_secret(path, decode(data)):
        copy.unlink(missing_ok=True)
        return too_large
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Replaced whole, as another run may be reading it.
    draft = draft_beside(copy)
    draft.write_bytes(data)
    os.utime(draft, ns=(changed_at, changed_at))
    draft.replace(copy)
    return False
