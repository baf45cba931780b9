"""The `symbols` backend: definitions, uses and relations, as the code index resolves them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from grepmux.api import (
    Backend,
    BackendContext,
    Coverage,
    Health,
    Mode,
    Page,
    Precision,
    Pruned,
    Relation,
    Repo,
    SearchRequest,
    State,
    Token,
    Tool,
)
from grepmux_symbols.settings import SymbolsSettings

if TYPE_CHECKING:
    from grepmux_symbols.lgrep.copies import Copies


class SymbolsBackend(Backend):
    modes = frozenset({Mode.SYMBOL})
    precision = Precision.SYNTAX
    relations = frozenset(Relation)

    def __init__(self, context: BackendContext[SymbolsSettings]) -> None:
        self._settings, self._services = context.settings, context.services

    async def search(self, request: SearchRequest, token: Token) -> Page:
        pages = [await self._resolve(request, repo) for repo in request.repos]
        states = {page.state for page in pages}
        searched = [page.searched for page in pages if page.searched is not None]
        return Page(
            [hit for page in pages for hit in page.hits],
            state=next((state for state in (State.INDEXING, State.PARTIAL) if state in states), State.OK),
            detail="; ".join(dict.fromkeys(page.detail for page in pages if page.detail)),
            searched=sum(searched) if len(searched) == len(pages) else None,
            skipped=sum((Counter(page.skipped) for page in pages), Counter()),
            covered={repo.name: await self._coverage(request, repo) for repo in request.repos},
            ruled_out=sum((Counter(page.ruled_out) for page in pages), Counter()),
        )

    async def _resolve(self, request: SearchRequest, repo: Repo) -> Page:
        def keeps(path: str) -> bool:
            return request.keeps(path) and not request.is_decided(repo.name, path)

        return await self._services.index(repo).resolve(request.query, keeps=keeps)

    async def _coverage(self, request: SearchRequest, repo: Repo) -> Coverage:
        """The files that ignore rules hide are left to a text search."""
        return Coverage(only=set(await self._services.scanner().files(repo))) if request.ignored else Coverage()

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
