"""Questions under way. Each is answered in a job, which outlives the call that asked, and ends up in its thread."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import partial

import anyio
from anyio import to_thread

from grepmux.api import (
    PROGRESS_INTERVAL,
    Answerer,
    BadInput,
    GrepmuxError,
    Job,
    Question,
    Services,
    current_call,
    describe_citations,
    find_citations,
    location_prefix,
    mark_citations,
)
from grepmux.host.running import RunningBackend
from grepmux.tools.ask.threads import Thread, Threads, Turn

_POLL_SECONDS = 0.25
_INTERRUPTED = "The question was cancelled, or its gateway stopped, before the answer came. Ask it again."


@dataclass(slots=True, eq=False)
class _Inquiry:
    job: Job[None] | None = None
    activity: str = "fetching the repository"
    refusal: BadInput | None = None
    begun: anyio.Event = field(default_factory=anyio.Event)
    """Set once the question is in its thread's file, or refused."""

    async def note(self, done: float, total: float | None, message: str) -> None:
        self.activity = message


def still_answering(thread_id: str) -> BadInput:
    return BadInput(f'Thread {thread_id} is still answering. Wait for it with thread="{thread_id}" alone.')


class Inquiries:
    def __init__(self, services: Services, threads: Threads) -> None:
        self._services, self._threads = services, threads
        self._running: dict[str, _Inquiry] = {}

    def start(self, thread: Thread, question: str, running: RunningBackend, answerer: Answerer) -> Job[None]:
        inquiry = self._running[thread.id] = _Inquiry()
        work = partial(self._work, inquiry, thread, Turn(question, time.time()), running, answerer)
        inquiry.job = self._services.jobs.start(inquiry, work)
        return inquiry.job

    def is_running(self, thread_id: str) -> bool:
        """Here or in another gateway."""
        if inquiry := self._running.get(thread_id):
            if inquiry.job and not inquiry.job.done:
                return True
            del self._running[thread_id]
        with self._threads.claim(thread_id) as free:
            return not free

    def activity(self, thread_id: str) -> str:
        return self._running[thread_id].activity if thread_id in self._running else "in another gateway"

    async def wait(self, thread_id: str, seconds: float) -> Thread:
        """The thread, once its last turn is closed or the time is up."""
        started = anyio.current_time()
        job = None
        if inquiry := self._running.get(thread_id):
            job = inquiry.job
            await inquiry.begun.wait()
            if inquiry.refusal:
                self._running.pop(thread_id, None)
                raise inquiry.refusal
        with anyio.move_on_after(seconds):
            while self.is_running(thread_id):
                with anyio.move_on_after(PROGRESS_INTERVAL):
                    await (job.result() if job else self._until_free(thread_id))
                    continue
                await current_call().progress(round(anyio.current_time() - started), None, self.activity(thread_id))
        # In this order: a run that ends between the two has saved its answer by then.
        running = self.is_running(thread_id)
        # The caller began the thread or has loaded it. If its repository is forbidden, the turn's error says so.
        thread = self._threads.load(thread_id, check_rights=False)
        if thread.turns[-1].open and not running:
            thread.turns[-1].error = _INTERRUPTED
        return thread

    async def _until_free(self, thread_id: str) -> None:
        while self.is_running(thread_id):
            await anyio.sleep(_POLL_SECONDS)

    async def _work(
        self, inquiry: _Inquiry, thread: Thread, turn: Turn, running: RunningBackend, answerer: Answerer
    ) -> None:
        with self._threads.claim(thread.id) as free:
            try:
                if not free:
                    inquiry.refusal = still_answering(thread.id)
                    return
                thread.turns.append(turn)
                await to_thread.run_sync(self._threads.save, thread)
            finally:
                inquiry.begun.set()
            try:
                # The call that asked may be over, so progress is kept for whichever call waits.
                with replace(current_call(), progress=inquiry.note).active():
                    await self._answer(inquiry, thread, turn, running, answerer)
            except GrepmuxError as error:
                turn.error = str(error)
            await to_thread.run_sync(self._threads.save, thread)

    async def _answer(
        self, inquiry: _Inquiry, thread: Thread, turn: Turn, running: RunningBackend, answerer: Answerer
    ) -> None:
        repo = await self._services.resolve(thread.repo)
        inquiry.activity = f"asking {running.name}"
        conversation = thread.conversation if thread.backend == running.name else None
        question = Question(repo, turn.question, thread.exchanges, conversation)
        answer = (await running.attempt(partial(answerer.answer, question), seconds=math.inf)).unwrap()
        thread.backend, thread.conversation = running.name, answer.conversation
        turn.answer = turn.shown = answer.text
        turn.revision, turn.notes = repo.revision, [note for note in (repo.note, *answer.notes) if note]
        try:
            citations = await find_citations(self._services, repo, answer.text)
        except GrepmuxError as error:
            turn.verdict = f"citations NOT checked ({error})"
            return
        turn.shown = mark_citations(answer.text, citations, location_prefix(self._services, repo))
        turn.citations = [
            {
                "path": citation.path,
                "start": citation.lines[0] if citation.lines else None,
                "end": citation.lines[1] if citation.lines else None,
                "symbol": citation.symbol,
                "problem": citation.problem or None,
            }
            for citation in citations
        ]
        turn.verdict = describe_citations(citations)
