"""What a search program passes over in silence: links and binary files.

Counting them costs a walk of its own, so a large tree's count is kept and renewed in the background.
"""

import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import anyio

from grepmux.api import Job, Jobs, current_call, language_of
from grepmux.repos.scan.probes import UTF16_BOMS, binary_among, read_part

_SMALL_TREE = 300
_KEPT_SECONDS = 60


class Census:
    def __init__(self, folder: Path, files: list[str]) -> None:
        self._folder = folder
        self.taken = time.monotonic()
        self.size = len(files)
        self._files = files
        self.links = self._count_links()

    @cached_property
    def binary(self) -> int:
        """Reads files, so call it in a thread. On a large tree, names of a known language are taken for text."""
        suspects = (path for path in self._files if self.size <= _SMALL_TREE or language_of(path) is None)
        return len(binary_among(self._folder, suspects))

    @cached_property
    def utf16(self) -> list[str]:
        """The files with a UTF-16 BOM. Reads every file, so call it in a thread."""
        return [path for path in self._files if read_part(f"{self._folder}/{path}", 2) in UTF16_BOMS]

    def _count_links(self) -> int:
        folders = {""}
        for folder in {path.rpartition("/")[0] for path in self._files}:
            while folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        links = 0
        for folder in folders:
            with suppress(OSError), os.scandir(f"{self._folder}/{folder}") as entries:
                links += sum(map(os.DirEntry.is_symlink, entries))
        return links


class CensusKeeper:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._kept: dict[tuple[Path, bool], Census] = {}

    async def of(self, folder: Path, ignored: bool, list_files: Callable[[], Awaitable[list[str]]]) -> Census:
        kept = self._kept.get((folder, ignored))
        if kept is None or kept.size <= _SMALL_TREE:
            return await self._take(folder, ignored, list_files).result()
        return self.at_hand(folder, ignored, list_files) or kept

    def at_hand(self, folder: Path, ignored: bool, list_files: Callable[[], Awaitable[list[str]]]) -> Census | None:
        """The last one taken, without waiting for a new one. A command would end before that is ready."""
        kept = self._kept.get((folder, ignored))
        if (kept is None or time.monotonic() - kept.taken > _KEPT_SECONDS) and not current_call().waits:
            self._take(folder, ignored, list_files)
        return kept

    def _take(self, folder: Path, ignored: bool, list_files: Callable[[], Awaitable[list[str]]]) -> Job[Census]:
        async def take() -> Census:
            census = self._kept[folder, ignored] = await anyio.to_thread.run_sync(Census, folder, await list_files())
            return census

        return self._jobs.start((self, folder, ignored), take)
