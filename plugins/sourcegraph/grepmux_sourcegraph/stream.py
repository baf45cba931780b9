"""Sourcegraph's search stream. It answers 200 whatever happens, so every event that tells of a gap is kept."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import anyio
from anyio import to_thread

from grepmux.kit.hosts.client import HostClient

_SHARE_OF_DEADLINE = 0.6
_LONGEST_TIMEOUT = 60.0
_NO_REPOSITORIES = re.compile("no repositories", re.IGNORECASE)


class Answer(NamedTuple):
    matches: Sequence[Mapping[str, Any]]
    skipped: Sequence[str]
    """What was not searched, in Sourcegraph's words."""
    refusal: str
    """An alert or an error."""

    @property
    def trouble(self) -> str:
        gaps = f"Sourcegraph skipped some results: {'; '.join(self.skipped)}." if self.skipped else ""
        return " ".join(filter(None, (self.refusal and f"Sourcegraph: {self.refusal}.", gaps)))

    @property
    def found_no_repository(self) -> bool:
        return not self.matches and _NO_REPOSITORIES.search(self.refusal) is not None


def timeout() -> str:
    """What Sourcegraph has found shortly before our deadline is worth more than a time-out."""
    left = (anyio.current_effective_deadline() - anyio.current_time()) * _SHARE_OF_DEADLINE
    return f"timeout:{math.ceil(max(1.0, min(left, _LONGEST_TIMEOUT)))}s"


async def ask(client: HostClient, query: str, *, most: int, pattern_type: str = "regexp") -> Answer:
    params = {"q": query, "v": "V3", "t": pattern_type, "display": str(most), "cm": "true", "cl": "0"}
    reply = await client.get("/.api/search/stream", params, accept="text/event-stream", is_search=True)
    with client.understood():
        return await to_thread.run_sync(_read, reply.body, abandon_on_cancel=True)


def _read(body: bytes) -> Answer:
    matches: list[Mapping[str, Any]] = []
    skipped: list[str] = []
    refusals, done = [], False
    # What follows the last blank line is a part of an event, unless it is the last one.
    *blocks, rest = body.replace(b"\r\n", b"\n").split(b"\n\n")
    if not re.match(rb"\s*(?:event:|:|$)", body):
        raise ValueError
    for block in blocks:
        fields = dict(line.partition(b":")[::2] for line in block.split(b"\n"))
        event, data = fields.get(b"event", b"").strip(), fields.get(b"data", b"")
        if event == b"matches":
            matches += [match for match in json.loads(data) if match["repository"]]
        elif event == b"progress":
            skipped = [
                f"{gap.get('title') or 'some'} ({gap['reason']})" for gap in json.loads(data).get("skipped") or ()
            ]
        elif event in (b"alert", b"error"):
            said = json.loads(data)
            refusals.append(": ".join(str(said[key]) for key in ("title", "description", "message") if said.get(key)))
        done = done or event == b"done"
    if not done and not re.match(rb"event: ?done", rest):
        skipped.append("the stream was cut off")
    return Answer(matches, skipped, " ".join("; ".join(refusals).split())[:300].rstrip("."))
