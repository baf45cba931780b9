"""Copies a commit's files into a folder, byte for byte as they are stored.

`git archive` and `git checkout-index` are not used: both run filters, and the first leaves out `export-ignore` files.
"""

import errno
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio import to_thread

from grepmux.api import NotFound
from grepmux.kit.git import FilesAbsent, Git
from grepmux.repos.git.blobs import read_blobs

_BATCH_BYTES = 16 << 20
_BATCH_FILES = 2000
_MAX_LISTING = 512 << 20
_MAX_LINK = 4096
_LINK, _SUBMODULE = b"120000", b"160000"
_BAD_NAME = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


class _Entry(NamedTuple):
    mode: bytes
    blob: str
    size: int
    path: str


async def export(git: Git, commit: str, folder: Path) -> str:
    """Write the files below `git.folder` as `commit` has them. Returns a warning about what was left out, or `""`."""
    listing = await git.output("ls-tree", "-r", "-z", "--long", commit, max_output=_MAX_LISTING)
    entries = await to_thread.run_sync(_entries, git, listing)
    if not entries:
        raise NotFound(f"The commit {commit[:7]} has no files in the folder of {git.name}. Choose another revision.")
    files = [entry for entry in entries if entry.mode != _SUBMODULE]
    writer = _Writer(folder)
    for batch in _batches(files):
        if batch[0].size > _BATCH_BYTES:
            await _stream(git, batch[0], writer)
            continue
        await to_thread.run_sync(writer.write, batch, await read_blobs(git, [entry.blob for entry in batch]))
    await to_thread.run_sync(writer.make_links)
    writer.left_out["submodule"] = len(entries) - len(files)
    counts = [f"{count} {what}{'s' * (count > 1)}" for what, count in writer.left_out.items() if count]
    return f"leaves out {', '.join(counts)}" if counts else ""


def _entries(git: Git, listing: bytes) -> list[_Entry]:
    entries = []
    for record in listing.split(b"\0")[:-1]:
        facts, _, path = record.partition(b"\t")
        mode, _, blob, size = facts.split()
        if mode != _SUBMODULE and not size.isdigit():
            raise FilesAbsent(git.name)
        entries.append(_Entry(mode, blob.decode(), int(size) if size.isdigit() else 0, os.fsdecode(path)))
    return entries


def _batches(entries: Sequence[_Entry]) -> Iterator[list[_Entry]]:
    """Runs of bounded size. A larger file is alone in its run."""
    batch: list[_Entry] = []
    size = 0
    for entry in entries:
        if batch and (size + entry.size > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += entry.size
    if batch:
        yield batch


async def _stream(git: Git, entry: _Entry, writer: "_Writer") -> None:
    target = await to_thread.run_sync(writer.create, entry, b"")
    if target is None:
        return
    async with (
        git.spawn("cat-file", "blob", entry.blob) as process,
        await anyio.open_file(target, "ab") as file,
    ):
        assert process.stdout is not None
        async for piece in process.stdout:
            await file.write(piece)
        if await process.wait():
            raise FilesAbsent(git.name)


class _Writer:
    """Writes nothing outside its folder, whatever names and links a commit holds."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._folders: set[Path] = set()
        self._links: dict[Path, str] = {}
        self.left_out: Counter[str] = Counter()

    def write(self, batch: Sequence[_Entry], contents: Sequence[bytes]) -> None:
        for entry, content in zip(batch, contents, strict=True):
            # A link is a file until the end, so that nothing is ever written through one.
            if (target := self.create(entry, content)) and entry.mode == _LINK and entry.size < _MAX_LINK:
                self._links[target] = os.fsdecode(content)

    def create(self, entry: _Entry, content: bytes) -> Path | None:
        parts = entry.path.split("/")
        odd = any(part.lower() in ("", ".", "..", ".git") for part in parts)
        if not odd and not (os.name == "nt" and ("\\" in entry.path or ":" in entry.path)):
            target = self._folder.joinpath(*parts)
            try:
                if target.parent not in self._folders:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    self._folders.add(target.parent)
                with target.open("xb") as file:
                    file.write(content)
                return target
            except OSError as error:
                if error.errno not in _BAD_NAME:
                    raise
        self.left_out["unusable file name"] += 1
        return None

    def make_links(self) -> None:
        for link, target in self._links.items():
            link.unlink()
            try:
                link.symlink_to(target)
            except (OSError, ValueError):
                continue
        # All are judged before any is removed, because one may lead through another.
        for link in [link for link in self._links if not self._stays_inside(link)]:
            link.unlink(missing_ok=True)
            self.left_out["outward or broken link"] += 1

    def _stays_inside(self, link: Path) -> bool:
        try:
            return Path(os.path.realpath(link, strict=True)).is_relative_to(self._folder)
        except OSError:
            return False
