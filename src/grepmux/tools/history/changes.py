"""`history` for a change, told by definition: the uncommitted one, a commit or a range, and its impact."""

import math
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import anyio

from grepmux.api import Commit, GrepmuxError, Origin, State, ToolResult, current_call, gather
from grepmux.host.running import Outcome, Report
from grepmux.query.shape import Shape
from grepmux.render.text import counted
from grepmux.repos.git.changes import changed_files, with_symbols
from grepmux.repos.git.history import GitHistory
from grepmux.repos.git.log import commits_in
from grepmux.repos.git.patches import FilePatch
from grepmux.repos.git.ranges import Range, resolve_range
from grepmux.repos.local import LocalRepository
from grepmux.repos.locations import location
from grepmux.tools.history.change_blocks import commit_block, file_block, impact_block, range_block
from grepmux.tools.history.context import HistoryContext
from grepmux.tools.history.impact import CALLERS, INDIRECT, TESTS, ChangedFile, Impact, find_impact
from grepmux.tools.history.layout import Block, at_commit, page_of, reply, short
from grepmux.tools.history.sources import from_git, is_folder, require_an_answer
from grepmux.tools.history.wanted import Wanted
from grepmux.tools.targets import Target

_FILES_A_PAGE, _ENTRIES_A_PAGE = 50, 200
_COMMITS_FIRST = 20
"""In JSON, a range with more lists them after its files, which would otherwise start pages later."""
_MAX_COMMITS = 2000
_IMPACT_SHARE, _PAGE_SHARE = 0.8, 0.9
"""Of the deadline."""

_Row = tuple[object, Callable[[], Awaitable[Block]] | Block]


@dataclass(slots=True)
class _Change:
    """One repository's part of the reply."""

    repository: LocalRepository
    history: GitHistory
    range: Range | None
    """None for the uncommitted changes."""
    patches: Sequence[FilePatch]
    commits: Sequence[Commit] = ()
    merges: Collection[str] = ()
    trouble: str = ""
    impact: Impact = field(default_factory=Impact)
    impact_in: str = ""
    """The repository whose files the impact names: this one, or its revision."""
    _symbols: dict[int, ChangedFile] = field(default_factory=dict)

    @property
    def live(self) -> bool:
        return self.range is None or self.range.uncommitted

    async def symbols(self, context: HistoryContext, position: int) -> ChangedFile:
        """Its paths start at the repository's top, also in a nested clone."""
        if position not in self._symbols:
            git, prefix = self.history.git, self.history.prefix
            patch, symbols = await with_symbols(git, context.parse, self.patches[position], live=self.live)
            patch = replace(patch, path=prefix + patch.path, old_path=prefix + patch.old_path)
            self._symbols[position] = patch, symbols
        return self._symbols[position]


async def changes_reply(
    context: HistoryContext,
    targets: Sequence[Target],
    gaps: Sequence[Report],
    wanted: Wanted,
    shape: Shape,
    cursor: str | None,
) -> ToolResult:
    started, seconds = anyio.current_time(), math.inf if current_call().waits else context.deadline

    async def attempt(target: Target) -> Outcome[_Change]:
        outcome = await from_git(context, target.repository.name, partial(_read, context, target, wanted))
        if outcome.value and outcome.value.patches and wanted.impact:
            await _add_impact(context, outcome.value, started + seconds * _IMPACT_SHARE)
        trouble = outcome.value and (outcome.value.trouble or outcome.value.impact.trouble)
        return replace(outcome, report=Report(outcome.report.name, State.PARTIAL, trouble)) if trouble else outcome

    outcomes = await gather(attempt, targets)
    if outcomes:
        require_an_answer(outcomes, gaps)
    changes = [outcome.value for outcome in outcomes if outcome.value]
    rows = [
        row for change in changes for row in _rows(context, change, wanted, name_repo=len(changes) > 1, json=shape.json)
    ]

    async def entry_at(position: int) -> Block:
        entry = rows[position][1]
        return entry if isinstance(entry, Block) else await entry()

    limit = shape.limit or (_ENTRIES_A_PAGE if wanted.commit or wanted.impact else _FILES_A_PAGE)
    body = await page_of([key for key, _ in rows], entry_at, shape, limit, cursor, started + seconds * _PAGE_SHARE)
    hint = "" if rows or wanted.commit else "for commits give a target, such as ."
    return reply(
        "changes",
        _summary(changes, wanted, body.kinds.count("")),
        body,
        shape,
        where=[at_commit(one.repository.name, one.range.end if one.range else one.history.start) for one in changes],
        reports=[*(outcome.report for outcome in outcomes), *gaps],
        notes=[hint, *(change.repository.repo.note for change in changes)],
        other_kinds=[*(["commits"] if wanted.commit else []), *([CALLERS, TESTS] if wanted.impact else [])],
    )


