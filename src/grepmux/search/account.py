"""What was searched, passed over or lost. Every such fact reaches the reply through here."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from grepmux.api import BadInput, Mode, State, Unavailable
from grepmux.host.running import Report
from grepmux.repos.selection import Selection
from grepmux.search.gather import Answer
from grepmux.search.plan import Plan

_WORST_FIRST = (
    *(State.FAILED, State.TIMED_OUT, State.PAUSED, State.PARTIAL),
    *(State.INDEXING, State.APPROXIMATE, State.OK, State.SKIPPED),
)
_MAX_DETAILS = 4


@dataclass(frozen=True, slots=True)
class Account:
    reports: Sequence[Report]
    """One for each backend."""
    notes: Sequence[str]
    advice: Sequence[str]
    """For a reply with no hits."""
    searched: int | None
    skipped: Mapping[str, int]
    ruled_out: Mapping[str, int]

    @property
    def complete(self) -> bool:
        return all(report.whole for report in self.reports)


def account_for(
    plan: Plan, answers: Sequence[Answer], selection: Selection, backends: Sequence[str], troubles: Sequence[Report]
) -> Account:
    """`troubles` are what went wrong after the backends had answered."""
    reports = [*plan.gaps, *(answer.report for answer in answers), *troubles]
    pages = [answer.page for answer in answers if answer.page and not answer.ask.is_ranked]
    searched = [page.searched for page in pages if page.searched is not None]
    notes = [*plan.notes, *(repository.repo.note for repository in selection.local)]
    if stale_lines := sum(answer.stale_lines for answer in answers):
        notes.append(f"remote lines dropped, as the working tree lacks them: {stale_lines}")
    return Account(
        [_worst(name, reports) for name in dict.fromkeys([*backends, *(report.name for report in reports)])],
        [note for note in dict.fromkeys(notes) if note],
        list(dict.fromkeys(answer.page.advice for answer in answers if answer.page and answer.page.advice)),
        sum(searched) if searched else None,
        _summed([page.skipped for page in pages]),
        _summed([page.ruled_out for page in pages]),
    )


def unconfirmed(selection: Selection, has_had_hits: Callable[[str, str], bool]) -> list[Report]:
    """No hits in a project that may not exist are no proof of anything."""
    return [
        Report(backend, State.PARTIAL, f"no repository '{project}' is known to have been searched; check the name")
        for backend, project in selection.unconfirmed
        if not has_had_hits(backend, project)
    ]


def require_an_answer(plan: Plan, answers: Sequence[Answer], mode: Mode, *, has_hits: bool) -> None:
    """Raise if no backend could search, since an empty reply would look like no hits."""
    rejection = next((answer.error for answer in answers if isinstance(answer.error, BadInput)), None)
    if rejection and not has_hits:
        raise rejection
    reports = list(dict.fromkeys([*plan.gaps, *(answer.report for answer in answers)]))
    answered = [answer for answer in answers if answer.page and answer.report.state is not State.FAILED]
    if answered or any(report.state is State.INDEXING for report in reports):
        return
    if troubles := [str(report).rstrip(".") for report in reports if not report.whole]:
        raise Unavailable(f"Nothing could be searched. {'; '.join(troubles)}. `status` shows each backend.")
    raise BadInput(f"None of the chosen backends has {mode} search for these repositories. Leave out `backends`.")


def _worst(name: str, reports: Sequence[Report]) -> Report:
    own = [report for report in reports if report.name == name] or [Report(name, State.SKIPPED)]
    state = min((report.state for report in own), key=_WORST_FIRST.index)
    details = list(dict.fromkeys(report.detail for report in own if report.state is state and report.detail))
    more = [f"and {len(details) - _MAX_DETAILS} more"] if len(details) > _MAX_DETAILS else []
    return Report(name, state, "; ".join([*details[:_MAX_DETAILS], *more]))


def _summed(counts: Sequence[Mapping[str, int]]) -> dict[str, int]:
    return dict(sorted(sum(map(Counter, counts), Counter[str]()).items()))
