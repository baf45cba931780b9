"""Waiting for what other tasks and processes do."""

import subprocess
import sys
from pathlib import Path

import anyio


async def until(condition, seconds=60):
    with anyio.fail_after(seconds):
        while not (value := condition()):
            await anyio.sleep(0.02)
    return value


def is_running(pid):
    """A process that has ended but that nobody has waited for does not count."""
    if sys.platform != "linux":
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        return bool(state) and not state.startswith("Z")
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
