"""A scripted chat model behind an OpenAI-compatible endpoint on loopback, streaming and not.

    with ScriptedModel(calls(read={"target": "a.py"}), "It is in a.py:1.") as model:
        ...  # point a client at model.url, with model.name
        assert "def f" in model.requests[1].tool_results[0]

Each request takes the next step of the script. A step is the text to answer, a `Turn`, or a function from the
`Request` to either. When the script has run out, `otherwise` answers; without it, the request fails with HTTP 400.
A conversation that OpenAI or Gemini would refuse is refused here too.
"""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackDouble


@dataclass(frozen=True)
class Turn:
    """One reply of the model."""

    text: str = ""
    tool_calls: tuple = ()
    """Pairs of a tool's name and its arguments: a mapping, or text that is sent as it is."""
    status: int = 200
    body: bytes | None = None
    """Sent in place of a well-formed reply."""
    prompt_tokens: int | None = 0
    """0 counts the request. None leaves `usage` out, as some servers do."""
    finish_reason: str | None = None
    hold: threading.Event | None = None
    """The reply waits until this is set, or the server stops."""


def calls(*pairs, **by_name):
    """A turn that calls tools: `calls(grep={...})`, or `calls(("read", {...}), ("read", {...}))`."""
    return Turn(tool_calls=(*pairs, *by_name.items()))


@dataclass(frozen=True)
class Request:
    """What a client sent."""

    body: dict
    headers: dict = field(default_factory=dict)
    """With names in lower case."""

    @property
    def tools(self):
        """The names of the tools on offer, sorted."""
        return sorted(tool["function"]["name"] for tool in self.body.get("tools") or ())

    @property
    def tool_results(self):
        return self.said_by("tool")

    @property
    def text(self):
        """All that the model was shown, in order."""
        return "\n".join(_text_of(message) for message in self.body["messages"])

    def said_by(self, role):
        return [_text_of(message) for message in self.body["messages"] if message["role"] == role]


def _tokens(*parts):
    return len(json.dumps(parts)) // 4


def _fault_in(body, signatures):
    """Why a real service would refuse this request, or None."""
    if body.get("tools") == [] or ("tool_choice" in body and "tools" not in body):
        return "'tool_choice' and 'tools' need at least one tool."
    unanswered = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                return "A message with role 'tool' must answer a preceding tool call."
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered or message.get("tool_calls") == []:
            break
        for call in message.get("tool_calls", ()):
            if not isinstance(call["function"]["arguments"], str):
                return "A tool call's arguments must be a string."
            if call.get("extra_content") != signatures.get(call["id"]):
                return "Function call is missing a thought_signature in functionCall parts."
            unanswered.add(call["id"])
    else:
        if not unanswered:
            return None
    return "'tool_calls' must not be empty, and each must be followed by its tool message."


def _text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class ScriptedModel(LoopbackDouble):
    """Serves `POST <url>/chat/completions` and `GET <url>/models` while its `with` block lasts."""

    name = "m1"

    def __init__(self, *script, otherwise=None, context=None, signs=False):
        """With `context`, old messages past that many tokens are dropped in silence, as by Ollama.

        With `signs`, a turn's first tool call has a signature in `extra_content` that must come back, as for Gemini.
        """
        self.requests = []
        self.context, self.signs, self.signatures = context, signs, {}
        self.otherwise = otherwise
        self._script = deque(script)
        self._lock = threading.Lock()
        super().__init__(_Handler)
        self.url = f"http://{self._address}/v1"

    def then(self, *steps):
        """Add steps to the script."""
        self._script.extend(steps)

    def within_context(self, body):
        """The system message and the newest one always stay."""
        messages = list(body["messages"])
        while self.context and len(messages) > 2 and _tokens(messages, body.get("tools")) > self.context:
            del messages[1]
        return body | {"messages": messages}

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
            step = self._script.popleft() if self._script else self.otherwise
        if callable(step):
            step = step(request)
        if step is None:
            step = Turn("the script has no further step", status=400)
        turn = Turn(step) if isinstance(step, str) else step
        while turn.hold and not turn.hold.wait(0.02) and not self._stopping.is_set():
            pass
        return number, turn


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path == "/v1/models":
            self._send_json(200, {"object": "list", "data": [{"id": self.server.double.name, "object": "model"}]})
        else:
            self._send_error(404, "no such route")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            self._send_error(404, "no such route")
            return
        if fault := _fault_in(body, self.server.double.signatures):
            self._send_error(400, fault)
            return
        body = self.server.double.within_context(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        number, turn = self.server.double.reply_to(Request(body, headers))
        if turn.body is not None:
            self._send(turn.status, "application/json", turn.body)
        elif turn.status != 200:
            self._send_error(turn.status, turn.text or f"scripted failure {turn.status}")
        else:
            self._send_turn(number, turn, body)

    def _send_turn(self, number, turn, asked):
        message = {"role": "assistant", "content": turn.text or None}
        if turn.tool_calls:
            message["tool_calls"] = [
                {
                    "index": index,
                    "id": f"call_{number}_{index}",
                    "type": "function",
                    "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
                }
                for index, (name, given) in enumerate(turn.tool_calls)
            ]
            if self.server.double.signs:
                first = message["tool_calls"][0]
                first["extra_content"] = {"google": {"thought_signature": f"signature-{number}"}}
                self.server.double.signatures[first["id"]] = first["extra_content"]
        end = {"index": 0, "finish_reason": turn.finish_reason or ("tool_calls" if turn.tool_calls else "stop")}
        head = {"id": f"chatcmpl-{number}", "created": 0, "model": asked.get("model")}
        used = _tokens(asked["messages"], asked.get("tools")) if turn.prompt_tokens == 0 else turn.prompt_tokens
        usage = {"usage": {"prompt_tokens": used, "completion_tokens": 10, "total_tokens": used + 10}} if used else {}
        if not asked.get("stream"):
            self._send_json(
                200, {**head, "object": "chat.completion", "choices": [end | {"message": message}], **usage}
            )
            return
        head["object"] = "chat.completion.chunk"
        chunks = [
            {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {**head, "choices": [end | {"delta": {}}], **usage},
        ]
        events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        self._send(200, "text/event-stream", events.encode())

    def _send_error(self, status, message):
        error = {"error": {"message": message, "type": "scripted"}}
        self._send_json(status, [error] if self.server.double.signs else error)

    def _send_json(self, status, value):
        self._send(status, "application/json", json.dumps(value).encode())

    def _send(self, status, content_type, data):
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # The client gave up, which is what a test of a timeout wants.


def opencode_config(model):
    """The user's opencode configuration that makes `model` the only one there is."""
    return {
        "enabled_providers": ["scripted"],
        "model": f"scripted/{model.name}",
        "provider": {
            "scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": model.url, "apiKey": "dummy"},
                "models": {model.name: {"tool_call": True, "limit": {"context": 128_000, "output": 4096}}},
            }
        },
    }
