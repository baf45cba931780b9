"""Learning from the kernel which paths changed, without looking at all of them.

A watcher is asked, and never calls: events queue up until the next question, so an idle gateway does no work.
Only inotify is exact. Other systems deliver events late, so their trees are swept.
"""

import errno
import os
import re
import sys
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from grepmux.kit import inotify
from grepmux.kit.inotify import Inotify

_MAX_CHANGES = 50_000
# On any other, such as NFS or FUSE, files can change without this kernel's knowledge.
_LOCAL_FILE_SYSTEMS = re.compile(r"ext\d|xfs|btrfs|zfs|f2fs|bcachefs|jfs|overlay|tmpfs|ramfs|vfat|exfat|ntfs3|squashfs")


@dataclass(slots=True)
class Changes:
    """Paths from a tree's top."""

    written: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    """Files that were made, deleted or renamed."""
    folders: set[str] = field(default_factory=set)
    """Folders to which that happened, or whose permissions changed."""
    lost: bool = False
    """Anything may have changed."""

    def __bool__(self) -> bool:
        return self.lost or bool(self.written or self.named or self.folders)


class Watcher:
    """One inotify instance for all the trees of a gateway. Safe to use from any thread."""

    def __init__(self) -> None:
        self._inotify: Inotify | None = None
        self._limit = 0
        self._lock = threading.Lock()
        self._watches: set[TreeWatch] = set()
        # By watch number. An inode may have several names, and lie in several trees. A folder's path ends in `/`.
        self._paths: dict[int, tuple[tuple[TreeWatch, str], ...]] = {}

    def watch(self, root: str) -> "TreeWatch | None":
        """Watch all of a tree's folders. None where events would not be exact. It blocks, and may raise `OSError`."""
        if sys.platform != "linux" or not _is_local(root):
            return None
        watch = TreeWatch(self, root)
        with self._lock:
            self._inotify, self._limit = self._inotify or Inotify(), inotify.watch_limit()
            self._watches.add(watch)
        try:
            watch.add_folders([""])
        except OSError:
            self.end(watch)
            raise
        return watch

    def collect(self) -> None:
        """Hand each queued event to its tree. Call it, and read `TreeWatch.changes`, only on the event loop."""
        for number, mask, name in self._inotify.events() if self._inotify else ():
            if mask & (inotify.OVERFLOW | inotify.UNMOUNT):
                for watch in self._watches.copy():
                    watch.changes = Changes(lost=True)
            with self._lock:
                owners = self._paths.pop(number, ()) if mask & inotify.WATCH_ENDED else self._paths.get(number, ())
            for watch, path in owners:
                watch.note(path, name, mask)

    def has_room_for_files(self, count: int) -> bool:
        # The user's editors draw on the same limit.
        return len(self._paths) + count <= self._limit // 2

    def add(self, watch: "TreeWatch", path: str, *, folder: bool) -> None:
        with self._lock:
            if self._inotify is None:
                raise OSError(errno.EBADF, "the gateway is closing")
            if len(self._paths) >= self._limit * 3 // 4:
                raise inotify.out_of_watches()
            if (number := self._inotify.watch(watch.prefix + path, folder=folder)) is None:
                return
            # A folder has one name, so an earlier one is out of date.
            known = self._paths.get(number, ())
            others = [own for own in known if own[0] is not watch or not (folder or own[1] == path)]
            self._paths[number] = (*others, (watch, path))

    def end(self, watch: "TreeWatch", *, only_files: bool = False) -> None:
        with self._lock:
            if not only_files:
                self._watches.discard(watch)
            for number, owners in list(self._paths.items()):
                kept = tuple(own for own in owners if own[0] is not watch or (only_files and _is_folder(own[1])))
                if kept:
                    self._paths[number] = kept
                elif self._inotify is not None:
                    del self._paths[number]
                    self._inotify.unwatch(number)

    def close(self) -> None:
        with self._lock:
            if self._inotify is not None:
                self._inotify.close()
                self._inotify = None


class TreeWatch:
    """One tree's share of the watcher. The methods that add to it block, and may raise `OSError`."""

    def __init__(self, watcher: Watcher, root: str) -> None:
        self.prefix = os.path.join(root, "")
        self.changes = Changes()
        self.nested_clones: set[str] = set()
        self.covers_links = True
        """Whether each file has a watch of its own. A folder's sees no write through a hard link elsewhere."""
        self._watcher = watcher

    def take(self) -> Changes:
        """What happened since the last call."""
        self._watcher.collect()
        changes, self.changes = self.changes, Changes()
        return changes

    def note(self, path: str, name: str, mask: int) -> None:
        changes = self.changes
        if changes.lost:
            return
        if not name:
            if not _is_folder(path):
                changes.written.add(path)
            changes.lost = not path and bool(mask & inotify.WATCH_ENDED)
        elif mask & inotify.IS_FOLDER:
            changes.folders.add(path + name)
        else:
            (changes.named if mask & inotify.NAMES else changes.written).add(path + name)
        if len(changes.written) + len(changes.named) + len(changes.folders) > _MAX_CHANGES:
            self.changes = Changes(lost=True)

    def add_folders(self, tops: Iterable[str]) -> None:
        """Watch these and all below them. Ignored ones too: only ripgrep can tell them from empty ones."""
        waiting = [top and f"{top}/" for top in tops if not top or not os.path.islink(self.prefix + top)]
        while waiting:
            folder = waiting.pop()
            if folder.endswith("/.git/") or folder == ".git/":
                continue
            self._watcher.add(self, folder, folder=True)
            try:
                with os.scandir(self.prefix + folder) as children:
                    for child in children:
                        if child.name == ".git":
                            self.nested_clones.add(folder)
                        elif child.is_dir(follow_symlinks=False):
                            waiting.append(f"{folder}{child.name}/")
            except OSError:
                continue

    def add_files(self, paths: Collection[str]) -> None:
        """If there is no room for these, no file keeps a watch of its own."""
        try:
            if self.covers_links and not self._watcher.has_room_for_files(len(paths)):
                raise inotify.out_of_watches()
            for path in paths if self.covers_links else ():
                self._watcher.add(self, path, folder=False)
        except OSError:
            self.covers_links = False
            self._watcher.end(self, only_files=True)


def _is_folder(path: str) -> bool:
    return not path or path.endswith("/")


def _is_local(root: str) -> bool:
    """Whether the file system that holds a folder, and each one mounted inside it, is on this machine."""
    prefix, kinds = os.path.join(os.path.realpath(root), ""), {}
    with open("/proc/self/mounts", "rb") as mounts:
        for _, place, kind, *_ in map(bytes.split, mounts):
            unescaped = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), place)
            kinds[os.path.join(os.fsdecode(unescaped), "")] = kind.decode()
    holder = max((place for place in kinds if prefix.startswith(place)), key=len, default="")
    own = [kinds.get(holder, ""), *(kind for place, kind in kinds.items() if place.startswith(prefix))]
    return all(map(_LOCAL_FILE_SYSTEMS.fullmatch, own))
