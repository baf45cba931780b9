"""The `symbols` backend: definitions from the code index, and references where no other backend searches text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from grepmux.api import (
    Backend,
    BackendContext,
    Definition,
    Found,
    Health,
    Hit,
    Mode,
    Page,
    Pruned,
    Repo,
    Role,
    SearchRequest,
    Span,
    State,
    Token,
    Tool,
)
from grepmux_symbols.coverage import gaps
from grepmux_symbols.settings import SymbolsSettings

if TYPE_CHECKING:
    from grepmux_symbols.lgrep.copies import Copies


class SymbolsBackend(Backend):
    modes = frozenset({Mode.SYMBOL})

    def __init__(self, context: BackendContext[SymbolsSettings]) -> None:
        self._settings, self._services = context.settings, context.services

    async def search(self, request: SearchRequest, token: Token) -> Page:
        query, hits, counted = request.query, [], {}
        pending, too_large, troubles = 0, 0, []
        for repo in request.repos:
            if query.references:
                counts = await self._services.scanner().count(repo, query, within=request.paths.prefixes)
                counted[repo.name] = counts.lines
                troubles.append(counts.trouble)
            if query.definitions:
                index, ignore_case = self._services.index(repo), not query.case_sensitive
                found = await index.definitions(query.text, ignore_case=ignore_case, keeps=request.keeps)
                hits += _hits(repo, found)
                pending, too_large = pending + found.pending, too_large + found.too_large
        detail = "; ".join(filter(None, [gaps(pending, too_large), *troubles]))
        state = State.INDEXING if pending else State.PARTIAL if detail else State.OK
        return Page(hits, state=state, detail=detail, counted=counted)

    async def lines(
        self, request: SearchRequest, repo: Repo, paths: Sequence[str], most: int
    ) -> Mapping[str, Sequence[Span]]:
        found = await self._services.scanner().lines(repo, request.query, paths, most)
        return {path: [replace(span, role=Role.REFERENCE) for span in spans] for path, spans in found.items()}

    async def tools(self) -> Sequence[Tool]:
        return self._tools

    async def health(self) -> Health:
        return Health("tree-sitter")

    async def prune(self, *, execute: bool) -> Sequence[Pruned]:
        return await self._copies.prune(execute=execute)

    async def close(self) -> None:
        if "_copies" in vars(self):
            await self._copies.close()

    @cached_property
    def _tools(self) -> Sequence[Tool]:
        from grepmux_symbols import grove
        from grepmux_symbols.lgrep.tools import tools

        return [
            *tools(self._services, self._settings, self._copies),
            *grove.tools(self._services, self._settings.max_result_chars),
        ]

    @cached_property
    def _copies(self) -> "Copies":
        from grepmux_symbols.lgrep.copies import Copies

        return Copies(self._services)


def _hits(repo: Repo, found: Found) -> list[Hit]:
    spans = defaultdict(list)
    for (path, definition), line in zip(found.definitions, found.lines, strict=True):
        spans[path].append(_span(definition, line))
    return [Hit(repo.name, path, tuple(own)) for path, own in spans.items()]


def _span(definition: Definition, line: str) -> Span:
    return Span(definition.line, definition.last_line, line, Role.DEFINITION, definition.qualified, definition.kind)
