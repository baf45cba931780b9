"""Grams, and the bits of a file's Bloom filter that they set.

A gram is three or four bytes in a row of case-folded UTF-8. Folding maps each character alone, so a text that holds a
literal, in any case, holds all of the literal's grams.
"""

import re
import unicodedata

MULTIPLIERS = {3: 0x2545F491, 4: 0x9E3779B1}
"""By the length of a gram. The top bits of the 32-bit product choose its bit."""

_BREAKS = re.compile("[\r\n\ud800-\udfff\ufffd]")


def fold(text: str) -> bytes:
    # Some engines match the Turkish dotted and dotless i with `i`.
    return text.casefold().replace("\u0307", "").replace("\u0131", "i").encode("utf-8", "surrogateescape")


def hashes_of(literal: str, most: int) -> list[int]:
    """The hashes of at most so many of a literal's grams, spread over its length."""
    if not literal.isascii():
        literal = "".join("\n" if _may_gain_a_case(char) else char for char in literal)
    pieces = [fold(piece) for piece in _BREAKS.split(literal)]
    hashes: list[int] = []
    # The longer grams rule out more.
    for length in (4, 3):
        grams = list(
            dict.fromkeys(piece[at : at + length] for piece in pieces for at in range(len(piece) - length + 1))
        )
        count = min(len(grams), most - len(hashes))
        chosen = (grams[step * len(grams) // count] for step in range(count))
        hashes += [int.from_bytes(gram, "little") * MULTIPLIERS[length] & 0xFFFFFFFF for gram in chosen]
    return hashes


def bit_of(gram_hash: int, bits: int) -> int:
    return gram_hash * bits >> 32


def _may_gain_a_case(char: str) -> bool:
    """Whether a search program with newer Unicode tables could know a second case of it."""
    return unicodedata.category(char) == "Cn" or (char.islower() and char.upper() == char)