async def _read(context: HistoryContext, target: Target, wanted: Wanted) -> _Change:
    assert isinstance(target.repository, LocalRepository)
    history = await GitHistory.open(context.children, target.repository.repo, target.path)
    span = await resolve_range(history, wanted.commit) if wanted.commit else None
    base, end = (span.base, None if span.uncommitted else span.end) if span else (history.start, None)
    folder = history.inner(target.path)
    within = [folder] if folder else () if history.prefix else wanted.paths.prefixes
    # A commit may be huge, so git narrows it. Uncommitted work is read whole, so that a file moved in is told as such.
    patches = [
        patch
        for patch in await changed_files(history.git, base, end, within if span or folder else ())
        if any(wanted.paths.matches(history.prefix + path) for path in (patch.path, patch.old_path))
    ]
    if not patches and target.path:
        await is_folder(context, history, target)  # It raises for a mistyped one.
    change = _Change(target.repository, history, span, patches)
    if span:
        paths = [] if span.is_single else within
        change.commits = await commits_in(history.git, f"--max-count={_MAX_COMMITS + 1}", span.commits, "--", *paths)
        merges = await history.git.output("rev-list", "--merges", f"--max-count={_MAX_COMMITS}", span.commits, "--")
        change.merges = set(merges.decode().split())
        if len(change.commits) > _MAX_COMMITS:
            change.trouble = f"lists only the newest {_MAX_COMMITS:,} commits; add since to page through them all"
            change.commits = change.commits[:_MAX_COMMITS]
    return change


async def _add_impact(context: HistoryContext, change: _Change, until: float) -> None:
    with anyio.CancelScope(deadline=until):
        try:
            version = await _changed_version(context, change)
            change.impact_in = version.name
            files = [await change.symbols(context, position) for position in range(len(change.patches))]
            await find_impact(version, files, change.impact)
        except GrepmuxError as error:
            change.impact.trouble = f"the impact is unknown: {error}"
        return
    change.impact.trouble = "the deadline cut the impact short; ask again, or narrow with path"


async def _changed_version(context: HistoryContext, change: _Change) -> LocalRepository:
    """Where to look for callers: in the files at hand if they are the changed version, else in a copy of that."""
    repository = change.repository
    if change.range is None or change.range.end == change.history.start or change.history.prefix:
        return repository
    name = repository.name if repository.repo.origin is Origin.ROOT else repository.name.partition("@")[0]
    return context.repositories.local(await context.repositories.local_repo(f"{name}@{change.range.end[:12]}"))


def _rows(context: HistoryContext, change: _Change, wanted: Wanted, *, name_repo: bool, json: bool) -> list[_Row]:
    name, roots, is_single = (
        change.repository.name,
        context.repositories.roots,
        bool(change.range and change.range.is_single),
    )

    async def file_at(position: int) -> Block:
        patch, symbols = await change.symbols(context, position)
        place = location(name, patch.path, roots)
        return file_block(name, place, patch, symbols, diff=wanted.diff, compact=bool(wanted.commit))

    commits: list[_Row] = [
        ((name, commit.revision), commit_block(name, commit, name_repo=name_repo)) for commit in change.commits
    ]
    if commits and not is_single and not json:
        commits = [(commits[0][0], range_block(name, change.commits, change.merges, name_repo=name_repo))]
    files: list[_Row] = [((name, patch.path), partial(file_at, at)) for at, patch in enumerate(change.patches)]
    impact: list[_Row] = [
        (
            (name, section, path),
            impact_block(change.impact_in, path, location(change.impact_in, path, roots), section, places),
        )
        for section, path, places in change.impact.by_file()
    ]
    return [*commits, *files, *impact] if len(commits) <= _COMMITS_FIRST else [*files, *impact, *commits]


def _summary(changes: Sequence[_Change], wanted: Wanted, files_shown: int) -> str:
    total = sum(len(change.patches) for change in changes)
    counts = [f"{f'{files_shown} of ' if files_shown < total else ''}{counted(total, 'file')}"]
    if wanted.impact and total:
        groups = [group for change in changes for group in change.impact.by_file()]
        direct, tests, indirect = (
            [one for section, _, places in groups if section == kind for one in places]
            for kind in (CALLERS, TESTS, INDIRECT)
        )
        further = f" and {len(indirect)} indirect" if indirect else ""
        possible = sum(not one.is_sure for one in tests)
        counts.append(f"{counted(len(direct), 'caller')} outside the change{further}")
        counts.append(counted(len(tests), "test") + (f" ({possible} possible)" if possible else ""))
    if wanted.commit is None:
        return f"uncommitted changes: {', '.join(counts)}" if total else "no uncommitted changes"
    if not changes:
        return f"{wanted.commit[:60]}: not read"
    ranges = [change.range for change in changes if change.range and not change.range.is_single]
    if ranges:
        commits = counted(sum(len(change.commits) for change in changes), "commit")
        counts.insert(0, commits + " and uncommitted work" * any(span.uncommitted for span in ranges))
    base = f" from {short(ranges[0].base or '')}" if len(ranges) == 1 else ""
    return f"{wanted.commit[:60]}{base}: {', '.join(counts)}"
