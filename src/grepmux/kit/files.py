"""Writing a file in one step, and telling what grepmux made from what a user keeps in the same place.

The cache folder can be any folder, so neither a name nor a place proves that something is ours. Before grepmux makes
a cache file or folder, it puts an empty mark beside it. The mark is outside the file, so it survives damage to it.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_MARK_ENDING = ".made-by-grepmux"


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = False) -> None:
    """A reader sees the old content or the new, never a part. `durable` is for what cannot be made again."""
    temporary = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def claim(path: Path) -> None:
    """Mark the file or folder that is about to be made at `path`. Raises `FileExistsError` if a user's is there."""
    # In this order, since another gateway that is making it now has written the mark first.
    if os.path.lexists(path) and not is_ours(path):
        raise FileExistsError(f"{path} was not made by grepmux")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not is_ours(path):
        _mark_of(path).touch(0o600)


def is_ours(path: Path) -> bool:
    return os.path.lexists(_mark_of(path))


def ours_in(folder: Path) -> list[Path]:
    """The files and folders directly in `folder` that grepmux made."""
    marked = (folder / mark.name[1 : -len(_MARK_ENDING)] for mark in folder.glob(f".?*{_MARK_ENDING}"))
    return sorted(path for path in marked if os.path.lexists(path))


def remove_ours(path: Path) -> bool:
    """Delete a file or folder with its mark. Does nothing, and gives False, if grepmux did not make it."""
    if not is_ours(path):
        return False
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    _mark_of(path).unlink(missing_ok=True)
    return True


def _mark_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{_MARK_ENDING}")
