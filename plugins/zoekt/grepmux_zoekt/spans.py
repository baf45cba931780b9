"""From the files that Zoekt returns to hits. Zoekt is asked for a superset, so every line is checked here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from grepmux.api import Hit, Mode, Page, Query, Role, SearchRequest, Span, State, decode
from grepmux_zoekt.replies import File, Symbol
from grepmux_zoekt.scope import Scope

# ctags also tags imports and a function's own variables.
_NOT_DEFINITIONS = frozenset({"unknown", "local", "parameter", "packageName", "label"})
_KINDS = {
    "func": "function",
    "generator": "function",
    "singletonMethod": "method",
    "methodSpec": "method",
    "field": "property",
    "var": "variable",
    "const": "constant",
    "enumerator": "constant",
    "enumConstant": "constant",
    "typedef": "type",
    "talias": "type",
    "alias": "type",
    "namespace": "module",
    "package": "module",
}


def hits_from(request: SearchRequest, scope: Scope, files: Iterable[File], defining: Iterable[File] = ()) -> list[Hit]:
    """In the order of `files`. `defining` is the answer to a `sym:` query over the same files."""
    symbols = {
        (target.name, file.path, line): symbol
        for file in defining
        for target in scope.holders(file)
        for chunk in file.chunks
        for line, symbol in chunk.symbols.items()
    }
    hits = []
    for file in files:
        if not request.keeps(file.path):
            continue
        if request.query.multiline:
            across = () if file.unindexed is not None else tuple(request.query.spans(decode(file.content)))
            hits += [Hit(target.name, file.path, across) for target in scope.holders(file) if across]
            continue
        lines = {number: text for number, text in file.lines().items() if request.query.find(text) is not None}
        for target in scope.holders(file):
            tagged = ((number, text, symbols.get((target.name, file.path, number))) for number, text in lines.items())
            if spans := tuple(_spans(request.query, file.path, tagged)):
                hits.append(Hit(target.name, file.path, spans))
    return hits


def with_trouble(page: Page, troubles: Sequence[str]) -> Page:
    """The page, marked partial if any of the reasons is not empty."""
    detail = "; ".join(dict.fromkeys(filter(None, (page.detail, *troubles))))
    return replace(page, state=State.PARTIAL, detail=detail) if detail else page


def _spans(query: Query, path: str, lines: Iterable[tuple[int, str, Symbol | None]]) -> Iterator[Span]:
    by_name = query.mode is Mode.SYMBOL
    for number, text, symbol in lines:
        if symbol and symbol.kind not in _NOT_DEFINITIONS and not re.match(r"\s*(?:import|from)\s", text):
            if query.definitions or not by_name:
                qualified = ".".join(filter(None, (*re.split(r"::|[.\\]", symbol.parent), symbol.name)))
                yield Span(number, number, text, Role.DEFINITION, qualified, _kind(symbol, path))
        elif query.references or not by_name:
            yield Span(number, number, text, Role.REFERENCE if by_name else Role.MATCH)


def _kind(symbol: Symbol, path: str) -> str:
    if symbol.kind == "member":
        return "method" if path.endswith((".py", ".pyi")) else "property"
    return _KINDS.get(symbol.kind, symbol.kind)
