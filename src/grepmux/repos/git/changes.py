"""Uncommitted changes, staged or not, and the definitions that they fall in."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from anyio import to_thread

from grepmux.api import Definition, ParsedFile, decode, is_binary, split_lines
from grepmux.kit.git import DIFF_OPTIONS, Git
from grepmux.repos.git.blobs import read_blobs
from grepmux.repos.git.patches import FilePatch, parse_patches
from grepmux.repos.git.symbol_log import Parse

UNTRACKED = "untracked"
_MAX_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class SymbolChange:
    symbol: str | None
    """None for lines outside every definition."""
    status: str
    """added, removed or modified."""
    line: int | None
    """In the working tree; None if it was removed."""
    added: int = 0
    removed: int = 0


async def working_patches(git: Git, head: str | None, *paths: str) -> list[FilePatch]:
    """From the last commit to the working tree. `git` must come from `Git.for_working_tree`."""
    base = head or (await git.output("hash-object", "-t", "tree", "--stdin")).decode().strip()
    # `git diff` would rewrite the index.
    return parse_patches(await git.output("diff-index", "--patch", *DIFF_OPTIONS, base, "--", *paths))


async def changed_files(git: Git, head: str | None) -> list[FilePatch]:
    """The patches, then the untracked files, whose hunks `with_symbols` fills in."""
    listed = await git.output("ls-files", "-z", "--others", "--exclude-standard")
    # A name with a slash at its end is another repository or worktree.
    names = [os.fsdecode(name) for name in listed.split(b"\0") if name and not name.endswith(b"/")]
    return await working_patches(git, head) + [FilePatch(name, name, UNTRACKED, None, False, b"") for name in names]


async def with_symbols(git: Git, parse: Parse, patch: FilePatch) -> tuple[FilePatch, list[SymbolChange]]:
    data = b"" if patch.status == "deleted" else await to_thread.run_sync(_read, git.folder, patch.path)
    if patch.status == UNTRACKED and data and not is_binary(data):
        rows = data.removesuffix(b"\n").split(b"\n")
        patch = replace(patch, hunks=b"@@ -0,0 +1,%d @@\n" % len(rows) + b"".join(b"+%s\n" % row for row in rows))
    if data is None or is_binary(data) or not patch.hunks:
        return replace(patch, binary=patch.binary or is_binary(data or b"")), []
    old_text = decode((await read_blobs(git, [patch.old_blob]))[0]) if patch.old_blob else ""
    new_text = decode(data)
    old, new = await parse(patch.old_path, old_text), await parse(patch.path, new_text)
    return patch, await to_thread.run_sync(_by_symbol, patch, _Side(old_text, old, new), _Side(new_text, new, old))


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


class _Side:
    """One version of a file, and the definition that each of its lines counts towards."""

    def __init__(self, text: str, parsed: ParsedFile, other: ParsedFile) -> None:
        self._text, self.definitions = text, parsed.definitions
        self.other_names = {found.qualified for found in other.definitions}

    def owners(self, numbers: Iterable[int]) -> Iterable[tuple[int, Definition | None, bool]]:
        """Each line with its definition, and whether it is blank. What is new as a whole takes its members' lines."""
        lines = split_lines(self._text)
        owner: dict[int, Definition] = {}
        for found in sorted(self.definitions, key=lambda found: found.first_line - found.last_line):
            outer = owner.get(found.first_line)
            if outer is None or outer.qualified in self.other_names:
                owner.update(dict.fromkeys(range(found.first_line, found.last_line + 1), found))
        return [(line, owner.get(line), line <= len(lines) and not lines[line - 1].strip()) for line in numbers]


def _by_symbol(patch: FilePatch, old: _Side, new: _Side) -> list[SymbolChange]:
    edits = list(patch.edits())
    lines_now = {found.qualified: found.line for found in reversed(new.definitions)}
    changes: dict[str | None, SymbolChange] = {}
    substantial: set[str | None] = set()
    sides: Sequence[tuple[_Side, dict[int, int]]] = (
        (new, {line: line for edit in edits for line in edit.new}),
        (old, {line: edit.new.start for edit in edits for line in edit.old}),
    )
    for side, places in sides:
        for line, owner, blank in side.owners(places):
            name = owner.qualified if owner else None
            status = "modified" if name is None or name in side.other_names else "added" if side is new else "removed"
            change = changes.get(name) or SymbolChange(name, status, lines_now.get(name) if name else places[line])
            changes[name] = replace(change, added=change.added + (side is new), removed=change.removed + (side is old))
            if not blank:
                substantial.add(name)
    # The blank lines around a new definition are no change to what holds it.
    kept = [change for name, change in changes.items() if name in substantial or not substantial]
    return sorted(kept, key=lambda change: (change.line is None, change.line or 0))
