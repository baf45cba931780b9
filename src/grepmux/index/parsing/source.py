"""A file's text as UTF-8, which is what tree-sitter's offsets count."""

from bisect import bisect_right
from itertools import accumulate


class SourceText:
    def __init__(self, text: str) -> None:
        self.data = text.encode("utf-8", "replace")
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.data.split(b"\n"))]
        """Ends with one more entry, a byte past the end."""

    def line(self, offset: int) -> int:
        """The line of a byte, from 1."""
        return bisect_right(self.line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column of a byte, from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def text(self, start: int, end: int) -> str:
        return self.data[start:end].decode("utf-8", "ignore")
