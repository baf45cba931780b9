"""The text index of all of a gateway's trees. It never makes a search wait for a build.

A file that is new, changed or not indexed yet is simply scanned, so the index can be slow to catch up but never stale.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import anyio
from anyio import to_thread

from grepmux.api import Children, Coverage, Job, Jobs, Query, Repo, Unavailable, current_call
from grepmux.index.freshness.tree import FileTree
from grepmux.index.freshness.trees import FileTrees
from grepmux.index.text.builder import TextBuilder
from grepmux.index.text.columns import BINARY, UNFILTERED, Columns, text_bytes
from grepmux.index.text.costs import sweep_pays
from grepmux.index.text.probe import Probe, columns_in, probe_for
from grepmux.index.text.store import Manifest, Segment, TextStore, split_slot
from grepmux.repos.scan.narrowing import Narrowed

WORTH_A_BUILD = 100
"""Pending files. Fewer add too little to a search to be worth a worker and a segment."""

_RETRY_SECONDS = 60.0
_SETTLE_SECONDS = (0, 0.1, 2.1)
_SPARE_SEGMENTS = 24
_FILES_A_SEGMENT = 500


class TextIndex:
    def __init__(self, store: Path, trees: FileTrees, children: Children, jobs: Jobs) -> None:
        self.store = TextStore(store)
        self.problem = ""
        self._trees, self._jobs = trees, jobs
        self._builder = TextBuilder(store, children, jobs)
        self._columns: dict[str, Columns] = {}
        self._extents: dict[str, tuple[int, int]] = {}
        self._segments: dict[int, Segment] = {}
        self._avoided: set[int] = set()
        """Segments that are damaged, or are being merged."""
        self._next_build = 0.0

    def knows(self, repo: Repo) -> bool:
        return str(repo.root) in self._columns

    async def load(self, repos: Iterable[Repo]) -> list[Columns]:
        """Check these trees, and take in what the cache has of them."""
        checked = await self._trees.check(map(self._trees.of, repos))
        trees = [tree for tree in checked if tree.root not in self._columns]
        manifests, segments = await to_thread.run_sync(self._stored, trees)
        self._segments.update(segments)
        for tree, manifest in zip(trees, manifests, strict=True):
            if tree.root not in self._columns:
                own = self._columns[tree.root] = Columns(tree)
                own.place(zip(*manifest, strict=True), segments)
        return [self._columns[tree.root] for tree in checked]

    async def narrow(self, repos: Sequence[Repo], query: Query) -> dict[Path, Narrowed]:
        """The files that can match, for those of these repositories where that is quicker to know than to scan."""
        trees = [own.tree for repo in repos if (own := self._columns.get(str(repo.root)))]
        probe = probe_for(query) if trees else None
        trees = [tree for tree in trees if tree.is_watched or (probe and self._sweep_pays(tree))]
        known = [self._columns[tree.root] for tree in await self._trees.check(trees)]
        narrowed = await self._narrowed(known, probe)
        self.start_build()
        return narrowed

    async def narrow_once(self, repos: Sequence[Repo], query: Query) -> dict[Path, Narrowed]:
        """`narrow` for a command, which has to sweep and load a tree first, and builds nothing."""
        extents = {repo: self.store.extent(str(repo.root)) for repo in repos}
        repos = [repo for repo, extent in extents.items() if extent and sweep_pays(*extent, loaded=False)]
        if not repos or (probe := probe_for(query)) is None:
            return {}
        return await self._narrowed(await self.load(repos), probe)

    def start_build(self) -> Job[None] | None:
        """Index what is pending, if that is worth it."""
        if not self._is_behind or time.monotonic() < self._next_build:
            return None
        background = not current_call().waits
        return self._jobs.start((self, "build"), lambda: self._build(background))

    def describe(self, repo: Repo) -> str:
        """Empty for a repository that is not loaded."""
        if (own := self._columns.get(str(repo.root))) is None:
            return ""
        unwatched = (
            "swept at each search" if self._sweep_pays(own.tree) else "unused, as a scan is quicker than a sweep"
        )
        how = "watched" if own.tree.is_watched else unwatched
        return f"text index: {len(own.slots):,} files, and {len(own.pending):,} that are scanned; {how}"

    @property
    def _is_behind(self) -> bool:
        return sum(len(own.pending) for own in self._columns.values()) >= WORTH_A_BUILD

    async def _narrowed(self, known: Sequence[Columns], probe: Probe | None) -> dict[Path, Narrowed]:
        passing = None
        if probe is not None:
            used = [self._segments[segment] for segment in {segment for own in known for segment in own.paths}]
            passing = await to_thread.run_sync(self._passing, used, probe) if used else {}
            if damaged := {segment.id for segment in used} - passing.keys():
                self._avoid(damaged)
        return {own.tree.repo.root: _as_narrowed(own, passing) for own in known if _is_ready(own)}

    def _sweep_pays(self, tree: FileTree) -> bool:
        return tree.root in self._extents and sweep_pays(*self._extents[tree.root])

    async def _build(self, background: bool) -> None:
        try:
            # A file that was written a moment ago is passed over until the clock has ticked.
            for seconds in _SETTLE_SECONDS:
                if self._is_behind:
                    await anyio.sleep(seconds)
                    await self._build_once(background)
            self.problem = ""
        except (Unavailable, TimeoutError) as error:
            self.problem = f"Searches scan every file, since the text index cannot be built: {error or 'timed out'}"
        if self.problem or self._is_behind:
            self._next_build = time.monotonic() + _RETRY_SECONDS

    async def _build_once(self, background: bool) -> None:
        self._avoid(self._worth_merging())
        checked = await self._trees.check([own.tree for own in self._columns.values() if own.pending])
        trees, avoided = [self._columns[tree.root] for tree in checked], self._avoided.copy()
        await self._builder.build(trees, self._segments, avoided, background=background)
        # The same texts make the same segment again.
        self._avoided -= avoided & {segment for own in trees for segment in own.paths}
        manifests = {own.tree.root: own.manifest() for own in trees if not own.is_saved}
        for own in trees:
            own.is_saved = True
        await to_thread.run_sync(self._save, manifests)

    def _worth_merging(self) -> list[int]:
        """Edits leave small and half-used segments behind, and each one costs every query a look."""
        live: Counter[int] = Counter()
        for own in self._columns.values():
            live.update({segment: len(columns) for segment, columns in own.paths.items()})
        if len(live) <= _SPARE_SEGMENTS + live.total() // _FILES_A_SEGMENT:
            return []
        return [own for own, count in live.items() if count < max(_FILES_A_SEGMENT, self._segments[own].columns / 2)]

    def _avoid(self, segments: Collection[int]) -> None:
        self._avoided.update(segments)
        for own in self._columns.values():
            own.release_segments(segments)

    def _stored(self, trees: Sequence[FileTree]) -> tuple[list[Manifest], dict[int, Segment]]:
        if not self.store.database.path.exists():
            return [Manifest((), (), ())] * len(trees), {}
        manifests = [self.store.manifest(tree.root) for tree in trees]
        self._extents.update({tree.root: extent for tree in trees if (extent := self.store.extent(tree.root))})
        ids = {split_slot(slot)[0] for manifest in manifests for slot in manifest.slots}
        return manifests, {segment.id: segment for segment in self.store.segments(ids - self._avoided)}

    def _save(self, manifests: Mapping[str, Manifest]) -> None:
        sized = {root: (manifest, text_bytes(manifest)) for root, manifest in manifests.items()}
        self._extents.update({root: (len(manifest.paths), size) for root, (manifest, size) in sized.items()})
        self.store.save(sized)

    def _passing(self, segments: Iterable[Segment], probe: Probe) -> dict[int, set[int]]:
        """The columns that pass, for each of these segments that could be read."""
        read = ((segment, self.store.rows(segment, probe.bits(segment.bits))) for segment in segments)
        return {segment.id: columns_in(probe.passing(segment.bits, rows)) for segment, rows in read if rows}


def _is_ready(own: Columns) -> bool:
    """Naming most of a large tree to the scanner costs more than its own walk."""
    return len(own.pending) <= max(WORTH_A_BUILD, len(own.slots))


def _as_narrowed(own: Columns, passing: Mapping[int, set[int]] | None) -> Narrowed:
    return Narrowed(
        own.tree.listing,
        None if passing is None else Coverage(left=own.candidates(passing)),
        frozenset(own.special[BINARY]),
        [*own.irregular, *own.pending, *own.special[UNFILTERED]],
    )
