"""Questions that a model answers."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from grepmux.api.repos import Repo


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    conversation: str | None = None
    """The backend's own name for the conversation, handed back with a follow-up."""


@runtime_checkable
class Answerer(Protocol):
    """For a backend that serves `ask`."""

    def cannot_answer(self) -> str | None:
        """Why it cannot answer on this machine, with the fix; None if it can."""

    async def answer(self, repo: Repo, question: str, conversation: str | None) -> Answer:
        """Answer within the backend's own time limit. The gateway checks the citations."""
