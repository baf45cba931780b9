"""Finds the definitions that a syntax error hides.

Tree-sitter's own recovery can swallow the rest of a file after one unclosed bracket. Indentation still shows the
structure, so each damaged stretch is cut into its indented blocks, and each is parsed alone, between the first and
last lines of the blocks around it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import tree_sitter

from grepmux.index.parsing.marks import Marker, Marks
from grepmux.index.parsing.source import SourceText

_Rows: TypeAlias = range

_DEEPEST = 4
_HEADER_ROWS = 40
_REPARSED_TIMES = 6
"""Recovery stops once it has parsed this many times the size of the file."""

_ASIDE = re.compile(rb"#(?!\[)|//|/?\*|--|\w+:$")
_CLOSER = re.compile(rb"[)\]}]|(?:end|fi|done|esac)\b")
_CONTINUATION = re.compile(rb"[{.:>]|(?:else|elif|elsif|except|finally|catch|rescue|ensure|where)\b")
_LEADS_ON = re.compile(rb"@|#?\[|template\b|[\w\s*&:<>]+[\w*&>]$")
_OPAQUE = re.compile("string|comment|heredoc|quoted")


class Recovery:
    def __init__(
        self, syntax: tree_sitter.Language, marker: Marker, source: SourceText, code: bytes, root: tree_sitter.Node
    ) -> None:
        self._parser = tree_sitter.Parser(syntax)
        self._marker = marker
        self._starts = [min(start, len(code)) for start in source.line_starts]
        self._code = code
        self._root = root
        lines = code.split(b"\n")
        self._texts = [line.strip() for line in lines]
        self._indents = [len(line) - len(line.lstrip()) for line in lines]
        self._budget = _REPARSED_TIMES * len(code) + 10_000

    def amend(self, marks: Marks) -> None:
        """Add to `marks` what the blocks yield, and mend the spans that an error has moved."""
        # PHP is text until its opening tag.
        opening = [range(1)] if self._code.startswith(b"<?") else []
        self._visit(marks, range(len(opening), len(self._texts)), opening, [], 0)

    def _visit(self, marks: Marks, rows: _Rows, heads: list[_Rows], tails: list[_Rows], depth: int) -> None:
        for block in self._blocks(rows):
            start, end = self._starts[block.start], self._starts[block.stop]
            if self._budget < 0:
                return
            if not depth and self._is_sound(start, end):
                continue
            if self._take(marks, [*heads, block, *tails], start, end):
                continue
            head, body, tail = self._split(block)
            if not body:
                continue
            head_end = self._starts[head.stop]
            self._take(marks, [*heads, head, tail, *tails], start, head_end)
            self._stretch(marks, start, head_end, end)
            if depth < _DEEPEST:
                self._visit(marks, body, [*heads, head], [tail, *tails], depth + 1)

    def _is_sound(self, start: int, end: int) -> bool:
        """Whether the first parse made clean top-level nodes of these bytes."""
        node = None if self._root.is_error else self._root.first_child_for_byte(start)
        if node is None or node.start_byte < start:
            return False
        while node is not None and node.start_byte < end:
            if node.has_error or node.is_error:
                return False
            node = node.next_sibling
        return True

    def _take(self, marks: Marks, pieces: Sequence[_Rows], start: int, end: int) -> bool:
        """Parse these rows alone and keep what lies between the two offsets. True when they hold no error."""
        ranges = [self._range(rows) for rows in pieces if rows]
        self._budget -= sum(piece.end_byte - piece.start_byte for piece in ranges)
        self._parser.included_ranges = ranges
        root = self._parser.parse(self._code).root_node
        more, is_clean = self._marker.mark(root, self._code), not root.has_error
        for held, offered in ((marks.candidates, more.candidates), (marks.scopes, more.scopes)):
            for at, found in offered.items():
                if start <= at < end and (at not in held or (is_clean and found.start >= start)):
                    found.end = min(found.end, end)
                    held[at] = found
        if is_clean:
            marks.references.update(item for item in more.references.items() if start <= item[0] < end)
            for role, stretches in more.stretches.items():
                marks.stretches[role].update((at, min(to, end)) for at, to in stretches.items() if start <= at < end)
        return is_clean

    def _range(self, rows: _Rows) -> tree_sitter.Range:
        return tree_sitter.Range((rows.start, 0), (rows.stop, 0), self._starts[rows.start], self._starts[rows.stop])

    def _stretch(self, marks: Marks, start: int, head_end: int, end: int) -> None:
        """End what a damaged block's first lines open where the block ends, however the parser read it."""
        end = start + len(self._code[start:end].rstrip())
        last_code = start + len(self._code[start:head_end].rstrip())
        for at in range(start, min(head_end, start + 2000)):
            for found in (marks.candidates.get(at), marks.scopes.get(at)):
                if found and found.end >= last_code:
                    found.start, found.end = max(found.start, start), end
            if marks.stretches["local"].get(at, 0) >= last_code:
                marks.stretches["local"][at] = end

    def _blocks(self, rows: _Rows) -> Iterator[_Rows]:
        """Cut before each line that starts a statement at the least indentation so far."""
        cuts: list[int] = []
        base, previous = 1 << 30, None
        for row in rows:
            text = self._texts[row]
            if not text or _ASIDE.match(text):
                continue
            if self._indents[row] <= base and not self._is_quoted(row):
                base = self._indents[row]
                if previous is None or not (self._continues(previous, base) or _is_tail(text)):
                    cuts.append(row)
            previous = row
        for first, after in pairwise([*cuts, rows.stop]):
            while after > first + 1 and (not self._texts[after - 1] or _ASIDE.match(self._texts[after - 1])):
                if self._is_quoted(after - 1):
                    break
                after -= 1
            yield range(first, after)

    def _continues(self, previous: int, base: int) -> bool:
        """Whether a row is the first part of a header: a decorator, or a C return type on a line of its own."""
        text = self._texts[previous][:200]
        if self._indents[previous] != base or not self._texts[previous + 1] or _CLOSER.match(text):
            return False
        return bool(_LEADS_ON.match(text))

    def _is_quoted(self, row: int) -> bool:
        start = self._starts[row] + self._indents[row]
        node = self._root.named_descendant_for_byte_range(start, start + 1)
        return bool(node and node.start_byte < self._starts[row] and not node.has_error and _OPAQUE.search(node.type))

    def _split(self, block: _Rows) -> tuple[_Rows, _Rows, _Rows]:
        """A block's header, its indented body and its closing line."""
        base = self._indents[block.start]
        is_closed = len(block) > 1 and self._indents[block[-1]] <= base and _CLOSER.match(self._texts[block[-1]])
        stop = block.stop - 1 if is_closed else block.stop
        body, brackets, is_open = None, 0, False
        for row in range(block.start, min(stop, block.start + _HEADER_ROWS)):
            text = self._texts[row]
            if not text or (self._indents[row] > base and brackets <= 0 and not _is_tail(text)):
                if body is not None and brackets <= 0:
                    break
                continue
            brackets += text.count(b"(") - text.count(b")")
            is_open = text.endswith(b"{")
            if body is None or brackets <= 0 or is_open:
                body = row + 1
            if is_open or (brackets <= 0 and text.endswith(b":")):
                break
        body = body or stop
        return range(block.start, body), range(body, stop), range(stop, block.stop)


def _is_tail(text: bytes) -> bool:
    return bool(_CLOSER.match(text) or _CONTINUATION.match(text))
