"""Answers a symbol query for one repository. Asking for definitions alone loads no grammar, unless none is found."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from grepmux.api import (
    CodeIndex,
    Found,
    Hit,
    Located,
    Page,
    Query,
    Relation,
    Repo,
    Role,
    Scanner,
    Snapshot,
    Span,
    State,
    language_of,
)
from grepmux.api.index import Meant
from grepmux.index.parses import Parses
from grepmux.index.resolution.census import Census
from grepmux.kit.gaps import gaps
from grepmux.kit.names import Fit, qualifier_fit

if TYPE_CHECKING:
    from grepmux.index.resolution.inquiries import Inquiries

_ONE_NAMESPACE = ("python", "javascript", "typescript")


class Resolver:
    def __init__(self, repo: Repo, index: CodeIndex, parses: Parses, scanner: Scanner) -> None:
        self._repo, self._index, self._parses, self._scanner = repo, index, parses, scanner

    async def resolve(self, query: Query, keeps: Callable[[str], bool] | None) -> Page:
        # A use in a file that is reported may be of a definition in one that is not.
        consulted = None if query.references else keeps
        found = await self._index.definitions(query.text, ignore_case=not query.case_sensitive, keeps=consulted)
        lines = dict(zip(found.definitions, found.lines, strict=True))
        meant, keeps = _best_fitting(query, found.definitions), keeps or (lambda path: True)
        spans: dict[str, list[Span]] = defaultdict(list)
        problems, ruled_out, remark = [found.trouble], dict[str, int](), ""
        if query.references or not meant:
            async with self._inquiries.open() as inquiry:
                if not meant:
                    lines = await inquiry.indirect_definitions(query)
                    meant = list(lines)
                if query.references and query.relation is Relation.USES:
                    spans, ruled_out, remark = await inquiry.uses(query, meant, keeps, _census(query, meant, found))
                elif query.references:
                    spans, remark = await inquiry.related(query, meant, keeps)
                problems += inquiry.problems()
        for located in meant if query.definitions else ():
            path, own = located
            if keeps(path):
                spans[path].insert(
                    0, Span(own.line, own.last_line, lines[located], Role.DEFINITION, own.qualified, own.kind)
                )
        hits = [
            Hit(self._repo.name, path, tuple(sorted(own, key=lambda span: span.start)))
            for path, own in spans.items()
            if own
        ]
        # An anchor names its file, so no other file can hold a definition that is meant.
        pending, too_large = (0, 0) if query.anchor and meant else (found.pending, found.too_large)
        if too_large and query.references:
            too_large = (await self._index.definitions(query.text, keeps=keeps)).too_large
        detail = "; ".join(dict.fromkeys(filter(None, [gaps(pending, too_large), *problems])))
        state = State.INDEXING if pending else State.PARTIAL if detail else State.OK
        page = Page(hits, state=state, detail=detail or remark, ruled_out=ruled_out)
        # Only an empty reply says what was searched, and counting takes a pass over all paths.
        return page if hits else _with_counts(page, await self._index.snapshot(), keeps)

    async def meaning(self, path: str, offset: int) -> Sequence[Meant]:
        async with self._inquiries.open() as inquiry:
            return await inquiry.meaning(path, offset)

    @cached_property
    def _inquiries(self) -> "Inquiries":
        from grepmux.index.resolution.inquiries import Inquiries

        return Inquiries(self._repo, self._index, self._parses, self._scanner)


def _with_counts(page: Page, snapshot: Snapshot, keeps: Callable[[str], bool]) -> Page:
    left_out = [reason for path, reason in snapshot.left_out.items() if keeps(path)]
    binary = left_out.count("binary")
    searched = sum(map(keeps, {*snapshot.digests, *snapshot.pending})) + len(left_out) - binary
    return replace(page, searched=searched, skipped={"binary": binary} if binary else {})


def _census(query: Query, meant: Sequence[Located], found: Found) -> Census:
    if found.pending and not query.anchor:
        return Census.UNFINISHED
    is_alone = len(meant) == len(found.definitions) and not (found.pending or found.too_large)
    return Census.ALONE if is_alone else Census.SHARED


def _best_fitting(query: Query, definitions: Sequence[Located]) -> list[Located]:
    if anchor := query.anchor:
        definitions = [
            one for one in definitions if one.path == anchor.path and anchor.line in (None, one.definition.line)
        ]
    fits = [qualifier_fit(query, own.qualified, path, own.package) for path, own in definitions]
    best = max(fits, default=Fit.NONE)
    meant = [one for one, fit in zip(definitions, fits, strict=True) if fit == best != Fit.NONE]
    # Where the names cannot differ, a constructor's `self.total = ...` only sets what the method `total` defines.
    # Elsewhere an anchor asks for one definition, which is the accessor rather than its field.
    methods = {
        (path, own.qualified)
        for path, own in meant
        if own.kind == "method" and (anchor or language_of(path) in _ONE_NAMESPACE)
    }
    meant = [
        one for one in meant if one.definition.kind != "property" or (one.path, one.definition.qualified) not in methods
    ]
    # `file#total` is the function, not also the method `Cart.total` beside it.
    at_top = [one for one in meant if not one.definition.parent] if anchor and not query.qualifier else []
    return at_top or meant
