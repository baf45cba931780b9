"""The files that a report names: by path, link, module name or stack frame, on whatever machine it was written."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grepmux_semantic.lexical.corpus import Corpus
from grepmux_semantic.reports.sections import Section

_MOST = 200
_MOST_NAMESAKES = 12
_PATH = re.compile(r"(?<![\w-])[\w-]+(?:(?:[./\\]|::)[\w-]+)+")
_SEPARATOR = re.compile(r"[./\\]|::")
_LINE = re.compile(r"""(?:", line |:(?:line )?|#L|\()(\d{1,6})""")
_FUNCTION = re.compile(r"(?:, in |:in ['`](?:\S+[#.])?)(\w+)|(\w+)(?:\([^()]*\))? ?(?:\(|at |in )\S*$")


class Mention(NamedTuple):
    pieces: tuple[str, ...]
    section: Section
    line: int
    """0 if it gives none."""
    function: str


class MentionedFile(NamedTuple):
    mention: Mention
    slot: int
    certainty: float
    """Shared among the files that fit equally well."""


def mentions_in(lines: Sequence[tuple[Section, str]]) -> tuple[Mention, ...]:
    """Frames are innermost first."""
    frames, others = list[Mention](), list[Mention]()
    for section, text in lines:
        for found in _PATH.finditer(text):
            line, function = _LINE.match(text, found.end()), None
            if section is Section.FRAME:
                before = text[max(0, found.start() - 120) : found.start()]
                function = _FUNCTION.match(text, line.end()) or _FUNCTION.search(before) if line else None
            pieces = tuple(_SEPARATOR.split(found[0]))
            mention = Mention(
                pieces, section, int(line[1]) if line else 0, function[1] or function[2] if function else ""
            )
            if section is not Section.FRAME:
                others.append(mention)
            elif line:
                # Python alone prints the innermost last.
                frames.insert(0 if text.lstrip().startswith("File ") else len(frames), mention)
    return (*list(dict.fromkeys(frames))[:_MOST], *list(dict.fromkeys(others))[:_MOST])


def files_mentioned(mentions: Iterable[Mention], corpus: Corpus) -> list[MentionedFile]:
    found = []
    for mention in mentions:
        fits = {
            slot: (_fit(mention.pieces, position, corpus.entries[slot].path), position)
            for position, piece in enumerate(mention.pieces)
            for slot in corpus.slots_by_title.get(piece, ())
        }
        best = max(fits.values(), default=(0, 0))
        slots = [slot for slot, fit in fits.items() if fit == best]
        if best[0] > 1 and len(slots) <= _MOST_NAMESAKES:
            found += [MentionedFile(mention, slot, 1 / len(slots)) for slot in slots]
    return found


def _fit(pieces: Sequence[str], position: int, path: str) -> int:
    """How many pieces agree with the path, given that the one at `position` is the file's title."""
    *folders, name = path.split("/")
    title, _, ending = name.rpartition(".")
    if title != pieces[position]:
        # The file stands for its folder, which a path that goes on to another file does not mean.
        folders, ending = folders[:-1], ""
    count = 1 + (pieces[position + 1 : position + 2] == (ending,))
    for folder, piece in zip(
        reversed([one for one in folders if one != "src"]),
        reversed([one for one in pieces[:position] if one != "src"]),
        strict=False,
    ):
        if folder != piece:
            break
        count += 1
    return count
