"""The threads of `ask`, one file each. They are the user's data, so they live apart from the cache.

Whoever answers in a thread holds its lock. A question that is open while nobody holds the lock was interrupted.
"""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from grepmux.api import Exchange, GrepmuxError, NotFound, clip, current_call, printable
from grepmux.kit.files import write_atomically

_VERSION = 1
_ID = r"t[0-9a-f]{10}"


@dataclass(slots=True)
class Turn:
    """Open while it has neither an answer nor an error."""

    question: str
    asked_at: float
    answer: str = ""
    """As the model gave it, to be told to a model again."""
    shown: str = ""
    """With its citations marked."""
    revision: str | None = None
    verdict: str = ""
    """On the citations."""
    citations: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def open(self) -> bool:
        return not self.verdict and not self.error


@dataclass(slots=True)
class Thread:
    id: str
    repo: str
    folder: str | None = None
    """Of a root. Another project may have a root of the same name."""
    backend: str | None = None
    conversation: str | None = None
    turns: list[Turn] = field(default_factory=list)
    user: str = ""
    """Who began it, on a service that has users."""

    @property
    def exchanges(self) -> list[Exchange]:
        return [Exchange(turn.question, turn.answer) for turn in self.turns if turn.verdict]


def threads_folder() -> Path:
    from platformdirs import user_state_path

    named = os.environ.get("GREPMUX_STATE_DIR")
    return (Path(named).expanduser().absolute() if named else user_state_path("grepmux", appauthor=False)) / "threads"


def new_thread_id() -> str:
    return f"t{secrets.token_hex(5)}"


class Threads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unsaved: dict[str, Thread] = {}

    def load(self, thread_id: str, *, check_rights: bool = True) -> Thread:
        """Another user's thread, or one about a repository that the caller may not see, is one that does not exist."""
        file = self._file(thread_id)
        is_stored = re.fullmatch(_ID, thread_id) and os.path.isfile(file)
        thread = self._unsaved.get(thread_id) or (self._read(thread_id) if is_stored else None)
        call = current_call()
        if thread is None or (check_rights and not (thread.user == call.user and call.may_see(thread.repo))):
            raise NotFound(
                f"There is no thread '{printable(clip(thread_id))}' in {self.folder}. "
                "Give the one from an earlier reply, or leave thread out to start one."
            )
        return thread

    def _read(self, thread_id: str) -> Thread:
        file = self._file(thread_id)
        try:
            stored = json.loads(file.read_bytes())
            if stored["version"] > _VERSION:
                raise GrepmuxError(
                    f"A newer grepmux wrote thread {thread_id}. Upgrade this one, or start a new thread."
                )
            turns = [Turn(*(turn[part.name] for part in fields(Turn))) for turn in stored["turns"]]
            if not turns:
                raise ValueError("no turn")
            repo, folder, backend, conversation = (stored[key] for key in ("repo", "folder", "backend", "conversation"))
            return Thread(thread_id, repo, folder, backend, conversation, turns, stored.get("user", ""))
        except (OSError, ValueError, TypeError, KeyError):
            raise GrepmuxError(f"{file} is damaged or cannot be read. Leave thread out to start a new one.") from None

    def save(self, thread: Thread) -> None:
        """If the disk refuses, the thread lives in memory: see `is_saved`."""
        stored = json.dumps({"version": _VERSION, **asdict(thread)}, indent=1).encode()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._file(thread.id), stored, durable=True)
            self._unsaved.pop(thread.id, None)
        except OSError:
            self._unsaved[thread.id] = thread

    def is_saved(self, thread_id: str) -> bool:
        return thread_id not in self._unsaved

    def forget(self, thread_id: str) -> None:
        self._unsaved.pop(thread_id, None)
        for file in (self._file(thread_id), self._file(thread_id).with_suffix(".lock")):
            with suppress(OSError):
                file.unlink()

    @contextmanager
    def claim(self, thread_id: str) -> Iterator[bool]:
        """Hold the thread's lock. Yields False if another call or gateway has it."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._file(thread_id).with_suffix(".lock"), thread_local=False)
        free = True
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            free = False
        except OSError:
            pass  # No other gateway can be writing to a folder that this one cannot write to.
        try:
            yield free
        finally:
            lock.release()

    def _file(self, thread_id: str) -> Path:
        return self.folder / f"{thread_id}.json"
