"""The part of an answer that needs syntax trees, within the call's deadline, and what is kept between calls."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import anyio
from anyio import to_thread
from cachetools import LRUCache

from grepmux.api import (
    Certainty,
    CodeIndex,
    Located,
    Query,
    Relation,
    Repo,
    Role,
    Scanner,
    Snapshot,
    Span,
    printable,
)
from grepmux.api.index import Meant
from grepmux.index.parses import Parses
from grepmux.index.resolution import indirect
from grepmux.index.resolution.census import Census
from grepmux.index.resolution.languages import reader_for
from grepmux.index.resolution.layout import Layout
from grepmux.index.resolution.model import Declaration, Form, Kind
from grepmux.index.resolution.project import OutOfTime, Project, Trees
from grepmux.index.resolution.relations import Reached
from grepmux.index.resolution.relations.callees import callees
from grepmux.index.resolution.relations.impact import impact
from grepmux.index.resolution.relations.implementations import implementations
from grepmux.index.resolution.uses import Judged, Keeps, UseFinder
from grepmux.index.resolution.verdicts import Verdict
from grepmux.kit.gaps import files
from grepmux.kit.names import is_qualified

_SHARE_OF_DEADLINE = 0.7
"""The rest is for the lines that could not be resolved, and for the reply."""
_QUERIES_KEPT = 64
_CERTAINTY = {Verdict.SURE: Certainty.SURE, Verdict.POSSIBLE: Certainty.POSSIBLE}
_REASONS = {Verdict.OTHER: "that mean something else", Verdict.MENTION: "in comments or strings"}
_INSTALLED = "in installed packages"
_BY_NAME = "with so many definitions, lines go by the name alone; qualify it"


class Inquiries:
    """Verdicts are kept only while no file changes, since any file may bear on any other."""

    def __init__(self, repo: Repo, index: CodeIndex, parses: Parses, scanner: Scanner) -> None:
        self._repo, self._index, self._parses, self._scanner = repo, index, parses, scanner
        self._trees = Trees()
        self._layout, self._version = Layout(()), -1
        self._judged: LRUCache[object, Judged] = LRUCache(_QUERIES_KEPT)

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Inquiry"]:
        snapshot = await self._index.snapshot()
        if snapshot.version != self._version or snapshot.pending:
            layout = await to_thread.run_sync(self._layout_of, snapshot)
            self._layout, self._version, self._judged = layout, snapshot.version, LRUCache(_QUERIES_KEPT)
        seconds = (anyio.current_effective_deadline() - anyio.current_time()) * _SHARE_OF_DEADLINE
        project = Project(str(self._repo.root), self._parses, self._trees, snapshot, self._layout, seconds, reader_for)
        try:
            yield Inquiry(self._index, UseFinder(self._repo, self._scanner, project), self._judged)
        finally:
            # This ends a thread that a cancelled call has left behind.
            project.give_up_at = 0

    def _layout_of(self, snapshot: Snapshot) -> Layout:
        unparsed = (path for path, reason in snapshot.left_out.items() if reason not in ("binary", "excluded"))
        paths = {*snapshot.digests, *snapshot.pending, *unparsed}
        return self._layout if paths == self._layout.paths else Layout(paths)


class Inquiry:
    """Serves one call."""

    def __init__(self, index: CodeIndex, finder: UseFinder, judged: "LRUCache[object, Judged]") -> None:
        self._index, self._finder, self._project, self._judged = index, finder, finder.project, judged
        self._is_cut_short, self._unfollowed = False, ""

    def problems(self) -> list[str]:
        finder, found = self._finder, [*self._finder.troubles, self._unfollowed]
        if finder.unreadable:
            found.append(f"{files(len(finder.unreadable))} cannot be read, such as {printable(min(finder.unreadable))}")
        if self._is_cut_short:
            found.append("time ran out, so more may be related; lower depth, name one definition, or raise deadline")
        elif finder.rushed:
            found.append(
                f"time ran out, so the lines of {files(len(finder.rushed))} are only possible; ask again or narrow path"
            )
        return found

    async def indirect_definitions(self, query: Query) -> dict[Located, str]:
        """The definitions of a name that the index does not list, each with its line."""
        project, found = self._project, []
        with suppress(OutOfTime, RecursionError):
            if anchor := query.anchor:
                found = await self._finder.run(lambda: list(indirect.in_anchored_file(project, query, *anchor)))
            if query.qualifier and not found:
                outer = replace(query, text=query.qualifier[-1], qualifier=query.qualifier[:-1])
                types = [
                    one
                    for one in (await self._index.definitions(outer.text)).definitions
                    if is_qualified(outer, one.definition.qualified, one.path, one.definition.package)
                    and (anchor is None or one.path == anchor.path)
                ]
                found = await self._finder.run(lambda: list(indirect.inherited(project, query.text, types)))
            if not found and not anchor:
                holders = await self._finder.holders(query.text)
                found = await self._finder.run(lambda: list(indirect.behind_aliases(project, query, holders)))
        return await self._finder.run(lambda: {one: project.line(one.path, one.definition.line) for one in found})

    async def uses(
        self, query: Query, definitions: Sequence[Located], keeps: Keeps, census: Census
    ) -> tuple[dict[str, list[Span]], dict[str, int], str]:
        """The lines that may be uses, by path; how many others hold the name, by reason; and a remark."""
        names = list(dict.fromkeys([query.text, *(one.definition.name for one in definitions)]))
        key = *names, census, *((path, own.line, own.column) for path, own in definitions)
        usage = await self._finder.find(names, definitions, keeps, census, judged=self._judged.setdefault(key, {}))
        spans: dict[str, list[Span]] = defaultdict(list)
        ruled_out = Counter({_INSTALLED: usage.installed})
        for path, lines in usage.lines.items():
            for number, use in lines.items():
                if use.verdict in _CERTAINTY:
                    kind, certainty = "text" if use.is_text else None, _CERTAINTY[use.verdict]
                    spans[path].append(Span(number, number, use.text, Role.REFERENCE, kind=kind, certainty=certainty))
                else:
                    ruled_out[_REASONS[use.verdict]] += 1
        counted = {reason: ruled_out[reason] for reason in (*_REASONS.values(), _INSTALLED) if ruled_out[reason]}
        return spans, counted, _BY_NAME if usage.goes_by_name else ""

    async def related(
        self, query: Query, definitions: Sequence[Located], keeps: Keeps
    ) -> tuple[dict[str, list[Span]], str]:
        """What a relation leads to, by path, and a remark on it."""
        found: list[Reached] = []
        remark = ""
        try:
            if query.relation is Relation.IMPLEMENTATIONS:
                await implementations(self._finder, definitions, found)
            elif query.relation is Relation.IMPACT:
                left_out = await impact(self._finder, definitions, query.depth, found)
                # Only the callers within `depth` are promised. Those beyond it merely lead to more tests.
                self._unfollowed = _not_followed([one for one in left_out if one.depth < query.depth])
                remark = _not_followed(left_out)
            elif names := await callees(self._finder, self._index, definitions, found):
                remark = f"it also calls {', '.join(names[:8])} on objects of unknown type"
        except OutOfTime:
            self._is_cut_short = True
        self._is_cut_short |= bool(self._finder.rushed)
        return await self._finder.run(lambda: self._spans(one for one in found if keeps(one.path))), remark

    def _spans(self, found: Iterable[Reached]) -> dict[str, list[Span]]:
        best: dict[tuple[str, int], Reached] = {}
        for one in sorted(found, key=lambda one: (one.certainty is not Certainty.SURE, one.depth)):
            best.setdefault((one.path, one.line), one)
        spans: dict[str, list[Span]] = defaultdict(list)
        for path, line, own, certainty, via, depth in best.values():
            span = Span(
                line, line, self._project.line(path, line), Role.DEFINITION, certainty=certainty, via=via, depth=depth
            )
            spans[path].append(replace(span, end=own.last_line, symbol=own.qualified, kind=own.kind) if own else span)
        return spans

    async def meaning(self, path: str, offset: int) -> list[Meant]:
        with suppress(OutOfTime, RecursionError):
            return await self._finder.run(lambda: self._meaning(path, offset))
        return []

    def _meaning(self, path: str, offset: int) -> list[Meant]:
        file = self._project.file(path)
        name = file.node_at(offset, offset + 1) if file else None
        if file is None or name is None or name.parent is None or not file.is_name(name, *name.byte_range):
            return []
        if found := [one for one in file.meaning(name).entities if isinstance(one, Declaration)]:
            return [Meant(one.file.path, *one.name.byte_range) for one in dict.fromkeys(found)]
        imports = [one for one in file.declarations(file.text(name)) if one.kind is Kind.IMPORT]
        is_bare = file.meaning(name).form is Form.BARE
        return [Meant(path, *one.name.byte_range, is_import=True) for one in imports[:1] if is_bare]


def _not_followed(callers: Sequence[Reached]) -> str:
    in_order = sorted(callers, key=lambda one: (one.depth, one.certainty is not Certainty.SURE))
    names = list(dict.fromkeys(printable(one.definition.qualified) for one in in_order if one.definition))
    listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
    return listed and f"too many lines may call {listed} to follow them; ask for the impact of each that matters"
