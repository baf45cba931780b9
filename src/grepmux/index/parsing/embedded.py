"""Code inside files of another kind: the scripts of Vue, Svelte and Astro components, and the cells of notebooks."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from grepmux.api import Definition, ParsedFile, Reference, split_lines
from grepmux.index.parsing.chunks import Block, code_chunks
from grepmux.index.parsing.source import SourceText
from grepmux.kit.components import split_component

USUAL_LANGUAGE = {".vue": "javascript", ".svelte": "javascript", ".astro": "typescript", ".ipynb": "python"}

_EXPRESSION = re.compile(
    rb"""\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+\}|\s(?:[:@#]|v-)[^\s=<>]*+=("[^"]*+"|'[^']*+')|<[A-Z][\w.]*"""
)
_NAME = re.compile(rb"(?<![\w$])[A-Za-z_$][\w$]*+(\()?")

_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"(\s*:)?|[][{}]')
_JSON_PIECE = re.compile(rb"[^\\]+|\\u[dD][89abAB]..\\u....|\\u....|\\.")
_SHELL_LINE = re.compile(rb"^([ \t]*)(?:[%!](?=[\w./])|\w+ *= *[%!]).*", re.MULTILINE)
_FOREIGN_CELL = re.compile(rb"\s*%%(?!time|capture|prun)")


@dataclass(frozen=True, slots=True)
class Embedded:
    """The code of one file, as a grammar can read it."""

    language: str
    code: str
    offsets: Sequence[tuple[int, int]] = ()
    """Pairs of an offset in `code` and in the file, at which they start to run alike. Empty if they always do."""
    markup: bytes = b""
    """A component without its scripts and styles, which are blanked."""

    def placed(self, parsed: ParsedFile, text: str) -> ParsedFile:
        """The parse of `code`, with the positions of the whole file."""
        source = SourceText(text)
        if self.offsets:
            parsed = self._moved(parsed, source)
        references = sorted([*parsed.references, *_markup_references(self.markup, source)], key=lambda use: use[2:])
        return replace(
            parsed, references=references, chunks=code_chunks(split_lines(text), _blocks(parsed.definitions))
        )

    def _moved(self, parsed: ParsedFile, source: SourceText) -> ParsedFile:
        line_starts = SourceText(self.code).line_starts

        def offset(inner: int) -> int:
            start, outer = self.offsets[max(0, bisect_right(self.offsets, inner, key=lambda pair: pair[0]) - 1)]
            return min(outer + inner - start, len(source.data))

        def position(line: int, column: int) -> tuple[int, int]:
            return source.position(offset(line_starts[line - 1] + column - 1))

        definitions = []
        for found in parsed.definitions:
            (line, column), start, end = (
                position(found.line, found.column),
                offset(found.start_byte),
                offset(found.end_byte),
            )
            last_line = source.line(offset(found.end_byte - 1))
            definitions.append(
                found._replace(
                    line=line,
                    column=column,
                    first_line=source.line(start),
                    last_line=last_line,
                    start_byte=start,
                    end_byte=end,
                )
            )
        references = [Reference(use.name, use.kind, *position(use.line, use.column)) for use in parsed.references]
        defects = []
        for defect in parsed.defects:
            line, column = position(defect.line, defect.column)
            start, end = offset(defect.start_byte), offset(defect.end_byte)
            defects.append(defect._replace(line=line, column=column, start_byte=start, end_byte=end))
        return replace(parsed, definitions=definitions, references=references, defects=defects)


def embedded_code(ending: str, text: str) -> Embedded:
    """The code of a file with one of the endings of `USUAL_LANGUAGE`."""
    data = text.encode("utf-8", "replace")
    if ending == ".ipynb":
        return _notebook(data)
    component = split_component(data, ending)
    return Embedded(component.language, component.code.decode(), markup=component.markup)


def with_spaced_braces(language: str, text: str) -> Embedded:
    """The text with a space before each `}` that has none, which Kotlin's preprocessor needs to end a member."""
    pieces = re.split(rb"(?<=[^\s{'])(?=\})", text.encode("utf-8", "replace"))
    offsets, start = [], 0
    for spaces, piece in enumerate(pieces):
        offsets.append((start + spaces, start))
        start += len(piece)
    return Embedded(language, b" ".join(pieces).decode(), offsets)


def _markup_references(markup: bytes, source: SourceText) -> Iterator[Reference]:
    for expression in _EXPRESSION.finditer(markup):
        for name in _NAME.finditer(markup, *expression.span(1 if expression[1] else 0)):
            kind = "call" if name[1] else "attribute" if markup[name.start() - 1] == ord(".") else "reference"
            yield Reference(name[0].rstrip(b"(").decode(), kind, *source.position(name.start()))


def _notebook(data: bytes) -> Embedded:
    """`json` tells no positions, so the file's tokens are followed instead."""
    language, code, offsets = "python", bytearray(), [(0, 0)]
    keys: list[bytes] = []
    strings: list[re.Match[bytes]] = []
    is_code = False
    for token in _JSON_TOKEN.finditer(data):
        first = token[0][:1]
        if first in b"[{":
            keys.append(b"")
        elif first in b"]}":
            if len(keys) == 3 and keys[0] == b"cells":
                if is_code and strings and not _FOREIGN_CELL.match(strings[0][0], 1):
                    _add_cell(strings, code, offsets)
                strings, is_code = [], False
            del keys[-1:]
        elif token[1] and keys:
            keys[-1] = token[0][1 : token.start(1) - token.start() - 1]
        elif keys[:3] == [b"cells", b"", b"source"]:
            strings.append(token)
        elif keys == [b"cells", b"", b"cell_type"]:
            is_code = token[0] == b'"code"'
        elif keys in ([b"metadata", b"kernelspec", b"language"], [b"metadata", b"language_info", b"name"]):
            language = token[0][1:-1].decode().lower()
    if language.startswith(("python", "ipython")):
        language = "python"
        # IPython's `%magic` and `!command` lines become an expression, so that a block around them stays whole.
        code[:] = _SHELL_LINE.sub(lambda line: (line[1] + b"0").ljust(len(line[0])), code)
    return Embedded({"c++": "cpp", "c#": "csharp"}.get(language, language), code.decode("utf-8", "replace"), offsets)


def _add_cell(strings: Sequence[re.Match[bytes]], code: bytearray, offsets: list[tuple[int, int]]) -> None:
    for string in strings:
        for piece in _JSON_PIECE.finditer(string.string, string.start() + 1, string.end() - 1):
            offsets.append((len(code), piece.start()))
            code += _unescaped(piece[0]) if piece[0].startswith(b"\\") else piece[0]
    offsets.append((len(code), strings[-1].end() - 1))
    code += b"\n"


def _unescaped(escape: bytes) -> bytes:
    try:
        return str(json.loads(b'"%s"' % escape)).encode("utf-8", "replace")
    except ValueError:
        return b" "


def _blocks(definitions: Sequence[Definition]) -> list[Block]:
    top = Block(0, 1 << 60, "", True, [])
    opened = [top]
    for found in definitions:
        if found.kind not in ("constant", "variable", "property") or found.last_line - found.first_line > 10:
            while opened[-1].last_line < found.last_line or opened[-1].last_line == found.first_line:
                opened.pop()
            block = Block(found.first_line, found.last_line, found.qualified, found.kind == "class", [])
            opened[-1].inner.append(block)
            opened.append(block)
    return top.inner
