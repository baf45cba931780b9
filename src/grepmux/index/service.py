"""The gateway's code indexes: the text index and a symbol index for each folder, all following the same file trees."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from grepmux.api import (
    Binding,
    Children,
    Job,
    Jobs,
    Language,
    Origin,
    ParsedFile,
    Progress,
    Query,
    Repo,
    StaleIndex,
    current_call,
)
from grepmux.repos.scan.narrowing import Narrowed
from grepmux.repos.scan.scanner import TextScanner

if TYPE_CHECKING:
    from grepmux.index.freshness.trees import FileTrees
    from grepmux.index.parses import Parses
    from grepmux.index.repo_index import RepoIndex
    from grepmux.index.symbols.builder import Builder
    from grepmux.index.text.text_index import TextIndex

_PROGRESS_SECONDS = 0.2
# The search that starts an index is not slowed by it.
_AFTER_SEARCH_SECONDS = 0.5
# With a smaller store no tree is large enough, so a command need not open it to find that out.
_WORTH_OPENING_BYTES = 8 << 20
# Copies of revisions and dependencies are seldom searched often enough to repay an index.
_TEXT_INDEXED = (Origin.ROOT, Origin.CHECKOUT)


class IndexService:
    """Making one loads nothing: the index's modules are imported when a call first needs them."""

    def __init__(
        self, cache_dir: Path, scanner: TextScanner, jobs: Jobs, children: Children, languages: Sequence[Language]
    ) -> None:
        self._cache_dir, self._scanner, self._jobs, self._children = cache_dir, scanner, jobs, children
        self._extra_languages = tuple(languages)
        self._indexes: dict[Path, RepoIndex] = {}
        self._to_warm: dict[Path, Repo] = {}
        scanner.index = self

    def index(self, repo: Repo) -> "RepoIndex":
        from grepmux.index.repo_index import RepoIndex

        if repo.root not in self._indexes:
            self._indexes[repo.root] = RepoIndex(
                self._trees.of(repo), self._parses, self._builder, self._scanner, self._jobs, self
            )
        return self._indexes[repo.root]

    def warm(self, repo: Repo, *, parses: bool = True) -> None:
        """Index a repository in the background: its text, and then its definitions if `parses` is set.

        A failure shows again, with its cause, in the first call that needs the index.
        """
        text = self._start_text(repo)

        async def parse_after_text() -> None:
            await text.result()
            await self.index(repo).ready()

        if parses:
            self._jobs.start((self, "parses", repo.root), parse_after_text)

    async def narrow(self, repos: Sequence[Repo], query: Query) -> Mapping[Path, Narrowed]:
        """For the scanner: the files that can match, in those repositories whose text index is ready."""
        if current_call().waits:
            return await self._text.narrow_once(repos, query) if self._has_large_store() else {}
        is_loaded = self._is_loaded("_text")
        for repo in repos:
            if repo.origin in _TEXT_INDEXED and not (is_loaded and self._text.knows(repo)):
                self._start_text(repo, _AFTER_SEARCH_SECONDS)
        return await self._text.narrow(repos, query) if is_loaded else {}

    async def text_built(self, repo: Repo) -> None:
        """Wait until a repository's text index is built, or has failed to be."""
        if repo.origin in _TEXT_INDEXED:
            await self._start_text(repo).result()

    async def versions(self, repos: Sequence[Repo], *, exact: bool = True) -> list[int | None]:
        """For each, a number that stays the same only while no file changes. None where it would take a sweep to know.

        Without `exact` it is quicker, and may be an earlier number. That can only make files seem changed later on.
        """
        known = await self._trees.versions(repos, exact=exact) if self._is_loaded("_trees") else [None] * len(repos)
        return [0 if repo.origin is Origin.REVISION else own for repo, own in zip(repos, known, strict=True)]

    def describe_text(self, repo: Repo) -> str:
        """For `status`, with no I/O. Empty until a repository's text index is loaded."""
        return self._text.describe(repo) if self._is_loaded("_text") else ""

    async def parse(self, path: str, text: str) -> ParsedFile:
        """Parse text that is not on this disk. One past the size limit has no definitions."""
        from grepmux.index.symbols.entries import MAX_FILE_BYTES

        if len(text) > MAX_FILE_BYTES:
            return ParsedFile(None)
        return await to_thread.run_sync(self._parses.parser.parse, path, text, abandon_on_cancel=True)

    async def bindings(self, path: str, text: str) -> Sequence[Binding]:
        """The local names and imports of a text, with their scopes."""
        return await to_thread.run_sync(self._parses.parser.bindings, path, text, abandon_on_cancel=True)

    async def build(self, repo: Repo, progress: Progress) -> str:
        """Index a repository to the end, and say in a line what is there."""
        index, parsed_before = self.index(repo), self._parsed
        inventory = index.inventory
        await self._text.load([repo])
        if text := self._text.start_build():
            await progress(0, len(self._trees.of(repo).stamps), f"indexing the text of {repo.name}")
            await text.result()
        await index.sync.check()
        while build := index.start_build():
            await progress(
                len(inventory.stamps) - len(inventory.pending), len(inventory.stamps), f"parsing {repo.name}"
            )
            with anyio.move_on_after(_PROGRESS_SECONDS):
                await build.result()
        await progress(len(inventory.stamps), len(inventory.stamps), f"parsing {repo.name}")
        definitions = sum(str(entry.names).count("\n") - 1 for entry in inventory.current().values() if entry.names)
        return f"{inventory.summary()}; {definitions:,} definitions; {self._parsed - parsed_before:,} files parsed now"

    async def prune(self, *, execute: bool) -> Sequence[StaleIndex]:
        """The unused parts of the cache. They are deleted only if `execute` is set."""
        from grepmux.index.pruning import prune

        parses, text, active = self._parses.store, self._text.store.database, list(self._trees.by_root)
        return await to_thread.run_sync(lambda: prune(parses, text, active, execute=execute))

    def problems(self) -> list[str]:
        """For `status`: each names a cause and its fix."""
        found = []
        if self._indexes:
            found += [self._parses.store.database.problem, *self._parses.parser.problems, *self._builder.problems]
        if self._is_loaded("_text"):
            found.append(self._text.problem)
        if self._is_loaded("_trees"):
            found += [tree.problem for tree in self._trees.by_root.values()]
        return list(dict.fromkeys(filter(None, found)))

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            if self._is_loaded("_trees"):
                self._trees.close()
            if self._is_loaded("_text"):
                await to_thread.run_sync(self._text.store.database.close)
            if self._is_loaded("_parses"):
                await to_thread.run_sync(self._parses.store.close)

    def _start_text(self, repo: Repo, delay: float = 0) -> Job[None]:
        self._to_warm[repo.root] = repo
        # One job takes all that are asked for together, so that small repositories share workers and segments.
        return self._jobs.start((self, "text"), lambda: self._warm_text(delay))

    async def _warm_text(self, delay: float) -> None:
        await anyio.sleep(delay)
        while self._to_warm:
            repos, self._to_warm = self._to_warm, {}
            await self._text.load(repos.values())
            if build := self._text.start_build():
                await build.result()

    def _has_large_store(self) -> bool:
        try:
            return any(file.stat().st_size > _WORTH_OPENING_BYTES for file in self._cache_dir.glob("index/text-*"))
        except OSError:
            return False

    def _is_loaded(self, part: str) -> bool:
        return part in vars(self)

    @cached_property
    def _trees(self) -> "FileTrees":
        from grepmux.index.freshness.trees import FileTrees

        return FileTrees(self._scanner, self._jobs)

    @cached_property
    def _text(self) -> "TextIndex":
        from grepmux.index.text.store import store_path
        from grepmux.index.text.text_index import TextIndex

        return TextIndex(store_path(self._cache_dir), self._trees, self._children, self._jobs)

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
        from grepmux.index.symbols.store import store_path

        parser = Parser(self._languages)
        return Parses(parser, store_path(self._cache_dir, parser.fingerprint))

    @cached_property
    def _builder(self) -> "Builder":
        from grepmux.index.symbols.builder import Builder

        return Builder(self._parses, self._children, self._jobs, self._languages)
