"""Maps the frames of a trace from another machine onto the files and definitions of a repository."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from grepmux.api import Definition, ParsedFile, category_of, is_installed
from grepmux.query.frames import Frame

_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|node_modules)/((?:@[^/]+/)?[^/]+?)(?:\.py$|/(.*))")
_FOREIGN = re.compile(
    r"/lib(?:64)?/(?:python|ruby)[\d./]|/Lib/|^/rustc/|/go[\d.-]*/src/|/pkg/mod/|/\.cargo/|/gems/|^/usr/include/"
)


class FilesByName:
    """A repository's files, found by the ends of their paths."""

    def __init__(self, paths: Iterable[str], frames: Sequence[Frame]) -> None:
        self._by_name: dict[str, list[str]] = {frame.path.rpartition("/")[2]: [] for frame in frames}
        for path in paths:
            if (namesakes := self._by_name.get(path.rpartition("/")[2])) is not None and not is_installed(path):
                namesakes.append(path)

    def for_frame(self, frame: Frame) -> tuple[list[str], bool]:
        """The files that share the longest ending with the frame's path, and whether that is proof enough."""
        installed = _INSTALLED.match(f"/{frame.path}")
        path = frame.path[installed.start(1) - 1 :] if installed else frame.path
        parts = [part for part in path.split("/") if part not in ("", ".", "..")]
        shared = {
            own: _shared_ending(parts, own.split("/")) for own in self._by_name.get(frame.path.rpartition("/")[2], ())
        }
        longest = max(shared.values(), default=0)
        best = [own for own, length in shared.items() if length == longest]
        # A library's frame is of this repository only if the repository is that library.
        if (installed and longest < len(parts)) or (not installed and _FOREIGN.search(path) and longest < 2):
            return [], False
        whole = [own for own in best if own.count("/") + 1 == longest]
        ordered = sorted(whole or best, key=lambda own: (category_of(own), own.count("/"), own))
        return ordered, longest >= 2 or longest == len(parts) or bool(whole)


def dependency_target(frame: Frame) -> str | None:
    """The `read` target of a frame in an installed package."""
    if not (installed := _INSTALLED.match(f"/{frame.path}")):
        return None
    return f"dep:{installed[1]}:{installed[2] or installed[1] + '.py'}" + (f":{frame.line}" if frame.line else "")


def place_in(frame: Frame, parsed: ParsedFile, lines: Sequence[str]) -> tuple[int, Definition | None, bool]:
    """The frame's line in this version of its file, the definition around it, and whether that has the frame's name.

    If the line numbers are of another version, the function's name decides, and then the line that the trace quotes.
    """
    line = min(frame.line or 1, max(1, len(lines)))
    namesakes = [one for one in parsed.definitions if frame.names and one.name == frame.names[-1]]
    meant = max(
        namesakes,
        key=lambda one: (
            _shared_ending(frame.names, one.qualified.split(".")),
            bool(_quoted_lines(frame, lines, one)),
            one.first_line <= line <= one.last_line,
            -abs(one.line - line),
        ),
        default=None,
    )
    if quoted := _quoted_lines(frame, lines, meant):
        line = min(quoted, key=lambda number: abs(number - line))
    elif meant is not None and not meant.first_line <= line <= meant.last_line:
        line = meant.line
    return line, meant or parsed.enclosing(line), meant is not None


def _quoted_lines(frame: Frame, lines: Sequence[str], within: Definition | None) -> list[int]:
    first, last = (within.first_line, within.last_line) if within else (1, len(lines))
    return [n for n, text in enumerate(lines[first - 1 : last], first) if frame.code and text.strip() == frame.code]


def _shared_ending(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one[::-1], other[::-1], strict=False)))
