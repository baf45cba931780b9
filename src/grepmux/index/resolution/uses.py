"""The uses of some definitions across a repository, under their own name and every alias."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias, TypeVar

from anyio import to_thread

from grepmux.api import Located, Mode, Query, Repo, Scanner, is_installed
from grepmux.api.query import escape_regex
from grepmux.index.resolution import mentions
from grepmux.index.resolution.census import Census
from grepmux.index.resolution.file_uses import FileUses, Targets, Use, by_name, targets_of, uses_in
from grepmux.index.resolution.model import Alias
from grepmux.index.resolution.project import Project
from grepmux.index.resolution.scopes import occurrences
from grepmux.index.resolution.verdicts import Verdict

T = TypeVar("T")
Keeps: TypeAlias = Callable[[str], bool]
Judged: TypeAlias = dict[tuple[str, str], FileUses]
"""By path and word, what earlier calls found for the same definitions in the same state of the repository."""

_MAY_RENAME = re.compile(r"\b(?:as|default|exports)\b|:")
_WORDS_A_SCAN = 100
# Resolving holds the tree of every defining file at once, and with more than these it rules out little.
_MOST_DEFINING_FILES = 100
_MOST_LINES_OF_A_LARGE_FILE = 1_000_000


@dataclass(slots=True)
class Usage:
    lines: dict[str, dict[int, Use]] = field(default_factory=dict)
    """By path and number."""
    installed: int = 0
    """The lines in installed dependencies, which are not looked at."""
    goes_by_name: bool = False
    """There were too many definitions, so nothing was resolved."""

    def add(self, path: str, lines: dict[int, Use], *, is_alias: bool) -> None:
        known = self.lines.setdefault(path, {})
        for number, use in lines.items():
            is_better = number not in known or known[number].weight < use.weight
            if is_better and (use.verdict >= Verdict.POSSIBLE or not is_alias):
                known[number] = use


class UseFinder:
    """Serves one call, and keeps an account of what it could not do."""

    def __init__(self, repo: Repo, scanner: Scanner, project: Project) -> None:
        self.project = project
        self.troubles: dict[str, None] = {}
        self.rushed: set[str] = set()
        self.unreadable: set[str] = set()
        self._repo, self._scanner = repo, scanner
        self._holders: dict[str, dict[str, int]] = {}

    async def run(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, abandon_on_cancel=True)

    async def holders(self, word: str) -> dict[str, int]:
        """The files that hold a word, each with the number of those lines."""
        if word not in self._holders:
            self._holders[word] = await self._scan(Query(word, Mode.SYMBOL))
        return self._holders[word]

    async def expect(self, words: Collection[str]) -> None:
        """Find the files of many words in few scans. Their lines are then not counted."""
        new = sorted(word for word in set(words) - self._holders.keys() if word.isidentifier())
        for start in range(0, len(new) if len(new) > 1 else 0, _WORDS_A_SCAN):
            some = new[start : start + _WORDS_A_SCAN]
            found = await self._scan(Query(rf"\b(?:{'|'.join(map(escape_regex, some))})\b", Mode.REGEX))
            paths = [path for path in found if not is_installed(path) and not mentions.is_prose(path)]

            def sort_out(some: list[str] = some, paths: list[str] = paths) -> None:
                holders: dict[str, dict[str, int]] = {word: {} for word in some}
                for path in paths:
                    data = self.project.read(path).text.encode("utf-8", "replace")
                    for word in some:
                        if next(occurrences(data, word.encode()), None) is not None:
                            holders[word][path] = 0
                self._holders |= holders

            await self.run(sort_out)

    async def find(
        self,
        names: Sequence[str],
        definitions: Sequence[Located],
        keeps: Keeps,
        census: Census = Census.SHARED,
        *,
        judged: Judged | None = None,
    ) -> Usage:
        search = _Search(self, definitions, census, {} if judged is None else judged)
        usage, own = Usage(goes_by_name=search.goes_by_name), {path for path, _ in definitions}
        aliases = [Alias.exported(name) for name in names]
        for alias in aliases:
            word, is_alias = alias.word, alias != aliases[0]
            counts = await self.holders(word) if word else await self._scan(alias.holders or Query(word))
            installed = {path for path in counts if is_installed(path)}
            usage.installed += 0 if is_alias else sum(counts[path] for path in installed if keeps(path))
            # The files of the definitions come first, should time run out.
            paths = sorted(counts.keys() - installed, key=lambda path: (path not in own, path))
            found = await self.run(lambda paths=paths, word=word: search.in_files(paths, word, keeps))  # type: ignore[misc]
            for path, uses in found.items():
                aliases += (new for new in sorted(uses.aliases, key=str) if new not in aliases)
                if keeps(path):
                    usage.add(path, uses.lines, is_alias=is_alias)
            for path, lines in (await self._in_large_files(search.too_large, word)).items():
                usage.add(path, lines, is_alias=is_alias)
        for path, definition in definitions:
            usage.lines.get(path, {}).pop(definition.line, None)
        return usage

    async def _scan(self, query: Query) -> dict[str, int]:
        counts = await self._scanner.count(self._repo, query)
        self.troubles |= dict.fromkeys(filter(None, [counts.trouble]))
        return dict(counts.lines)

    async def _in_large_files(self, paths: list[str], word: str) -> dict[str, dict[int, Use]]:
        if not paths or not word:
            return {}
        found = await self._scanner.lines(self._repo, Query(word, Mode.SYMBOL), paths, _MOST_LINES_OF_A_LARGE_FILE)
        return {
            path: {
                span.start: Use(Verdict.MENTION if mentions.is_prose(path) else Verdict.POSSIBLE, text=span.text)
                for span in spans
            }
            for path, spans in found.items()
        }


class _Search:
    """The blocking part of one `find`."""

    def __init__(self, finder: UseFinder, definitions: Sequence[Located], census: Census, judged: Judged) -> None:
        self.too_large: list[str] = []
        self.goes_by_name = len({path for path, _ in definitions if not is_installed(path)}) > _MOST_DEFINING_FILES
        self._finder, self._project = finder, finder.project
        self._definitions, self._census, self._judged = definitions, census, judged

    @cached_property
    def _targets(self) -> Targets:
        return targets_of(self._project, self._definitions, self._census)

    def in_files(self, paths: list[str], word: str, keeps: Keeps) -> dict[str, FileUses]:
        found, self.too_large = {}, []
        for path in paths:
            if known := self._judged.get((path, word)):
                found[path] = known
            elif reason := self._project.read(path).reason:
                if keeps(path):
                    self._finder.unreadable.update([path] if reason == "unreadable" else ())
                    self.too_large += [path] if reason != "unreadable" else []
            elif self.goes_by_name:
                if keeps(path):
                    found[path] = FileUses(by_name(self._project, path, word))
            elif keeps(path) or self._may_rename(path, word):
                found[path] = uses = uses_in(self._project, path, word, self._targets)
                if uses.is_rushed:
                    self._finder.rushed.add(path)
                elif self._project.is_indexed(path):
                    self._judged[path, word] = uses
        return found

    def _may_rename(self, path: str, word: str) -> bool:
        """A file that is not reported matters only for the aliases that it gives."""
        return not word or any(
            _MAY_RENAME.search(line) for _, line in mentions.word_lines(self._project.read(path).text, word)
        )
