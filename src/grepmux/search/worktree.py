"""The working tree overrides what a remote index remembers of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from grepmux.api import Hit, Role, Span
from grepmux.repos.local import LocalRepository


def checked_against_disk(
    hits: Sequence[Hit], local: Mapping[str, LocalRepository]
) -> tuple[list[Hit], frozenset[tuple[str, str]], int]:
    """Blocking. The hits as they are now, which of their files are on this machine, and how many lines are gone."""
    kept, on_disk, gone = [], set(), 0
    for hit in hits:
        repository = local.get(hit.repo)
        if repository is None or repository.place_of(hit.path) is None:
            kept.append(hit)
            continue
        on_disk.add((hit.repo, hit.path))
        lines = repository.lines(hit.path)
        spans = tuple(_corrected(hit.spans, lines or ()))
        gone += 0 if lines is None else len(hit.spans) - len(spans)
        if spans or not hit.spans:
            kept.append(replace(hit, spans=spans))
    return kept, frozenset(on_disk), gone


def _corrected(spans: Sequence[Span], lines: Sequence[str]) -> list[Span]:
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
        if now is not None and (span.role is not Role.MATCH or _stands_at(span, now - anchor, lines)):
            taken.add(now)
            start, end = max(1, span.start + now - anchor), min(len(lines), span.end + now - anchor)
            shown = [number + now - anchor for number, _ in span.excerpt]
            excerpt = tuple((number, lines[number - 1]) for number in shown if 0 < number <= len(lines))
            corrected.append(replace(span, start=start, end=max(start, end), text=lines[start - 1], excerpt=excerpt))
    return corrected


def _stands_at(span: Span, shift: int, lines: Sequence[str]) -> bool:
    """Whether the later lines of a match across lines are there too."""
    later = [(number + shift, text.strip().strip("…")) for number, text in span.excerpt[1:]]
    return all(number <= len(lines) and text in lines[number - 1] for number, text in later)
