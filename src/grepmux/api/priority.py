"""Background work must not slow a search."""

import os
import sys
from contextlib import suppress

# Not the lowest: on a machine that is busy with a long build, the index must still get done.
_NICENESS = 10


def lower_priority() -> None:
    """For a worker process: give way to searches. On Linux it acts on the calling thread."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(_NICENESS)
            # Desktop Linux shares the cores between sessions first, and a worker has a session of its own.
            if os.getsid(0) == os.getpid():
                with open("/proc/self/autogroup", "w") as group:
                    group.write(str(_NICENESS))
