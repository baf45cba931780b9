"""Has the opencode CLI answer a question, headless, in a snapshot, within a time limit."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, Process

from grepmux.api import Answer, GrepmuxError, Question, Services
from grepmux_checkout.disk import locked
from grepmux_checkout.progress import Status
from grepmux_checkout.sandbox import AGENT, environment, read_only_environment
from grepmux_checkout.settings import CheckoutSettings
from grepmux_checkout.snapshots import Snapshot, Snapshots
from grepmux_checkout.transcript import SESSION_ID, Transcript, last_words

_CONFIG_SECONDS = 300
_RETOLD_CHARACTERS = 24_000
_CHECK_MODEL = "Check that `opencode run hello` works, and the settings `model` and `agent`."


class Opencode:
    def __init__(self, settings: CheckoutSettings, services: Services, snapshots: Snapshots) -> None:
        self._settings, self._children, self._snapshots = settings, services.children, snapshots
        self._runs = anyio.Semaphore(settings.max_runs)
        self._config_lock = anyio.Lock()
        self._config: tuple[float, Mapping[str, Any]] | None = None

    @property
    def program(self) -> str | None:
        found = shutil.which(os.path.expanduser(self._settings.opencode))
        return found and os.path.abspath(found)

    def missing(self) -> str | None:
        if self.program:
            return None
        return (
            f"The program '{self._settings.opencode}' was not found. Install it with `npm install -g opencode-ai`, "
            "or give its path in the setting `opencode`."
        )

    async def answer(self, question: Question, status: Status, *, latest: bool | None = None) -> Answer:
        """Give `latest` where there is no thread: the conversation is then kept as the repository's latest one.
        If it is true, the one that was kept before goes on."""
        program = self.program
        if program is None:
            raise GrepmuxError(self.missing())
        with anyio.move_on_after(self._settings.timeout):
            status.activity = "waiting for other runs to end"
            async with self._runs:
                status.activity = "copying the repository"
                snapshot = await self._snapshots.take(question.repo)
                async with locked(snapshot.place / "conversation.lock") if latest else nullcontext():
                    if latest:
                        question = replace(question, conversation=snapshot.last_conversation() or "")
                    answer = await self._converse(program, snapshot, question, status)
                    if latest is not None and answer.conversation:
                        snapshot.keep_conversation(answer.conversation)
                    return answer
        raise GrepmuxError(
            f"opencode timed out after {self._settings.timeout:g} s (last: {status.activity}). "
            "Check that its model answers, ask a narrower question, or raise the setting `timeout`."
        )

    async def _converse(self, program: str, snapshot: Snapshot, question: Question, status: Status) -> Answer:
        status.activity = "starting opencode"
        env = read_only_environment(snapshot.folder, self._settings, await self._users_config(program, snapshot))
        argv = [program, "run", "--format", "json", "--pure", "--dir", str(snapshot.folder), "--agent", AGENT]
        # A session is good only in the folder where it began.
        folder_id = hashlib.sha256(os.fsencode(snapshot.folder)).hexdigest()[:12]
        notes, run = snapshot.notes, None
        if resumed := re.fullmatch(f"({SESSION_ID})@{folder_id}", question.conversation or ""):
            run = await self._run([*argv, "--session", resumed[1]], snapshot, env, question.text, status)
        if run is None or (run.exit_status != 0 and run.session is None):
            if question.conversation is not None:
                retold = "was told the thread so far" if question.earlier else "knows no earlier question"
                notes += (f"opencode had no session to continue, so a new one {retold}",)
            # Without a title, opencode spends a model request on making one.
            run = await self._run([*argv, "--title", "grepmux"], snapshot, env, _retold(question), status)
        _check(run)
        if run.stop_reason == "length":
            notes += ("the model reached its output limit, so the answer breaks off",)
        text = run.answer.replace(f"{snapshot.folder}{os.sep}", "").replace(str(snapshot.folder), ".")
        return Answer(text, run.session and f"{run.session}@{folder_id}", notes)

    async def _run(
        self, argv: list[str], snapshot: Snapshot, env: Mapping[str, str], prompt: str, status: Status
    ) -> Transcript:
        transcript = Transcript()
        # It starts beside the copy, not in it: a program made with Bun may load bunfig.toml from where it starts.
        spawned = self._children.spawn(argv, cwd=snapshot.place, env=env)
        async with spawned as process, anyio.create_task_group() as pipes:
            pipes.start_soon(_write, process, prompt)
            pipes.start_soon(_read, process.stdout, transcript.feed_stdout)
            pipes.start_soon(_read, process.stderr, transcript.feed_stderr)
            # Polled, because waiting would also wait for any child of its own that keeps the pipes open.
            while process.returncode is None:
                status.activity = transcript.activity
                await anyio.sleep(0.05)
            transcript.exit_status = process.returncode
            pipes.cancel_scope.deadline = anyio.current_time() + 2
        transcript.feed_stdout(b"\n")
        return transcript

    async def _users_config(self, program: str, snapshot: Snapshot) -> Mapping[str, Any]:
        """As opencode itself merges it, from several files and formats. It is kept a while, as that takes seconds."""
        async with self._config_lock:
            if self._config is None or time.monotonic() - self._config[0] > _CONFIG_SECONDS:
                argv, env = [program, "debug", "config", "--pure"], environment(snapshot.place)
                done = await self._children.run(argv, cwd=snapshot.place, env=env, queued=False)
                config = None
                with suppress(ValueError):
                    config = json.loads(done.stdout[max(0, done.stdout.find(b"{")) :])
                if done.returncode != 0 or not isinstance(config, dict):
                    raise GrepmuxError(
                        f"opencode could not show its configuration (exit {done.returncode}): "
                        f"{last_words(done.stderr)}. Run `opencode debug config` to see why, or upgrade opencode."
                    )
                self._config = time.monotonic(), {key: config.get(key) for key in ("mcp", "agent")}
            return self._config[1]


async def _write(process: Process, prompt: str) -> None:
    """On stdin a prompt of any length arrives as written. opencode waits until that is closed."""
    if process.stdin is not None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            await process.stdin.send(prompt.encode("utf-8", "replace"))
            await process.stdin.aclose()


async def _read(stream: ByteReceiveStream | None, feed: Callable[[bytes], None]) -> None:
    if stream is not None:
        async for data in stream:
            feed(data)


def _retold(question: Question) -> str:
    if not question.earlier:
        return question.text
    told = "".join(f"Question: {asked}\nAnswer: {answered}\n\n" for asked, answered in question.earlier)
    return f"The conversation so far:\n\n{told[-_RETOLD_CHARACTERS:]}Now answer this: {question.text}"


def _check(run: Transcript) -> None:
    if run.exit_status != 0 or (run.error and not run.answer):
        raise GrepmuxError(f"opencode error (exit {run.exit_status}): {run.error or run.tail}. {_CHECK_MODEL}")
    if not run.answer or run.stop_reason == "tool-calls":
        raise GrepmuxError(f"opencode ended without an answer (last: {run.activity}; {run.tail}). Ask again.")
