"""The matching lines of a file, from its own text.

The lines that a server shows cannot be trusted: it cuts them short, misnumbers them after a form feed, garbles other
encodings and, when many files match, stops at ten a file.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from anyio import from_thread, to_thread

from grepmux.api import Mode, ParsedFile, Query, Role, Services, Span, decode, language_of, split_lines

_MAX_PARSED_CHARS = 1 << 20
_LINES_BETWEEN_CHECKS = 32
_LOCAL_TAGS = ("argument", "parameter", "local")


async def spans_of(
    services: Services, query: Query, path: str, data: bytes, tagged: Mapping[int, str | None]
) -> list[Span]:
    """`tagged` holds the lines on which ctags found the name defined, with its word for the kind."""
    text, spans = await to_thread.run_sync(_matching, query, data, abandon_on_cancel=True)
    parsed = ParsedFile(None)
    if spans and language_of(path) and len(text) <= _MAX_PARSED_CHARS:
        parsed = await services.parse(path, text)
    return await to_thread.run_sync(placed, query, spans, parsed, tagged, abandon_on_cancel=True) if spans else []


def placed(query: Query, spans: list[Span], parsed: ParsedFile, tagged: Mapping[int, str | None]) -> list[Span]:
    """The spans with their roles and the definitions that they lie in."""
    named = {found.line: found for found in parsed.definitions if _names(query, found.name)}
    use = Role.REFERENCE if query.mode is Mode.SYMBOL else Role.MATCH
    result = []
    for span in spans:
        around, kind = parsed.enclosing(span.start), tagged.get(span.start)
        # To ctags, arguments and local variables are definitions too.
        local = kind.startswith(_LOCAL_TAGS) if kind else bool(around and around.kind in ("function", "method"))
        if found := named.get(span.start):
            span = replace(span, end=found.last_line, role=Role.DEFINITION, symbol=found.qualified, kind=found.kind)
        elif span.start in tagged and not local:
            kind, _, owner = (kind or "").partition(" in ")
            symbol = ".".join(filter(None, (around.qualified if around else owner, query.text)))
            span = replace(span, role=Role.DEFINITION, symbol=symbol, kind=kind or "definition")
        else:
            span = replace(span, role=use, symbol=around.qualified if around else None)
        if query.mode is not Mode.SYMBOL or (query.definitions if span.role is Role.DEFINITION else query.references):
            result.append(span)
    return result


def _names(query: Query, name: str) -> bool:
    """Whether the query is about a definition's name, rather than its parameters or types."""
    if query.mode is Mode.SYMBOL:
        return name == query.text or (not query.case_sensitive and name.casefold() == query.text.casefold())
    return query.find(name) is not None or name in re.findall(r"\w+", query.text)


def _matching(query: Query, data: bytes) -> tuple[str, list[Span]]:
    text = decode(data)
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
