"""Checks the files that a remote index names against their own text.

An index is asked for a superset, and the lines that it shows cannot be trusted: they may be cut, misnumbered, garbled
or absent. So each file is read, the real query runs on it in a thread, and a parse places its lines.
"""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

from anyio import from_thread, to_thread

from grepmux.api import (
    GrepmuxError,
    Mode,
    ParsedFile,
    Query,
    Role,
    Services,
    Span,
    decode,
    gather,
    is_binary,
    language_of,
    printable,
    split_lines,
)

_MAX_PARSED_CHARS = 1 << 20
_LINES_BETWEEN_CHECKS = 32
_LOCAL_TAGS = ("argument", "parameter", "local")


class Candidate(Protocol):
    """A file that may match."""

    @property
    def path(self) -> str: ...

    @property
    def tags(self) -> Mapping[int, str | None]:
        """The lines on which the engine's ctags found the name defined, with its word for the kind."""


CandidateT = TypeVar("CandidateT", bound=Candidate)


@dataclass
class Checked(Generic[CandidateT]):
    """What became of some candidates, in their order."""

    matching: list[tuple[CandidateT, list[Span]]] = field(default_factory=list)
    unread: list[tuple[CandidateT, GrepmuxError]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def trouble(self) -> str:
        if not self.unread:
            return ""
        (first, error), more = self.unread[0], len(self.unread) - 1
        others = f" and {more} more files" if more else ""
        return f"Lines may be missing: {printable(first.path)}{others} could not be read. {error}"


async def check_files(
    services: Services, query: Query, candidates: Sequence[CandidateT], read: Callable[[CandidateT], Awaitable[bytes]]
) -> Checked[CandidateT]:
    """Read and check all at once. One file's failure is kept for the caller to judge, and stops no other."""

    async def check(candidate: CandidateT) -> list[Span] | GrepmuxError | None:
        try:
            data = await read(candidate)
        except GrepmuxError as error:
            return error
        return None if is_binary(data, candidate.path) else await _spans(services, query, candidate, data)

    checked: Checked[CandidateT] = Checked()
    for candidate, outcome in zip(candidates, await gather(check, candidates), strict=True):
        if outcome is None:
            checked.skipped["binary"] += 1
        elif isinstance(outcome, GrepmuxError):
            checked.unread.append((candidate, outcome))
        elif outcome:
            checked.matching.append((candidate, outcome))
    return checked


async def require_valid(query: Query) -> None:
    """Raise for an invalid regex, which must fail even if no file comes up."""
    await to_thread.run_sync(query.find, "", abandon_on_cancel=True)


def placed(query: Query, spans: list[Span], parsed: ParsedFile, tags: Mapping[int, str | None]) -> list[Span]:
    """The spans with their roles and the definitions that they lie in. It blocks."""
    named = {found.line: found for found in parsed.definitions if _names(query, found.name)}
    use = Role.REFERENCE if query.mode is Mode.SYMBOL else Role.MATCH
    result = []
    for span in spans:
        around, kind = parsed.enclosing(span.start), tags.get(span.start)
        # To ctags, arguments and local variables are definitions too.
        local = kind.startswith(_LOCAL_TAGS) if kind else bool(around and around.kind in ("function", "method"))
        if not query.multiline and (found := named.get(span.start)):
            span = replace(span, end=found.last_line, role=Role.DEFINITION, symbol=found.qualified, kind=found.kind)
        elif span.start in tags and not local:
            kind, _, owner = (kind or "").partition(" in ")
            symbol = ".".join(filter(None, (around.qualified if around else owner, query.text)))
            span = replace(span, role=Role.DEFINITION, symbol=symbol, kind=kind or "definition")
        else:
            span = replace(span, role=use, symbol=around.qualified if around else None)
        if query.mode is not Mode.SYMBOL or (query.definitions if span.role is Role.DEFINITION else query.references):
            result.append(span)
    return result


async def _spans(services: Services, query: Query, candidate: Candidate, data: bytes) -> list[Span]:
    text, spans = await to_thread.run_sync(_matching, query, data, abandon_on_cancel=True)
    if not spans:
        return []
    parsed = ParsedFile(None)
    if language_of(candidate.path) and len(text) <= _MAX_PARSED_CHARS:
        parsed = await services.parse(candidate.path, text)
    return await to_thread.run_sync(placed, query, spans, parsed, candidate.tags, abandon_on_cancel=True)


def _names(query: Query, name: str) -> bool:
    """Whether the query is about a definition's name, rather than its parameters or types."""
    if query.mode is Mode.SYMBOL:
        return name == query.text or (not query.case_sensitive and name.casefold() == query.text.casefold())
    return query.find(name) is not None or name in re.findall(r"\w+", query.text)


def _matching(query: Query, data: bytes) -> tuple[str, list[Span]]:
    text = decode(data)
    if query.multiline:
        return text, query.spans(text)
    spans: list[Span] = []
    # Only a regex can match a line and not the whole text. A huge text could pass the time limit of one `find`.
    if query.mode is not Mode.REGEX and len(text) <= _MAX_PARSED_CHARS and query.find(text) is None:
        return text, spans
    for number, line in enumerate(split_lines(text), 1):
        if number % _LINES_BETWEEN_CHECKS == 0:
            from_thread.check_cancelled()
        if query.find(line) is not None:
            spans.append(Span(number, number, line))
    return text, spans
