"""Finds the definitions that a syntax error hides.

Tree-sitter's own recovery can swallow the rest of a file after one unclosed bracket. Indentation still shows the
structure, so each damaged block is parsed alone, between the first and last rows of the blocks around it.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import tree_sitter

from grepmux.index.parsing.budget import Budget
from grepmux.index.parsing.layout import Layout
from grepmux.index.parsing.marks import Marks
from grepmux.index.parsing.source import SourceText

_DEEPEST = 4
_HEADER_BYTES = 2000
_REPARSED_TIMES = 8
"""Recovery stops once it has parsed this many times the size of the file."""

_UP_TO_NAME = re.compile(rb"(?:\s*@[^\n]*\n)*\s*[\w$ \t*&]*[\w$]")
_QUOTED = re.compile("string|comment|heredoc|quoted")


class Recovery:
    """Amends the marks of one damaged tree."""

    def __init__(
        self,
        parser: tree_sitter.Parser,
        mark: Callable[[tree_sitter.Node], Marks],
        budget: Budget,
        source: SourceText,
        code: bytes,
        root: tree_sitter.Node,
    ) -> None:
        self._parser = parser
        self._mark = mark
        self._budget = budget
        self._starts = [min(start, len(code)) for start in source.line_starts]
        self._code = code
        self._root = root
        self._layout = Layout(source.data, code, self._is_quoted)
        self._bytes_left = _REPARSED_TIMES * len(code) + 10_000

    def amend(self, marks: Marks) -> None:
        """Add what the blocks yield, and mend the spans that an error has moved."""
        # PHP is text until its opening tag.
        opening = [range(1)] if self._code.startswith(b"<?") else []
        self._visit(marks, self._layout.rows[len(opening) :], opening, [], trusted=True)

    def _visit(self, marks: Marks, rows: range, heads: list[range], tails: list[range], trusted: bool) -> None:
        """`trusted` is false under a header that did not parse: even clean nodes may be misread there."""
        for block in self._layout.blocks(rows):
            start, end = self._starts[block.start], self._starts[block.stop]
            if self._bytes_left < 0:
                return
            if trusted and self._is_sound(start, end):
                continue
            head, body, tail = self._layout.split(block)
            if self._take(marks, [*heads, block, *tails], start, end, even_damaged=not body) or not body:
                continue
            head_end, outline = self._starts[head.stop], [*heads, head, tail, *tails]
            if not (is_readable := self._take(marks, outline, start, head_end)):
                self._simplify(marks, outline, start, head_end)
            self._stretch(marks, start, head_end, end)
            if len(tails) < _DEEPEST and not self._holds_no_definitions(marks, start, head_end):
                self._visit(marks, body, [*heads, head], [tail, *tails], trusted and is_readable)

    def _is_sound(self, start: int, end: int) -> bool:
        """Whether the first parse made whole, clean nodes of these bytes."""
        text, last = self._code[start:end], end
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        around = self._root.descendant_for_byte_range(start, end)
        if around is None or _is_in_error(around):
            return False
        if around.start_byte == start and around.end_byte <= last and not around.has_error:
            return True
        node = around.first_child_for_byte(start)
        if node is None or node.start_byte != start:
            return False
        while node is not None and node.start_byte < end:
            # A block that lacks its closing line takes in the next ones, with no error until the file ends.
            if node.has_error or node.is_error or node.end_byte > last:
                return False
            node = node.next_sibling
        return True

    def _take(self, marks: Marks, pieces: Sequence[range], start: int, end: int, even_damaged: bool = True) -> bool:
        """Parse these rows alone and keep what lies between the two offsets. True when they hold no error."""
        ranges = [self._range(rows) for rows in pieces if rows]
        self._bytes_left -= sum(piece.end_byte - piece.start_byte for piece in ranges)
        self._parser.included_ranges = ranges
        root = self._budget.parse(self._parser, self._code)
        is_clean = not root.has_error
        if not (is_clean or even_damaged):
            return False
        more = self._mark(root)
        if is_clean:
            for stale in (marks.candidates, marks.scopes, marks.stretches["local"]):
                _forget(stale, start, end)
        for held, offered in ((marks.candidates, more.candidates), (marks.scopes, more.scopes)):
            for at, found in offered.items():
                if start <= at < end and at not in held:
                    found.end = min(found.end, end)
                    held[at] = found
        if is_clean:
            marks.references.update(item for item in more.references.items() if start <= item[0] < end)
            for role, stretches in more.stretches.items():
                marks.stretches[role].update((at, min(to, end)) for at, to in stretches.items() if start <= at < end)
        return is_clean

    def _simplify(self, marks: Marks, outline: Sequence[range], start: int, end: int) -> None:
        """Rewrite a header that does not parse as its name alone: `def f(a, b:` as `def f():`."""
        original, head = self._code, self._code[start:end].rstrip()
        named = _UP_TO_NAME.match(head[:_HEADER_BYTES])
        if named is None or head[-1:] not in (b"{", b":"):
            return
        for parameters in (b"()", b""):
            simple = (named[0] + parameters).ljust(len(head) - 1) + head[-1:]
            if len(simple) == len(head):
                self._code = original[:start] + simple + original[start + len(head) :]
                if self._take(marks, outline, start, end):
                    return
        self._code = original

    def _stretch(self, marks: Marks, start: int, head_end: int, end: int) -> None:
        """End what a damaged block's header opens where the block ends, however the parser read it."""
        end = start + len(self._code[start:end].rstrip())
        head_end = start + len(self._code[start:head_end].rstrip())
        for at in range(start, min(head_end, start + _HEADER_BYTES)):
            for found in (marks.candidates.get(at), marks.scopes.get(at)):
                if found and found.end >= head_end:
                    found.start, found.end = max(found.start, start), end
            for stretches in (marks.stretches["local"], marks.stretches["wrapper"]):
                if stretches.get(at, 0) >= head_end:
                    stretches[at] = end

    def _holds_no_definitions(self, marks: Marks, start: int, head_end: int) -> bool:
        """Whether a header opens a function in a language whose functions do not nest."""
        named = (marks.candidates.get(at) for at in range(start, min(head_end, start + _HEADER_BYTES)))
        return any(found and "top" in found.settings for found in named)

    def _range(self, rows: range) -> tree_sitter.Range:
        return tree_sitter.Range((rows.start, 0), (rows.stop, 0), self._starts[rows.start], self._starts[rows.stop])

    def _is_quoted(self, row: int) -> bool:
        start = self._starts[row] + self._layout.indents[row]
        node = self._root.named_descendant_for_byte_range(start, start + 1)
        if node is None or node.start_byte >= self._starts[row] or node.has_error or not _QUOTED.search(node.type):
            return False
        # After an error the parser may read code as a string's content, up to the next quote that it meets.
        quote = self._code[max(0, node.start_byte - 2) : node.start_byte]
        is_doubtful = (node.parent and node.parent.is_error) or (quote.endswith(b'"') and quote != b'""')
        return not (node.type.endswith("content") and is_doubtful)


def _is_in_error(node: tree_sitter.Node | None) -> bool:
    while node is not None and not node.is_error:
        node = node.parent
    return node is not None


def _forget(by_offset: dict[int, Any], start: int, end: int) -> None:
    offsets = range(start, end)
    for at in [at for at in by_offset if at in offsets] if len(by_offset) < len(offsets) else offsets:
        by_offset.pop(at, None)
