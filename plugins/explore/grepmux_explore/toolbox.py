"""The tools that the model gets: the gateway's own, kept to one repository and away from files that look secret."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from grepmux.api import (
    BadInput,
    RepoFiles,
    Services,
    clip,
    did_you_mean,
    looks_secret,
    object_schema,
    parameter,
    printable,
)
from grepmux_explore.chat import ToolCall

_PATH = parameter("string", "Only this folder or glob, such as src or *.py")
_TOOLS = {
    "search": (
        "Find lines by an identifier, a regex, or a few words that describe the code.",
        object_schema({"query": parameter("string"), "path": _PATH}, "query"),
    ),
    "symbol": (
        "Find where a function, class or method (Class.method) is defined and used.",
        object_schema({"name": parameter("string")}, "name"),
    ),
    "read": (
        "Read numbered lines.",
        object_schema({"target": parameter("string", "path, path:10-40 or path#Class.method")}, "target"),
    ),
    "list": ("List a folder, or the files that fit a glob.", object_schema({"path": _PATH})),
}
_FILES_SHOWN = 12
_LINES_SHOWN = 6
_SECRET = "That file may hold secrets, so it is not shown."


class Result(NamedTuple):
    text: str
    empty: bool = False


def tool_definitions() -> list[dict[str, Any]]:
    return [
        {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}
        for name, (description, schema) in _TOOLS.items()
    ]


class Toolbox:
    def __init__(self, services: Services, files: RepoFiles) -> None:
        self._services, self._files = services, files

    async def run(self, call: ToolCall, max_tokens: int) -> Result:
        """A mistake of the model's is told to it as the result, so that it can try again."""
        try:
            arguments = _arguments(call)
            if call.name == "read":
                arguments["target"] = "\n".join(map(self._target, arguments["target"].strip().splitlines()))
            elif ":" in (path := arguments.get("path", "")) or looks_secret(path):
                raise BadInput("path takes a folder or glob from the repository's top, and no file of secrets.")
        except BadInput as error:
            return Result(f"Error: {error}", empty=True)
        finds = call.name in ("search", "symbol")
        # Hits come as JSON, so that those in secret files can be left out.
        layout = {"format": "json", "limit": _FILES_SHOWN} if finds else {}
        given = {**arguments, **layout, "repo": self._files.repo.name, "max_tokens": max_tokens * (3 if finds else 1)}
        reply = await self._services.call_tool(call.name, given)
        if reply.is_error:
            return Result(f"Error: {reply.text.removeprefix('Error: ')}", empty=True)
        result = self._hits(json.loads(reply.text)) if finds else Result(reply.text, reply.empty)
        if len(result.text) > 4 * max_tokens:
            return Result(result.text[: 4 * max_tokens].rpartition("\n")[0] + "\n(cut: ask for less)")
        return result

    def _target(self, target: str) -> str:
        """Only a file that the scanner lists, by its real name: a link or a prefix could lead elsewhere."""
        target = target.strip()
        place = re.search(r"(?::\d+(?:-\d+)?|#[^/\s]+)$", target)
        for written, suffix in [(target, ""), *([(target[: place.start()], place[0])] if place else [])]:
            if path := self._files.find(written):
                if looks_secret(path):
                    raise BadInput(_SECRET)
                return f"{self._files.repo.name}:{printable(path)}{re.sub(r'@[0-9]+$', '', suffix)}"
        raise BadInput(f"The repository has no file '{clip(target)}'. Find its path with search or list.")

    def _hits(self, found: Mapping[str, Any]) -> Result:
        lines = []
        for hit in found["hits"]:
            if hit["repo"] != self._files.repo.name or looks_secret(hit["path"]):
                continue
            for span in hit["spans"][:_LINES_SHOWN]:
                where = "definition of" if span["role"] == "definition" else "in"
                label = f"  <{where} {span['symbol']}>" if span.get("symbol") else ""
                lines.append(f"{hit['path']}:{span['start']}: {clip(span['text'].strip())}{label}")
            if (more := len(hit["spans"]) - _LINES_SHOWN) > 0:
                lines.append(f"({more} more in {hit['path']})")
        remarks = ["More files match: narrow the query or the path."] if found.get("cursor") else []
        remarks += [] if found["complete"] else ["The search was not complete, so there may be more."]
        return Result("\n".join([*(lines or ["No hits."]), *remarks]), empty=not lines)


def _arguments(call: ToolCall) -> dict[str, str]:
    """Only those on offer: `repo`, `ignored` or `context` would show the model more than it should see."""
    if call.name not in _TOOLS:
        raise BadInput(f"There is no tool '{clip(call.name)}'. {did_you_mean(call.name, _TOOLS)}")
    schema = _TOOLS[call.name][1]
    try:
        given = json.loads(call.arguments)
        arguments = {key: str(given[key]) for key in schema["properties"] if given.get(key) not in (None, "")}
    except (ValueError, AttributeError, RecursionError):
        raise BadInput("The arguments must be a JSON object.") from None
    for key in schema.get("required", ()):
        if not arguments.get(key, "").strip():
            raise BadInput(f"{call.name} needs the argument '{key}'.")
    return arguments
