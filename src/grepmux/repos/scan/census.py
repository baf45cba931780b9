"""What a walk does not tell of a tree: which files are binary, and which the program would misread.

Finding out means opening every file. So a large tree's census is taken only for a search that finds nothing, and is
kept for a minute. Trees are given as their listings by prefix.
"""

import time
from collections.abc import Collection, Iterable, Mapping

from anyio import to_thread

from grepmux.api import FileList, language_of
from grepmux.repos.scan.contents import Content, Contents
from grepmux.repos.scan.stamps import stamp_of
from grepmux.repos.scan.walk import by_folder

SMALL_TREE = 300
_KEPT_SECONDS = 60
_BULKY_SIZE = 1 << 20


class Census:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._unusual: dict[str, dict[str, Content]] = {}
        # Each with the number of files that it was taken of.
        self._taken: dict[str, tuple[int, float]] = {}
        self._large: dict[str, tuple[int, list[str]]] = {}

    def holding(self, prefix: str, listing: FileList, kinds: Collection[Content]) -> list[str]:
        """The listed files that had such contents at the last census."""
        paths = {path for path, content in self._unusual.get(prefix, {}).items() if content in kinds}
        return list(paths.intersection(listing.paths)) if paths else []

    async def take_if_small(self, trees: Mapping[str, FileList]) -> None:
        if sum(len(listing.paths) for listing in trees.values()) <= SMALL_TREE:
            await self._take(trees)

    async def take_if_old(self, trees: Mapping[str, FileList]) -> bool:
        """Whether any was."""
        old, now = {}, time.monotonic()
        for prefix, listing in trees.items():
            size, taken = self._taken.get(prefix, (-1, now))
            if size != len(listing.paths) or now - taken > _KEPT_SECONDS:
                old[prefix] = listing
        await self._take(old)
        return bool(old)

    async def bulky(self, trees: Mapping[str, FileList]) -> list[list[str]]:
        """Each tree's large binary files, largest first. A search of all files as text would read them to the end."""
        new = {prefix: own for prefix, own in trees.items() if self._large.get(prefix, (-1,))[0] != len(own.paths)}
        if new:
            self._large |= await to_thread.run_sync(lambda: {prefix: _large(prefix, new[prefix]) for prefix in new})
        found = await self._contents.unusual(
            (prefix + path for prefix in trees for path in self._large[prefix][1]), whole=False
        )
        return [[path for path in self._large[own][1] if found.get(own + path) is Content.BINARY] for own in trees]

    async def _take(self, trees: Mapping[str, FileList]) -> None:
        files = (prefix + path for prefix, listing in trees.items() for path in listing.paths)
        unusual = await self._contents.unusual(files, whole=False)
        for prefix, paths in by_folder(unusual, list(trees)).items():
            self._unusual[prefix] = {path: unusual[prefix + path] for path in paths}
            self._taken[prefix] = len(trees[prefix].paths), time.monotonic()


def of_no_language(paths: Iterable[str]) -> list[str]:
    """Those whose ending does not say that they are source code."""
    endings = {path: path.rpartition(".")[2] for path in paths}
    known = {ending for ending in set(endings.values()) if "/" not in ending and language_of(f"a.{ending}")}
    return [path for path, ending in endings.items() if ending not in known]


def _large(prefix: str, listing: FileList) -> tuple[int, list[str]]:
    sizes = {path: stamp_of(prefix + path)[2] for path in of_no_language(listing.paths)}
    large = (path for path, size in sizes.items() if size > _BULKY_SIZE)
    return len(listing.paths), sorted(large, key=sizes.__getitem__, reverse=True)
