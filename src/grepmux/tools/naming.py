"""Native tools' names: short, legal for every client, distinct, and the same on every start."""

import re
from collections import Counter
from collections.abc import Sequence

from grepmux.search.cursor import digest

MAX_NAME = 40
_DIGEST = 6
_SHORT_PREFIX = 12


def legal(text: str) -> str:
    """`getSum`, `get-sum` and `get.sum` all give `get_sum`."""
    return re.sub(r"[^a-z0-9_]", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text).lower())


def native_names(prefix: str, names: Sequence[str]) -> list[str]:
    """The public name for each of one backend's tools."""
    start = legal(prefix).rstrip("_")
    plain = [_joined(start, legal(name)) for name in names]
    uses = Counter(plain)
    public = []
    for name, candidate in zip(names, plain, strict=True):
        if len(candidate) > MAX_NAME or (uses[candidate] > 1 and legal(name) != name):
            stem = _joined(start[:_SHORT_PREFIX], legal(name))[: MAX_NAME - _DIGEST - 1].rstrip("_")
            candidate = f"{stem}_{digest(prefix, name, length=_DIGEST)}"
        public.append(candidate)
    return public


def _joined(prefix: str, name: str) -> str:
    joined = f"{prefix}_{name}" if prefix else name
    return joined if joined[:1].isalpha() else f"x{joined}"
