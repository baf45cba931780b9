"""Voyage, and any service with OpenAI's `/embeddings`."""

import base64
import re
from collections.abc import Iterator, Sequence
from typing import Any

import anyio
import numpy as np

from grepmux.api import HttpReply, HttpService, Unavailable, checked_url
from grepmux_semantic.embedding.embedder import Busy, Embedded, KeyRefused
from grepmux_semantic.settings import SemanticSettings

_VOYAGE_URL = "https://api.voyageai.com/v1"
# Voyage takes 1,000 texts and 120,000 tokens a request for voyage-code-3. Code has about three characters a token.
_MOST_CHARACTERS = 300_000
_SECONDS = 120
_SHORTEST = 200
_TOO_LARGE = re.compile(r"(?i)tokens|context (?:length|size|window)|too (?:large|long|many)|batch size")


class RemoteEmbedder:
    remote = True
    batch = 128

    def __init__(self, settings: SemanticSettings) -> None:
        self._voyage = settings.embedder == "voyage"
        self._key = settings.key
        self._key_name = "VOYAGE_API_KEY" if self._voyage else "api_key"
        self.model = settings.model_name
        url = checked_url(settings.url or _VOYAGE_URL).removesuffix("/embeddings")
        self.identity = f"{url} {self.model}"
        self._http = HttpService(url, token=self._key)

    async def embed(self, texts: Sequence[str], *, question: bool) -> Embedded:
        if self._voyage and not self._key:
            raise Unavailable("voyage needs a key. Set VOYAGE_API_KEY")
        return _joined([await self._fitting(batch, question) for batch in _batches(texts)])

    async def close(self) -> None:
        await self._http.close()

    async def _fitting(self, texts: Sequence[str], question: bool) -> Embedded:
        """Only the service can count its tokens, so what it finds too large is halved."""
        reply = await self._post(texts, question)
        if reply.status < 300:
            return self._embedded(reply, len(texts))
        if reply.status == 413 or (reply.status in (400, 422, 500) and _TOO_LARGE.search(_reason(reply))):
            if half := len(texts) // 2:
                return _joined([await self._fitting(some, question) for some in (texts[:half], texts[half:])])
            if len(texts[0]) > _SHORTEST:
                return await self._fitting([texts[0][: len(texts[0]) // 2]], question)
        raise self._error(reply)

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
            return KeyRefused(f"{said}. Check {self._key_name}")
        if reply.status == 429:
            return Busy(f"{said} (rate limit)", getattr(self._http.error_for(reply), "retry_after", None))
        said += f" ({reason})" if (reason := _reason(reply)) else ""
        if reply.status >= 500 or reply.status == 408:
            return Busy(said, getattr(self._http.error_for(reply), "retry_after", None))
        return Unavailable(f"{said}. Check url and model")

    def _embedded(self, reply: HttpReply, count: int) -> Embedded:
        try:
            body = reply.json()
            rows = [row["embedding"] for row in sorted(body["data"], key=lambda row: row.get("index", 0))]
            rows = [np.frombuffer(base64.b64decode(row), "<f4") if isinstance(row, str) else row for row in rows]
            vectors = np.array(rows, np.float32)
            if vectors.ndim == 2 and len(vectors) == count and vectors.size and np.isfinite(vectors).all():
                return Embedded(vectors, int((body.get("usage") or {}).get("total_tokens") or 0))
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise Unavailable(f"{self._http.url} sent no vector for each text. Check that url is an embeddings API")


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for position, text in enumerate(texts):
        if size + len(text) > _MOST_CHARACTERS and position > start:
            yield texts[start:position]
            start, size = position, 0
        size += len(text)
    yield texts[start:]


def _joined(parts: Sequence[Embedded]) -> Embedded:
    return Embedded(np.concatenate([part.vectors for part in parts]), sum(part.tokens for part in parts))


def _reason(reply: HttpReply) -> str:
    """Voyage explains in `detail`, OpenAI in `error.message`, and some others in `error`."""
    body = reply.json()
    said = body.get("detail") or body.get("error") if isinstance(body, dict) else None
    said = said.get("message") if isinstance(said, dict) else said
    return " ".join(said.split())[:160].rstrip(".") if isinstance(said, str) else ""
