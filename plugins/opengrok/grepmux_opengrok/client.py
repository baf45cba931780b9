"""The routes of one OpenGrok server, as typed values. A login page or a stray reply is an error, never an answer."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

import anyio

from grepmux.api import BadInput, GrepmuxError, HttpReply, NotFound, Unavailable, printable
from grepmux_opengrok.markup import plain_line
from grepmux_opengrok.settings import OpenGrokSettings

_DEFAULT_TIMEOUT_MS = 30_000
_REQUESTS_AT_ONCE = 8

REFUSED = (401, 403)


class Rejected(BadInput):
    """The server cannot parse a query. It never says why."""


class Line(NamedTuple):
    """A line that the server shows for a file. It may be cut short or misnumbered."""

    number: int | None
    """None for a commit, or for text from a document that has no lines."""
    text: str
    tag: str | None = None
    """What ctags calls the definition there."""


@dataclass(frozen=True, slots=True)
class Results:
    total: int
    """How many files match, on all pages."""
    files: Mapping[str, Sequence[Line]]
    """By key, which is `/project/path`."""


def quoted(key: str) -> str:
    """A key as part of a URL. `..` would reach other routes of the server, with our credentials."""
    if not {".", ".."}.isdisjoint(key.replace("\\", "/").split("/")):
        raise BadInput(f"The path '{printable(key)}' holds . or .. Give it from the project's top.")
    return quote(key, errors="replace")


class Client:
    def __init__(self, settings: OpenGrokSettings) -> None:
        self.url = settings.url
        self._has_token = bool(settings.token)
        self._timeout = (settings.timeout_ms or _DEFAULT_TIMEOUT_MS) / 1000
        self._slots = anyio.Semaphore(_REQUESTS_AT_ONCE)
        self._http = settings.http_service(
            settings.url,
            token=settings.token,
            username=settings.username,
            password=settings.password,
            max_reply_bytes=settings.max_reply_bytes,
        )

    async def close(self) -> None:
        await self._http.close()

    async def get(self, route: str, params: Sequence[tuple[str, str]] = (), allow: Collection[int] = ()) -> HttpReply:
        """One request. A status outside 2xx and `allow` raises its error."""
        async with self._slots:
            with anyio.move_on_after(self._timeout):
                return await self._http.request("GET", route, params=params, allow=allow)
        raise Unavailable(f"{self.url} did not answer in {self._timeout:g} s. Try again, or raise timeout_ms.")

    async def search(self, fields: Mapping[str, str], projects: Sequence[str], start: int, count: int) -> Results:
        """`count` files from the offset `start`. Unknown projects and types give no error here: check them first."""
        # Even an empty `def` changes the answer, so empty fields are left out.
        params = [*((name, text) for name, text in fields.items() if text), *(("projects", name) for name in projects)]
        params += [("start", str(start)), ("maxresults", str(count))]
        reply = await self.get("/api/v1/search", params, allow=(400, 404, 500))
        if reply.status == 400:
            raise Rejected("OpenGrok rejected the query (400) and gave no reason.")
        if reply.status == 404:
            raise Unavailable(
                f"There is no OpenGrok API under {self.url} (404). Set url to the front page, which usually ends "
                "in /source."
            )
        if reply.status == 500:
            has_regex = any(text.count("/") > 1 for name, text in fields.items() if name != "path")
            error = self._http.error_for(reply)
            raise Rejected(str(error)) if has_regex and reply.json() else error
        try:
            answer = self.json_of(reply)
            files = {key: _lines(hits) for key, hits in answer["results"].items()}
            return Results(int(answer["resultCount"]), files)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise self.misshapen() from None

    async def file(self, key: str, ref: str | None = None) -> bytes:
        """A file as it is on the server's disk, or as it was at `ref`."""
        route = "/raw" + quoted(key)
        try:
            reply = await self.get(route, [("r", ref)] if ref else (), allow=(404, 500) if ref else (404,))
            if reply.status != 200:
                missing = f"at '{ref}': the file or the revision is unknown" if ref else "(or it is a folder)"
                raise NotFound(f"OpenGrok has no file {printable(key)} {missing}. Find it with list.")
            if reply.content_type == "text/html":
                raise self._login_page()
            return reply.body
        except (Unavailable, BadInput):
            # Some sites put the web pages behind a login and leave the API to tokens.
            if self._has_token and not ref:
                with suppress(GrepmuxError):
                    reply = await self.get("/api/v1/file/content", [("path", key)])
                    if reply.content_type != "text/html":
                        return reply.body
            raise

    def json_of(self, reply: HttpReply) -> Any:
        answer = reply.json()
        if answer is None:
            raise self._login_page() if reply.body.lstrip().startswith(b"<") else self.misshapen()
        return answer

    def misshapen(self) -> Unavailable:
        return Unavailable(f"The reply of {self.url} is not what OpenGrok sends. Check url, and any proxy on the way.")

    def token_advice(self) -> str:
        """The next step when a route that needs a token is refused."""
        if not self._has_token:
            return "Set token."
        if self.url.startswith("http:"):
            return "Check token: over plain HTTP the server ignores it, unless allowInsecureTokens is set."
        return "Check token."

    def _login_page(self) -> Unavailable:
        return Unavailable(
            f"{self.url} answered with a web page, probably a login page. Set token, username and password, or a "
            "session cookie in headers; or check url."
        )


def _lines(hits: Any) -> list[Line]:
    lines = []
    for hit in hits:
        number, text, tag = str(hit.get("lineNumber") or ""), plain_line(hit["line"] or ""), hit.get("tag")
        # "..." with no number only says that the file matched.
        if number or text != "...":
            lines.append(Line(int(number) if number else None, text, str(tag) if tag else None))
    return lines
