"""A worker's main loop: makes one object and calls its methods for the gateway."""

import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from grepmux.api import lower_priority
from grepmux_semantic.workers.frames import HEADER, frame, size_in


def main() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    writing = threading.Lock()
    module, _, name = sys.argv[1].partition(":")
    served = getattr(import_module(module), name)(*sys.argv[2:])

    def answer(number: int, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            reply = frame((number, getattr(served, method)(*arguments), None))
        except Exception as error:
            reply = frame((number, None, str(error) or type(error).__name__))
        with writing:
            replies.write(reply)
            replies.flush()

    # Linux has a priority for each thread, so questions stay quick there. Elsewhere it is the whole process's.
    lanes = {True: ThreadPoolExecutor(1), False: ThreadPoolExecutor(1, initializer=lower_priority)}
    while len(header := requests.read(HEADER)) == HEADER:
        urgent, *call = pickle.loads(requests.read(size_in(header)))
        lanes[urgent].submit(answer, *call)
    # The gateway is gone: do not finish what is queued.
    os._exit(0)


if __name__ == "__main__":
    main()
