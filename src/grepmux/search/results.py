"""The merged results of one search. No I/O happens here, and the order in which backends answer never matters."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import TypeAlias

from grepmux.api import Category, Mode, Query, Repo, Role, Span, category_of
from grepmux.kit.names import is_qualified
from grepmux.search.plan import Feed

Key: TypeAlias = tuple[str, str]
"""A file: its repository's public name and its path."""

DEFINES_NAME, DEFINES_OTHER_CASE, DEFINES_PART, MATCHES, RELATED = range(5)
"""A file's tier, best first: it defines the very name, that name in another case, or a name that matches; it holds the
text; it was only ranked."""

_FEW_FILES = 30
_ROLE_ORDER = {Role.DEFINITION: 0, Role.MATCH: 1, Role.REFERENCE: 1, Role.CHUNK: 2}


@dataclass(slots=True, eq=False)
class FileResult:
    repo: str
    path: str
    local: Repo | None
    """Its repository on this machine, if the file is there."""
    backends: tuple[str, ...] = ()
    source: Feed | None = None
    """The feed that can fetch its matching lines."""
    counted: int = 0
    """Matching lines, as its source counted them."""
    fetched: int = 0
    """How many of those are in `lines`."""
    lines: dict[int, Span] = field(default_factory=dict)
    chunks: tuple[Span, ...] = ()
    served: set[int] | None = None
    """Lines that earlier pages showed; None until the file has been on one. Chunks are served with its first."""
    hidden: frozenset[int] = frozenset()
    """Matching lines that the call did not ask for."""
    namesakes: frozenset[int] = frozenset()
    """Lines that define the very name that was searched for."""
    tier: int = RELATED
    score: float = 0.0
    remote_only: bool = False
    """Its repository is on this machine, but the file is only in a remote index."""
    read_at: int = 0
    """When `lines` were read, in nanoseconds since the epoch."""
    stamp: tuple[int, ...] | None = None
    """Its state on disk when it was last on a page."""

    @property
    def key(self) -> Key:
        return self.repo, self.path

    @property
    def total(self) -> int:
        """Matching lines, fetched or not."""
        return max(self.counted, len(self.lines)) - len(self.hidden)

    @property
    def unfetched(self) -> int:
        return self.counted - self.fetched

    @property
    def unserved(self) -> int:
        return max(0, self.total - len(self.served or ()))

    def pending(self) -> list[Span]:
        """The spans at hand that no page has shown, best first."""
        done = self.served or ()
        spans = [span for start, span in self.lines.items() if start not in done and start not in self.hidden]
        spans.sort(key=lambda span: (_ROLE_ORDER[span.role], span.start not in self.namesakes, span.start))
        return spans + list(self.chunks if self.served is None else ())

    def add_lines(self, spans: Iterable[Span]) -> None:
        """One span a line. The first to report a line has its say, except that a definition beats a plain line."""
        for span in spans:
            known = self.lines.get(span.start)
            if known is None or (span.role is Role.DEFINITION and known.role is not Role.DEFINITION):
                self.lines[span.start] = span


class Results:
    def __init__(self, exact: Query | None, show: str = "all") -> None:
        self.exact = exact
        self.show = show
        """For a symbol: all, definitions, references or tests."""
        self.files: dict[Key, FileResult] = {}

    def file(self, feed: Feed, repo: str, path: str, local: Repo | None) -> FileResult:
        """The entry for a file that `feed` has reported."""
        found = self.files.get((repo, path))
        if found is None:
            found = self.files[repo, path] = FileResult(repo, path, local)
        if feed.running.name not in found.backends:
            found.backends += (feed.running.name,)
        return found

    def wants(self, path: str) -> bool:
        return self.show != "tests" or category_of(path) is Category.TEST

    def add_exact(self, file: FileResult, spans: Iterable[Span]) -> None:
        file.tier = min(file.tier, MATCHES)
        file.add_lines([self._as_asked(span, file.path) for span in spans])
        self.settle(file)

    def settle(self, file: FileResult) -> None:
        """Derive the file's tier and hidden lines from the roles of its spans."""
        assert self.exact is not None
        defined = [span for span in file.lines.values() if span.role is Role.DEFINITION]
        if self.show == "definitions":
            file.hidden = frozenset(file.lines) - {span.start for span in defined}
        elif self.show != "all":
            file.hidden = frozenset(span.start for span in defined) - (file.served or set())
            return
        if defined:
            file.tier = min(file.tier, DEFINES_NAME if self.exact.mode is Mode.SYMBOL else DEFINES_PART)

    def in_order(self, files: Iterable[FileResult], *, ranked: bool) -> list[FileResult]:
        """Definitions, source, tests, docs, generated files; for a sentence, exact occurrences and then by score."""
        if ranked:
            return sorted(files, key=lambda f: (f.tier == RELATED, -f.score, category_of(f.path), f.repo, f.path))
        if len(self.files) <= _FEW_FILES:
            return sorted(files, key=lambda f: (*_standing(f), -f.total, f.repo, f.path))
        # Among many files, those with the most hits are the huge ones: the top of the tree says more.
        by_depth: defaultdict[tuple[int, int, bool, int, str], list[FileResult]] = defaultdict(list)
        for file in files:
            tier, category, remote = _standing(file)
            by_depth[tier, category, remote, file.path.count("/"), file.repo].append(file)
        # Comparing paths alone is quicker than comparing tuples, and there may be tens of thousands.
        return [file for key in sorted(by_depth) for file in sorted(by_depth[key], key=attrgetter("path"))]

    @property
    def few(self) -> bool:
        """Whether all files can be looked into before they are ordered."""
        return len(self.files) <= _FEW_FILES

    def _as_asked(self, span: Span, path: str) -> Span:
        assert self.exact is not None
        if self.exact.mode is not Mode.SYMBOL or span.role is Role.REFERENCE:
            return span
        if span.role is Role.DEFINITION and is_qualified(self.exact, span.symbol, path):
            return span
        return replace(span, end=span.start, role=Role.REFERENCE, kind=None)


def _standing(file: FileResult) -> tuple[int, int, bool]:
    category = category_of(file.path)
    # A test's name that merely holds the text is no reason to put the tests before the source.
    tier = MATCHES if file.tier == DEFINES_PART and category is not Category.SOURCE else file.tier
    return tier, category, file.local is None
