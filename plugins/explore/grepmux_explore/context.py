"""Notices a prompt that the endpoint cut to fit its context.

Ollama drops the oldest messages, the question first, and answers as if nothing had happened. The only sign is that it
counts fewer tokens than were sent.
"""

import re
from collections.abc import Sequence

from grepmux_explore.chat import Message, Reply

# No context is so small that a cut leaves less. A lower count is from a server that counts only what it had not cached.
_SMALLEST_CUT = 1000
_TOKENS_OF_THE_TOOLS = 800
_TEMPLATE_TOKENS = 50


class ContextWatch:
    def __init__(self) -> None:
        self._counted = 0
        self._messages_counted = 0
        self.cut_to: int | None = None
        """How many tokens the endpoint kept of the first prompt that it cut."""

    def check(self, messages: Sequence[Message], reply: Reply, *, with_tools: bool) -> None:
        """`messages` are those that `reply` answers. Each prompt holds the one before, so the count must grow."""
        earlier = self._counted - _TEMPLATE_TOKENS - (0 if with_tools else _TOKENS_OF_THE_TOOLS)
        fewest = max(_fewest_tokens(messages), earlier + _fewest_tokens(messages[self._messages_counted :]))
        if self.cut_to is None and _SMALLEST_CUT <= reply.prompt_tokens < fewest:
            self.cut_to = reply.prompt_tokens
        # Reasoning that was sent back counts in one prompt and not in the next, which would look like a cut.
        reasons = reply.extras or any(call.extras for call in reply.calls)
        if not reasons:
            self._counted, self._messages_counted = reply.prompt_tokens, len(messages)


def _fewest_tokens(messages: Sequence[Message]) -> int:
    """No tokeniser spends less than a token on a word."""
    texts = [str(message["content"]) for message in messages]
    return sum(min(len(re.findall(r"\w+", text)), len(text) // 5) for text in texts)
