"""The gateway's code indexes: one for each folder, over one parser, one store and one set of workers."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from grepmux.api import Binding, Children, Jobs, Language, ParsedFile, Progress, Repo, Scanner, StaleIndex

if TYPE_CHECKING:
    from grepmux.index.builder import Builder
    from grepmux.index.parses import Parses
    from grepmux.index.repo_index import RepoIndex

_PROGRESS_SECONDS = 0.2


class IndexService:
    """Making one loads nothing: the index's modules are imported when a call first needs them."""

    def __init__(
        self, cache_dir: Path, scanner: Scanner, jobs: Jobs, children: Children, languages: Sequence[Language]
    ) -> None:
        self._cache_dir, self._scanner, self._jobs, self._children = cache_dir, scanner, jobs, children
        self._extra_languages = tuple(languages)
        self._indexes: dict[Path, RepoIndex] = {}

    def index(self, repo: Repo) -> "RepoIndex":
        from grepmux.index.repo_index import RepoIndex

        if repo.root not in self._indexes:
            self._indexes[repo.root] = RepoIndex(repo, self._parses, self._builder, self._scanner, self._jobs)
        return self._indexes[repo.root]

    def warm(self, repo: Repo) -> None:
        """Start indexing in the background. A failure shows again, with its cause, in the first call that needs it."""
        self._jobs.start((self, "warm", repo.root), lambda: self.index(repo).ready())

    async def parse(self, path: str, text: str) -> ParsedFile:
        """Parse text that is not on this disk. One past the size limit has no definitions."""
        from grepmux.index.entries import MAX_FILE_BYTES

        if len(text) > MAX_FILE_BYTES:
            return ParsedFile(None)
        return await to_thread.run_sync(self._parses.parser.parse, path, text, abandon_on_cancel=True)

    async def bindings(self, path: str, text: str) -> Sequence[Binding]:
        """The local names and imports of a text, with their scopes."""
        return await to_thread.run_sync(self._parses.parser.bindings, path, text, abandon_on_cancel=True)

    async def build(self, repo: Repo, progress: Progress) -> str:
        """Index a repository to the end, and say in a line what is there."""
        index, parsed_before = self.index(repo), self._parsed
        ledger = index.ledger
        await index.freshness.check()
        while build := index.start_build():
            await progress(len(ledger.stamps) - len(ledger.pending), len(ledger.stamps), f"parsing {repo.name}")
            with anyio.move_on_after(_PROGRESS_SECONDS):
                await build.result()
        await progress(len(ledger.stamps), len(ledger.stamps), f"parsing {repo.name}")
        definitions = sum(entry.names.count("\n") - 1 for entry in ledger.current().values() if entry.names)
        return f"{ledger.summary()}; {definitions:,} definitions; {self._parsed - parsed_before:,} files parsed now"

    async def prune(self, *, execute: bool) -> Sequence[StaleIndex]:
        """What the cache holds in vain. It is deleted only if `execute` is set."""
        from grepmux.index.pruning import prune

        store, active = self._parses.store, [str(folder) for folder in self._indexes]
        return await to_thread.run_sync(lambda: prune(store, active, execute=execute))

    def problems(self) -> list[str]:
        """For `status`: each names a cause and its fix."""
        if not self._indexes:
            return []
        found = [self._parses.store.database.problem, *self._parses.parser.problems, *self._builder.problems]
        found += [index.freshness.problem for index in self._indexes.values()]
        return list(dict.fromkeys(filter(None, found)))

    async def close(self) -> None:
        for index in self._indexes.values():
            index.freshness.close()
        if "_parses" in vars(self):
            with anyio.CancelScope(shield=True):
                await to_thread.run_sync(self._parses.store.close)

    @property
    def _parsed(self) -> int:
        return self._parses.made + self._builder.made

    @cached_property
    def _languages(self) -> Sequence[Language]:
        from grepmux.index.parsing.languages import BUILT_IN

        return (*BUILT_IN, *self._extra_languages)

    @cached_property
    def _parses(self) -> "Parses":
        from grepmux.index.parses import Parses
        from grepmux.index.parsing.parser import Parser
        from grepmux.index.store import store_path

        parser = Parser(self._languages)
        return Parses(parser, store_path(self._cache_dir, parser.fingerprint))

    @cached_property
    def _builder(self) -> "Builder":
        from grepmux.index.builder import Builder

        return Builder(self._parses, self._children, self._languages)
