"""The working tree overrides what an index remembers of it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from grepmux.api import BadInput, Repo, Role, Span, decode, split_lines
from grepmux.repos.roots import confine

_MAX_BYTES = 32 << 20


def local_file(repo: Repo, path: str) -> Path | None:
    """Where a file that a backend named is on this machine, if it is there and inside the repository."""
    try:
        file = confine(repo, path)
    except BadInput:
        return None
    return file if os.path.isfile(file) else None


def read_lines(file: Path) -> list[str] | None:
    """None for a file that cannot be read, or is too large to hold."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError:
        return None
    return split_lines(decode(data)) if len(data) <= _MAX_BYTES else None


def correct(spans: Sequence[Span], lines: Sequence[str]) -> list[Span]:
    """The spans at the nearest lines where their text is now. Those that are gone are dropped."""
    places: dict[str, list[int]] = {}
    for number, line in enumerate(lines, 1):
        places.setdefault(line.strip(), []).append(number)
    corrected, taken = [], set[int]()
    for span in spans:
        anchor, text = span.excerpt[0] if span.excerpt else (span.start, span.text)
        candidates = places.get(text.strip(), [])
        if not candidates and "…" in (text[:1], text[-1:]):
            candidates = [number for number, line in enumerate(lines, 1) if text.strip("…") in line]
        if not candidates and span.role is Role.DEFINITION:
            # Another gateway gives a header that runs over several lines as one.
            candidates = [n for line, at in places.items() if "(" in line and text.strip().startswith(line) for n in at]
        if anchor in taken or not 0 < anchor <= len(lines) or lines[anchor - 1].strip() != text.strip():
            now = min((n for n in candidates if n not in taken), key=lambda n: abs(n - anchor), default=None)
        else:
            now = anchor
        if now is not None:
            taken.add(now)
            start, end = max(1, span.start + now - anchor), min(len(lines), span.end + now - anchor)
            shown = [number + now - anchor for number, _ in span.excerpt]
            excerpt = tuple((number, lines[number - 1]) for number in shown if 0 < number <= len(lines))
            corrected.append(replace(span, start=start, end=max(start, end), text=lines[start - 1], excerpt=excerpt))
    return corrected
