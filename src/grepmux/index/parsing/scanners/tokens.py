"""What the scanners share: a file as tokens with matched brackets, and a way to mark definitions among them."""

import re
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module

from grepmux.api import Language, ParsedFile
from grepmux.index.parsing.assembly import assemble
from grepmux.index.parsing.marks import PACKAGE, SCOPE, Candidate, Marks
from grepmux.index.parsing.source import SourceText

DEEPEST = 40
"""Blocks that are nested deeper are not entered."""

WORD = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*+"
_OPENERS = {b")": b"(", b"]": b"[", b"}": b"{"}
_PLAIN_WORD = re.compile(WORD)


def token_pattern(comment: bytes, string: bytes, word: bytes = WORD, operator: bytes = rb"\S") -> re.Pattern[bytes]:
    pattern = rb"(?P<comment>%s)|(?P<string>%s)|(?P<word>%s)|\d\w*+|%s" % (comment, string, word, operator)
    return re.compile(pattern, re.DOTALL)


class Scanner:
    """A loaded language whose `scan(code, marks)` does the work of a grammar and its query."""

    def __init__(self, language: Language) -> None:
        self.name = language.name
        module, _, function = language.grammar.partition(":")
        self._scan: Callable[[bytes, Marks], None] = getattr(import_module(module), function)

    def parse(self, text: str) -> ParsedFile:
        source, marks = SourceText(text), Marks()
        self._scan(source.data, marks)
        return assemble(self.name, text, source, source.data, marks)


class Tokens:
    """Tokens go by their index. Making this marks the comments, and every word as a reference."""

    def __init__(self, pattern: re.Pattern[bytes], code: bytes, marks: Marks, within: range | None = None) -> None:
        self.code, self.marks = code, marks
        self._found: list[re.Match[bytes]] = []
        for found in pattern.finditer(code, *(within.start, within.stop) if within is not None else ()):
            if found.lastgroup == "comment":
                marks.stretches["comment"][found.start()] = found.end()
            else:
                self._found.append(found)
        self._texts = [found[0] for found in self._found]
        self.all = range(len(self._found))
        self._closers = self._match_brackets()
        for at in self.all:
            if self.is_word(at):
                kind = "call" if self[at + 1] == b"(" else "attribute" if self[at - 1] == b"." else "reference"
                marks.references[self.start(at)] = 0, self.end(at), kind

    def __getitem__(self, at: int) -> bytes:
        """A token's text; empty beyond either end."""
        return self._texts[at] if 0 <= at < len(self._texts) else b""

    def is_word(self, at: int) -> bool:
        return at in self.all and self._found[at].lastgroup == "word"

    def is_string(self, at: int) -> bool:
        return at in self.all and self._found[at].lastgroup == "string"

    def start(self, at: int) -> int:
        return self._found[at].start()

    def end(self, at: int) -> int:
        return self._found[at].end()

    def starts_line(self, at: int) -> bool:
        return at == 0 or self.code.find(b"\n", self.end(at - 1), self.start(at)) >= 0

    def closer(self, at: int) -> int:
        """The bracket that closes this one. Any other token is its own."""
        return self._closers.get(at, at)

    def inside(self, at: int) -> range:
        return range(at + 1, self.closer(at))

    def level(self, within: range) -> Iterator[int]:
        """The tokens of a stretch, where an opening bracket stands for all that it encloses."""
        at = within.start
        while at < within.stop:
            yield at
            at = self.closer(at) + 1

    def split(self, within: range, is_last: Callable[[int], bool]) -> Iterator[list[int]]:
        """The tokens of `level`, cut after each that ends a statement."""
        statement: list[int] = []
        for at in self.level(within):
            statement.append(at)
            if is_last(at):
                yield statement
                statement = []
        if statement:
            yield statement

    def name(self, at: int) -> str:
        return self[at].strip(b"\"'`[]").decode("utf-8", "ignore")

    def define(
        self, kind: str, name: int, first: int, last: int, body: int | None = None, owner: Sequence[str] = ()
    ) -> Candidate:
        """Mark the tokens from `first` to `last`, or to its closer, as a definition."""
        text = " ".join(self.name(name).split()) if name in self.all else ""
        name_start = self.start(name) + self[name].find(text.partition(" ")[0].encode()) if text else 0
        end = self.end(self.closer(max(last, name) if text else last))
        body_start = None if body is None else self.start(body)
        found = Candidate(kind, text, name_start, self.start(first), end, body_start, tuple(owner))
        if text and (self.is_word(name) or self.is_string(name) or kind == "method"):
            (self.marks.scopes if kind in (SCOPE, PACKAGE) else self.marks.candidates)[name_start] = found
        return found

    def mark_interpolations(self, interpolation: re.Pattern[bytes]) -> None:
        """Mark the words that strings take from the code around them as references."""
        for at in filter(self.is_string, self.all):
            for part in interpolation.finditer(self.code, self.start(at), self.end(at)):
                for word in _PLAIN_WORD.finditer(self.code, *part.span()):
                    kind = "call" if self.code.startswith(b"(", word.end()) else "reference"
                    self.marks.references[word.start()] = 0, word.end(), kind

    def _match_brackets(self) -> dict[int, int]:
        """A brace closes whatever is open within it, so that one missing bracket damages one block only."""
        closers: dict[int, int] = {}
        opened: list[int] = []
        for at, text in enumerate(self._texts):
            if text in (b"(", b"[", b"{"):
                opened.append(at)
            elif text in _OPENERS:
                while text == b"}" and opened and self._texts[opened[-1]] != b"{":
                    opened.pop()
                if opened and self._texts[opened[-1]] == _OPENERS[text]:
                    closers[opened.pop()] = at
        return closers
