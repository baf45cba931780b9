"""The `path` argument: one meaning for every backend.

A plain entry is a folder or file from the repository's top; a plain name with no `/` also matches a file of that name
anywhere. Globs and `!` exclusions follow gitignore: with no `/` they match at any depth, and a match on a folder
covers all below it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from typing import Self

from grepmux.api.errors import BadInput

_MAX_PATTERNS = 256
_MAX_LENGTH = 4096
_WILDCARDS = frozenset("*?[")


class _Glob:
    """One brace-free pattern. It is matched segment by segment, so no pattern can take exponential time."""

    def __init__(self, text: str, *, excludes: bool) -> None:
        self.text = text
        self._plain = text.strip("/")
        self._folder_only = text.endswith("/")
        self._wild = not _WILDCARDS.isdisjoint(text)
        self.anywhere = "/" not in text.rstrip("/") and (self._wild or excludes)
        self.bare_name = "/" not in text
        parts = (["**"] if self.anywhere else []) + self._plain.split("/")
        self._segments = [None if part == "**" else _segment(part) for part in parts]

    @property
    def prefix(self) -> str:
        """The leading segments that hold no wildcard."""
        fixed: list[str] = []
        for part in [] if self.anywhere else self._plain.split("/"):
            if not _WILDCARDS.isdisjoint(part):
                break
            fixed.append(part)
        return "/".join(fixed)

    def matches(self, path: str) -> bool:
        if path.startswith(self._plain) and path[len(self._plain) : len(self._plain) + 1] in ("", "/"):
            return True
        if not self._wild and not self.anywhere:
            return self.bare_name and path.rpartition("/")[2] == self._plain
        parts = path.split("/")
        depths = depths_matched(self._segments, parts)
        return bool(depths) and (not self._folder_only or min(depths) < len(parts))


def depths_matched(segments: Sequence[re.Pattern[str] | None], parts: Sequence[str]) -> set[int]:
    """The numbers of a path's leading parts that a glob's segments match. None stands for `**`."""
    depths = {0}
    for position, segment in enumerate(segments, 1):
        if segment is None:
            depths = set(range(min(depths) + (position == len(segments)), len(parts) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(parts) and segment.match(parts[depth])}
        if not depths:
            break
    return depths


@dataclass(frozen=True)
class PathFilter:
    """Which files of a repository a call is about. An empty filter keeps all, and is false."""

    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    _globs: tuple[list[_Glob], list[_Glob]] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        included = [_Glob(text, excludes=False) for text in self.includes]
        object.__setattr__(self, "_globs", (included, [_Glob(text, excludes=True) for text in self.excludes]))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a comma list of folders and globs. Braces are expanded, and `\\` counts as `/`."""
        includes: list[str] = []
        excludes: list[str] = []
        everything = False
        for entry in cls.entries(text):
            for pattern in _expand_braces(entry.removeprefix("!").strip().replace("\\", "/")):
                if ".." in pattern.split("/"):
                    raise BadInput(f"The path '{entry}' leaves the repository. Give it from the repository's top.")
                clean = re.sub(r"/+", "/", re.sub(r"(?:^|(?<=/))\.(?:/|$)", "/", pattern))
                if clean.strip("/"):
                    (excludes if entry.startswith("!") else includes).append(clean)
                elif not entry.startswith("!"):
                    everything = True
            if len(includes) + len(excludes) > _MAX_PATTERNS:
                raise BadInput(f"path holds more than {_MAX_PATTERNS} patterns. Use wider globs.")
        return cls(() if everything else tuple(includes), tuple(excludes))

    @staticmethod
    def entries(text: str) -> list[str]:
        """`text` split at the commas that stand outside braces."""
        if len(text) > _MAX_LENGTH:
            raise BadInput(f"path is {len(text):,} characters long; the limit is {_MAX_LENGTH:,}. Use wider globs.")
        return [entry.strip() for entry in _split_outside_braces(text) if entry.strip()]

    def __bool__(self) -> bool:
        return bool(self.includes or self.excludes)

    def __str__(self) -> str:
        return ",".join([*self.includes, *("!" + text for text in self.excludes)])

    def matches(self, path: str) -> bool:
        """Whether the file at `path`, relative to its repository and with `/`, is kept."""
        included, excluded = self._globs
        if included and not any(glob.matches(path) for glob in included):
            return False
        return not any(glob.matches(path) for glob in excluded)

    @property
    def prefixes(self) -> tuple[str, ...]:
        """Files or folders from the top that hold every kept file; empty when one could lie anywhere."""
        included = self._globs[0]
        if any(glob.bare_name or not glob.prefix for glob in included):
            return ()
        return tuple(sorted({glob.prefix for glob in included}))


def _segment(part: str) -> re.Pattern[str]:
    """Brackets match as a class and as themselves: `app/[id]` is a folder in many web projects."""
    as_class, as_text = translate(part.replace("[^", "[!")), translate(part.replace("[", "[[]"))
    return re.compile(as_class if as_class == as_text else f"{as_class}|{as_text}")


def _split_outside_braces(text: str) -> list[str]:
    pieces, start, depth = [], 0, 0
    for position, char in enumerate(text):
        if char == "{":
            depth += 1
        elif char == "}":
            depth = max(0, depth - 1)
        elif char == "," and not depth:
            pieces.append(text[start:position])
            start = position + 1
    return [*pieces, text[start:]]


def _expand_braces(pattern: str) -> list[str]:
    pending, done = [pattern], []
    while pending:
        text = pending.pop()
        if group := re.search(r"\{([^{},]*,[^{}]*)\}", text):
            before, after = text[: group.start()], text[group.end() :]
            pending += [before + choice.strip() + after for choice in group[1].split(",")[::-1]]
        else:
            done.append(text)
        if len(pending) + len(done) > 4 * _MAX_PATTERNS:
            raise BadInput(f"The braces in '{pattern[:80]}' give more than {_MAX_PATTERNS} patterns. Use wider globs.")
    return list(dict.fromkeys(done))
