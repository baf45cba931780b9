"""File operations that stay safe when several gateways share a folder and any of them may be killed."""

import os
import secrets
import shutil
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

PARTIAL = ".partial-"
"""Starts the name of whatever is half made or half deleted. No name of a repository or ref gives a leading dot."""


@asynccontextmanager
async def locked(file: Path, *, wait: bool = True) -> AsyncIterator[bool]:
    """Hold a lock against other tasks and processes. Without `wait`, yields False if it is taken."""
    from filelock import FileLock, Timeout

    lock = FileLock(file, thread_local=False)
    try:
        while True:
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if lock.is_locked or not wait:
                break
            await anyio.sleep(0.03)
        yield lock.is_locked
    finally:
        lock.release()


def draft_beside(path: Path) -> Path:
    return path.with_name(PARTIAL + secrets.token_hex(6))


def discard(path: Path) -> None:
    """Delete a file or folder, following no link. It is renamed first, so no half of it can pass for the whole."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    doomed = path.rename(draft_beside(path))
    shutil.rmtree(doomed, ignore_errors=True)
    if doomed.exists():
        # Windows refuses to delete git's read-only files.
        for file in doomed.rglob("*"):
            if file.is_file() and not file.is_symlink():
                file.chmod(stat.S_IWRITE)
        shutil.rmtree(doomed)


def size_of(path: Path) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(folder, name)).st_size
    return total


def make_private(folder: Path) -> None:
    """Make a folder that other users cannot read, and that a repository around it ignores."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
