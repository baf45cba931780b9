"""Writes a commit's files out of a clone. The caller holds the repository's lock, and seals the tree afterwards."""

from contextlib import suppress
from pathlib import Path

from anyio import to_thread

from grepmux_checkout.disk import discard, draft_beside
from grepmux_checkout.git import GitFailed
from grepmux_checkout.mirror import Mirror


async def write_tree(mirror: Mirror, commit: str, tree: Path) -> None:
    """The tree is built aside, and replaces what was there once it is whole."""
    draft, index = draft_beside(tree), draft_beside(tree)
    draft.mkdir()
    await mirror.run("--work-tree", draft, "read-tree", "--reset", "-u", commit, index=index)
    index.unlink(missing_ok=True)
    await to_thread.run_sync(discard, tree)
    draft.rename(tree)


async def update_tree(mirror: Mirror, old: str, new: str, tree: Path) -> None:
    """Touch only the files that differ, so that an index reads only those again.

    git would delete each and then write it. Here it is renamed into place, so that no search misses it or sees half.
    """
    draft, index = draft_beside(tree), draft_beside(tree)
    draft.mkdir()
    try:
        fields = (await mirror.run("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new)).split("\0")
        changes = list(zip(fields[::2], fields[1::2], strict=False))
        written = [path for status, path in changes if status != "D"]
        deleted = [path for status, path in changes if status == "D"]
        await mirror.run("read-tree", new, index=index)
        listed = "".join(f"{path}\0" for path in written)
        await mirror.run("--work-tree", draft, "checkout-index", "-z", "--stdin", stdin=listed, index=index)
        await to_thread.run_sync(_move_in, draft, tree, written, deleted)
    except (GitFailed, OSError):
        # A file has become a folder, say, or the old commit is gone. Any real fault shows again here.
        await write_tree(mirror, new, tree)
    finally:
        index.unlink(missing_ok=True)
    await to_thread.run_sync(discard, draft)


def _move_in(draft: Path, tree: Path, written: list[str], deleted: list[str]) -> None:
    for path in written:
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (draft / path).replace(tree / path)
    for path in deleted:
        (tree / path).unlink()
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (tree / folder).rmdir()
    # Where the file system ignores case, deleting an old name may have taken the new one.
    for path in written if deleted else ():
        (tree / path).lstat()
