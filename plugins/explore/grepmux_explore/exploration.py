"""One question: the model calls tools until it answers or meets a bound, and is then asked once more without them."""

import json
import re
import time
from dataclasses import replace

from grepmux.api import GrepmuxError, Question, clip, current_call
from grepmux_explore.chat import Chat, Message, Reply, ToolCall
from grepmux_explore.context import ContextWatch
from grepmux_explore.settings import ExploreSettings
from grepmux_explore.toolbox import Result, Toolbox, tool_definitions

_PROMPT = """\
You locate code in a repository, for another coding agent. Use the tools to find the places that the question is \
about, and stop as soon as you know them.
Then reply with the locations alone, best first, one a line, each as path#symbol@line or path:line. For example:
src/cart.py#Cart.total@41
config/app.yaml:7
Give only places that a tool has shown you: each is checked. If there is none, reply: none"""
_REMINDER = "Two rounds of tool calls are left. Be ready to answer."
_LAST_CALL = "Stop searching. Reply now with the best locations that you have seen, one a line."
_NO_MARKUP = "That tool call was written as text, so it did not run. Call the tool properly, or reply with locations."
_MARKUP = r"</?tool_call>|<function[=>]|</function>|</?parameter[=>]|<\|[\w-]*(?:tool|python)[\w-]*\|>|\[TOOL_CALLS\]"

_CALLS_A_TURN = 8
_TOKENS_A_RESULT = 2000
_FEWEST_TOKENS = 200
_EARLIER_EXCHANGES = 5
_MOST_WASTE = 3.0


class Exploration:
    def __init__(self, settings: ExploreSettings, chat: Chat, toolbox: Toolbox, question: Question) -> None:
        self._settings, self._chat, self._toolbox = settings, chat, toolbox
        self._question, self._context = question.text, ContextWatch()
        self._started = time.monotonic()
        self._messages: list[Message] = []
        self._tokens = 0
        self._made: set[tuple[str, str]] = set()
        self._waste = 0.0
        self.notes: list[str] = []
        """Why the answer may fall short."""
        self._add({"role": "system", "content": _PROMPT})
        for asked, answered in question.earlier[-_EARLIER_EXCHANGES:]:
            self._add({"role": "user", "content": clip(asked, width=2000)})
            self._add({"role": "assistant", "content": clip(answered, width=2000)})
        self._add({"role": "user", "content": question.text})

    async def run(self) -> str:
        """The model's last words."""
        turns, corrected, activity = 0, False, "asking the model"
        while not (bound := self._bound_met(turns)):
            await current_call().progress(turns, self._settings.max_turns + 1, activity)
            reply = await self._ask(with_tools=True)
            turns += 1
            for call in reply.calls:
                result = await self._run_tool(call)
                self._add({"role": "tool", "tool_call_id": call.id, "content": result.text})
                activity = clip(f"{call.name} {call.arguments}", width=80)
            if not reply.calls:
                if corrected or not re.search(_MARKUP, reply.text):
                    return self._final(reply)
                corrected = True
                self._add({"role": "user", "content": _NO_MARKUP})
            elif turns == self._settings.max_turns - 2:
                self._add({"role": "user", "content": _REMINDER})
        self.notes.append(f"the search was stopped {bound}")
        await current_call().progress(turns, self._settings.max_turns + 1, "asking for the answer")
        self._add({"role": "user", "content": _LAST_CALL})
        return self._final(await self._ask(with_tools=False))

    def _bound_met(self, turns: int) -> str:
        if turns >= self._settings.max_turns:
            return f"after {turns} turns (max_turns)"
        if turns and time.monotonic() - self._started >= self._settings.max_seconds:
            return f"after {self._settings.max_seconds:g} s (max_seconds)"
        if turns and self._settings.max_prompt_tokens - self._tokens < _FEWEST_TOKENS:
            return f"at {self._settings.max_prompt_tokens:,} tokens (max_prompt_tokens)"
        return "as it found nothing new" if self._waste >= _MOST_WASTE else ""

    async def _ask(self, *, with_tools: bool) -> Reply:
        was_cut = self._context.cut_to is not None
        if was_cut:
            # The oldest messages are the ones that go, so the question has to be the newest.
            self._add({"role": "user", "content": f"The question is still: {self._question}"})
        reply = await self._chat.complete(self._messages, tool_definitions() if with_tools else ())
        self._context.check(self._messages, reply, with_tools=with_tools)
        if self._context.cut_to is not None and not was_cut:
            self.notes.append(
                f"the endpoint cut the prompt to {self._context.cut_to:,} tokens, so the model lost part of it. "
                "Raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower max_prompt_tokens"
            )
        reply = replace(reply, calls=reply.calls[:_CALLS_A_TURN])
        self._add(reply.message)
        # Not the endpoint's count alone: one that caches a prefix may count only what is new.
        self._tokens = max(self._tokens, reply.prompt_tokens + reply.reply_tokens)
        return reply

    async def _run_tool(self, call: ToolCall) -> Result:
        key = (call.name, _canonical(call.arguments))
        if key in self._made:
            self._waste += 1
            return Result("You made this very call before. Use its result, or try something else.")
        room = min(_TOKENS_A_RESULT, self._settings.max_prompt_tokens - self._tokens)
        if room < _FEWEST_TOKENS:
            return Result("There is no room for more results.")
        self._made.add(key)
        result = await self._toolbox.run(call, room)
        self._waste = self._waste + 0.5 if result.empty else 0
        return result

    def _add(self, message: Message) -> None:
        self._messages.append(message)
        self._tokens += len(json.dumps(message, ensure_ascii=False)) // 4

    def _final(self, reply: Reply) -> str:
        block = re.search(r"(?s)<final_answer>(.*?)(?:</final_answer>|$)", reply.text)
        lines = (block[1] if block else reply.text).splitlines()
        if reply.cut_off:
            # The last line may end in half a number.
            lines = lines[:-1]
            self.notes.append("the model's reply was cut off (max_output_tokens)")
        text = "\n".join(line for line in lines if not re.search(_MARKUP, line))
        if not text.strip() and (reply.cut_off or reply.calls or re.search(_MARKUP, reply.text)):
            step = "Raise max_output_tokens" if reply.cut_off else "Check that the server supports its tool calls"
            causes = f" ({'; '.join(self.notes)})" if self.notes else ""
            raise GrepmuxError(f"{self._settings.model} gave no answer{causes}. {step}, or choose another model.")
        return text


def _canonical(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments
