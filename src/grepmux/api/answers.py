"""Questions that a model answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from grepmux.api.errors import BadInput
from grepmux.api.repos import Repo
from grepmux.api.services import Services

PROGRESS_INTERVAL = 15.0
"""Seconds between two progress reports while a model works."""

_MAX_QUESTION = 250_000


class Exchange(NamedTuple):
    question: str
    answer: str


@dataclass(frozen=True, slots=True)
class Question:
    repo: Repo
    text: str
    earlier: Sequence[Exchange] = ()
    """What was asked and answered before in this thread, oldest first."""
    conversation: str | None = None
    """The `conversation` of this backend's last answer in the thread."""


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    conversation: str | None = None
    """The backend's own name for the conversation, handed back with a follow-up."""
    notes: tuple[str, ...] = ()
    """Short warnings, for the reply's header."""


@runtime_checkable
class Answerer(Protocol):
    """For a backend that serves `ask`."""

    @property
    def only_locates(self) -> bool:
        """True if its answers are locations without an explanation. `ask` prefers a backend that explains."""

    @property
    def ask_wait(self) -> float:
        """Seconds that `ask` waits before it returns a thread to poll."""

    def cannot_answer(self) -> str | None:
        """Why it cannot answer on this machine, with the fix; None if it can."""

    async def answer(self, question: Question) -> Answer:
        """Answer within the backend's own time limit. The gateway checks the citations.

        The message of a progress report goes to whoever waits for the answer.
        """


def checked_question(text: str) -> str:
    """A question that is fit to send to a model."""
    if not text.strip():
        raise BadInput("The question is blank. Say what you want to know about the code.")
    if len(text) > _MAX_QUESTION:
        raise BadInput(f"The question is {len(text):,} characters long; the limit is {_MAX_QUESTION:,}. Shorten it.")
    return text.strip().encode("utf-8", "replace").decode()


def question_repo(services: Services, asked: str | None) -> str:
    """The name of the one repository that a question is about: the one asked for, else the only root."""
    names = [name.strip() for name in (asked or "").split(",") if name.strip()]
    names = names or [root.name for root in services.roots]
    if not names:
        raise BadInput("There is no root to ask about. Pass repo, or start grepmux with --root.")
    if len(names) > 1:
        raise BadInput(f"A question is about one repository. Pass one of these as repo: {', '.join(names)}.")
    return names[0]
