"""What makes vectors."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from grepmux.api import Unavailable

Vectors: TypeAlias = NDArray[np.float32]

CHANGED_MODEL = "the model's vectors have changed in size. Give the new model another name, or delete the cache"


class KeyRefused(Unavailable):
    """It holds for passages and questions alike."""


class Busy(Unavailable):
    """A failure that may pass, and so is worth another try."""


class Embedded(NamedTuple):
    vectors: Vectors
    tokens: int


class Embedder(Protocol):
    """Failures are raised as `GrepmuxError`."""

    model: str
    identity: str
    """Vectors are comparable when this is the same."""
    remote: bool
    """A remote model is sent code as it is. The small local ones read English, so they get it as words."""
    batch: int
    """Passages for one call, and so the most work that a failure can lose."""

    async def embed(self, texts: Sequence[str], *, question: bool) -> Embedded: ...

    async def close(self) -> None: ...
