"""Cuts a file into stretches of lines that are worth ranking on their own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grepmux.api import Chunk
from grepmux.index.parsing.headings import headings

MOST_LINES = 60
"""A longer stretch is cut at blank lines."""

_WHOLE_LINES = 30
"""A class up to this long stays in one piece, and merging stops here."""

_TINY_LINES = 5


class Block(NamedTuple):
    """A definition with its leading comments, and the blocks within it."""

    first_line: int
    last_line: int
    symbol: str
    is_container: bool
    inner: list["Block"]


def code_chunks(lines: Sequence[str], blocks: Sequence[Block]) -> list[Chunk]:
    """Chunks cut at the edges of definitions."""
    return _merged(lines, _cut_at_blocks(lines, 1, len(lines), None, blocks))


def text_chunks(path: str, lines: Sequence[str]) -> list[Chunk]:
    """Chunks cut at a document's headings, else at blank lines."""
    pieces: list[Chunk] = []
    first, title = 1, None
    for line, _, heading in headings(path, lines):
        pieces += _cut_at_blanks(lines, first, line - 1, title)
        first, title = line, heading[:200]
    pieces += _cut_at_blanks(lines, first, len(lines), title)
    return _merged(lines, iter(pieces))


def _cut_at_blocks(
    lines: Sequence[str], first: int, last: int, symbol: str | None, blocks: Sequence[Block]
) -> Iterator[Chunk]:
    for block in blocks:
        start, end = max(first, block.first_line), min(last, block.last_line)
        if start > end:
            continue
        yield from _cut_at_blanks(lines, first, start - 1, symbol)
        if end - start < (_WHOLE_LINES if block.is_container else MOST_LINES):
            yield Chunk(start, end, block.symbol)
        else:
            yield from _cut_at_blocks(lines, start, end, block.symbol, block.inner)
        first = end + 1
    yield from _cut_at_blanks(lines, first, last, symbol)


def _cut_at_blanks(lines: Sequence[str], first: int, last: int, symbol: str | None) -> Iterator[Chunk]:
    while (size := last - first + 1) > MOST_LINES:
        # Even pieces leave no stub at the end.
        ideal = first + size // -(-size // MOST_LINES) - 1
        near = sorted(range(ideal - 12, min(ideal + 12, first + MOST_LINES - 1) + 1), key=lambda at: abs(at - ideal))
        end = next((at for at in near if not lines[at - 1].strip()), ideal)
        yield Chunk(first, end, symbol)
        first = end + 1
    if first <= last:
        yield Chunk(first, last, symbol)


def _merged(lines: Sequence[str], pieces: Iterator[Chunk]) -> list[Chunk]:
    """Join each tiny piece to its neighbour. The named piece with the most text names the two."""
    chunks: list[Chunk] = []
    held = naming = 0
    for piece in pieces:
        first, last, symbol = piece
        filled = len(list(filter(None, map(str.strip, lines[first - 1 : last]))))
        if chunks:
            start, _, name = chunks[-1]
            is_gap = not (filled and held) and last - start < MOST_LINES + _TINY_LINES
            if is_gap or (min(held, filled) < _TINY_LINES and last - start < _WHOLE_LINES):
                if symbol and filled and (name is None or filled > naming):
                    name, naming = symbol, filled
                chunks[-1] = Chunk(start, last, name)
                held += filled
                continue
        chunks.append(piece)
        held = naming = filled
    return chunks
