"""What makes vectors."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Unavailable

Vectors: TypeAlias = NDArray[np.float32]

CHANGED_MODEL = "the model's vectors have changed in size. Give the new model another name, or delete the cache"


class AccountRefused(Unavailable):
    """A wrong key or a spent quota. It holds for passages and questions alike, and another try would not help."""


class Busy(Unavailable):
    """A failure that may pass, and so is worth another try."""


class RateLimited(Busy):
    """Limits are mostly by the minute, so this is worth longer waits."""


class Embedded(NamedTuple):
    vectors: Vectors
    tokens: int
    identity: str
    """Of the model that made them. Vectors are comparable when this is the same."""


class Embedder(Protocol):
    """Failures are raised as `GrepmuxError`."""

    model: str
    remote: bool
    """A remote model is sent code as it is. The small local ones read English, so they get it as words."""
    batch: int
    """Passages for one call, and so the most work that a failure can lose."""

    async def identify(self) -> str:
        """The `identity` that its vectors will have."""

    async def embed(self, texts: Sequence[str], *, question: bool) -> Embedded:
        """The vectors of the first texts: as many as one request takes, and at least one."""

    async def close(self) -> None: ...
