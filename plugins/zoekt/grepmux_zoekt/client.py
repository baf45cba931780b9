"""Zoekt's two JSON routes, with an explanation for each way in which they fail."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import anyio
from anyio import to_thread

from grepmux.api import BadInput, HttpReply, Unavailable
from grepmux_zoekt.replies import SHAPE_ERRORS, Repository, Result, repositories_from, result_from
from grepmux_zoekt.settings import ZoektSettings

T = TypeVar("T")

_SHARE_OF_DEADLINE = 0.7
_PARSE_IN_THREAD = 1 << 18


class Client:
    def __init__(self, settings: ZoektSettings) -> None:
        self.url = settings.url
        self._http = settings.http_service(
            settings.url,
            token=settings.token,
            username=settings.username,
            password=settings.password,
            max_reply_bytes=settings.max_reply_bytes,
        )

    async def search(self, query: str, *, work: int, **options: int | bool) -> Result:
        """Zoekt stops once it has more than `work` matches.

        It does not count the shards that it then leaves out, so compare `match_count` with `work`.
        """
        # Chunks, because line matches leave out a match that is empty, such as that of `^$`.
        sent = {"ChunkMatches": True, "ShardMaxMatchCount": work + 1, "TotalMaxMatchCount": work, **options}
        seconds_left = anyio.current_effective_deadline() - anyio.current_time()
        if math.isfinite(seconds_left):
            # What Zoekt has found shortly before the deadline is worth more than a time-out.
            sent["MaxWallTime"] = max(1, int(seconds_left * _SHARE_OF_DEADLINE * 1e9))
        return await self._post("/api/search", {"Q": query, "Opts": sent}, "Result", result_from)

    async def names(self, query: str, most: int) -> Result:
        """The files that match, without their lines. There are more if `match_count` passes `most`."""
        return await self.search(f"type:filename {query}", work=most, MaxDocDisplayCount=most, ChunkMatches=False)

    async def repositories(self) -> tuple[list[Repository], bool]:
        """The repositories, and whether that is all of them."""
        return await self._post("/api/list", {"Q": ""}, "List", repositories_from)

    async def close(self) -> None:
        await self._http.close()

    async def _post(self, route: str, body: Mapping[str, Any], key: str, read: Callable[[Any], T]) -> T:
        reply = await self._http.request("POST", route, json_body=body, allow=(400, 404, 405))
        if len(reply.body) < _PARSE_IN_THREAD:
            return self._read(reply, key, read)
        return await to_thread.run_sync(self._read, reply, key, read, abandon_on_cancel=True)

    def _read(self, reply: HttpReply, key: str, read: Callable[[Any], T]) -> T:
        value = reply.json()
        if reply.status == 400 and isinstance(value, dict) and "Error" in value:
            raise BadInput(f"Zoekt refused the query: {str(value['Error'])[:300]}. Fix or simplify it.")
        if reply.status == 400:
            raise self._http.error_for(reply)
        if reply.status != 200:
            raise Unavailable(f"{self.url} has no JSON API. Start zoekt-webserver with -rpc, or correct url.")
        if reply.content_type == "text/html" and value is None:
            if b"zoekt" in reply.body.lower() and b"password" not in reply.body.lower():
                raise Unavailable(f"{self.url} is a Zoekt without its JSON API. Restart zoekt-webserver with -rpc.")
            raise Unavailable(
                f"{self.url} answered with a web page. If that is a login page, set token, or username and password; "
                "if it is Zoekt's own, restart zoekt-webserver with -rpc."
            )
        try:
            return read(value[key])
        except (*SHAPE_ERRORS, OverflowError):
            raise Unavailable(f"{self.url} did not answer as Zoekt does. Check url and the server's log.") from None
