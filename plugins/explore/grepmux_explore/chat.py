"""The OpenAI-compatible chat endpoint, without streaming."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from grepmux.api import GrepmuxError, HttpReply, Unavailable, checked_url, clip
from grepmux_explore.settings import ExploreSettings

Message: TypeAlias = Mapping[str, Any]

_EXPLAINED = (400, 401, 403, 404, 413, 422, 500)
# Gemini's thought signatures, and other services' records of reasoning. They refuse a conversation that lacks them.
_SENT_BACK = ("extra_content", "reasoning_content", "reasoning_details")


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it."""
    extras: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...]
    prompt_tokens: int
    """0 if the endpoint does not say."""
    reply_tokens: int
    cut_off: bool
    extras: Mapping[str, Any]
    """What the endpoint added to the message, and wants back unchanged."""

    @property
    def message(self) -> Message:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _valid(call.arguments)}}
            | dict(call.extras)
            for call in self.calls
        ]
        return {"role": "assistant", "content": self.text, **self.extras, **({"tool_calls": calls} if calls else {})}


class Chat:
    def __init__(self, settings: ExploreSettings) -> None:
        self._settings = settings
        self.url = checked_url(settings.url).removesuffix("/chat/completions")
        self._http = settings.http_service(self.url, token=settings.api_key)
        self._sampling = {"temperature": settings.temperature, "max_tokens": settings.max_output_tokens}

    async def complete(self, messages: Sequence[Message], tools: Sequence[Mapping[str, Any]]) -> Reply:
        body = {
            "model": self._settings.model,
            "messages": messages,
            **self._sampling,
            **({"tools": tools, "tool_choice": "auto"} if tools else {}),
        }
        reply = await self._http.request("POST", "/chat/completions", json_body=body, allow=_EXPLAINED)
        # Local servers know only the old name, and some hosted models only the new one.
        if reply.status == 400 and "max_tokens" in body and b"max_completion_tokens" in reply.body:
            self._sampling.pop("max_tokens", None)
            self._sampling["max_completion_tokens"] = self._settings.max_output_tokens
            return await self.complete(messages, tools)
        # Hosted reasoning models accept only their own temperature.
        if reply.status == 400 and "temperature" in body and b"temperature" in reply.body:
            self._sampling.pop("temperature", None)
            return await self.complete(messages, tools)
        if reply.status in _EXPLAINED:
            raise self._refusal(reply)
        try:
            return _parse(reply.json(), len(messages))
        except (TypeError, KeyError, IndexError, AttributeError, ValueError):
            raise Unavailable(
                f"{self.url} sent no chat completion{_said(reply)}. Check that url is an OpenAI-compatible endpoint."
            ) from None

    async def models(self) -> list[str] | None:
        """The names that the endpoint lists; None if it keeps no list."""
        reply = await self._http.request("GET", "/models", allow=(401, 403, 404, 405))
        if reply.status in (401, 403):
            raise self._refusal(reply)
        try:
            return [str(model["id"]) for model in reply.json()["data"]]
        except (TypeError, KeyError):
            return None

    async def close(self) -> None:
        await self._http.close()

    def _refusal(self, reply: HttpReply) -> GrepmuxError:
        said = f"{self.url} answered {reply.status}{_said(reply)}."
        if reply.status in (401, 403):
            return Unavailable(f"{said} {'Check' if self._settings.api_key else 'Set'} api_key.")
        if reply.status == 404:
            return GrepmuxError(f"{said} Check model, and url, which usually ends in /v1.")
        if reply.status == 500:
            return Unavailable(f"{said} Check the server's log.")
        return GrepmuxError(f"{said} Check that the model can call tools, and that max_prompt_tokens fits its context.")


def _parse(body: Any, position: int) -> Reply:
    choice = body["choices"][0]
    content = choice["message"].get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    calls = []
    for number, call in enumerate(choice["message"].get("tool_calls") or ()):
        # Some servers send the arguments as an object, or no id.
        given = call["function"].get("arguments") or "{}"
        arguments = given if isinstance(given, str) else json.dumps(given)
        call_id = call.get("id") or f"call_{position}_{number}"
        calls.append(ToolCall(call_id, str(call["function"]["name"]), arguments, _extras(call)))
    usage = body.get("usage") or {}
    prompt_tokens, reply_tokens = (int(usage.get(key) or 0) for key in ("prompt_tokens", "completion_tokens"))
    spoken = re.sub(r"(?s)^.*</think>|<think>.*", "", text).strip()
    cut_off = choice.get("finish_reason") == "length"
    return Reply(spoken, tuple(calls), prompt_tokens, reply_tokens, cut_off, _extras(choice["message"]))


def _extras(part: Mapping[str, Any]) -> dict[str, Any]:
    return {key: part[key] for key in _SENT_BACK if part.get(key) is not None}


def _valid(arguments: str) -> str:
    """Servers refuse a conversation that holds their own model's broken JSON."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _said(reply: HttpReply) -> str:
    body = reply.json()
    body = body[0] if isinstance(body, list) and body else body  # Gemini puts its error in a list.
    error = body.get("error") if isinstance(body, dict) else None
    text = error.get("message") if isinstance(error, dict) else error
    return f": {clip(' '.join(text.split()), width=300).rstrip('.')}" if isinstance(text, str) else ""
