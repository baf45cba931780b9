"""A kind's settings are a frozen dataclass. The gateway checks YAML against it and documents it from it.

Field types: `str`, `int`, `float`, `bool`, `Path`, `Literal[...]` of strings, `tuple[T, ...]`, `Mapping[str, T]`, and
any of them `| None`. For checks beyond the type, raise `ConfigError(message, key)` in `__post_init__`.
"""

from dataclasses import MISSING, dataclass, field
from typing import Any


def setting(doc: str, default: Any = MISSING, *, env: str | None = None, secret: bool = False) -> Any:
    """Declare a field. With no default it is required.

    `env` names a variable that supplies the value when YAML does not. A `secret` value is masked in every reply.
    """
    metadata = {"doc": doc, "env": env, "secret": secret}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata, repr=not secret, kw_only=True)
    return field(default=default, metadata=metadata, repr=not secret, kw_only=True)


@dataclass(frozen=True)
class NoSettings:
    """For a kind that takes only the keys that every backend has."""
