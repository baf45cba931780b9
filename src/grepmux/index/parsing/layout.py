"""A file's structure as its indentation shows it, whatever the language and however broken the code."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

_HEADER_ROWS = 40
_ASIDE = re.compile(rb"#(?!\[)|//|/?\*|--|(?!try:|else:|except:|finally:)\w+:$")
"""Directives, comments and labels, whose indentation means nothing."""
_CLOSER = re.compile(rb"[)\]}]|(?:end|fi|done|esac)\b")
_CONTINUATION = re.compile(
    rb"[{.:>]|(?:else|elif|elsif|except|finally|catch|rescue|ensure|where)\b|(?:[@\w]+ )+constructor\b"
)
_STRING = re.compile(
    rb"""(["'])\1\1(?:\\.|(?!\1\1\1)[^\\])*+\1\1\1|(["'])(?:\\.|(?!\2)[^\\\n])*+\2|(?:# |//)[^\n]*""", re.DOTALL
)
_LEADS_ON = re.compile(rb"@|#?\[|template\b|[\w\s*&:<>]+[\w*&>]$")


class Layout:
    """Rows count from 0. `is_quoted` tells whether a row starts within a string or a comment."""

    def __init__(self, original: bytes, code: bytes, is_quoted: Callable[[int], bool]) -> None:
        # A macro that was blanked out of `code` must not pass for indentation.
        self.indents = [len(line) - len(line.lstrip()) for line in original.split(b"\n")]
        self.rows = range(len(self.indents))
        self._texts = [line.strip() for line in code.split(b"\n")]
        self._is_quoted_in_tree = is_quoted
        self._in_long_strings = set(_long_string_rows(code))

    def blocks(self, rows: range) -> Iterator[range]:
        """Cut before each row that starts a statement at the least indentation so far."""
        cuts: list[int] = []
        base, previous = 1 << 30, None
        for row in rows:
            if self._is_aside(row):
                continue
            if self.indents[row] <= base and not self._is_quoted(row):
                if previous is None or not (self._leads_on(previous, base) or self._is_tail(row, base)):
                    cuts.append(row)
                base = self.indents[row]
            previous = row
        for first, after in pairwise([*cuts, rows.stop]):
            while after > first + 1 and self._is_aside(after - 1) and not self._is_quoted(after - 1):
                after -= 1
            yield range(first, after)

    def split(self, block: range) -> tuple[range, range, range]:
        """A block's header, its indented body and its closing row."""
        base = self.indents[block.start]
        is_closed = len(block) > 1 and self.indents[block[-1]] <= base and _CLOSER.match(self._texts[block[-1]])
        stop = block.stop - 1 if is_closed else block.stop
        body, brackets = block.start + 1, 0
        for row in range(block.start, min(stop, block.start + _HEADER_ROWS)):
            text, is_inner = self._texts[row], self.indents[row] > base
            if not text:
                continue
            if is_inner and brackets <= 0 and not _CONTINUATION.match(text):
                break
            brackets += text.count(b"(") - text.count(b")")
            opens = text.endswith((b"{", b":")) and (brackets <= 0 or not is_inner)
            if brackets <= 0 or opens:
                body = row + 1
            if opens:
                break
        return range(block.start, body), range(body, stop), range(stop, block.stop)

    def _is_quoted(self, row: int) -> bool:
        return row in self._in_long_strings or self._is_quoted_in_tree(row)

    def _is_aside(self, row: int) -> bool:
        return not self._texts[row] or bool(_ASIDE.match(self._texts[row]))

    def _is_tail(self, row: int, base: int) -> bool:
        text = self._texts[row][:200]
        return bool(_CLOSER.match(text) or (_CONTINUATION.match(text) and not (base and b"constructor" in text)))

    def _leads_on(self, row: int, base: int) -> bool:
        """Whether a row is the first part of a header: a decorator, or a C return type on a line of its own."""
        text = self._texts[row][:200]
        if self.indents[row] != base or not self._texts[row + 1] or _CLOSER.match(text):
            return False
        return bool(_LEADS_ON.match(text))


def _long_string_rows(code: bytes) -> Iterator[int]:
    """The rows that start between triple quotes, which a damaged tree may not show as a string."""
    row = counted = 0
    for found in _STRING.finditer(code):
        if found[1]:
            row += code.count(b"\n", counted, found.start())
            counted = found.start()
            yield from range(row + 1, row + 1 + found[0].count(b"\n"))
