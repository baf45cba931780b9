"""What the worker tells the backend."""

from typing import NamedTuple

from grepmux.api import Span

MAX_FILE_BYTES = 8 << 20


class Outcome(NamedTuple):
    path: str
    spans: tuple[Span, ...] = ()
    obstacle: str = ""
    """Why the file, or a part of it, was not searched."""
