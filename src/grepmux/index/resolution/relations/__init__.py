"""What a definition is tied to: its implementations, what it calls, and what a change to it reaches."""

from typing import NamedTuple

from grepmux.api import Certainty, Definition


class Reached(NamedTuple):
    """A definition that a relation leads to, or a line outside every definition."""

    path: str
    line: int
    definition: Definition | None
    certainty: Certainty
    via: str
    depth: int
