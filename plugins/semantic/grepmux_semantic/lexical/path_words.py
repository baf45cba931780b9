"""A path as words."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grepmux_semantic.lexical.words import WORD, folded, parts_of, term_of

# Such a file stands for its folder.
_ENTRY_POINTS = frozenset({"index", "mod", "init", "lib", "main"})


class PathWords(NamedTuple):
    title: tuple[str, ...]
    """The parts of the file's name."""
    whole: str
    """The same, run together."""
    folders: tuple[str, ...]
    entry_point: bool


@lru_cache(maxsize=1 << 12)
def path_words(path: str) -> PathWords:
    *folders, name = path.split("/")
    title = name.rpartition(".")[0] or name
    entry_point = folded(title) in _ENTRY_POINTS and bool(folders)
    if entry_point:
        title = folders.pop()
    return PathWords(_parts(title), folded(title), _parts(" ".join(folders[-3:])), entry_point)


def _parts(text: str) -> tuple[str, ...]:
    return tuple(part for word in WORD.findall(text) for part in parts_of(word))


def title_terms(paths: Sequence[str]) -> NDArray[np.uint32]:
    """The terms by which other files would mention these."""
    return np.array([term_of(path_words(path).whole) for path in paths], np.uint32)
