"""Which projects a server has. It answers "no results" for a project that it lacks, so every name is checked here."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import anyio

from grepmux.api import BadInput, NotFound, Project, ReplyTooLarge, Unavailable, Unsupported, did_you_mean
from grepmux_opengrok.client import Client
from grepmux_opengrok.markup import Site, front_page
from grepmux_opengrok.pathquery import phrase

_FRESH_SECONDS = 60.0
_RECHECK_SECONDS = 2.0
# Tomcat takes 8 KB for a request's line and headers together.
_MAX_NAMES_BYTES = 2000
_ANY_FAILURE = range(400, 600)


@dataclass(frozen=True, slots=True)
class Scope:
    """The projects of one call, and the way between their files and the server's keys."""

    names: tuple[str, ...] = ()
    """Empty for all."""
    stand_in: str | None = None
    """On a server without projects, the name that its files go by."""
    problem: str = ""
    """Why some of the projects asked for are left out."""

    @property
    def sent(self) -> tuple[str, ...]:
        """The names for a request. When there are too many, all projects are searched and `split` filters."""
        fits = sum(len(f"&projects={quote(name)}") for name in self.names) <= _MAX_NAMES_BYTES
        return self.names if fits else ()

    def key(self, project: str, path: str) -> str:
        return "/" + "/".join(filter(None, ("" if self.stand_in else project, path.strip("/"))))

    def split(self, key: str) -> tuple[str, str] | None:
        """The project and the path in it; None outside the scope."""
        project, _, path = key.lstrip("/").partition("/")
        if self.stand_in:
            return self.stand_in, key.lstrip("/")
        return (project, path) if path and (not self.names or project in self.names) else None


class Catalog:
    def __init__(self, client: Client, backend_name: str, defaults: Sequence[str]) -> None:
        self.defaults = tuple(defaults)
        self._client, self._backend_name = client, backend_name
        self._site, self._asked_at = Site(), float("-inf")
        self._confirmed: set[str] = set()
        self._searchable_at: dict[tuple[str, ...], float] = {}
        self._lock = anyio.Lock()

    async def site(self, max_age: float = _FRESH_SECONDS) -> Site:
        async with self._lock:
            if anyio.current_time() - self._asked_at >= max_age:
                site = await self._ask()
                if site.projects == ():
                    await self._require_files()
                self._site, self._asked_at = site, anyio.current_time()
            return self._site

    async def projects(self) -> list[Project]:
        listed = (await self.site()).projects
        if listed == ():
            return [Project(self._backend_name)]
        # A misspelt default stays in, so that a search reports it instead of quietly covering less.
        names = sorted({*(self._confirmed if listed is None else listed), *self.defaults})
        if not names:
            raise self.unlisted()
        return [Project(name, default=not self.defaults or name in self.defaults) for name in names]

    def confirm(self, names: Iterable[str]) -> None:
        """Note the projects of some hits, so that those can be read even if the server lists none."""
        self._confirmed.update(names)

    def unlisted(self) -> Unsupported:
        return Unsupported(
            f"OpenGrok lists its projects neither on its front page nor by its API. {self._client.token_advice()} "
            "Or name them in default_projects."
        )

    async def scope(self, names: Sequence[str], *, strict: bool = False) -> Scope:
        """The known projects among `names`; none means all. Raises if none is known or, if `strict`, any is not."""
        listed = (await self.site()).projects
        if listed and not set(names) <= set(listed):
            listed = (await self.site(_RECHECK_SECONDS)).projects
        if listed == ():
            listed, stand_in = (self._backend_name,), self._backend_name
        else:
            stand_in = None
        known = [name for name in dict.fromkeys(names) if await self._exists(name, listed)]
        unknown = [name for name in names if name not in known]
        problem = self._explain(unknown, listed or ()) if unknown else ""
        if unknown and (strict or not known):
            raise NotFound(problem)
        return Scope(() if stand_in else tuple(known), stand_in, problem)

    async def key(self, project: str, path: str) -> str:
        """The server's name for a file or folder of a known project."""
        return (await self.scope([project])).key(project, path)

    async def check_type(self, name: str) -> None:
        """An unknown type, like an unknown project, would only give no results."""
        types = (await self.site()).types
        if types and name.isalnum() and name.lower() not in types:
            usual = {"cpp": "cxx", "go": "golang", "py": "python", "js": "javascript", "ts": "typescript", "rs": "rust"}
            raise BadInput(f"OpenGrok has no type '{name}'. {did_you_mean(usual.get(name.lower(), name), types)}")

    async def probe(self) -> None:
        """Raise, with the cause, if the server does not search for us."""
        await self._client.search({"full": "grepmux_probe"}, (), 0, 1)

    async def unsearchable(self, scope: Scope) -> str:
        """For a search that found nothing: a server that cannot open its index gives no results and no error."""
        if anyio.current_time() - self._searchable_at.get(scope.sent, float("-inf")) < _FRESH_SECONDS:
            return ""
        if not (await self._client.search({"path": "/.*/"}, scope.sent, 0, 1)).total:
            return (
                "OpenGrok's index shows no files there at all: it is empty or cannot be opened. See the server's log."
            )
        self._searchable_at = {scope.sent: anyio.current_time()}
        return ""

    async def _ask(self) -> Site:
        # The front page comes first: it needs no token, and unlike the API it omits projects that we may not search.
        with suppress(Unavailable, ReplyTooLarge):
            reply = await self._client.get("/", allow=_ANY_FAILURE)
            if site := front_page(reply.body.decode("utf-8", "replace")):
                return site
        await self.probe()
        for route in ("/api/v1/projects/indexed", "/api/v1/projects"):
            names = (await self._client.get(route, allow=_ANY_FAILURE)).json()
            if isinstance(names, list):
                return Site(tuple(sorted(map(str, names))))
        return Site()

    async def _require_files(self) -> None:
        """A server that hides all of its projects from us looks just like one that has none."""
        if not (await self._client.search({"path": "/.*/"}, (), 0, 1)).total:
            raise Unavailable(
                f"{self._client.url} shows no projects and no files. Set credentials that may see them, or wait for "
                "its indexer."
            )

    async def _exists(self, name: str, listed: Sequence[str] | None) -> bool:
        if listed is not None:
            return name in listed
        if (
            name not in self._confirmed
            and (await self._client.search({"path": phrase(name) or "*"}, [name], 0, 1)).total
        ):
            self._confirmed.add(name)
        return name in self._confirmed

    def _explain(self, unknown: Sequence[str], listed: Sequence[str]) -> str:
        names = ", ".join(f"'{name[:80]}'" for name in unknown[:5])
        origin = " (from default_projects)" if unknown[0] in self.defaults else ""
        advice = did_you_mean(unknown[0], listed) or "Check the name on its front page."
        return f"OpenGrok has no project {names}{origin}, or has not indexed it, or does not let you see it. {advice}"
