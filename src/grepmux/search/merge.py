"""Folds the backends' answers into one list of files. The order in which they arrived never matters."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from grepmux.api import Certainty, Hit, Mode, Precision, Query, Role, Span, State, is_installed, looks_secret
from grepmux.kit.names import is_qualified
from grepmux.query.request import Search
from grepmux.repos.local import LOCAL
from grepmux.search.clues import Clue
from grepmux.search.gather import Answer
from grepmux.search.keywords import rank_by_keywords
from grepmux.search.plan import Ask

Key: TypeAlias = tuple[str, str]
"""A file: its repository's public name and its path."""

# Ranks become scores on this curve. Scores of one file are not added up: a weaker engine would drag a better one down.
_RANK_OFFSET = 5
_KEYWORD_WEIGHT = 1.25
_FORMATTER_SCORE, FRAME_SCORE = 1e6, 2e6
"""Above any rank: a text that says where it came from is believed."""


class FileHit(NamedTuple):
    """All that was found in one file. It is a tuple because a common word makes tens of thousands."""

    repo: str
    path: str
    is_local: bool
    backends: tuple[str, ...]
    counted: int = 0
    """Matching lines, as `source` counted them."""
    source: Ask | None = None
    """The ask whose backend gives those lines when they are about to be shown."""
    spans: tuple[Span, ...] = ()
    """The exact lines that are at hand."""
    chunks: tuple[Span, ...] = ()
    """The parts of the file that answer a question, best first."""
    score: float = 0.0

    @property
    def key(self) -> Key:
        return self.repo, self.path

    @property
    def total(self) -> int:
        """Matching lines, at hand or not."""
        return max(self.counted, lines_in(self.spans)) if self.spans else self.counted


def lines_in(spans: Iterable[Span]) -> int:
    """A match across lines counts with all of them."""
    return sum(len(span.excerpt) or 1 for span in spans if span.role is not Role.CHUNK)


def identity(span: Span) -> tuple[int, int]:
    """Two backends that report one line mean one span. Shapes that start on one line differ in their ends."""
    return span.start, span.end if span.role is Role.MATCH else span.start


def united(known: Sequence[Span], new: Iterable[Span]) -> tuple[Span, ...]:
    """The first to report a line has its say, except that a definition beats a use, and a sure use a possible one."""
    by_place = {identity(span): span for span in known}
    for span in new:
        if (old := by_place.get(identity(span))) is None or _strength(span) > _strength(old):
            by_place[identity(span)] = span
    return tuple(by_place.values())


def merge(
    answers: Sequence[Answer], clues: Sequence[Clue], search: Search, backend_order: Sequence[str]
) -> list[FileHit]:
    """Local backends go first, the more precise before the less, and else in the configuration's order."""

    def standing(answer: Answer) -> tuple[object, ...]:
        running = answer.ask.running
        return answer.ask.is_remote, answer.ask.is_ranked, -running.backend.precision, backend_order.index(running.name)

    ordered = sorted((answer for answer in answers if answer.page), key=standing)
    files: dict[Key, FileHit] = {}
    for hit in (hit for answer in ordered if not answer.ask.is_ranked for hit in _exact_hits(answer, search)):
        key = hit[:2]
        files[key] = _joined(files[key], hit) if key in files else hit
    for hit, may_add in _ranked_hits([answer for answer in ordered if answer.ask.is_ranked], search):
        if hit.key in files or may_add:
            files[hit.key] = _joined(files[hit.key], hit) if hit.key in files else hit
    for position, clue in reversed(list(enumerate(clues))):
        file = files.get((clue.repo, clue.path)) or FileHit(clue.repo, clue.path, True, (LOCAL,))
        others = (chunk for chunk in file.chunks if chunk.via or not chunk.start <= clue.span.start <= chunk.end)
        score = (FRAME_SCORE if clue.is_frame else _FORMATTER_SCORE) + 1 / (1 + position)
        files[file.key] = file._replace(chunks=(clue.span, *others), score=score)
    if search.reading.ranked:
        return [file for file in files.values() if not looks_secret(file.path, _text_of(file))]
    return list(files.values())


def _exact_hits(answer: Answer, search: Search) -> Iterator[FileHit]:
    ask, page = answer.ask, answer.page
    assert page is not None
    backends, is_local = (ask.running.name,), not ask.is_remote
    for repo, counts in page.counted.items():
        wanted = [path for path in counts if _wants(ask, search, repo, path)] if _filters(ask, search) else counts
        yield from (FileHit(repo, path, is_local, backends, counts[path], ask) for path in wanted)
    for hit in page.hits:
        if _wants(ask, search, hit.repo, hit.path):
            is_symbol = ask.query.mode is Mode.SYMBOL
            spans = united((), (_as_asked(span, ask, hit.path) for span in hit.spans) if is_symbol else hit.spans)
            yield _file_of(answer, hit)._replace(spans=spans)


