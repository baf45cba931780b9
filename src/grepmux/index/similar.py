"""Names that are close to one that was not found."""

from collections.abc import Iterable

_CUTOFF = 0.75
_MAX_COMPARED = 3000


def pieces_of(name: str) -> list[str]:
    """Parts of a name, of which a slip or two leave at least one intact."""
    size = max(2, len(name) // 3)
    return list(dict.fromkeys([name[:size], name[size:-size] if len(name) >= 3 * size else name[:size], name[-size:]]))


def closest(folded: str, names_of_files: Iterable[str], limit: int) -> list[str]:
    """The best of the folded names that files define, given as in `Record.names`."""
    from difflib import get_close_matches

    texts, slack = list(names_of_files), max(2, len(folded) // 3)
    candidates = {
        name
        for piece in pieces_of(folded)
        for text in texts
        if piece in text
        for name in text.split("\n")
        if piece in name and abs(len(name) - len(folded)) <= slack
    }
    letters = set(folded)
    nearest = sorted(candidates, key=lambda name: (len(letters.symmetric_difference(name)), name))
    return get_close_matches(folded, nearest[:_MAX_COMPARED], limit, _CUTOFF)
