"""The `explore` backend: an `Answerer` that returns locations, and grove-explore's tool."""

from collections.abc import Sequence
from typing import Any

import anyio

from grepmux.api import (
    Answer,
    Backend,
    BackendContext,
    GrepmuxError,
    Health,
    Question,
    RepoFiles,
    Tool,
    ToolResult,
    checked_question,
    did_you_mean,
    location_prefix,
    object_schema,
    parameter,
    question_repo,
)
from grepmux_explore.chat import Chat
from grepmux_explore.exploration import Exploration
from grepmux_explore.locations import Location, checked_locations
from grepmux_explore.settings import ExploreSettings
from grepmux_explore.toolbox import Toolbox

_DESCRIPTION = (
    "Have a model search for where something is done, so that the searching stays out of your context. "
    "Returns checked locations, best first, with no explanation. For a known name or text, search is faster."
)
_SCHEMA = object_schema(
    {"question": parameter("string"), "repo": parameter("string", "Default: the only root")}, "question"
)
_NOTHING = "The model found no location."


class ExploreBackend(Backend):
    only_locates = True

    def __init__(self, context: BackendContext[ExploreSettings]) -> None:
        self._settings, self._services = context.settings, context.services
        self.ask_wait = self._settings.ask_wait
        self._chat = Chat(self._settings)

    async def close(self) -> None:
        await self._chat.close()

    async def tools(self) -> Sequence[Tool]:
        annotations = {"readOnlyHint": True, "openWorldHint": False}
        deadline = 2 * self._settings.timeout
        return [
            Tool(
                "explore",
                _DESCRIPTION,
                _SCHEMA,
                self._run_tool,
                deadline=deadline,
                annotations=annotations,
                confined=True,
            )
        ]

    async def health(self) -> Health:
        model, listed = self._settings.model, await self._chat.models()
        summary = f"{model} at {self._chat.url}"
        # llama.cpp lists its one model by file name, and answers to any name. Ollama adds a tag.
        if listed is None or len(listed) == 1 or model in listed or f"{model}:latest" in listed:
            return Health(summary)
        return Health(summary, (f"The endpoint lists no model '{model}'. {did_you_mean(model, listed)}".strip(),))

    def cannot_answer(self) -> str | None:
        return None

    async def answer(self, question: Question) -> Answer:
        locations, notes = await self._explore(question)
        return Answer("\n".join(location.as_citation() for location in locations) or _NOTHING, notes=tuple(notes))

    async def _run_tool(self, arguments: dict[str, Any]) -> ToolResult:
        text = checked_question(arguments["question"])
        repo = await self._services.resolve(question_repo(self._services, arguments.get("repo")))
        locations, notes = await self._explore(Question(repo, text))
        # grove's form has no place for a repository's name.
        prefix = location_prefix(self._services, repo)
        lines = [prefix + location.as_citation() if prefix else location.as_grove() for location in locations]
        remarks = "; ".join(filter(None, [*notes, repo.note]))
        shown = [*(lines or [_NOTHING]), *([f"(note: {remarks})"] if remarks else [])]
        return ToolResult("\n".join(shown), empty=not locations, complete=not notes)

    async def _explore(self, question: Question) -> tuple[list[Location], list[str]]:
        with anyio.move_on_after(self._settings.timeout):
            files = RepoFiles(question.repo, await self._services.scanner().files(question.repo))
            exploration = Exploration(self._settings, self._chat, Toolbox(self._services, files), question)
            locations, dropped = await checked_locations(self._services, question.repo, await exploration.run())
            failed = [f"{dropped} location{'s' * (dropped > 1)} failed the check"] if dropped else []
            return locations, [*exploration.notes, *failed]
        raise GrepmuxError(
            f"{self._settings.model} at {self._chat.url} gave no answer in {self._settings.timeout:g} s. "
            "Check the server, choose a smaller model, or raise the setting `timeout`."
        )
