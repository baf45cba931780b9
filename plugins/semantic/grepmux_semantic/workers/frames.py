"""How the gateway and a worker write to each other: a length, then a pickle. Both ends are this package."""

import pickle

HEADER = 8


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(HEADER, "little") + body


def size_in(header: bytes) -> int:
    return int.from_bytes(header, "little")
