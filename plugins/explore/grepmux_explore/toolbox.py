"""The tools that the model gets: the gateway's own, kept to one repository and away from files that look secret."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from anyio import to_thread

from grepmux.api import (
    BadInput,
    RepoFiles,
    Services,
    ToolResult,
    clip,
    decode,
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
_MOST_PAGES = 4
_LARGEST_FILE = 8 << 20
_SECRET = "That file may hold secrets, or is too large to check for them, so it is not shown."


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
            arguments = {**await self._confined_arguments(call), "repo": self._files.repo.name}
            if call.name in ("search", "symbol"):
                result = await self._find(call.name, arguments, max_tokens)
            else:
                reply = await self._call(call.name, {**arguments, "max_tokens": max_tokens})
                result = Result(reply.text, reply.empty)
        except BadInput as error:
            return Result(f"Error: {error}", empty=True)
        if len(result.text) > 4 * max_tokens:
            return Result(result.text[: 4 * max_tokens].rpartition("\n")[0] + "\n(cut: ask for less)")
        return result

    async def _confined_arguments(self, call: ToolCall) -> dict[str, str]:
        arguments = _arguments(call)
        if call.name == "read":
            targets = [await self._target(target) for target in arguments["target"].strip().splitlines()]
            return {"target": "\n".join(targets)}
        path = arguments.get("path", "")
        if ":" in path or looks_secret(path):
            raise BadInput("path takes a folder or glob from the repository's top, and no file of secrets.")
        return arguments

    async def _target(self, target: str) -> str:
        """Only a file that the scanner lists, by its real name: a link or a prefix could lead elsewhere."""
        target = target.strip()
        place = re.search(r"(?::\d+(?:-\d+)?|#[^/\s]+)$", target)
        for written, suffix in [(target, ""), *([(target[: place.start()], place[0])] if place else [])]:
            if path := self._files.find(written):
                if not await self._may_show(path):
                    raise BadInput(_SECRET)
                return f"{self._files.repo.name}:{printable(path)}{re.sub(r'@[0-9]+$', '', suffix)}"
        raise BadInput(f"The repository has no file '{clip(target)}'. Find its path with search or list.")

    async def _call(self, tool: str, arguments: Mapping[str, Any]) -> ToolResult:
        reply = await self._services.call_tool(tool, arguments)
        if reply.is_error:
            raise BadInput(reply.text.removeprefix("Error: "))
        return reply

    async def _find(self, tool: str, arguments: Mapping[str, Any], max_tokens: int) -> Result:
        """Hits come as JSON, so that those in secret files can be left out. Later pages make up for them."""
        asked = {**arguments, "format": "json", "limit": _FILES_SHOWN, "max_tokens": 3 * max_tokens}
        lines, complete = [], True
        for _ in range(_MOST_PAGES):
            page = json.loads((await self._call(tool, asked)).text)
            ours = [hit for hit in page["hits"] if hit["repo"] == self._files.repo.name]
            shown = [hit for hit in ours if await self._may_show(hit["path"])]
            lines += [line for hit in shown for line in _lines_of(hit)]
            complete, asked["cursor"] = complete and page["complete"], page.get("cursor")
            if not asked["cursor"] or len(shown) == len(page["hits"]):
                break
        remarks = ["More files match: narrow the query or the path."] if asked["cursor"] else []
        remarks += [] if complete else ["The search was not complete, so there may be more."]
        return Result("\n".join([*(lines or ["No hits."]), *remarks]), empty=not lines)

    async def _may_show(self, path: str) -> bool:
        return await to_thread.run_sync(_is_harmless, self._files.repo.root, path)


def _is_harmless(root: Path, path: str) -> bool:
    """Judged by the whole file as it is now. One that cannot be judged is not harmless."""
    file = root.resolve() / path
    try:
        if looks_secret(path) or file.resolve() != file or not file.is_file() or file.stat().st_size > _LARGEST_FILE:
            return False
        return not looks_secret(path, decode(file.read_bytes()))
    except (OSError, ValueError, RuntimeError):
        return False


def _lines_of(hit: Mapping[str, Any]) -> Iterator[str]:
    for span in hit["spans"][:_LINES_SHOWN]:
        where = "definition of" if span["role"] == "definition" else "in"
        label = f"  <{where} {span['symbol']}>" if span.get("symbol") else ""
        yield f"{hit['path']}:{span['start']}: {clip(span['text'].strip())}{label}"
    if (more := len(hit["spans"]) - _LINES_SHOWN) > 0:
        yield f"({more} more in {hit['path']})"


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
