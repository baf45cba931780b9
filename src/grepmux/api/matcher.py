"""A user's regex, run in this process within bounds.

An ordinary match takes time in proportion to its text. Whatever it takes beyond that is charged to one allowance for
the whole query, so neither one slow line nor many can hold up the server. The time limit also bounds the memory that
backtracking takes.
"""

import asyncio
import time
from collections.abc import Iterator

import regex

from grepmux.api.dialect import Dialect, written
from grepmux.api.errors import BadInput
from grepmux.api.regex_tokens import invalid

_LONG_PATTERN = 200
_SECONDS_ON_THE_EVENT_LOOP = 0.15
_SECONDS_IN_THREADS = 2.0
_SECONDS_A_MATCH = 0.08
_USUAL_SECONDS, _USUAL_SECONDS_A_CHARACTER = 1e-4, 1e-6
# Letting go of the GIL costs more than most matches do, so a thread first tries without.
_SECONDS_WITH_THE_GIL = 0.005


class Matcher:
    def __init__(self, pattern: str, *, case_sensitive: bool, whole_word: bool) -> None:
        source = written(pattern, Dialect.PYTHON)
        source = rf"(?<!\w)(?:{source})(?!\w)" if whole_word else source
        if len(source) > _LONG_PATTERN or "{" in source:
            # `regex` builds a table for a string that every match must hold, in cubic time and deaf to its timeout.
            source = f"(?!)|{source}"
        flags = regex.MULTILINE | (0 if case_sensitive else regex.IGNORECASE)
        try:
            self._compiled = regex.compile(source, flags, cache_pattern=False)
        except (regex.error, RecursionError, OverflowError) as error:
            raise invalid(getattr(error, "msg", str(error))) from None
        # Only a repeated group takes memory as it goes, at about a gigabyte a second.
        self._seconds_in_a_thread = _SECONDS_A_MATCH if regex.search(r"\)[*+{]", source) else _SECONDS_IN_THREADS
        self._seconds_left = {True: _SECONDS_ON_THE_EVENT_LOOP, False: _SECONDS_IN_THREADS}

    def ranges(self, text: str) -> Iterator[tuple[int, int]]:
        on_loop, position = asyncio._get_running_loop() is not None, 0
        while position <= len(text) and (found := self._search(text, position, on_loop)):
            yield found
            position = max(found[1], found[0] + 1)

    def _search(self, text: str, position: int, on_loop: bool) -> tuple[int, int] | None:
        started = time.thread_time()
        try:
            if self._seconds_left[on_loop] <= 0:
                raise TimeoutError
            try:
                seconds = _SECONDS_A_MATCH if on_loop else _SECONDS_WITH_THE_GIL
                found = self._compiled.search(text, position, timeout=seconds, concurrent=False)
            except TimeoutError:
                if on_loop:
                    raise
                found = self._compiled.search(text, position, timeout=self._seconds_in_a_thread, concurrent=True)
        except (TimeoutError, MemoryError):
            self._seconds_left[on_loop] -= time.thread_time() - started
            raise BadInput("The regex backtracks too much to be checked. Remove its nested repetition.") from None
        usual = _USUAL_SECONDS + _USUAL_SECONDS_A_CHARACTER * ((found.end() if found else len(text)) - position)
        self._seconds_left[on_loop] -= max(0.0, time.thread_time() - started - usual)
        return found.span() if found else None
