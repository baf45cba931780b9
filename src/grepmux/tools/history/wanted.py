"""The arguments of `history`, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from grepmux.api import BadInput, HistoryRequest, PathFilter, clip, printable
from grepmux.tools.history.since import parse_since
from grepmux.tools.targets import Target

_MAX_LINE = 1000
_MAX_CODE = 10_000


@dataclass(frozen=True, slots=True)
class Wanted:
    paths: PathFilter
    message: str | None = None
    author: str | None = None
    since: datetime | None = None
    code: str | None = None
    commit: str | None = None
    diff: bool = False
    impact: bool = False

    @classmethod
    def of(cls, arguments: Mapping[str, Any], paths: PathFilter) -> Self:
        since = arguments.get("since", "").strip()
        # Spaces count, as they do for git. The line end that comes with a pasted line does not.
        code = arguments.get("code", "").replace("\r\n", "\n").strip("\n")
        if len(code) > _MAX_CODE or "\0" in code:
            raise BadInput(f"code is text in a file: at most {_MAX_CODE:,} characters, without a NUL.")
        return cls(
            paths,
            _one_line(arguments, "query", "text in a commit's message"),
            _one_line(arguments, "author", "a part of a name or an address"),
            parse_since(since, datetime.now(UTC)) if since else None,
            code if code.strip() else None,
            _one_line(arguments, "commit", "a hash, a ref or a range such as main...HEAD"),
            arguments.get("diff", False),
            arguments.get("impact", False),
        )

    @property
    def selects_commits(self) -> bool:
        return bool(self.message or self.author or self.since or self.code)

    def request(self, target: Target, limit: int, shown: int = 0) -> HistoryRequest:
        repo = target.repository.repo
        return HistoryRequest(repo, target.path, None, self.message, self.since, self.diff, limit, shown, self.author)

    def describe(self) -> list[str]:
        """For the reply's first line."""
        parts = (
            (self.code, 'code "{}"'),
            (self.message, '"{}"'),
            (self.author, "by {}"),
            (self.commit, "in {}"),
            (self.since and f"{self.since:%Y-%m-%d}", "since {}"),
        )
        return [form.format(printable(clip(text, width=60))) for text, form in parts if text]


def _one_line(arguments: Mapping[str, Any], name: str, meaning: str) -> str | None:
    text: str = arguments.get(name, "").strip()
    if len(text) > _MAX_LINE or "\n" in text or "\0" in text:
        raise BadInput(f"{name} is {meaning}: one line of at most {_MAX_LINE:,} characters.")
    return text or None
