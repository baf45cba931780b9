"""Answers a symbol query for one repository."""

from collections import defaultdict
from collections.abc import Callable

from grepmux.api import CodeIndex, Hit, Page, Query, Repo, Role, Scanner, Span, State
from grepmux.index.parses import Parses
from grepmux.kit.names import is_qualified


class Resolver:
    def __init__(self, repo: Repo, index: CodeIndex, parses: Parses, scanner: Scanner) -> None:
        self._repo, self._index, self._parses, self._scanner = repo, index, parses, scanner

    async def resolve(self, query: Query, keeps: Callable[[str], bool] | None) -> Page:
        found = await self._index.definitions(query.text, keeps=keeps)
        spans = defaultdict(list)
        for (path, own), line in zip(found.definitions, found.lines, strict=True):
            if is_qualified(query, own.qualified, path):
                spans[path].append(Span(own.line, own.last_line, line, Role.DEFINITION, own.qualified, own.kind))
        hits = [Hit(self._repo.name, path, tuple(own)) for path, own in spans.items()]
        return Page(hits, state=State.INDEXING if found.pending else State.OK)
