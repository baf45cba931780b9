"""The lines on which a commit added or removed a text, with the definitions around them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grepmux.api import is_binary
from grepmux.kit.git import DIFF_OPTIONS, Git
from grepmux.repos.git.blobs import read_small_blobs
from grepmux.repos.git.changes import version_of
from grepmux.repos.git.definitions import Version
from grepmux.repos.git.log import Change
from grepmux.repos.git.patches import FilePatch, parse_patches
from grepmux.repos.git.symbol_log import Parse

_MAX_BYTES = 2 << 20


class Occurrence(NamedTuple):
    added: bool
    line: int
    """In the commit's version of the file if it was added, else in its parent's."""
    text: str
    symbol: str | None


async def occurrences(
    git: Git, parse: Parse, code: str, commit: str, change: Change
) -> tuple[FilePatch | None, list[Occurrence]]:
    """With the file's patch. A binary or huge file has neither."""
    blobs = [change.old_blobs[0], change.blob]
    contents = iter(await read_small_blobs(git, list(filter(None, blobs)), _MAX_BYTES))
    old, new = (next(contents) if blob else b"" for blob in blobs)
    if old is None or new is None or is_binary(old) or is_binary(new):
        return None, []
    # --text, since .gitattributes may turn a text file's diff off.
    options = ("-r", "--root", "--patch", "--text", *DIFF_OPTIONS)
    output = await git.output("diff-tree", *options, commit, "--", change.path, change.old_path)
    patch = next((patch for patch in parse_patches(output) if patch.path == change.path), None)
    edits = list(patch.edits()) if patch else []
    before, after = await version_of(parse, change.old_path, old), await version_of(parse, change.path, new)
    found = [
        *_touched(code, before, [edit.old for edit in edits], added=False),
        *_touched(code, after, [edit.new for edit in edits], added=True),
    ]
    return patch, found


def _touched(code: str, version: Version, edited: Sequence[range], *, added: bool) -> Iterator[Occurrence]:
    """The edited lines of each occurrence."""
    text, lines = "\n".join([*version.lines, ""]), {line for run in edited for line in run}
    gaps = {run.start for run in edited if not run}
    line, counted, height = 1, 0, code.removesuffix("\n").count("\n")
    for match in re.finditer(re.escape(code), text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        own = range(line, line + height + 1)
        # A text of several lines also comes or goes when a line between them does.
        for number in [n for n in own if n in lines] or ([line] if gaps.intersection(own[1:]) else []):
            lines.discard(number)
            yield Occurrence(added, number, version.lines[number - 1], version.owner(number))
