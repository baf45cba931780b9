"""A file's names in memory. A few generated tables can hold most of a repository's, so theirs are packed."""

import zlib
from array import array
from bisect import bisect_left

_MAX_PLAIN = 32_000


class PackedNames:
    """Answers `in` and `str` as the text of `Record.names` does. A whole name is ruled out without unpacking."""

    __slots__ = ("_hashes", "_packed")

    def __init__(self, names: str) -> None:
        data = names.encode()
        self._packed = zlib.compress(data, 1)
        self._hashes = array("I", sorted(map(zlib.crc32, data.split(b"\n"))))

    def __contains__(self, needle: str) -> bool:
        if needle.startswith("\n") and needle.endswith("\n") and needle.count("\n") == 2:
            wanted = zlib.crc32(needle[1:-1].encode())
            at = bisect_left(self._hashes, wanted)
            if wanted not in self._hashes[at : at + 1]:
                return False
        return needle in str(self)

    def __str__(self) -> str:
        return zlib.decompress(self._packed).decode()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PackedNames) and self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)


def compact(names: str) -> str | PackedNames:
    return names if len(names) <= _MAX_PLAIN else PackedNames(names)
