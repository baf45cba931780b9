"""Cursors. One is short, yet holds all that another process needs to replay the pages before it.

`3.k3f9a2x` is page 3, two characters for the search, and five for what the earlier pages showed. If those pages were
not of the default shape, their shapes follow in runs: `~2jt500` is two pages of JSON at 500 tokens.
"""

import re
from base64 import b32encode
from dataclasses import dataclass
from hashlib import blake2s
from itertools import groupby
from typing import Self

from grepmux.api import BadInput
from grepmux.query.shape import Shape

MAX_PAGES = 20_000
_RUN = r"~(\d{1,5})(j?)(?:l(\d{1,5}))?(?:t(\d{1,8}))?(?:b(\d{1,3}))?(?:a(\d{1,3}))?(?:h(\d{1,5}))?"


def digest(*parts: object, length: int) -> str:
    hashed = blake2s(ascii(parts).encode(), digest_size=10)
    return b32encode(hashed.digest()).decode().lower()[:length]


@dataclass(frozen=True, slots=True)
class Cursor:
    search: str
    shown: str
    shapes: tuple[Shape, ...]
    """Of the pages before it."""

    def __str__(self) -> str:
        runs = [(len(list(run)), shape) for shape, run in groupby(self.shapes)]
        shapes = "" if set(self.shapes) == {Shape()} else "".join(f"~{length}{shape}" for length, shape in runs)
        return f"{len(self.shapes) + 1}.{self.search}{self.shown}{shapes}"

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(
            rf"(\d{{1,5}})\.([a-z2-7]{{2}})([a-z2-7]{{5}})((?:{_RUN}){{0,500}})", text.strip(' "'), re.ASCII
        )
        if found and 1 < int(found[1]) <= MAX_PAGES:
            before = int(found[1]) - 1
            runs = [
                (int(n), Shape(bool(j), *(int(size or 0) for size in sizes)))
                for n, j, *sizes in re.findall(_RUN, found[4])
            ]
            runs = runs or [(before, Shape())]
            if sum(length for length, _ in runs) == before:
                return cls(found[2], found[3], tuple(shape for length, shape in runs for _ in range(length)))
        raise BadInput(f"'{text[:40]}' is not a cursor of this tool. Copy it from the last reply, or leave it out.")
