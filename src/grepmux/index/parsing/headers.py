"""What surrounds a definition's name: its decorators, its doc comment and its signature."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from grepmux.api import clip
from grepmux.index.parsing.marks import Candidate, Marks
from grepmux.index.parsing.source import SourceText

_SIGNATURE_CHARS = 240
_DOC_CHARS = 2000
_GAP_BYTES = 200

_ONE_LINE_KINDS = frozenset({"constant", "variable", "property", "type", "macro"})
_DOC_STRING = re.compile(r"""(?:@\w+\s+)?~?[a-zA-Z]{0,2}("{3}|'{3}|"|')""")
_COMMENT_MARKS = re.compile(
    r"^[ \t]*(?:/\*+[!<]?|//+[!<]?|#+:?|--+(?:\[=*\[)?|\*+(?!/)|=begin|=end) ?|\*+/\s*$|</?summary>", re.M
)
_VALUE = re.compile(rb"[=(]")
_BODY_OPENER = re.compile(r"(?: do| =|;? end| ?[{:])$")
_LOOSE_BRACKETS = re.compile(r"(?<=[(\[]) |,? (?=[)\]])")


class Header(NamedTuple):
    comment_start: int
    start: int
    end: int
    signature: str
    doc: str
    decorators: tuple[str, ...]


class Headers:
    """Reads the headers of one file."""

    def __init__(self, source: SourceText, code: bytes, marks: Marks) -> None:
        self._source = source
        self._hidden_in = code if code is not source.data else None
        self._data = source.data
        self._decorators = marks.stretches["decorator"]
        self._docs = marks.stretches["doc"]
        self._doc_starts = sorted(self._docs)
        self._body_starts = sorted(marks.stretches["body"])
        self._body_by_end = {marks.stretches["body"][start]: start for start in reversed(self._body_starts)}
        self._wrappers = sorted(marks.stretches["wrapper"].items())
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted((marks.stretches["comment"] | self._decorators).items()):
            if not self._ends or start >= self._ends[-1]:
                self._starts.append(start)
                self._ends.append(self._trimmed(start, end))

    def read(self, found: Candidate, kind: str) -> Header:
        start, end = self._wrapped(found.start, found.end)
        if self._hidden_in:
            start = self._with_macros(start, self._hidden_in)
        end = self._code_end(found.name_start, end)
        comment_start, first, comments = self._leading(start)
        before_name = range(bisect_left(self._starts, first), bisect_left(self._starts, found.name_start))
        decorators = tuple(
            clip(_one_line(self._source.text(self._starts[at], self._ends[at])), width=_SIGNATURE_CHARS)
            for at in before_name[:50]
            if self._starts[at] in self._decorators
        )
        body = found.body if found.body is not None else self._body(found, kind)
        doc = self._inner_doc(body, end) if body is not None and self._docs else ""
        signature = self._signature(found, kind, start, end if body is None else body)
        return Header(comment_start, first, end, signature, doc or _cleaned(comments), decorators)

    def _wrapped(self, start: int, end: int) -> tuple[int, int]:
        """Widen over `export`, `template <...>` and the like: wrappers that end with the definition or its `;`."""
        at = bisect_right(self._wrappers, (start, len(self._data))) - 1
        while at >= 0 and end <= self._wrappers[at][1] <= end + 2:
            if self._data[end : self._wrappers[at][1]].strip(b" ;"):
                break
            start, end = self._wrappers[at]
            at -= 1
        return start, end

    def _body(self, found: Candidate, kind: str) -> int | None:
        body = self._body_by_end.get(found.end)
        if body is None or body < found.name_start:
            body = _next_within(self._body_starts, found.name_start, found.end)
        # In `x = f(() => {...})` the body is that of a part of the value.
        if body is not None and kind in _ONE_LINE_KINDS and _VALUE.search(self._data, found.name_start, body):
            return None
        return body

    def _with_macros(self, start: int, code: bytes) -> int:
        """Widen over what stands first on the line and was hidden from the grammar: `API int f()`."""
        line_start = self._line_start(start)
        if start - line_start > _GAP_BYTES or code[line_start:start].strip():
            return start
        return start - len(self._data[line_start:start].lstrip())

    def _trimmed(self, start: int, end: int) -> int:
        while end > start + 1 and self._data[end - 1] in b" \t\r\n":
            end -= 1
        return end

    def _code_end(self, name_start: int, end: int) -> int:
        """Without trailing comments, which indented grammars count to the block above them."""
        while True:
            end = self._trimmed(name_start, end)
            at = bisect_left(self._ends, end)
            if at == len(self._ends) or self._ends[at] != end or self._starts[at] <= name_start:
                return end
            end = self._starts[at]

    def _leading(self, start: int) -> tuple[int, int, list[str]]:
        """Where the comments right above begin, where the decorators do, and the comments' text."""
        top, comments = start, []
        for at in range(bisect_right(self._ends, start) - 1, -1, -1):
            before, after = self._starts[at], self._ends[at]
            if top - after > _GAP_BYTES or (gap := self._data[after:top]).strip():
                break
            if before in self._decorators:
                start = before
            else:
                indent = self._data[max(0, before - _GAP_BYTES) : before].rpartition(b"\n")[2]
                trails_code = indent.strip() and not (at and self._starts[at - 1] in self._decorators)
                if trails_code or gap.count(b"\n") > 1 or self._data.startswith(b"#!", before):
                    break
                comments.append(self._source.text(before, min(after, before + 2 * _DOC_CHARS)))
            top = before
        return top, start, comments[::-1]

    def _inner_doc(self, body: int, end: int) -> str:
        start = _next_within(self._doc_starts, body, min(end, body + _GAP_BYTES))
        if start is None or self._data[body:start].strip() not in (b"", b"do"):
            return ""
        return _cleaned([self._source.text(start, min(self._docs[start], start + 2 * _DOC_CHARS))])

    def _signature(self, found: Candidate, kind: str, start: int, end: int) -> str:
        data, name_start, parts = self._data, found.name_start, []
        # In `typedef struct {...} point` the members come before the name.
        if self._hidden_in and (closing := data.rfind(b"}", max(start, name_start - 80), name_start)) > 0:
            opening = data.find(b"{", start, min(closing, start + _SIGNATURE_CHARS))
            if opening > 0:
                parts, start = [data[start:opening] + b"{...}" + data[closing + 1 : name_start]], name_start
        if name_start - start > 8 * _SIGNATURE_CHARS:
            start = max(name_start - _SIGNATURE_CHARS, self._line_start(name_start))
        end = min(max(end, name_start + len(found.name.encode())), name_start + 8 * _SIGNATURE_CHARS)
        if kind in _ONE_LINE_KINDS and (line_end := data.find(b"\n", name_start, end)) >= 0:
            end = line_end
        for at in range(bisect_left(self._starts, start), bisect_left(self._starts, end)):
            if self._starts[at] < found.name_start or self._starts[at] not in self._decorators:
                parts.append(data[start : self._starts[at]] + b" ")
                start = self._ends[at]
        text = _one_line(b"".join([*parts, self._data[start:end]]).decode("utf-8", "ignore"))
        if kind not in _ONE_LINE_KINDS or found.body is not None:
            text = _BODY_OPENER.sub("", text)
        return clip(text.rstrip(" ;,\\"), max(0, text.find(found.name)), _SIGNATURE_CHARS)

    def _line_start(self, offset: int) -> int:
        return self._source.line_starts[self._source.line(offset) - 1]


def _next_within(offsets: list[int], start: int, end: int) -> int | None:
    at = bisect_left(offsets, start)
    return offsets[at] if at < len(offsets) and offsets[at] < end else None


def _one_line(text: str) -> str:
    joined = " ".join(text.split())
    return _LOOSE_BRACKETS.sub("", joined) if "\n" in text.strip() else joined


def _cleaned(comments: list[str]) -> str:
    """The words of a comment or a doc string, without its marks and its margin."""
    if not comments:
        return ""
    if quoted := _DOC_STRING.match(comments[-1]):
        first, *rest = comments[-1][quoted.end() :].removesuffix(quoted[1]).split("\n")
    else:
        first, *rest = _COMMENT_MARKS.sub("", "\n".join(comments)).split("\n")
    margin = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
    return "\n".join([first.rstrip(), *(line[margin:].rstrip() for line in rest)]).strip()[:_DOC_CHARS]
