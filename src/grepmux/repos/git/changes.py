"""The files that differ between two commits, or between one and the working tree, with their changed definitions."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from grepmux.api import decode, is_binary
from grepmux.kit.git import DIFF_OPTIONS, Git
from grepmux.repos.git.blobs import read_small_blobs
from grepmux.repos.git.definitions import SymbolChange, Version, compare_definitions
from grepmux.repos.git.patches import FilePatch, parse_patches
from grepmux.repos.git.symbol_log import Parse

UNTRACKED = "untracked"
_MAX_BYTES = 8 << 20


async def working_patches(git: Git, base: str | None, *paths: str) -> list[FilePatch]:
    """From a commit to the working tree, staged or not. `git` must have had `for_working_tree`."""
    # `git diff` would rewrite the index.
    output = await git.output("diff-index", "--patch", *DIFF_OPTIONS, base or await _empty_tree(git), "--", *paths)
    return [replace(patch, new_blob=None) for patch in parse_patches(output)]


async def changed_files(
    git: Git, base: str | None, end: str | None = None, paths: Sequence[str] = ()
) -> list[FilePatch]:
    """No `base` is the empty repository, and no `end` the working tree, whose untracked files then come last."""
    if end:
        base = base or await _empty_tree(git)
        return parse_patches(await git.output("diff-tree", "-r", "--patch", *DIFF_OPTIONS, base, end, "--", *paths))
    listed = await git.output("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    # A name with a slash at its end is another repository or worktree.
    names = [os.fsdecode(name) for name in listed.split(b"\0") if name and not name.endswith(b"/")]
    untracked = [FilePatch(name, name, UNTRACKED, None, False, b"") for name in names]
    return await working_patches(git, base, *paths) + untracked


async def with_symbols(
    git: Git, parse: Parse, patch: FilePatch, *, live: bool = True
) -> tuple[FilePatch, list[SymbolChange]]:
    """The patch, with its hunks if the file is untracked, and what it does to each definition.

    If `live`, the new text is the working tree's.
    """
    if patch.binary:
        return patch, []
    data: bytes | None = b""
    if patch.status != "deleted":
        data = await (to_thread.run_sync(_read, git.folder, patch.path) if live else _stored(git, patch.new_blob))
    if patch.status == UNTRACKED and data and not is_binary(data):
        rows = data.removesuffix(b"\n").split(b"\n")
        patch = replace(patch, hunks=b"@@ -0,0 +1,%d @@\n" % len(rows) + b"".join(b"+%s\n" % row for row in rows))
    if data is None or is_binary(data) or not patch.hunks or (old := await _stored(git, patch.old_blob)) is None:
        return replace(patch, binary=is_binary(data or b"")), []
    before, after = await version_of(parse, patch.old_path, old), await version_of(parse, patch.path, data)
    return patch, await to_thread.run_sync(compare_definitions, list(patch.edits()), before, after)


async def version_of(parse: Parse, path: str, data: bytes) -> Version:
    text = decode(data)
    return Version(text, (await parse(path, text)).definitions if text else ())


async def _stored(git: Git, blob: str | None) -> bytes | None:
    """None for a file that is too large to parse."""
    return b"" if blob is None else (await read_small_blobs(git, [blob], _MAX_BYTES))[0]


async def _empty_tree(git: Git) -> str:
    return (await git.output("hash-object", "-t", "tree", "--stdin")).decode().strip()


def _read(folder: Path, path: str) -> bytes | None:
    """None for a link, or a file that is gone or too large to parse."""
    file = folder.resolve() / path
    try:
        return (
            file.read_bytes()
            if file.resolve() == file and file.is_file() and file.stat().st_size < _MAX_BYTES
            else None
        )
    except (OSError, RuntimeError):
        return None
