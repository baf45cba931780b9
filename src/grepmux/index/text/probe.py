"""A query as a test of Bloom filters. A file that fails the test has no match."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import compress, count
from operator import and_, or_

from grepmux.api import Mode, Query
from grepmux.index.text.grams import bit_of, hashes_of
from grepmux.kit.regexes import AllOf, AnyOf, Condition, Literal, required

_MOST_GRAMS = 160
_GRAMS_A_LITERAL = range(4, 25)
_MOST_LITERALS = 200


@dataclass(frozen=True, slots=True)
class Probe:
    """A file must have all of `hashes` and pass all of `parts`, or with `any_part` at least one of them."""

    hashes: tuple[int, ...] = ()
    parts: "tuple[Probe, ...]" = ()
    any_part: bool = False

    def bits(self, size: int) -> Iterator[int]:
        """Those that `passing` reads, in filters of this size."""
        yield from (bit_of(gram, size) for gram in self.hashes)
        for part in self.parts:
            yield from part.bits(size)

    def passing(self, size: int, rows: Mapping[int, int]) -> int:
        """The files that pass. Like each row, which holds one bit of many filters, it has a bit for each file."""
        own = [rows[bit_of(gram, size)] for gram in self.hashes] + [part.passing(size, rows) for part in self.parts]
        return reduce(or_ if self.any_part else and_, own)


def columns_in(mask: int) -> set[int]:
    """The positions of the bits that are set."""
    return set(compress(count(), f"{mask:b}"[::-1].encode().replace(b"0", b"\0")))


def probe_for(query: Query) -> Probe | None:
    """None if it would rule out no file."""
    is_plain = query.mode in (Mode.LITERAL, Mode.SYMBOL)
    condition = Literal(query.text) if is_plain else required(query.pattern)
    literals = _count_literals(condition)
    if not 0 < literals <= _MOST_LITERALS:
        return None
    return _probe(condition, min(max(_MOST_GRAMS // literals, _GRAMS_A_LITERAL[0]), _GRAMS_A_LITERAL[-1]))


def _count_literals(condition: Condition) -> int:
    return 1 if isinstance(condition, Literal) else sum(map(_count_literals, condition.parts))


def _probe(condition: Condition, grams: int) -> Probe | None:
    match condition:
        case Literal(text):
            hashes = tuple(hashes_of(text, grams))
            return Probe(hashes) if hashes else None
        case AllOf(parts) | AnyOf(parts):
            own = [_probe(part, grams) for part in parts]
            if not any(own) or (isinstance(condition, AnyOf) and not all(own)):
                return None
            return Probe(parts=tuple(filter(None, own)), any_part=isinstance(condition, AnyOf))
