"""The child's end of a `Worker`: it makes one object and calls its methods until its input ends."""

import os
import pickle
import pkgutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grepmux.api import GrepmuxError, Unavailable, lower_priority
from grepmux.kit.workers import LENGTH_BYTES, frame


def main() -> None:
    # A library that prints must not break the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.path[:] = _receive()
    target, arguments = _receive()
    served = pkgutil.resolve_name(target)(*arguments)
    writing = threading.Lock()

    def answer(number: int, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            reply = frame((number, getattr(served, method)(*arguments), None))
        except GrepmuxError as error:
            reply = frame((number, None, error))
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            reply = frame((number, None, Unavailable(str(error) or type(error).__name__)))
        with writing:
            replies.write(reply)
            replies.flush()

    # Linux has a priority for each thread, so urgent calls stay quick there. Elsewhere it is the whole process's.
    lanes = {True: ThreadPoolExecutor(1), False: ThreadPoolExecutor(1, initializer=lower_priority)}
    while True:
        urgent, *call = _receive()
        lanes[urgent].submit(answer, *call)


def _receive() -> Any:
    header = sys.stdin.buffer.read(LENGTH_BYTES)
    if len(header) < LENGTH_BYTES:
        # The gateway is gone: do not finish what is queued.
        os._exit(0)
    return pickle.loads(sys.stdin.buffer.read(int.from_bytes(header, "little")))


if __name__ == "__main__":
    main()
