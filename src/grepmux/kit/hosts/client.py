"""Requests to a code host: cached, shared between calls, and never sent while the host has asked for a pause."""

import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import anyio
from cachetools import TLRUCache

from grepmux.api import GrepmuxError, HttpReply, Unavailable, gather
from grepmux.kit.hosts.settings import HostSettings

SEARCH_SECONDS = 60.0
"""How long a search's answer is kept: as long as the window of the rate limits."""
CATALOG_SECONDS = 300.0

_REQUESTS_AT_ONCE = 8
_CACHE_BYTES = 48 << 20
_USUAL_PAUSE = 60.0
_LONGEST_PAUSE = 3600.0


class RateLimited(GrepmuxError):
    """Not `Unavailable`, which would pause the backend: searches have a limit of their own, and `read` still works."""


class _Kept(NamedTuple):
    reply: HttpReply
    seconds: float


class HostClient:
    def __init__(self, title: str, settings: HostSettings, headers: Mapping[str, str], token_step: str) -> None:
        """`headers` carry the token, and `token_step` says where a user sets it."""
        self.url, self._title, self._token_step = settings.url, title, token_step
        self._has_token = bool(settings.token)
        self._http = settings.http_service(settings.url, headers=headers, max_reply_bytes=settings.max_reply_bytes)
        self._slots = anyio.Semaphore(_REQUESTS_AT_ONCE)
        self._kept: TLRUCache[object, _Kept] = TLRUCache(
            _CACHE_BYTES, lambda _, kept, now: now + kept.seconds, getsizeof=lambda kept: len(kept.reply.body) + 2000
        )
        self._under_way: dict[object, anyio.Event] = {}
        self._paused_until = {"searches": 0.0, "requests": 0.0}

    async def close(self) -> None:
        await self._http.close()

    async def get(
        self,
        route: str,
        params: Mapping[str, str] | None = None,
        *,
        keep: float = 0.0,
        accept: str = "application/json",
        allow: Collection[int] = (),
        is_search: bool = False,
    ) -> HttpReply:
        """A reply that is at most `keep` seconds old. A status outside 2xx and `allow` raises its error."""
        key = (route, tuple((params or {}).items()), accept)
        while keep and key in self._under_way:
            await self._under_way[key].wait()
        if keep and (kept := self._kept.get(key)):
            return kept.reply
        done = self._under_way.setdefault(key, anyio.Event()) if keep else None
        try:
            reply = await self._send(route, params or {}, accept, "searches" if is_search else "requests")
            if not 200 <= reply.status < 300 and reply.status not in allow:
                raise self._error_for(reply)
            if keep and reply.status == 200 and len(reply.body) < _CACHE_BYTES // 4:
                self._kept[key] = _Kept(reply, keep)
            return reply
        finally:
            if done:
                del self._under_way[key]
                done.set()

    def forget(self, route: str) -> None:
        """Drop a route's kept replies, so that a retry can do better than an answer that was cut short."""
        for key in [key for key in self._kept if isinstance(key, tuple) and key[0] == route]:
            self._kept.pop(key, None)

    async def rows(
        self, route: str, params: Mapping[str, str], *, most: int, keep: float, allow: Collection[int] = ()
    ) -> list[Any] | None:
        """A paged list, cut soon after it passes `most` rows; None if the host answers with a status in `allow`."""
        params = {**params, "per_page": "100"}
        reply = await self.get(route, params, keep=keep, allow=allow)
        if reply.status != 200:
            return None
        rows = self._list_in(reply)
        if (last := _linked(reply, "last").get("page", "")).isdecimal():
            numbers = range(2, min(int(last), most // 100 + 1) + 1)
            replies = await gather(lambda page: self.get(route, {**params, "page": str(page)}, keep=keep), numbers)
            return [*rows, *(row for reply in replies for row in self._list_in(reply))]
        while len(rows) <= most and (following := _linked(reply, "next")):
            reply = await self.get(route, {**params, **following}, keep=keep)
            if not (more := self._list_in(reply)):
                break
            rows += more
        return rows

    @contextmanager
    def understood(self) -> Iterator[None]:
        """Around the code that takes a reply apart."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Unavailable(f"{self.url} did not answer as {self._title} does. Check url and any proxy.") from None

    def _list_in(self, reply: HttpReply) -> list[Any]:
        with self.understood():
            return [dict(row) for row in reply.json()]

    async def _send(self, route: str, params: Mapping[str, str], accept: str, limit: str) -> HttpReply:
        async with self._slots:
            self._require_allowance(limit)
            reply = await self._http.request(
                "GET", route, params=list(params.items()), headers={"Accept": accept}, allow=range(300, 600)
            )
        refused = reply.status == 429 or (
            reply.status == 403 and (reply.retry_after or _is_spent(reply) or "rate limit" in reply.reason.lower())
        )
        if refused or _is_spent(reply):
            pause = reply.retry_after or (_until_reset(reply) if _is_spent(reply) else _USUAL_PAUSE)
            # A secondary limit is on all requests together.
            for name in self._paused_until if "secondary" in reply.reason else (limit,):
                self._paused_until[name] = time.monotonic() + pause
        if refused:
            self._require_allowance(limit)
        if reply.status == 200 and reply.content_type == "text/html":
            raise Unavailable(f"{self.url} answered with a web page, probably a login page. Check url and headers.")
        return reply

    def _require_allowance(self, limit: str) -> None:
        if (left := self._paused_until[limit] - time.monotonic()) > 0:
            step = "" if self._has_token else f" A token raises the limit: {self._token_step}."
            raise RateLimited(
                f"{self._title}'s rate limit for {limit} is used up. Try again in {math.ceil(left)} s.{step}"
            )

    def _error_for(self, reply: HttpReply) -> GrepmuxError:
        if reply.status == 401 and self._has_token:
            return Unavailable(
                f"{self._title} refused the token (401): it is wrong or has expired. {self._token_step}."
            )
        if reply.status == 401:
            return Unavailable(f"{self._title} needs a token for this. {self._token_step}.")
        if reply.status == 403:
            # It may concern one project alone, so it does not count against the backend.
            return GrepmuxError(
                f"{self._title} refused (403): {reply.reason or 'no reason'}. Check the token's rights."
            )
        return self._http.error_for(reply)


def _limit_header(reply: HttpReply, name: str) -> str:
    return reply.headers.get(f"x-ratelimit-{name}") or reply.headers.get(f"ratelimit-{name}", "")


def _is_spent(reply: HttpReply) -> bool:
    return _limit_header(reply, "remaining") == "0"


def _until_reset(reply: HttpReply) -> float:
    """By the host's clock, as ours may be wrong."""
    now, reset = time.time(), _limit_header(reply, "reset")
    with suppress(ValueError):
        now = parsedate_to_datetime(reply.headers.get("date", "")).timestamp()
    return min(max(float(reset) - now, 1.0), _LONGEST_PAUSE) if reset.isdecimal() else _USUAL_PAUSE


def _linked(reply: HttpReply, relation: str) -> dict[str, str]:
    """The parameters of a page that the `Link` header names. Its host is never used: the token must not go there."""
    found = re.search(rf'<([^>]*)>;\s*rel="{relation}"', reply.headers.get("link", ""))
    return dict(parse_qsl(urlsplit(found[1]).query)) if found else {}
