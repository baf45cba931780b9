"""How a plugin offers kinds of backend: a module in the entry-point group `grepmux` that implements the hooks."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import pluggy

from grepmux.api.backend import Backend
from grepmux.api.hits import Hit, Page, Token
from grepmux.api.query import Mode, SearchRequest
from grepmux.api.services import Services
from grepmux.api.settings import NoSettings
from grepmux.api.syntax import Language

API_VERSION = 2
"""Grows when the API gains something. A plugin written for an older version keeps working."""

hookimpl = pluggy.HookimplMarker("grepmux")
_hookspec = pluggy.HookspecMarker("grepmux")

SettingsT = TypeVar("SettingsT")


@dataclass(frozen=True)
class BackendContext(Generic[SettingsT]):
    """What a backend is made from."""

    name: str
    settings: SettingsT
    services: Services


@dataclass(frozen=True)
class BackendKind:
    """A kind of backend. YAML makes any number of backends of it."""

    name: str
    create: Callable[[BackendContext[Any]], Backend]
    """Every plugin is imported at every start, so import the backend's own module in here."""
    settings: type = NoSettings
    summary: str = ""
    api_version: int = 1
    """The oldest `API_VERSION` that it works with."""

    @classmethod
    def from_function(
        cls,
        name: str,
        search: Callable[[SearchRequest, BackendContext[Any]], Awaitable[Iterable[Hit]]],
        *,
        modes: Iterable[Mode] = (Mode.LITERAL,),
        remote: bool = False,
        settings: type = NoSettings,
        summary: str = "",
    ) -> Self:
        """The smallest kind: one function that returns hits. Filters, merging, paging and deadlines come with it."""
        served = frozenset(modes)

        class FunctionBackend(Backend):
            def __init__(self, context: BackendContext[Any]) -> None:
                self.modes, self.remote, self._context = served, remote, context

            async def search(self, request: SearchRequest, token: Token) -> Page:
                return Page(list(await search(request, self._context)))

        return cls(name, FunctionBackend, settings, summary)


class Hooks:
    """The hooks that a plugin may implement, each marked with `@hookimpl`."""

    @_hookspec
    def grepmux_backend_kinds(self) -> Iterable[BackendKind]:
        """The kinds of backend that the plugin offers."""
        return ()

    @_hookspec
    def grepmux_languages(self) -> Iterable[Language]:
        """Languages to add to the code index."""
        return ()
