"""The commits that changed a definition's text, and no others.

`git log -L` follows line numbers, so it strays into a neighbour that one hunk shares, and loses a definition that moves
within its file. Here each version of the file is compared with its parents' by name.
"""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher, unified_diff
from typing import NamedTuple

from grepmux.api import Commit, Definition, HistoryRequest, ParsedFile, decode, split_lines
from grepmux.kit.git import Git
from grepmux.repos.git.blobs import read_blobs
from grepmux.repos.git.log import Change, FileWalk, is_wanted

Parse = Callable[[str, str], Awaitable[ParsedFile]]

_BATCH = 8
_LONGEST_ABSENCE = 200
"""After this many versions of the file without the definition, older ones are not looked at."""
_RENAME_LIKENESS = 0.6
_REMEMBERED = 4


class _Body(NamedTuple):
    """A definition in one version. Overloads give several."""

    line: int
    lines: tuple[str, ...]


class _Landmark(NamedTuple):
    """Definitions with the text around them. Where that text is intact so are they, and no parse is needed."""

    text: str
    line: int
    bodies: tuple[_Body, ...]


class SymbolLog:
    def __init__(self, git: Git, parse: Parse, request: HistoryRequest, qualified: str) -> None:
        self._git, self._parse, self._request = git, parse, request
        self._names = [qualified]
        """The oldest name first."""
        self._found: dict[str | None, tuple[_Body, ...]] = {None: ()}
        self._landmarks: list[_Landmark] = []
        self.existed = False
        """Whether any version that was looked at has the definition."""
        self.uncommitted = False
        """Whether the working tree's definition differs from the last commit's."""

    async def compare_working_tree(self, text: str, committed: str) -> None:
        """Call it before `commits`, so that an uncommitted rename is followed too."""
        now = await self._locate(text)
        before = await self._locate(committed) or await self._under_old_name(now, text, committed)
        self.uncommitted = _text_of(now) != _text_of(before)

    async def commits(self, start: str) -> list[Commit]:
        request = self._request
        walk = FileWalk(self._git, start, request.path, request.since, merges=True)
        commits: list[Commit] = []
        absence = 0
        while not walk.finished:
            steps = await walk.more()
            for first in range(0, len(steps), _BATCH):
                batch = steps[first : first + _BATCH]
                ids = list({blob: 0 for _, change in batch for blob in (change.blob, *change.old_blobs) if blob})
                contents = dict(zip(ids, await read_blobs(self._git, ids), strict=True))
                for commit, change in batch:
                    after, befores = await self._versions(change, contents)
                    absence = 0 if after or any(befores) else absence + 1
                    changed = all(_text_of(before) != _text_of(after) for before in befores)
                    if changed and is_wanted(commit, request):
                        diff = "\n".join(_diff(befores[0], after)) if request.diff else ""
                        commits.append(replace(commit, files=(change.path,), diff=diff))
                    if len(commits) == request.limit or absence == _LONGEST_ABSENCE:
                        return commits
        return commits

    async def _versions(
        self, change: Change, contents: dict[str, bytes]
    ) -> tuple[tuple[_Body, ...], list[tuple[_Body, ...]]]:
        for blob in (change.blob, *change.old_blobs):
            if blob is not None and blob not in self._found:
                self._found[blob] = await self._locate(decode(contents[blob]))
        after, old = self._found[change.blob], change.old_blobs[0]
        if change.blob and old and not any(self._found[blob] for blob in change.old_blobs):
            self._found[old] = await self._under_old_name(after, decode(contents[change.blob]), decode(contents[old]))
        return after, [self._found[blob] for blob in change.old_blobs]

    async def _locate(self, text: str) -> tuple[_Body, ...]:
        whole = _framed(split_lines(text))
        for landmark in self._landmarks:
            if whole.count(landmark.text) == 1:
                shift = whole.count("\n", 0, whole.index(landmark.text)) - landmark.line
                return tuple(body._replace(line=body.line + shift) for body in landmark.bodies)
        if not any(name.rpartition(".")[2] in text for name in self._names):
            return ()
        definitions = (await self._parse(self._request.path, text)).definitions
        for name in self._names:
            if named := [found for found in definitions if found.qualified == name]:
                return self._remember(text, named)
        return ()

    def _remember(self, text: str, definitions: Sequence[Definition]) -> tuple[_Body, ...]:
        self.existed = True
        lines = split_lines(text)
        bodies = tuple(
            _Body(found.first_line, tuple(lines[found.first_line - 1 : found.last_line])) for found in definitions
        )
        # Two lines of code on each side: one alone may be a comment or a decorator that hides a longer body.
        rows = ["\0", *lines, "\0"]
        top, bottom = definitions[0].first_line, max(found.last_line for found in definitions)
        above = [row for row in range(top - 1, -1, -1) if _is_code(rows[row])][:2]
        below = [row for row in range(bottom + 1, len(rows)) if _is_code(rows[row])][:2]
        around = "\n" + "\n".join(rows[above[-1] : (below or [bottom])[-1] + 1]) + "\n"
        if _framed(lines).count(around) == 1:
            self._landmarks = [_Landmark(around, above[-1], bodies), *self._landmarks[: _REMEMBERED - 1]]
        return bodies

    async def _under_old_name(self, bodies: tuple[_Body, ...], text: str, old_text: str) -> tuple[_Body, ...]:
        """The definition that vanished as this one appeared, if it is much like it."""
        if not bodies:
            return ()
        current = (await self._parse(self._request.path, text)).definitions
        names, lines = {found.qualified for found in current}, split_lines(old_text)
        ours = next((found for found in current if found.first_line == bodies[0].line), None)
        old = (await self._parse(self._request.path, old_text)).definitions
        vanished = [found for found in old if found.qualified not in names]
        mine = _substance(bodies[0].lines, ours.name if ours else "")
        scored = [
            (SequenceMatcher(None, mine, _substance(lines[one.first_line - 1 : one.last_line], one.name)).ratio(), one)
            for one in vanished
        ]
        likeness, best = max(scored, key=lambda pair: pair[0], default=(0.0, None))
        if best is None or likeness < _RENAME_LIKENESS:
            return ()
        self._names.insert(0, best.qualified)
        return self._remember(old_text, [found for found in old if found.qualified == best.qualified])


def _framed(lines: Sequence[str]) -> str:
    """With a line for each end of the file, so that a landmark can include one."""
    return "\n".join(["", "\0", *lines, "\0", ""])


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("#", "//", "--", "/*", "*"))


def _substance(lines: Sequence[str], name: str) -> list[str]:
    """The lines that say something, without the name. Brackets alone would make any two functions alike."""
    return [re.sub(rf"\b{re.escape(name)}\b", "", line).strip() for line in lines if re.search(r"\w", line)]


def _text_of(bodies: Sequence[_Body]) -> list[str]:
    return [line for body in bodies for line in body.lines]


def _diff(before: Sequence[_Body], after: Sequence[_Body]) -> Iterator[str]:
    """Hunks that are numbered as the file's lines are."""
    numbers = [[body.line + row for body in side for row in range(len(body.lines))] for side in (before, after)]
    for line in list(unified_diff(_text_of(before), _text_of(after), lineterm=""))[2:]:
        if header := re.fullmatch(r"@@ -(\d+)(\S*) \+(\d+)(\S*) @@", line):
            old, new = (
                side[int(start) - 1] if side else 0 for side, start in zip(numbers, header.group(1, 3), strict=True)
            )
            yield f"@@ -{old}{header[2]} +{new}{header[4]} @@"
        else:
            yield line
