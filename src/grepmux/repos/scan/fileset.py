"""The one file set: what ripgrep's walk visits, and what git tracks.

A search lets ripgrep walk, and needs only the differences between that walk and the set. They change when a folder,
an ignore file or git's index does, so a snapshot serves for as long as all of those keep their stamps.
"""

import codecs
import os
import sys
import time
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from anyio import to_thread

from grepmux.api import Children, FileList, Repo, current_call
from grepmux.repos.scan.contents import read_part
from grepmux.repos.scan.engine import Engine, is_about, trouble_in
from grepmux.repos.scan.rules import RULE_FILES, outer_rule_files, user_rule_file, walked
from grepmux.repos.scan.stamps import Stamp, is_settled, stamp_of
from grepmux.repos.scan.tracked import Tracked, TrackedFiles, is_direct
from grepmux.repos.scan.walk import Walk, folders_above

_LARGE_TREE = 1000
_FEW_STAMPS = 500
_MAX_SNAPSHOTS = 2000


@dataclass
class Snapshot:
    walk: Walk
    listing: FileList
    stamps: Mapping[str, Stamp] | None
    """None if it cannot be trusted beyond the call that took it."""

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self.listing.paths)


class FileSets:
    def __init__(self, children: Children) -> None:
        self._tracked = TrackedFiles(children)
        self._kept: dict[tuple[str, str, bool], Snapshot] = {}

    async def current(self, engine: Engine, repos: Sequence[Repo], ignored: bool) -> list[Snapshot]:
        """A snapshot of each. Its `paths` may lack new files in a folder that had none, which ripgrep's walk finds."""
        kept = [self._kept.get((str(repo.root), repo.origin, ignored)) for repo in repos]
        is_quick = sum(len(snapshot.stamps or ()) for snapshot in kept if snapshot) <= _FEW_STAMPS
        valid = _unchanged(kept) if is_quick else await to_thread.run_sync(_unchanged, kept)
        stale = [repo for repo, snapshot in zip(repos, valid, strict=True) if snapshot is None]
        taken = iter(await self.afresh(engine, stale, ignored))
        return [snapshot or next(taken) for snapshot in valid]

    async def afresh(
        self, engine: Engine, repos: Sequence[Repo], ignored: bool, among: Sequence[str] = ()
    ) -> list[Snapshot]:
        if not repos:
            return []
        started = time.time_ns()
        walks = [Walk.of(repo, ignored).narrowed(among) for repo in repos]
        listed = await engine.files(walks)
        # A command lives for one search, and counting the links of a large tree would cost it another walk.
        is_brief = bool(among) or (current_call().waits and sum(len(paths) for paths, _ in listed) > _LARGE_TREE)

        def take() -> list[Snapshot]:
            user_rules = user_rule_file()
            return [
                self._snapshot(walk, paths, troubles, among, user_rules, None if is_brief else started)
                for walk, (paths, troubles) in zip(walks, listed, strict=True)
            ]

        snapshots = await to_thread.run_sync(take)
        if len(self._kept) > _MAX_SNAPSHOTS:
            self._kept.clear()
        for repo, snapshot in () if among else zip(repos, snapshots, strict=True):
            self._kept[str(repo.root), repo.origin, ignored] = snapshot
        return snapshots

    def _snapshot(
        self,
        walk: Walk,
        visited: list[str],
        troubles: Mapping[str, str],
        among: Sequence[str],
        user_rules: str,
        started: int | None,
    ) -> Snapshot:
        tracked = self._tracked.below(walk.folder, *walk.tree) if walk.tree else Tracked()
        seen = set(visited)
        hidden = [path for path in dict.fromkeys((*tracked.files, *tracked.sparse)) if path not in seen]
        hidden = [path for path in hidden if lies_within(path, among)]
        rule_files = _rule_files(walk, visited, user_rules) if walk.obeys_rules else []
        overwalked: frozenset[str] = frozenset()
        if any(os.path.isfile(file) and read_part(file, 3) == codecs.BOM_UTF8 for file in rule_files):
            # ripgrep takes a BOM for a part of the first rule.
            meant = set(walked(walk)[0])
            overwalked = frozenset(seen.difference(meant, tracked.files, tracked.sparse))
            hidden += meant.difference(seen, hidden)
        unwalked = _on_disk(walk, hidden, seen)
        paths = [*(path for path in visited if path not in overwalked), *unwalked]
        absent = [path for path in tracked.sparse if path not in seen and not os.path.lexists(walk.prefix + path)]
        absent += [f"{path}/" for path in tracked.submodules]
        trouble = "; ".join(filter(None, (trouble_in(walk.prefix, troubles), tracked.trouble)))
        links, stamps = 0, None
        if started is not None:
            folders = [walk.prefix + folder for folder in _folders([*visited, *hidden, *absent])]
            links = _count_links(folders)
            stamps = {name: stamp_of(name) for name in (*folders, *rule_files, *tracked.indexes)}
            if trouble or not all(is_settled(stamp, started) for stamp in stamps.values()):
                stamps = None
        unreadable = {name: cause for name, cause in troubles.items() if is_about(name, walk.prefix)}
        return Snapshot(walk, FileList(paths, trouble, absent, links, unwalked, overwalked, unreadable), stamps)


def lies_within(path: str, within: Sequence[str]) -> bool:
    """Whether it is at or below one of these paths. None of them stands for the top."""
    return not within or any(f"{path}/".startswith(f"{folder}/") for folder in within)


def _unchanged(snapshots: Sequence[Snapshot | None]) -> list[Snapshot | None]:
    # Roots that lie side by side share most of their outer rule files.
    now = {name: stamp_of(name) for name in {name for each in snapshots if each for name in each.stamps or ()}}
    return [each if each and each.stamps and each.stamps.items() <= now.items() else None for each in snapshots]


def _rule_files(walk: Walk, visited: Iterable[str], user_rules: str) -> list[str]:
    """The ignore files that there are, or whose appearing would change no folder of the walk."""
    # An ignore file can hide itself, so the listing does not show them all.
    inner = (walk.prefix + folder + name for folder in _folders(visited) for name in RULE_FILES)
    return [*filter(_exists, inner), *(file for _, _, file in outer_rule_files(walk)), user_rules]


def _exists(file: str) -> bool:
    return os.access(file, os.F_OK)


def _folders(paths: Iterable[str]) -> set[str]:
    """The folders that hold these paths, at any depth, each with its `/`. The top is `""`."""
    folders = {""}
    for folder in {path[: path.rfind("/") + 1] for path in paths}:
        if folder not in folders:
            folders.update((folder, *folders_above(folder)))
    return folders


def _on_disk(walk: Walk, hidden: Sequence[str], seen: Collection[str]) -> list[str]:
    found = [path for path in hidden if os.path.isfile(walk.prefix + path) and is_direct(walk.folder, path)]
    if found and sys.platform != "linux":
        # These file systems open a file under other spellings of its name as well.
        folded = {unicodedata.normalize("NFC", path).casefold() for path in seen}
        found = [path for path in found if unicodedata.normalize("NFC", path).casefold() not in folded]
    return found


def _count_links(folders: Iterable[str]) -> int:
    links = 0
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            links += sum(map(os.DirEntry.is_symlink, entries))
    return links
