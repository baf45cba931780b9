"""A tiny process that ends the gateway's descendants once the gateway is gone, even by SIGKILL.

It reads `+PID` and `-PID` lines for process groups until its input closes. Where there is a /proc it also ends every
process that inherited the gateway's mark, which covers those that a plugin started by itself.
It runs as a script without site-packages, so it imports only the standard library.
"""

import os
import signal
import sys
import time
from contextlib import suppress


def _marked(mark: bytes) -> list[int]:
    found = []
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        with suppress(OSError, ValueError), open(f"/proc/{int(name)}/environ", "rb") as environment:
            if mark in environment.read().split(b"\0"):
                found.append(int(name))
    return found


def main(mark: bytes) -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    for number in (signal.SIGTERM, signal.SIGKILL):
        targets = [*(-group for group in groups), *_marked(mark)]
        for target in targets:
            with suppress(OSError):
                os.kill(target, number)
        if targets and number == signal.SIGTERM:
            time.sleep(0.5)


if __name__ == "__main__":
    main(sys.argv[1].encode())
