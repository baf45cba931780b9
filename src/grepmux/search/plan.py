"""Which backend is asked what. A backend that could serve the scope but not the query makes the reply partial."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from grepmux.api import Mode, Query, Repo, SearchRequest, State, Token
from grepmux.host.running import Report, RunningBackend
from grepmux.search.scope import Scope

_TEXT_MODES = frozenset((Mode.LITERAL, Mode.REGEX))


@dataclass(eq=False)
class Feed:
    """One backend's stream of pages for one query."""

    running: RunningBackend
    request: SearchRequest
    query: Query
    """What the hits stand for. The request may put it in a mode that the backend knows."""
    token: Token = None
    done: bool = False
    answered: bool = False
    """Whether it has returned a page."""
    keys: set[tuple[str, str]] = field(default_factory=set)
    """The files that it has returned, while it has more."""

    @property
    def ranked(self) -> bool:
        return self.query.mode in (Mode.SEMANTIC, Mode.KEYWORDS)


class Planner:
    def __init__(
        self, backends: Sequence[RunningBackend], scope: Scope, filters: SearchRequest, chosen: Collection[str]
    ) -> None:
        self._scope = scope
        self._filters = filters
        self._backends = [running for running in backends if not chosen or running.name in chosen]
        self._local = [running for running in self._backends if not running.backend.remote]
        self.gaps = list(scope.gaps)
        self.gaps += [Report(r.name, State.FAILED, r.broken) for r in self._backends if r.broken]
        for running in backends:
            if running not in self._backends and scope.named and (left := self._only_remote(running)):
                self.gaps.append(
                    Report(running.name, State.PARTIAL, f"left out by `backends`, so {left} is not searched")
                )

    def exact(self, query: Query) -> list[Feed]:
        """The feeds for a literal, a regex or a symbol."""
        has_text = any(running.backend.modes & _TEXT_MODES for running in self._local)
        feeds = []
        for running in self._local if self._scope.local else ():
            asked = query
            if query.mode is Mode.SYMBOL and running.backend.modes & _TEXT_MODES:
                if not query.references:
                    continue
            elif query.mode is Mode.SYMBOL and has_text:
                # Text search finds every reference, so the symbol engine need not look for them too.
                asked = replace(query, references=False)
            feeds += self._feed(running, asked, self._scope.local)
        return feeds + self._remote_feeds([query])

    def ranked(self, query: Query) -> list[Feed]:
        """The feeds for a sentence: semantic where a backend can, else by keywords."""
        local = [feed for running in self._local for feed in self._feed(running, query, self._scope.local)]
        if not self._scope.local:
            local = []
        keywords = replace(query, mode=Mode.KEYWORDS)
        return (local or self.keywords(query, self._scope.local)) + self._remote_feeds([query, keywords])

    def keywords(self, query: Query, repos: Sequence[Repo]) -> list[Feed]:
        """The feeds for local repositories that no semantic backend covers."""
        keywords = replace(query, mode=Mode.KEYWORDS)
        return [feed for running in self._local if repos for feed in self._feed(running, keywords, repos)]

    def _remote_feeds(self, choices: Sequence[Query]) -> list[Feed]:
        feeds = []
        for running in self._backends:
            if running.name in self._scope.remote:
                projects = self._scope.remote[running.name]
                possible = [feed for query in choices for feed in self._feed(running, query, projects)]
                feeds += possible[:1]
                if not possible and (left := self._only_remote(running)):
                    detail = f"has no {choices[0].mode} search, so {left} is not searched"
                    self.gaps.append(Report(running.name, State.PARTIAL, detail))
        return feeds

    def _only_remote(self, running: RunningBackend) -> str:
        """What of the scope only this backend has."""
        if running.name not in self._scope.remote:
            return ""
        mapping = running.config.common.repos
        projects = [project.name for project in self._scope.remote[running.name]]
        own = [name for name in projects if not self._scope.local_named(mapping.get(name, ""))]
        return ", ".join(own) if projects else "its code"

    def _feed(self, running: RunningBackend, query: Query, repos: Sequence[Repo]) -> list[Feed]:
        asked = _in_modes(query, running.backend.modes)
        return [Feed(running, replace(self._filters, query=asked, repos=tuple(repos)), query)] if asked else []


def _in_modes(query: Query, modes: frozenset[Mode]) -> Query | None:
    """The query, or one in a mode that the backend knows and whose hits include the query's."""
    if query.mode in modes:
        return query
    if query.mode is Mode.SEMANTIC or (query.mode is Mode.SYMBOL and not query.references):
        return None
    if query.mode is Mode.SYMBOL and Mode.LITERAL in modes:
        return replace(query, mode=Mode.LITERAL)
    return replace(query, text=query.pattern, mode=Mode.REGEX) if Mode.REGEX in modes else None
