"""The `lsp` backend. Whenever a server is not ready, it covers no file, and the index answers in its place."""

import math
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

import anyio

from grepmux.api import (
    Backend,
    BackendContext,
    Coverage,
    Health,
    Hit,
    Mode,
    Origin,
    Page,
    Precision,
    Repo,
    Role,
    SearchRequest,
    Span,
    State,
    Token,
    Unavailable,
    current_call,
    gather,
)
from grepmux_lsp.programs import Program, programs_for
from grepmux_lsp.settings import LspSettings

if TYPE_CHECKING:
    from grepmux_lsp.server import LanguageServer

_WARM_AFTER_SECONDS = 2.0
_SHARE_OF_DEADLINE = 0.5
"""The rest is the index's, if the server does not answer."""
_LONGEST_QUESTION = 300.0


class LspBackend(Backend):
    modes = frozenset({Mode.SYMBOL})
    precision = Precision.COMPILER

    def __init__(self, context: BackendContext[LspSettings]) -> None:
        self._settings, self._services = context.settings, context.services
        self._servers: dict[tuple[Repo, Program], LanguageServer] = {}

    async def open(self) -> None:
        if not current_call().waits:
            self._services.jobs.start((self, "warm"), self._warm)

    async def close(self) -> None:
        for server in self._servers.values():
            server.stop()

    async def search(self, request: SearchRequest, token: Token) -> Page:
        # A server may run a project's code, so it is started only for the user's own folders.
        roots = [repo for repo in request.repos if repo.origin is Origin.ROOT and request.query.references]
        pages = await gather(partial(self._search_root, request), roots)
        return Page(
            [hit for page in pages for hit in page.hits],
            detail="; ".join(dict.fromkeys(page.detail for page in pages if page.detail)),
            covered={name: coverage for page in pages for name, coverage in page.covered.items()},
            ruled_out=sum((Counter(page.ruled_out) for page in pages), Counter[str]()),
        )

    async def health(self) -> Health:
        if not self._programs:
            return Health("no server", ("No known language server is on PATH. Install one, or set `servers`.",))
        absent = [program for program in self._programs if not shutil.which(program.argv[0])]
        problems = [f"There is no program '{program.argv[0]}'. Correct its `command`." for program in absent]
        problems += [
            f"{s.program.name} failed for {s.root.name}: {s.trouble}" for s in self._servers.values() if s.trouble
        ]
        states = {server.program: server.state for server in self._servers.values() if server.state != "stopped"}
        return Health(", ".join(f"{own.name} {states.get(own, 'stopped')}" for own in self._programs), tuple(problems))

    @cached_property
    def _programs(self) -> list[Program]:
        return programs_for(self._settings)

    async def _server(self, root: Repo, program: Program) -> "LanguageServer":
        if not self._servers:
            await anyio.to_thread.run_sync(import_module, "grepmux_lsp.server")
        from grepmux_lsp.server import LanguageServer

        made = LanguageServer(program, root, self._services, 60 * self._settings.idle_minutes)
        return self._servers.setdefault((root, program), made)

    async def _warm(self) -> None:
        """With many roots, a server is started only once a question needs it."""
        await anyio.sleep(_WARM_AFTER_SECONDS)
        for root in self._services.roots if len(self._services.roots) == 1 else ():
            paths = await self._services.scanner().files(root)
            for program in (program for program in self._programs if any(map(program.serves, paths))):
                (await self._server(root, program)).start()

    async def _search_root(self, request: SearchRequest, root: Repo) -> Page:
        by_index = await self._services.index(root).resolve(request.query)
        defining = [hit.path for hit in by_index.hits if any(span.role is Role.DEFINITION for span in hit.spans)]
        # A name that several languages define is left to the index, as is one whose definitions are not all known.
        program = next((own for own in self._programs if defining and all(map(own.serves, defining))), None)
        if program is None or by_index.state is not State.OK:
            return Page()
        server = await self._server(root, program)
        # As a job, a question that is too slow for this call still warms the server for the next.
        key = (server, request.query, tuple(by_index.hits))
        job = self._services.jobs.start(key, partial(_judged, server, by_index))
        left = anyio.current_effective_deadline() - anyio.current_time()
        try:
            with anyio.move_on_after(math.inf if current_call().waits else left * _SHARE_OF_DEADLINE):
                return await job.result()
        except Unavailable as error:
            return Page(detail=f"{program.name} failed ({error}), so the index answered")
        return Page(detail=f"{program.name} is not ready, so the index answered")


async def _judged(server: "LanguageServer", by_index: Page) -> Page:
    """The index's page, with the server's word on every line of its language."""
    from grepmux_lsp.connection import Refused
    from grepmux_lsp.uses import judged_uses, namesakes
    from grepmux_lsp.workspace import Place

    lines = {Place(hit.path, span.start): span for hit in by_index.hits for span in hit.spans}
    definitions = {place: span for place, span in lines.items() if span.role is Role.DEFINITION}
    in_text = namesakes(definitions, lines)
    code = {place: span for place, span in lines.items() if place not in in_text}
    suspects = {
        place: span for place, span in code.items() if place not in definitions and server.program.serves(place.path)
    }
    try:
        with anyio.fail_after(_LONGEST_QUESTION):
            async with server.current() as workspace:
                uses = await judged_uses(workspace, definitions, suspects)
    except Refused as error:
        raise Unavailable(str(error)) from None
    except TimeoutError:
        server.stop()
        raise Unavailable("it hung, and was stopped") from None
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for place, span in ({place: span for place, span in code.items() if place not in suspects} | uses).items():
        spans[place.path].append(span)
    ruled_out = Counter(by_index.ruled_out) + Counter({"ruled out by the server": len(suspects.keys() - uses.keys())})
    ruled_out += Counter({"in comments or strings": len(in_text - uses.keys())})
    hits = [Hit(server.root.name, path, tuple(own)) for path, own in spans.items()]
    return replace(by_index, hits=hits, covered={server.root.name: Coverage()}, ruled_out=ruled_out)
