"""ripgrep's output as spans, each line cut around its match."""

import base64
import codecs
import json
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate

from grepmux.api import LINE_WIDTH, Span, clip, decode, encoding_of, split_lines
from grepmux.api.query import spans_across_lines
from grepmux.api.text import WIDE_BOMS
from grepmux.repos.scan.contents import MAX_DECODED, read_part

PRINT_LINES = ("--heading", "--with-filename", "--line-number", "--column", "--byte-offset", "--max-columns=1000")
_FIELDS = re.compile(rb"(\d+):(?:(\d+):)?(\d+):")
_OMITTED = re.compile(rb"\[Omitted long (?:matching line|line with \d+ matches)\]\r?")
_BLOCK_GAP = re.compile(rb"\n\r?\n")
_WINDOW = 4 * LINE_WIDTH


def blocks_in(output: bytes) -> Iterator[tuple[str, bytes]]:
    """Each file's name and its lines. A name may hold anything but NUL, and a printed line is never empty."""
    position = 0
    while (name_end := output.find(b"\0", position)) >= 0:
        gap = _BLOCK_GAP.search(output, name_end)
        yield os.fsdecode(output[position:name_end]), output[name_end + 1 : gap.start() if gap else -1]
        position = gap.end() if gap else len(output)


def spans_in(file: str, block: bytes) -> list[Span]:
    """The lines that `PRINT_LINES` gave for one file."""
    decoder, spans = LineDecoder(file), []
    for line in block.split(b"\n"):
        if fields := _FIELDS.match(line):
            number, column, raw = int(fields[1]), int(fields[2] or 1) - 1, line[fields.end() :]
            is_long = _OMITTED.fullmatch(raw)
            text = decoder.long_text(number, int(fields[3]), column) if is_long else decoder.text(raw, column)
            spans.append(Span(number, number, text))
    return spans


def spans_in_json(output: bytes) -> dict[str, list[Span]]:
    """The matches across lines that `--json` gave. No other output tells where one ends and the next begins."""
    found: dict[str, list[Span]] = {}
    decoders: dict[str, LineDecoder] = {}
    for event in map(json.loads, output.splitlines()):
        if event["type"] != "match":
            continue
        data = event["data"]
        file, first = os.fsdecode(_bytes_of(data["path"])), data["line_number"]
        decoder = decoders.get(file) or decoders.setdefault(file, LineDecoder(file))
        raw = _bytes_of(data["lines"]).removesuffix(b"\n").split(b"\n")
        starts = list(accumulate((len(line) + 1 for line in raw[:-1]), initial=0))
        ranges = [(match["start"], match["end"]) for match in data["submatches"]] or [(0, starts[-1] + 1)]
        places = [
            (bisect_right(starts, start) - 1, bisect_right(starts, max(start, end - 1)) - 1) for start, end in ranges
        ]
        columns = {line: start - starts[line] for (line, _), (start, _) in zip(places[::-1], ranges[::-1], strict=True)}
        lines = [decoder.text(line, columns.get(position, 0)) for position, line in enumerate(raw)]
        numbered = ((first + start, first + end) for start, end in places)
        found.setdefault(file, []).extend(spans_across_lines(numbered, lines, first))
    return found


def clipped(span: Span, column: int) -> Span:
    """A span with whole lines, cut as ripgrep's are."""
    text = clip(span.text, column)
    excerpt = tuple((number, text if number == span.start else clip(line)) for number, line in span.excerpt)
    return replace(span, text=text, excerpt=excerpt)


def _bytes_of(field: Mapping[str, str]) -> bytes:
    return field["text"].encode() if "text" in field else base64.b64decode(field["bytes"])


class LineDecoder:
    """Turns the raw matching lines of one file into text that is cut around the match."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._codec: str | None = None
        self._whole: list[str] | None = None

    def text(self, raw: bytes, column: int) -> str:
        """`column` is the match's byte offset in `raw`."""
        raw = raw.removesuffix(b"\r")
        try:
            line, codec = raw.decode(), "utf-8"
        except UnicodeDecodeError:
            codec = self._codec = self._codec or encoding_of(self._data())
            line = raw.decode(codec, "replace")
        if len(line) <= LINE_WIDTH:
            return line.removeprefix("\ufeff")
        return clip(line, len(raw[:column].decode(codec, "ignore")))

    def long_text(self, number: int, line_offset: int, column: int) -> str:
        """A line too long for the program to print, read from the file around its match."""
        start = read_part(self._file, 4)
        if start.startswith(WIDE_BOMS):
            # The program's offsets are into the transcoded text.
            self._whole = self._whole or split_lines(decode(self._data()))
            return self.text("".join(self._whole[number - 1 : number]).encode(), column)
        before = min(column, _WINDOW)
        offset = line_offset + column - before + (len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        window = read_part(self._file, before + _WINDOW, offset).partition(b"\n")[0].removesuffix(b"\r")
        return clip(window.decode("utf-8", "ignore"), len(window[:before].decode("utf-8", "ignore")))

    def _data(self) -> bytes:
        return read_part(self._file, MAX_DECODED)
