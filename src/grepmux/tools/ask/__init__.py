"""`ask`: a model's answer with checked citations, in a thread that can be polled and followed up."""

import math
import time
from typing import Any

import anyio

from grepmux.api import (
    Answerer,
    BadInput,
    GrepmuxError,
    Services,
    Tool,
    ToolResult,
    checked_question,
    current_call,
    object_schema,
    parameter,
    question_repo,
)
from grepmux.host.running import RunningBackend
from grepmux.render.text import header, to_json
from grepmux.tools.ask.inquiries import Inquiries, still_answering
from grepmux.tools.ask.threads import Thread, Threads, new_thread_id, threads_folder

DESCRIPTION = (
    "Have a model study one repository and answer a question, with checked citations. Slow: use search or symbol "
    "first. Returns a thread; pass it with a question to follow up, or alone to wait for an answer that is not ready."
)
SCHEMA = object_schema(
    {
        "question": parameter("string"),
        "thread": parameter("string", "From an earlier reply"),
        "repo": parameter("string", "One repository: a root, name@ref, owner/name[@ref] or dep:package"),
        "max_tokens": parameter("integer", "A longer answer is cut. About 2,000", minimum=100),
        "format": parameter("string", enum=["text", "json"], default="text"),
    }
)
_DEFAULT_BYTES = 7_900
_MOST_BYTES = 36_000


def tool(services: Services, answerers: list[tuple[RunningBackend, Answerer]]) -> Tool | None:
    """None if no backend answers questions, which leaves the tool unlisted."""
    if not answerers:
        return None
    run = _Ask(services, sorted(answerers, key=lambda pair: pair[1].only_locates)).run
    annotations = {"readOnlyHint": True, "openWorldHint": True}
    return Tool("ask", DESCRIPTION, SCHEMA, run, annotations=annotations)


class _Ask:
    def __init__(self, services: Services, answerers: list[tuple[RunningBackend, Answerer]]) -> None:
        self._services, self._answerers = services, answerers
        self._threads = Threads(threads_folder())
        self._inquiries = Inquiries(services, self._threads)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        thread_id, question = arguments.get("thread", "").strip(), arguments.get("question", "")
        if not thread_id:
            if not question:
                raise BadInput("Give a question, or the thread of an earlier reply.")
            thread = await self._begin(checked_question(question), arguments.get("repo"))
        else:
            thread = await self._go_on(self._threads.load(thread_id), question, arguments.get("repo"))
        if error := thread.turns[-1].error:
            raise GrepmuxError(f'{error} (thread="{thread.id}" can take another question)')
        return self._render(thread, arguments)

    async def _begin(self, question: str, repo: str | None) -> Thread:
        name = question_repo(self._services, repo)
        thread, kept = Thread(new_thread_id(), name, self._root_folder(name), user=current_call().user), False
        try:
            thread = await self._put(thread, question)
            if error := thread.turns[-1].error:
                raise GrepmuxError(error)
            kept = True
            return thread
        finally:
            # Nobody has heard of this thread, and it holds nothing.
            if not kept:
                self._threads.forget(thread.id)

    async def _go_on(self, thread: Thread, question: str, repo: str | None) -> Thread:
        current_call().touched.add(thread.repo)
        if repo and question_repo(self._services, repo) != thread.repo:
            raise BadInput(f"Thread {thread.id} is about {thread.repo}. Leave out thread to ask about another repo.")
        if not question.strip():
            return await self._inquiries.wait(thread.id, self._patience)
        question = checked_question(question)
        if self._inquiries.is_running(thread.id):
            # Agents often poll by sending their whole call again.
            if question != thread.turns[-1].question:
                raise still_answering(thread.id)
            return await self._go_on(thread, "", None)
        if thread.folder != self._root_folder(thread.repo):
            where = f"{thread.repo} in {thread.folder}" if thread.folder else thread.repo
            raise BadInput(f"Thread {thread.id} is about {where}, which is not this gateway's. Leave out thread.")
        return await self._put(thread, question)

    async def _put(self, thread: Thread, question: str) -> Thread:
        running, answerer = self._choose()
        job = self._inquiries.start(thread, question, running, answerer)
        try:
            return await self._inquiries.wait(thread.id, self._patience)
        except anyio.get_cancelled_exc_class():
            job.cancel()
            raise

    def _choose(self) -> tuple[RunningBackend, Answerer]:
        reasons = []
        for running, answerer in self._answerers:
            if (reason := answerer.cannot_answer()) is None:
                return running, answerer
            reasons.append(f"{running.name}: {reason}")
        raise GrepmuxError(" ".join(reasons))

    @property
    def _patience(self) -> float:
        if current_call().waits:
            return math.inf  # The run would end with the command.
        return min(answerer.ask_wait for _, answerer in self._answerers)

    def _root_folder(self, name: str) -> str | None:
        return next((str(root.root) for root in self._services.roots if root.name == name.partition("@")[0]), None)

    def _render(self, thread: Thread, arguments: dict[str, Any]) -> ToolResult:
        turn, notes = thread.turns[-1], list(thread.turns[-1].notes)
        if not self._threads.is_saved(thread.id):
            notes.append(f"{self._threads.folder} cannot be written, so the thread ends with this gateway")
        activity = f"{self._inquiries.activity(thread.id)}, {max(0, time.time() - turn.asked_at):.0f} s so far"
        most = min(_MOST_BYTES, 4 * arguments["max_tokens"]) if "max_tokens" in arguments else None
        if arguments["format"] == "json":
            answer = _cut(turn.shown, most) if most else turn.shown
            reply = {
                "thread": thread.id,
                "state": "running" if turn.open else "answered",
                "repo": thread.repo,
                "revision": turn.revision,
                "backend": None if turn.open else thread.backend,
                "answer": None if turn.open else answer,
                "cut": answer != turn.shown,
                "citations": turn.citations,
                "notes": [activity, *notes] if turn.open else notes,
            }
            return ToolResult(to_json(reply))
        if turn.open:
            waiting = f'RUNNING ({activity}) | call ask with thread="{thread.id}" alone to wait for the answer'
            return ToolResult(header(f'thread="{thread.id}"', thread.repo, waiting, *notes))
        where = f"{thread.repo} at {turn.revision[:7]}" if turn.revision and ":" not in thread.repo else thread.repo
        head = header(f'thread="{thread.id}"', where, turn.verdict, *notes)
        room = (most or _DEFAULT_BYTES) - len(head.encode())
        if len(turn.shown.encode("utf-8", "replace")) <= room:
            return ToolResult(f"{head}\n\n{turn.shown}")
        wanted = (len(turn.shown.encode("utf-8", "replace")) + len(head.encode())) // 4 + 1
        more = f"max_tokens={wanted}" if 4 * wanted <= _MOST_BYTES else 'format="json"'
        warning = f" | CUT: for all of it pass thread and {more}"
        return ToolResult(f"{head}{warning}\n\n{_cut(turn.shown, room - len(warning))}")


def _cut(text: str, most: int) -> str:
    """At most `most` bytes, ending with a whole line where there is one, so that no citation loses its mark."""
    data = text.encode("utf-8", "replace")
    if len(data) <= most:
        return text
    start = data[: max(0, most)].decode("utf-8", "ignore")
    return start.rpartition("\n")[0] or start
