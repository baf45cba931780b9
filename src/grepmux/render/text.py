"""What all replies share: the budget, the first line with its verdict, and JSON."""

import json
import math
from collections.abc import Sequence

from grepmux.api import State, printable
from grepmux.host.running import Report
from grepmux.query.shape import Shape

DEFAULT_TOKENS = 2000
BYTES_A_TOKEN = 3.6
_MAX_TEXT_BYTES = 35_000
_HEADER_BYTES = 200
_MAX_TROUBLE = 700
_MAX_TROUBLES = 12


def budget_of(shape: Shape) -> float:
    """The bytes for a reply's body. The header's share is fixed, so that its wording never moves a page's end."""
    if shape.json and not shape.max_tokens:
        return math.inf
    whole = (shape.max_tokens or DEFAULT_TOKENS) * BYTES_A_TOKEN
    return whole - 2 * _HEADER_BYTES if shape.json else min(whole, _MAX_TEXT_BYTES) - _HEADER_BYTES


def size_of(text: str) -> int:
    """The bytes that a line takes in a reply."""
    return 1 + (len(text) if text.isascii() else len(text.encode("utf-8", "backslashreplace")))


def verdict(reports: Sequence[Report]) -> str:
    """`complete`; `PARTIAL:` with each backend that fell short; or `not exhaustive:` if an index has unknown holes."""
    short = [report for report in reports if not report.whole]
    if not short:
        return "complete"
    texts = [" ".join(str(report).split()) for report in short]
    width = max(50, _MAX_TROUBLE // len(texts))
    shown = [text if len(text) <= width else text[: width - 1] + "…" for text in texts[:_MAX_TROUBLES]]
    more = [f"and {len(texts) - _MAX_TROUBLES} more"] if len(texts) > _MAX_TROUBLES else []
    label = "not exhaustive" if all(report.state is State.APPROXIMATE for report in short) else "PARTIAL"
    return f"{label}: {'; '.join([*shown, *more])}"


def header(*parts: str) -> str:
    return " | ".join(part for part in parts if part)


def next_page(cursor: object) -> str:
    return f'next: cursor="{cursor}"' if cursor else ""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def reports_json(reports: Sequence[Report]) -> list[dict[str, str]]:
    return [{"name": report.name, "state": report.state, "detail": report.detail} for report in reports]


def json_path(path: str) -> str:
    """A path for JSON: as it is, unless it holds bytes that are not UTF-8."""
    return path if path.encode("utf-8", "ignore").decode() == path else printable(path)
