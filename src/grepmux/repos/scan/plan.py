"""What one search has to do in each repository: where to walk, which files to name, and which to look at first."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grepmux.api import FileList, Mode, Query, Repo
from grepmux.repos.scan.census import Census
from grepmux.repos.scan.fileset import FileSets, Snapshot, lies_within
from grepmux.repos.scan.narrowing import Narrowed
from grepmux.repos.scan.patterns import ascii_clue
from grepmux.repos.scan.reading import Reading
from grepmux.repos.scan.walk import Walk, by_folder, prefix_of

# Past this many files, and this share of their tree, naming them costs more than a walk.
_MANY_FILES = 2000
_MANY_OF_TREE = 0.8
# Named files take several runs, and each run compiles a regex anew.
_MANY_OF_TREE_FOR_A_REGEX = 0.4


@dataclass(frozen=True, slots=True)
class Selection:
    """The files that a search is about."""

    within: Sequence[str] = ()
    keeps: Callable[[str], bool] | None = None

    def kept(self, paths: Iterable[str]) -> list[str]:
        if not self.within and self.keeps is None:
            return list(paths)
        return [path for path in paths if lies_within(path, self.within) and (not self.keeps or self.keeps(path))]

    def reaches(self, folder: str) -> bool:
        """Whether a folder whose contents are unknown might hold one of them."""
        return not folder or lies_within(folder, self.within) or any(lies_within(own, [folder]) for own in self.within)


@dataclass(frozen=True, slots=True)
class Plan:
    prefix: str
    walk: Walk | None = None
    named: Sequence[str] = ()
    suspects: Sequence[str] = ()
    """The files whose bytes must be looked at, since the program may misread them or must not open them."""
    listing: FileList | None = None
    binary: Collection[str] | None = None
    """The listed files that are binary, if an index knows. Its `suspects` are then the only ones."""
    narrowed_to: int = 0
    """How many files an index could not rule out."""
    troubles: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def for_files(cls, repo: Repo, paths: Sequence[str]) -> "Plan":
        return cls(prefix_of(repo.root), named=paths, suspects=paths)


class Planner:
    """For repositories of which no folder holds another's."""

    def __init__(self, reading: Reading, sets: FileSets, census: Census, selection: Selection) -> None:
        self._engine, self._reading, self._sets, self._census = reading.engine, reading, sets, census
        self._within, self._kept = selection.within, selection.kept

    async def from_index(self, repo: Repo, known: Narrowed) -> Plan:
        listing, suspects = known.listing, self._kept(known.irregular)
        named = None if known.coverage is None else self._kept(known.coverage.left)
        narrowed_to = len(named or ())
        if named is not None and suspects:
            suspects = list(set(suspects).intersection(named))
        if not self._engine.walks or (named is not None and not _are_many(named, listing, self._reading.query)):
            named = self._kept(listing.paths) if named is None else named
            return Plan(prefix_of(repo.root), None, named, suspects, listing, known.binary, narrowed_to)
        walk = Walk.of(repo, ignored=False)
        (bulky,) = await self._census.bulky({walk.prefix: FileList([*known.binary, *known.irregular])})
        walk = walk.narrowed(self._within, bulky)
        return Plan(walk.prefix, walk, self._kept(listing.unwalked), suspects, listing, known.binary, narrowed_to)

    async def from_disk(self, repos: Sequence[Repo], ignored: bool) -> list[Plan]:
        clue = ascii_clue(self._reading.query) if self._reading.needs_decoding and self._engine.walks else None
        # Without a clue any file may be one to decode, and so the list must be whole.
        reads_all = self._reading.needs_decoding and clue is None
        snapshots = await (self._sets.afresh if reads_all else self._sets.current)(self._engine, repos, ignored)
        listings = {each.walk.prefix: each.listing for each in snapshots}
        if not self._engine.walks:
            kept = {prefix: self._kept(listing.paths) for prefix, listing in listings.items()}
            return [Plan(prefix, None, paths, paths, listings[prefix]) for prefix, paths in kept.items()]
        await self._census.take_if_small(listings)
        bulky = await self._census.bulky(listings)
        plans = [self._walking(*pair, reads_all) for pair in zip(snapshots, bulky, strict=True)]
        if clue is None:
            return plans
        holding = await self._engine.holding(clue, [plan.walk for plan in plans if plan.walk])
        paths = by_folder(holding.counts, list(listings))
        return [_among(plan, self._kept(paths[plan.prefix]), holding.troubles, self._reading.query) for plan in plans]

    def _walking(self, snapshot: Snapshot, bulky: Sequence[str], reads_all: bool) -> Plan:
        walk, listing = snapshot.walk, snapshot.listing
        named = self._kept(listing.unwalked)
        misread = self._census.holding(walk.prefix, listing, self._engine.misreads)
        suspects = self._kept(listing.paths) if reads_all else [*named, *self._kept(misread)]
        return Plan(walk.prefix, walk.narrowed(self._within, bulky), named, suspects, listing)


def _among(plan: Plan, paths: Sequence[str], troubles: Mapping[str, str], query: Query) -> Plan:
    """`plan` for a walk of which only these files can match."""
    suspects = [*plan.suspects, *paths]
    if plan.listing and _are_many(paths, plan.listing, query):
        return replace(plan, suspects=suspects)
    return Plan(plan.prefix, None, [*plan.named, *paths], suspects, plan.listing, troubles=troubles)


def _are_many(paths: Sequence[str], listing: FileList, query: Query) -> bool:
    share = _MANY_OF_TREE_FOR_A_REGEX if query.mode is Mode.REGEX else _MANY_OF_TREE
    return len(paths) > max(_MANY_FILES, len(listing.paths) * share)
