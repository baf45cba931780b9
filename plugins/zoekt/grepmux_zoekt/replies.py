"""Zoekt's JSON as typed values. A reply of another shape raises one of `SHAPE_ERRORS`."""

from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from grepmux.api import decode

SHAPE_ERRORS = (KeyError, TypeError, ValueError, AttributeError)
LOADING = "Zoekt is still loading its index, or a shard failed; see its log"
NOT_INDEXED = "NOT-INDEXED: "
"""What Zoekt stores, with a reason, in place of the text of a file that it knows by name alone."""


class Symbol(NamedTuple):
    """A definition, as ctags reported it."""

    name: str
    kind: str
    parent: str


class Chunk(NamedTuple):
    """Whole lines around one or more matches."""

    first_line: int
    content: bytes
    matched: Mapping[int, int]
    """For each line with a match, the index at which its first one starts."""
    symbols: Mapping[int, Symbol]
    """By line. Only `sym:` fills it."""


@dataclass(frozen=True, slots=True)
class File:
    project: str
    path: str
    branches: tuple[str, ...]
    score: float
    chunks: tuple[Chunk, ...]
    """Empty when only the name matched."""
    content: bytes

    @property
    def unindexed(self) -> str | None:
        """Why Zoekt has no text for the file, if the reply shows that."""
        top = self.content or next((chunk.content for chunk in self.chunks if chunk.first_line == 1), b"")
        if top.startswith(NOT_INDEXED.encode()) and b"\n" not in top:
            return decode(top).removeprefix(NOT_INDEXED)
        return None

    def lines(self) -> dict[int, str]:
        """The lines that came, by number and in order: those of the chunks, or of the whole file."""
        if self.unindexed is not None:
            return {}
        raw: dict[int, bytes] = {}
        pieces = [(1, self.content)] if self.content else sorted(chunk[:2] for chunk in self.chunks)
        for first, content in pieces:
            # No content is a match after the last line break, where grep sees no line.
            raw.update(enumerate(content.removesuffix(b"\n").split(b"\n") if content else (), first))
        # Decoded together, because a legacy encoding is hard to tell from one line.
        texts = decode(b"\n".join(raw.values())).split("\n")
        return {number: text.removesuffix("\r") for number, text in zip(raw, texts, strict=False)}


@dataclass(frozen=True, slots=True)
class Result:
    files: tuple[File, ...]
    file_count: int
    match_count: int
    """Both counts are from before the display limits."""
    skipped_files: int
    skipped_shards: int
    crashes: int

    @property
    def trouble(self) -> str:
        """Why Zoekt did not search everything; empty when it did."""
        if self.crashes:
            return LOADING
        counts = ((self.skipped_shards, "shards"), (self.skipped_files, "files"))
        skipped = " and ".join(f"{count:,} {what}" for count, what in counts if count)
        return f"Zoekt hit a time or match limit and skipped {skipped}; narrow the search" if skipped else ""


@dataclass(frozen=True, slots=True)
class Repository:
    name: str
    branches: Mapping[str, str]
    """Commit by branch name. The first is the default; a plain folder has none."""
    has_symbols: bool
    documents: int
    indexed_on: str


def result_from(found: Mapping[str, Any]) -> Result:
    return Result(
        tuple(_file(file) for file in found["Files"] or ()),
        int(found["FileCount"]),
        int(found["MatchCount"]),
        *(int(found.get(key, 0)) for key in ("FilesSkipped", "ShardsSkipped", "Crashes")),
    )


def repositories_from(found: Mapping[str, Any]) -> tuple[list[Repository], bool]:
    """The repositories, and whether that is all of them."""
    repositories = [
        Repository(
            str(entry["Repository"]["Name"]),
            {str(branch["Name"]): str(branch["Version"]) for branch in entry["Repository"].get("Branches") or ()},
            bool(entry["Repository"].get("HasSymbols")),
            int(entry["Stats"]["Documents"]),
            str(entry["IndexMetadata"]["IndexTime"])[:10],
        )
        for entry in found["Repos"] or ()
    ]
    return repositories, not found.get("Crashes")


def _file(found: Mapping[str, Any]) -> File:
    return File(
        str(found["Repository"]),
        str(found["FileName"]),
        tuple(map(str, found.get("Branches") or ())),
        float(found.get("Score", 0)),
        tuple(_chunk(chunk) for chunk in found.get("ChunkMatches") or () if not chunk.get("FileName")),
        b64decode(found.get("Content") or ""),
    )


def _chunk(found: Mapping[str, Any]) -> Chunk:
    first, content = int(found["ContentStart"]["LineNumber"]), b64decode(found["Content"] or "")
    last = first + content.count(b"\n")
    matched: dict[int, int] = {}
    for one in reversed(found["Ranges"]):
        start, end = one["Start"], one["End"]
        # The end is exclusive, so a match that takes a line break ends at the start of the next line.
        matched |= dict.fromkeys(
            range(max(first, start["LineNumber"]), min(last, end["LineNumber"] - (end["Column"] == 1)) + 1), 0
        )
        matched[int(start["LineNumber"])] = start["Column"] - 1
    symbols = {
        int(one["Start"]["LineNumber"]): Symbol(str(info["Sym"]), str(info["Kind"]), str(info.get("Parent", "")))
        for one, info in zip(found["Ranges"], found.get("SymbolInfo") or (), strict=False)
        if info
    }
    return Chunk(first, content, matched, symbols)
