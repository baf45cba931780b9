"""Errors, named by what the caller can do about them.

    GrepmuxError
    ├── BadInput       fix the arguments
    │   └── NotFound   the file, symbol or repository is not there
    ├── Unsupported    ask another backend
    ├── NotReady       ask again soon: work goes on in the background
    ├── Unavailable    the engine is down; three in a row pause the backend
    └── ConfigError    fix the configuration

A message names the cause and the next step. The gateway adds the backend's name.
"""

from collections.abc import Iterable


class GrepmuxError(Exception):
    """A failure whose message is fit to show to the user."""


class BadInput(GrepmuxError):
    """The request is wrong. It never counts against a backend."""


class NotFound(BadInput):
    """The request names something that does not exist."""


class Unsupported(GrepmuxError):
    """The request is valid, but this backend cannot serve it."""


class NotReady(GrepmuxError):
    """A clone, an index or a start-up is still under way."""


class Unavailable(GrepmuxError):
    """The engine cannot be reached or refuses to work. `retry_after` pauses the backend for that many seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ConfigError(GrepmuxError):
    """A setting is wrong. `key` names it, so that the gateway can add the file and the line."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


def did_you_mean(word: str, choices: Iterable[str], *, offered: Iterable[str] = ()) -> str:
    """A sentence to append to an error: the nearest choice, else the first few of `offered` or of them all."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word[:100].casefold(), by_folded, n=1, cutoff=0.6):
        return f"Did you mean '{by_folded[near[0]]}'?"
    names = sorted(offered) or sorted(by_folded.values())
    if not names:
        return ""
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
