"""Colour and progress bars, for a terminal only."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from grepmux.api import Progress

_RULES = (
    (r"^\s*\d+(?:-\d+)?[:-]", "32"),
    (r"  <[^<>]*>$|^\(\+\d+ more.*\)$", "2"),
    (r"PARTIAL:[^|]*|^\s*problem:", "33"),
)


def coloured(text: str, stream: TextIO) -> str:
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
        for pattern, code in _RULES:
            line = re.sub(pattern, f"\x1b[{code}m\\g<0>\x1b[0m", line)
        painted.append(line if position else f"\x1b[1m{line}\x1b[0m")
    return "\n".join(painted)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows progress on stderr from the first report on, and clears it at the end."""
    bars: list[Any] = []

    async def report(done: float, total: float | None, message: str) -> None:
        if not sys.stderr.isatty():
            return
        if not bars:
            from tqdm import tqdm

            bars.append(tqdm(leave=False, bar_format="{desc} {bar} {n_fmt}/{total_fmt} {elapsed}"))
        bars[0].total, bars[0].n = total and round(total), round(done)
        bars[0].set_description_str(message)

    try:
        yield report
    finally:
        for bar in bars:
            bar.close()
