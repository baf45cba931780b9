"""Looks into the files that are about to be shown: their lines, whether those are current, and their structure."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import anyio

from grepmux.api import (
    LINE_WIDTH,
    CodeIndex,
    Definition,
    LineSource,
    Mode,
    ParsedFile,
    Query,
    Repo,
    Role,
    Span,
    State,
    clip,
    gather,
)
from grepmux.host.running import Report
from grepmux.kit.names import is_qualified
from grepmux.query.reading import named_in
from grepmux.search.fanout import FanOut
from grepmux.search.plan import Feed
from grepmux.search.results import DEFINES_NAME, DEFINES_OTHER_CASE, FileResult, Key
from grepmux.search.worktree import correct, local_file, read_lines

# File times come from a coarser clock than ours.
_CLOCK_SLACK_NS = 50_000_000
_OUTLINE_SECONDS = 4.0


class Details:
    """Serves one page: the outlines that it holds are dropped with it."""

    def __init__(self, fan_out: FanOut, index_of: Callable[[Repo], CodeIndex]) -> None:
        self._fan_out = fan_out
        self._results = fan_out.results
        self._index_of = index_of
        self._outlines: dict[Key, ParsedFile | None] = {}
        self._outline_until = anyio.current_time() + _OUTLINE_SECONDS

    async def find_definitions(self, files: Sequence[FileResult]) -> None:
        """Promote the files that define what an exact query names, without parsing them all."""
        exact = self._results.exact
        name = named_in(exact) if exact and exact.mode is not Mode.SYMBOL else None
        if exact is None or name is None:
            return
        for repo, group in _by_repo(files):
            by_path = {file.path: file for file in group}
            with anyio.CancelScope(deadline=self._outline_until):
                found = await self._index_of(repo).definitions(
                    name, ignore_case=not exact.case_sensitive, among=by_path
                )
                for path, definition in found.definitions:
                    if path in by_path:
                        _promote(by_path[path], definition, name)

    async def fetch(self, files: Sequence[FileResult], most: int) -> None:
        """Have the first `most` matching lines of each file at hand."""
        groups: dict[tuple[Feed, str], list[FileResult]] = {}
        for file in files:
            if file.source is not None and file.unfetched > 0 and file.fetched < most:
                groups.setdefault((file.source, file.repo), []).append(file)

        async def fetch_group(key: tuple[Feed, str]) -> None:
            (feed, name), group, started = key, groups[key], time.time_ns()
            source, repo = (
                feed.running.backend,
                group[0].local or self._fan_out.identities.project_of(feed.running, name),
            )
            assert isinstance(source, LineSource)
            paths = [file.path for file in group]
            outcome = await feed.running.attempt(lambda: source.lines(feed.request, repo, paths, most))
            if outcome.value is None:
                self._fan_out.account.reports.append(outcome.report)
            for file in group:
                spans = (outcome.value or {}).get(file.path, ())
                file.fetched, file.read_at = len(spans), started
                # Fewer than were asked for is all that there are now.
                file.counted = len(spans) if len(spans) < most else max(file.counted, most)
                self._results.add_exact(file, spans)

        await gather(fetch_group, groups)

    async def freshen(self, files: Sequence[FileResult]) -> None:
        """Drop what was read of a file that has changed since, so that stale text is never shown."""
        for file in files:
            if file.local is None or not (file.lines or file.chunks):
                continue
            stamp = _stamp(file)
            if stamp == file.stamp or (file.stamp is None and stamp and stamp[0] < file.read_at - _CLOCK_SLACK_NS):
                continue
            if file.served is not None:
                detail = f"{file.path} changed after an earlier page showed part of it; search again"
                self._fan_out.account.reports.append(Report(file.backends[0], State.PARTIAL, detail))
            place = local_file(file.local, file.path)
            lines = (await anyio.to_thread.run_sync(read_lines, place) if place else None) or ()
            file.chunks, file.stamp, file.hidden = tuple(correct(file.chunks, lines)), stamp, frozenset()
            kept = [span for span in file.lines.values() if file.source is None or span.role is Role.DEFINITION]
            file.lines = {span.start: span for span in correct(kept, lines)}
            if file.source is not None:
                file.fetched, file.counted = 0, file.counted + 1
            if self._results.exact:
                self._results.settle(file)

    def mark_served(self, file: FileResult, spans: Sequence[Span]) -> None:
        file.served = (file.served or set()) | {span.start for span in spans if span.role is not Role.CHUNK}
        if file.local is not None and file.unserved:
            file.stamp = _stamp(file)

    async def outline(self, files: Sequence[FileResult]) -> None:
        """Parse the local files, and tell the matching lines that are definitions from the rest."""
        for repo, group in _by_repo([file for file in files if file.key not in self._outlines]):
            self._outlines |= dict.fromkeys(file.key for file in group)
            with anyio.CancelScope(deadline=self._outline_until):
                parsed = await self._index_of(repo).outlines([file.path for file in group])
                self._outlines |= {file.key: parsed.get(file.path) for file in group}
        exact = self._results.exact
        for file in files:
            if exact is not None and (outline := self._outlines.get(file.key)) is not None:
                for definition in outline.definitions:
                    span = file.lines.get(definition.line)
                    if span and span.role is not Role.DEFINITION and _is_matched(exact, definition, span, file.path):
                        end, name, kind = definition.last_line, definition.qualified, definition.kind
                        file.lines[span.start] = Span(span.start, end, span.text, Role.DEFINITION, name, kind)
                        if exact.mode is not Mode.SYMBOL:
                            _promote(file, definition, named_in(exact) or "")
                self._results.settle(file)

    def described(self, file: FileResult, span: Span) -> Span:
        """The span as it is shown: with its enclosing definition, and cut to width."""
        outline, exact = self._outlines.get(file.key), self._results.exact
        text, symbol = span.text, span.symbol
        if outline is not None and span.role is not Role.DEFINITION and symbol is None:
            enclosing = outline.enclosing(span.start)
            symbol = enclosing.qualified if enclosing else None
        if outline is not None and span.role is Role.DEFINITION and exact and exact.mode is Mode.SYMBOL:
            text = next(
                (_header(text, d) for d in outline.definitions if (d.line, d.qualified) == (span.start, symbol)), text
            )
        if len(text) > LINE_WIDTH + 2:
            text = clip(text, (exact.find(text) if exact else 0) or 0)
        excerpt = tuple((number, clip(line, width=LINE_WIDTH + 2)) for number, line in span.excerpt)
        return Span(span.start, span.end, text, span.role, symbol, span.kind, excerpt)


def _promote(file: FileResult, definition: Definition, name: str) -> None:
    if definition.name.lower() == name.lower():
        file.tier = min(file.tier, DEFINES_NAME if definition.name == name else DEFINES_OTHER_CASE)
        file.namesakes |= {definition.line}


def _header(line: str, definition: Definition) -> str:
    """A header that goes on past its first line is given whole."""
    unfinished = line.count("(") > line.count(")")
    return definition.signature if unfinished and len(definition.signature) > len(line.strip()) else line


def _is_matched(query: Query, definition: Definition, span: Span, path: str) -> bool:
    """Whether the match on a definition's line is on its name, and not on a parameter or a type."""
    if query.mode is Mode.SYMBOL:
        return definition.name == query.text and is_qualified(query, definition.qualified, path)
    if query.find(definition.name) is not None:
        return True
    match, name = query.find(span.text), span.text.find(definition.name)
    if match is None or name < 0 or match >= name + len(definition.name):
        return False
    return query.mode is Mode.REGEX or match + len(query.text) > name


def _stamp(file: FileResult) -> tuple[int, ...]:
    assert file.local is not None
    try:
        status = os.stat(f"{file.local.root}/{file.path}")
    except (OSError, ValueError):
        return ()
    return max(status.st_ctime_ns, status.st_mtime_ns), status.st_size, status.st_ino


def _by_repo(files: Sequence[FileResult]) -> list[tuple[Repo, list[FileResult]]]:
    groups: defaultdict[str, list[FileResult]] = defaultdict(list)
    for file in files:
        if file.local is not None:
            groups[file.repo].append(file)
    return [(group[0].local, group) for group in groups.values() if group[0].local is not None]