def _as_asked(span: Span, ask: Ask, path: str) -> Span:
    """A line of a symbol's answer as a definition of that very symbol, or as a use with a certainty."""
    is_resolved = ask.running.backend.precision >= Precision.SYNTAX
    if span.role is Role.DEFINITION and (is_resolved or means(ask.query, span, path)):
        return span
    if span.role is Role.REFERENCE and span.certainty:
        return span
    is_sure = ask.running.backend.precision is Precision.COMPILER
    certainty = Certainty.SURE if is_sure else Certainty.POSSIBLE
    return replace(span, end=span.start, role=Role.REFERENCE, kind=None, certainty=certainty)


def means(query: Query, definition: Span, path: str) -> bool:
    """Whether a definition of the query's name is the one that the query asks for."""
    if (anchor := query.anchor) and (anchor.path != path or anchor.line not in (None, definition.start)):
        return False
    return is_qualified(query, definition.symbol, path)


@dataclass(frozen=True, slots=True)
class _Candidate:
    answer: Answer
    hit: Hit


def _ranked_hits(answers: Sequence[Answer], search: Search) -> Iterator[tuple[FileHit, bool]]:
    """Each ranked file, and whether it may join the list or only add to a file that is in it."""
    seen_in_full = {
        repo.name
        for answer in answers
        if answer.ask.query.mode is Mode.SEMANTIC and not answer.ask.is_remote and answer.report.state is State.OK
        for repo in answer.ask.request.repos
    }
    ranks: Counter[str] = Counter()
    by_keywords: list[_Candidate] = []
    for answer in answers:
        running = answer.ask.running
        for hit in answer.page.hits if answer.page else ():
            file = _file_of(answer, hit)
            if not _wants(answer.ask, search, hit.repo, hit.path) or is_installed(hit.path):
                continue
            # A file that the local engine has seen and passed over gains nothing from a remote search.
            if answer.ask.is_remote and file.is_local and hit.repo in seen_in_full:
                yield file, False
            elif answer.ask.query.mode is Mode.KEYWORDS:
                by_keywords.append(_Candidate(answer, hit))
            else:
                ranks[running.name] += 1
                score = running.config.common.weight / (_RANK_OFFSET + ranks[running.name])
                yield file._replace(chunks=hit.spans, score=score), True
    if by_keywords:
        yield from ((file, True) for file in _by_keywords(by_keywords))


def _by_keywords(found: Sequence[_Candidate]) -> Iterator[FileHit]:
    rated = rank_by_keywords([candidate.hit for candidate in found], found[0].answer.ask.query.keywords)
    pairs = sorted(zip(found, rated, strict=True), key=lambda pair: (-pair[1][0], pair[0].hit.repo, pair[0].hit.path))
    for rank, (candidate, (quality, chunk)) in enumerate(pairs, 1):
        weight = candidate.answer.ask.running.config.common.weight * min(0.95, _KEYWORD_WEIGHT * quality)
        file = _file_of(candidate.answer, candidate.hit)
        yield file._replace(chunks=(chunk,) if chunk else (), score=weight / (_RANK_OFFSET + rank))


def _file_of(answer: Answer, hit: Hit) -> FileHit:
    is_local = not answer.ask.is_remote or (hit.repo, hit.path) in answer.on_disk
    return FileHit(hit.repo, hit.path, is_local, (answer.ask.running.name,))


def _filters(ask: Ask, search: Search) -> bool:
    return search.is_filtered or bool(ask.request.decided)


def _wants(ask: Ask, search: Search, repo: str, path: str) -> bool:
    return search.keeps(path) and not ask.request.is_decided(repo, path)


def _joined(old: FileHit, new: FileHit) -> FileHit:
    counting = old if old.source or (old.spans and old.is_local) else new
    return old._replace(
        backends=tuple(dict.fromkeys([*old.backends, *new.backends])),
        counted=counting.counted,
        source=counting.source,
        spans=united(old.spans, new.spans),
        chunks=old.chunks or new.chunks,
        score=max(old.score, new.score),
    )


def _strength(span: Span) -> tuple[bool, bool, int]:
    return span.role is Role.DEFINITION, span.certainty is not Certainty.POSSIBLE, -span.depth


def _text_of(file: FileHit) -> str:
    return "\n".join(text for span in file.chunks for _, text in span.excerpt or ((0, span.text),))
