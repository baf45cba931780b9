"""What one run of `opencode run --format json` has printed so far."""

import json
import re
from typing import Any

from grepmux.api import clip

SESSION_ID = r"\w[\w-]{0,99}"
_TAIL = 800
_MAX_LINE = 32 << 20


class Transcript:
    def __init__(self) -> None:
        self.session: str | None = None
        self.exit_status: int | None = None
        self.error = ""
        self.stop_reason: str | None = None
        """Why the last step ended: `stop` when the model was done."""
        self.activity = "waiting for the model"
        self._texts: list[str] = []
        self._line = bytearray()
        self._other_output = ""
        self._remark = ""

    @property
    def answer(self) -> str:
        """The text of the last step. Earlier ones are remarks along the way."""
        return "\n\n".join(self._texts)

    @property
    def tail(self) -> str:
        """The last things said outside an answer, to explain a failure."""
        return last_words(f"{self._remark} {self._other_output}")

    def feed_stdout(self, data: bytes) -> None:
        first, *others = data.split(b"\n")
        if len(self._line) < _MAX_LINE:
            self._line += first
        for start in others:
            self._take(bytes(self._line))
            self._line = bytearray(start)

    def feed_stderr(self, data: bytes) -> None:
        self._other_output = (self._other_output + data.decode("utf-8", "replace"))[-4 * _TAIL :]

    def _take(self, line: bytes) -> None:
        try:
            self._take_event(json.loads(line))
        except (ValueError, TypeError, KeyError, AttributeError):
            self.feed_stderr(line[-_TAIL:] + b"\n")

    def _take_event(self, event: dict[str, Any]) -> None:
        kind, part = event["type"], event.get("part", {})
        if self.session is None and re.fullmatch(SESSION_ID, event.get("sessionID", "")):
            self.session = event["sessionID"]
        if kind == "step_start":
            self._texts, self.stop_reason = [], None
        elif kind == "text" and part["text"].strip():
            self._remark = part["text"].strip()
            self._texts.append(self._remark)
        elif kind == "tool_use":
            given = part["state"].get("input", {})
            subject = given.get("pattern") or re.split(r"[/\\]", str(given.get("filePath", "")))[-1]
            self.activity = clip(f"{part['tool']} {subject}".strip(), width=80)
        elif kind == "step_finish":
            self.stop_reason = part["reason"]
        elif kind == "error":
            # Of all that it holds, only these: the rest has the provider's address and headers.
            data = event["error"].get("data", {})
            status = f" (HTTP {data['statusCode']})" if data.get("statusCode") else ""
            self.error = f"{event['error']['name']}{status}: {last_words(str(data.get('message', ''))[:_TAIL])}"


def last_words(output: str) -> str:
    """The end of a program's output, without colours, to stand inside a sentence."""
    return " ".join(re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output).split())[-_TAIL:].rstrip(".") or "no output"
