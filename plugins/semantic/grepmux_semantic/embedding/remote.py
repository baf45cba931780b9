"""Voyage, and any service with OpenAI's `/embeddings`."""

import base64
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import anyio
import numpy as np

from grepmux.api import HttpReply, Unavailable, checked_url
from grepmux_semantic.embedding.embedder import AccountRefused, Busy, Embedded, RateLimited
from grepmux_semantic.settings import SemanticSettings

_VOYAGE_URL = "https://api.voyageai.com/v1"
# Voyage takes 1,000 texts and 120,000 tokens a request for voyage-code-3. Code has about three characters a token.
_MOST_CHARACTERS = 300_000
_SECONDS = 120
_SHORTEST = 200
_TOO_LARGE = re.compile(r"(?i)tokens|context (?:length|size|window)|too (?:large|long|many)|batch size|at most \d+ ")
_TOKEN_RATE = re.compile(r"(?i)(?:TPM\): Limit )(\d+)|(\d+)(K?) TPM")
_SPENT = re.compile(rb"insufficient_quota|PerDay|billing_hard_limit|billing_not_active")
_SMALL_BATCH = 4000
"""Characters. A smaller request is not the cause of a rate limit."""


class RemoteEmbedder:
    remote = True
    batch = 128

    def __init__(self, settings: SemanticSettings) -> None:
        self._voyage = settings.embedder == "voyage"
        self._key = settings.key
        self._key_name = "VOYAGE_API_KEY" if self._voyage else "api_key"
        self.model = settings.model_name
        url = checked_url(settings.url or _VOYAGE_URL).removesuffix("/embeddings")
        self._identity = f"{url} {self.model}"
        self._http = settings.http_service(url, token=self._key)
        # Only the service knows its limits, so these shrink until a request passes.
        self._most_texts, self._most_characters = self.batch, _MOST_CHARACTERS
        self._largest_passed = 0
        self._was_limited = False

    async def identify(self) -> str:
        return self._identity

    async def embed(self, texts: Sequence[str], *, question: bool) -> Embedded:
        if self._voyage and not self._key:
            raise Unavailable("voyage needs a key. Set VOYAGE_API_KEY")
        while True:
            batch = self._first_batch(texts)
            size, reply = sum(map(len, batch)), await self._post(batch, question)
            if reply.status < 300:
                self._largest_passed, self._was_limited = max(size, self._largest_passed), False
                return self._embedded(reply, len(batch))
            if reply.status == 413 or (reply.status in (400, 422, 500) and _TOO_LARGE.search(_reason(reply))):
                if len(batch) > 1:
                    self._shrink(len(batch), size, _reason(reply))
                    continue
                if size > _SHORTEST:
                    texts = [batch[0][: size // 2]]
                    continue
            error = self._error(reply)
            if isinstance(error, RateLimited) and size > max(_SMALL_BATCH, self._largest_passed) and len(batch) > 1:
                self._fit_rate(size, _reason(reply))
            raise error

    async def close(self) -> None:
        await self._http.close()

    def _first_batch(self, texts: Sequence[str]) -> Sequence[str]:
        sizes = accumulate(map(len, texts[: self._most_texts]))
        return texts[: max(1, sum(size <= self._most_characters for size in sizes))]

    def _shrink(self, count: int, size: int, reason: str) -> None:
        if re.search(r"(?i)token|context", reason):
            self._most_characters = max(size // 2, min(self._largest_passed, size - 1))
        else:
            self._most_texts = count // 2

    def _fit_rate(self, size: int, reason: str) -> None:
        """A request with more tokens than a minute allows never passes, however long one waits."""
        stated = _TOKEN_RATE.search(reason)
        if stated and (tokens := int(stated[1] or stated[2]) * (1000 if stated[3] else 1)) < size:
            # As many characters as that are about a third of a minute's tokens.
            self._most_characters = tokens
        elif self._was_limited:
            self._most_characters = size // 2
        self._was_limited = True

    async def _post(self, texts: Sequence[str], question: bool) -> HttpReply:
        body: dict[str, Any] = {"input": list(texts), "model": self.model}
        if self._voyage:
            body |= {"input_type": "query" if question else "document", "truncation": True, "encoding_format": "base64"}
        try:
            with anyio.fail_after(_SECONDS):
                return await self._http.request("POST", "/embeddings", json_body=body, allow=range(300, 600))
        except TimeoutError:
            raise Busy(f"{self._http.url} gave no answer in {_SECONDS} s") from None
        except Unavailable as error:
            raise Busy(str(error)) from None

    def _error(self, reply: HttpReply) -> Unavailable:
        said = f"{self._http.url} answered {reply.status}"
        if reply.status in (401, 403):
            # Its own words may quote a part of the key.
            return AccountRefused(f"{said}. Check {self._key_name}")
        if reply.status == 402 or _SPENT.search(reply.body):
            return AccountRefused(f"{said} (the quota is spent). Check the account's plan, or set embedder to local")
        if reply.status == 429:
            return RateLimited(f"{said} (rate limit)", reply.retry_after)
        said += f" ({reason})" if (reason := _reason(reply)) else ""
        if reply.status >= 500 or reply.status == 408:
            return Busy(said, reply.retry_after)
        return Unavailable(f"{said}. Check url and model")

    def _embedded(self, reply: HttpReply, count: int) -> Embedded:
        try:
            body = reply.json()
            rows = [row["embedding"] for row in sorted(body["data"], key=lambda row: row.get("index", 0))]
            rows = [np.frombuffer(base64.b64decode(row), "<f4") if isinstance(row, str) else row for row in rows]
            vectors = np.array(rows, np.float32)
            if vectors.ndim == 2 and len(vectors) == count and vectors.size and np.isfinite(vectors).all():
                return Embedded(vectors, int((body.get("usage") or {}).get("total_tokens") or 0), self._identity)
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise Unavailable(f"{self._http.url} sent no vector for each text. Check that url is an embeddings API")


def _reason(reply: HttpReply) -> str:
    """Voyage explains in `detail`, OpenAI in `error.message`, and some others in `error`."""
    body = reply.json()
    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps it in a list.
    said = body.get("detail") or body.get("error") if isinstance(body, dict) else None
    said = said.get("message") if isinstance(said, dict) else said
    return " ".join(said.split())[:300].rstrip(".") if isinstance(said, str) else ""
