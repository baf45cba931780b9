"""A server that is reached over streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client

from grepmux.api import ConfigError, Unavailable, clip
from grepmux_mcp.links import MAX_MESSAGE_BYTES, Lost
from grepmux_mcp.settings import McpSettings

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

_CONNECT_SECONDS = 10
_LONGEST_PAUSE = 3600
_ADVICE = {
    401: "Check `token` or `headers`.",
    403: "Check `token` or `headers`.",
    407: "Check the proxy's login.",
    413: "Send less.",
    421: "Check the host in `url`.",
    429: "Try again later.",
    502: "Try again later.",
    503: "Try again later.",
    504: "Try again later.",
}


class _Refused(httpx2.RequestError):
    """The SDK drops a response's status, but hands a `RequestError` on as the cause of its own error."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}")
        self.response = response


class HttpLink:
    def __init__(self, settings: McpSettings) -> None:
        self._settings = settings

    @asynccontextmanager
    async def streams(self) -> AsyncIterator["TransportStreams"]:
        async with (
            await anyio.to_thread.run_sync(self._client) as client,
            streamable_http_client(
                self._settings.url or "",
                http_client=client,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def explain(self, error: Exception) -> Unavailable:
        label, cause = self._settings.label, error.__cause__
        if isinstance(cause, _Refused):
            status, wait = cause.response.status_code, cause.response.headers.get("retry-after", "")
            reason = _reason(cause.response) if status not in (401, 403) else ""
            message = f"{label} answered HTTP {status} {cause.response.reason_phrase}. {reason or _ADVICE[status]}"
            return Unavailable(message, min(float(wait), _LONGEST_PAUSE) if wait.isdecimal() else None)
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            if "CERTIFICATE_VERIFY_FAILED" in str(cause):
                return Unavailable(f"The certificate of {label} is not trusted. Name its issuer's in `ca_file`.")
            return Unavailable(f"Cannot connect to {label}. Check `url`, and that the server runs.")
        if isinstance(cause, httpx2.ProxyError):
            return Unavailable(f"The proxy refused to reach {label}. Check the proxy settings.")
        return Lost(f"The connection to {label} broke before the answer came. Try again.")

    def _client(self) -> httpx2.AsyncClient:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
        try:
            options = self._settings.transport_options(self._settings.url or "")
            transport = httpx2.AsyncHTTPTransport(limits=limits, **options)
        except (ValueError, ImportError, httpx2.InvalidURL):
            raise ConfigError("The proxy's address cannot be used. Give an http:// or https:// one.", "proxy") from None
        return httpx2.AsyncClient(
            headers=self._settings.request_headers,
            transport=transport,
            # Each call has the gateway's deadline, and a subscription may be silent for days.
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            event_hooks={"response": [_raise_refusal]},
        )


async def _raise_refusal(response: httpx2.Response) -> None:
    if response.status_code in _ADVICE and response.request.method == "POST":
        await response.aread()
        raise _Refused(response)


def _reason(response: httpx2.Response) -> str:
    """The message of a refusal that is a JSON-RPC error, as another gateway's is."""
    with suppress(ValueError, LookupError, TypeError):
        return clip(str(response.json()["error"]["message"]))
    return ""
