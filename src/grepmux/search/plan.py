"""Which backend is asked what, and in which order. A backend that holds code but cannot search it is a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from grepmux.api import Coverage, GitHost, Mode, Origin, Precision, Query, Relation, Repo, SearchRequest, State, Token
from grepmux.host.running import Report, RunningBackend
from grepmux.query.request import Search
from grepmux.repos.selection import Selection

_RANKED_MODES = (Mode.SEMANTIC, Mode.KEYWORDS)


@dataclass(frozen=True, slots=True, eq=False)
class Ask:
    """One request to one backend."""

    running: RunningBackend
    request: SearchRequest
    query: Query
    """What the hits stand for. The request may put it in a wider form that the backend knows."""
    token: Token = None

    @property
    def is_ranked(self) -> bool:
        return self.query.mode in _RANKED_MODES

    @property
    def is_remote(self) -> bool:
        return self.running.backend.remote


Fallbacks = Sequence[Sequence[Ask]]
"""Groups of backends for one query, the most precise first. Each gets the files that those before it did not cover."""


@dataclass(frozen=True, slots=True)
class Plan:
    chains: Sequence[Fallbacks]
    """They run at once."""
    gaps: Sequence[Report]
    notes: Sequence[str]


def plan(search: Search, selection: Selection, backends: Sequence[RunningBackend]) -> Plan:
    chosen = [running for running in backends if not search.backends or running.name in search.backends]
    gaps = [*selection.gaps, *(Report(r.name, State.FAILED, r.broken) for r in chosen if r.broken)]
    chains = _local_chains(search, selection, [running for running in chosen if not running.backend.remote])
    is_unsearched = bool(selection.local) and not chains and not search.backends
    is_searched_here = bool(chains)
    for running in backends:
        if running.name not in selection.remote:
            continue
        decided = _on_this_machine(selection, running) if is_searched_here else {}
        request = replace(_request(search, selection.remote[running.name]), decided=decided)
        asks, lacking = _remote_asks(search, request, running) if running in chosen else ([], "")
        chains += [[[ask]] for ask in asks]
        if (own := _only_remote(selection, running)) and (lacking or (running not in chosen and selection.named)):
            cause = f"has no {lacking}" if lacking else "left out by `backends`"
            gaps.append(Report(running.name, State.PARTIAL, f"{cause}, so {own} is not searched"))
    if not is_unsearched:
        return Plan(chains, gaps, ())
    names = ", ".join(repository.name for repository in selection.local[:5])
    needed = _kind_for(search)
    detail = f"not configured, so the files of {names} are not searched (add it to backends.yaml)"
    if selection.named or not chains:
        return Plan(chains, [*gaps, Report(needed, State.PARTIAL, detail)], ())
    return Plan(chains, gaps, [f"{needed} is {detail}"])


def _local_chains(search: Search, selection: Selection, backends: Sequence[RunningBackend]) -> list[Fallbacks]:
    request = _request(search, [repository.repo for repository in selection.local])
    if not request.repos:
        return []
    best_first = sorted(backends, key=lambda running: -running.backend.precision)
    by_precision = [list(group) for _, group in groupby(best_first, key=lambda running: running.backend.precision)]
    chains = [[_asks(group, request, query) for group in by_precision] for query in search.reading.exact]
    if question := search.reading.ranked:
        chains.append([_asks(backends, request, query) for query in (question, replace(question, mode=Mode.KEYWORDS))])
    return [[group for group in chain if group] for chain in chains if any(chain)]


def _on_this_machine(selection: Selection, running: RunningBackend) -> dict[str, Sequence[Coverage]]:
    """By project, the files that a backend need not read: all of a checkout, and for a code host a root's."""
    local = selection.local_by_name
    mapping = selection.mappings[running.name] if isinstance(running.backend, GitHost) else {}
    clones = {project: [Coverage(only=local[name])] for project, name in mapping.items() if name in local}
    return {**clones, **{own.name: [Coverage()] for own in selection.local if own.repo.origin is Origin.CHECKOUT}}


def _remote_asks(search: Search, request: SearchRequest, running: RunningBackend) -> tuple[list[Ask], str]:
    """What to ask a remote backend, and the kind of search that it would need and lacks."""
    reading, asks, lacking = search.reading, list[Ask](), ""
    for query in reading.exact:
        own = _asks([running], request, query)
        if not own and (reading.mode is not Mode.LITERAL or not reading.literal):
            lacking = _described(query)
        asks += own or (_asks([running], request, reading.literal) if reading.literal else [])
    if question := reading.ranked:
        own = _asks([running], request, question) or _asks([running], request, replace(question, mode=Mode.KEYWORDS))
        asks += own
        lacking = "" if asks else _described(question)
    return asks, lacking


def _request(search: Search, repos: Sequence[Repo]) -> SearchRequest:
    return SearchRequest(Query(""), tuple(repos), search.paths or search.globs, search.language, search.ignored)


def _asks(backends: Sequence[RunningBackend], request: SearchRequest, query: Query) -> list[Ask]:
    forms = ((running, _form_for(running, query)) for running in backends)
    return [Ask(running, replace(request, query=form), query) for running, form in forms if form]


def _form_for(running: RunningBackend, query: Query) -> Query | None:
    """The query, or one in a mode that the backend knows and whose hits include the query's."""
    backend = running.backend
    if query.relation not in backend.relations or (query.multiline and not backend.multiline):
        return None
    is_scan = not backend.remote and backend.precision is Precision.TEXT and backend.modes & {Mode.LITERAL, Mode.REGEX}
    if query.mode is Mode.SYMBOL and not query.references and (is_scan or Mode.SYMBOL not in backend.modes):
        return None
    if query.mode in backend.modes:
        return query
    if query.mode in (Mode.SEMANTIC, Mode.STRUCTURAL):
        return None
    is_word = query.word or query.mode is Mode.SYMBOL
    if query.mode is Mode.SYMBOL and Mode.LITERAL in backend.modes:
        return replace(query, mode=Mode.LITERAL, word=is_word)
    return replace(query, text=query.pattern, mode=Mode.REGEX, word=is_word) if Mode.REGEX in backend.modes else None


def _described(query: Query) -> str:
    if query.relation is not Relation.USES:
        return f"search for {query.relation}"
    return "search across lines" if query.multiline else f"{query.mode} search"


def _only_remote(selection: Selection, running: RunningBackend) -> str:
    """What of the selection only this backend has."""
    mapping = selection.mappings[running.name]
    projects = [project.name for project in selection.remote[running.name]]
    own = [name for name in projects if mapping.get(name, name) not in selection.local_by_name]
    return ", ".join(own) if projects else "its code"


def _kind_for(search: Search) -> str:
    """The kind of backend that the manual recommends for this search."""
    if search.reading.mode is Mode.STRUCTURAL:
        return "structural"
    needs_parses = any(not query.references or query.relation is not Relation.USES for query in search.reading.exact)
    return "symbols" if needs_parses else "ripgrep"
