"""Colour and progress bars, for a terminal only."""

import os
import re
import sys
from collections.abc import Sequence
from typing import Any, TextIO

from grepmux.api import Query

_QUIET_SECONDS = 1.5
_RULES = (
    (r"^\s*\d+(?:-\d+)?[:-]", "32"),
    (r"  <[^<>]*>$|^\(\+\d+ more.*\)$", "2"),
    (r"PARTIAL:[^|]*|^\s*problem:", "33"),
)


def coloured(text: str, stream: TextIO, queries: Sequence[Query] = ()) -> str:
    """`text` as it is for a pipe. For a terminal, with colour, and without the control codes that files may hold."""
    if not stream.isatty():
        return text
    text = re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
    if os.environ.get("NO_COLOR") or text.startswith(("{", "[")):
        return text
    lines = text.split("\n")
    painted = []
    for position, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        if position and line and not re.match(r"\s*\d|--$", line) and re.match(r"\d+(?:-\d+)?[:-]", following):
            line = f"\x1b[35m{line}\x1b[0m"
        if hit := re.fullmatch(r"(\d+: |.+?:\d+:\d+:)(.*?)(  <[^<>]*>)?", line) if queries else None:
            line = hit[1] + _highlighted(hit[2], queries) + (hit[3] or "")
        for pattern, code in _RULES:
            line = re.sub(pattern, f"\x1b[{code}m\\g<0>\x1b[0m", line)
        painted.append(line if position or hit else f"\x1b[1m{line}\x1b[0m")
    return "\n".join(painted)


def _highlighted(code: str, queries: Sequence[Query]) -> str:
    from grepmux.search.survey import matches_in

    for start, end in sorted((found for query in queries for found in matches_in(query, code)), reverse=True):
        code = f"{code[:start]}\x1b[1;31m{code[start:end]}\x1b[0m{code[end:]}"
    return code


class ProgressBar:
    """Shows progress on stderr, if that is a terminal."""

    def __init__(self) -> None:
        self._bar: Any = None

    async def report(self, done: float, total: float | None, message: str) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(leave=False)
        self._bar.bar_format = "{desc} {bar} {n_fmt}/{total_fmt} {elapsed}" if total else "{desc} {elapsed}"
        self._bar.total, self._bar.n = total and round(total), round(done)
        self._bar.set_description_str(message)

    async def keep_showing(self, verb: str) -> None:
        """Work that reports nothing still gets a running clock, so that a slow command never looks hung."""
        import anyio

        await anyio.sleep(_QUIET_SECONDS)
        while sys.stderr.isatty():
            if self._bar is None:
                await self.report(0, None, f"grepmux {verb} is working")
            self._bar.refresh()
            await anyio.sleep(0.5)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
