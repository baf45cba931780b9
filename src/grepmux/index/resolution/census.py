"""What the index knows of the other definitions of a name."""

from enum import Enum, auto


class Census(Enum):
    ALONE = auto()
    """There are none but those that were asked for."""
    SHARED = auto()
    UNFINISHED = auto()
    """Files that are not parsed yet may hold more that are meant, so no line of code can be ruled out."""
