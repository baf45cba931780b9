"""The text files that Zoekt knows by name alone, so that a reply can say that they were not searched."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import anyio

from grepmux.api import SearchRequest, endings_of, language_of, printable
from grepmux.kit.re2 import literal
from grepmux_zoekt.atoms import all_of, any_of, file_filter, quoted
from grepmux_zoekt.client import Client
from grepmux_zoekt.replies import NOT_INDEXED, Result
from grepmux_zoekt.scope import LIST_SECONDS, Scope

_MOST_FILES = 2000
_KEPT_ANSWERS = 16
_NAMED = 3
# Zoekt takes a file with one NUL for binary, and so all of UTF-16. Real binaries are too many to ask for.
_SOURCE = "c cpp csharp go java javascript kotlin php powershell python ruby rust sql swift typescript"
_ENDINGS = "|".join(sorted({literal(ending) for language in _SOURCE.split() for ending in endings_of(language)}))
_QUERY = all_of(
    quoted("content", rf"\A{NOT_INDEXED}.*"),
    any_of(["-" + quoted("content", f"{NOT_INDEXED}.*binary"), quoted("file", rf"(?:{_ENDINGS})\z")]),
)


class Gaps(NamedTuple):
    skipped: Mapping[str, int]
    trouble: str


class Unindexed:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: dict[str, tuple[float, Result]] = {}

    async def gaps(self, request: SearchRequest, scope: Scope) -> Gaps:
        """Zoekt does not say whether a large file is text, so only one named like source makes a search partial."""
        result = await self._ask(all_of("case:yes", _QUERY, scope.query, file_filter(request.paths, request.language)))
        skipped: Counter[str] = Counter()
        missed, causes = [], set()
        for file in result.files:
            if (reason := file.unindexed) is None or not request.keeps(file.path):
                continue
            tiny = "too few" in reason or "smaller" in reason
            cause = "binary to Zoekt" if "binary" in reason else "too large for Zoekt"
            for target in scope.holders(file):
                skipped["under 3 bytes" if tiny else cause] += 1
                if not tiny and language_of(file.path):
                    missed.append(f"{target.name}:{printable(file.path)}")
                    causes.add(cause)
        if result.match_count > _MOST_FILES:
            return Gaps(skipped, f"Zoekt has no text for over {_MOST_FILES:,} files, too large or too small")
        if not missed:
            return Gaps(skipped, "")
        more = f" and {len(missed) - _NAMED:,} more" if len(missed) > _NAMED else ""
        named = ", ".join(sorted(missed)[:_NAMED])
        return Gaps(skipped, f"{' or '.join(sorted(causes))}, so not searched: {named}{more}")

    async def _ask(self, query: str) -> Result:
        now = anyio.current_time()
        expires, result = self._answers.get(query, (0.0, None))
        if result is None or now >= expires:
            result = await self._client.search(query, work=_MOST_FILES, MaxDocDisplayCount=_MOST_FILES)
            if len(self._answers) >= _KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
            if result.match_count > _MOST_FILES or not result.trouble:
                self._answers[query] = (now + LIST_SECONDS, result)
        return result
