"""Paging, dates and bad input."""

from datetime import UTC, datetime

import pytest

from grepmux.api import BadInput
from grepmux.tools.history.since import parse_since
from tests.support.trees import write_tree
from tests.tools.history.repos import commit


async def test_paging_keeps_to_the_budget_and_loses_nothing(history, shop):
    rows = [f"row_{number} = {number}" for number in range(900)]
    commit(shop, "Big", {"big.py": "\n".join(rows) + "\n"}, "2024-05-01")
    write_tree(shop, {f"new/{number}.txt": "x\n" for number in range(70)})
    async with history(shop) as ask:
        diff, blame = await ask.pages(".", diff=True), await ask.pages("big.py", blame=True)
        log, changes = await ask.pages(".", limit=2), await ask.pages(max_tokens=200)
    assert all(len(page.encode()) < 8000 for page in diff + blame) and all(len(page) <= 800 for page in changes)
    assert [line[1:] for page in diff for line in page.split("\n") if line.startswith("+row_")] == rows
    assert [line.split(": ")[1] for page in blame for line in page.split("\n") if ": row_" in line] == rows
    assert [page.count(" Test: ") for page in log] == [2, 2, 1]
    assert sum(page.count("(untracked") for page in changes) == 70


async def test_a_cursor_notices_a_new_commit(history, shop):
    async with history(shop) as ask:
        cursor = (await ask.json(".", limit=2))["cursor"]
        assert await ask.subjects(".", limit=2, cursor=cursor) == ["Write sub", "Write add"]
        commit(shop, "Later", date="2024-05-01")
        stale, foreign = await ask(".", cursor=cursor), await ask("calc.py", cursor="nonsense")
    assert stale.is_error and "changed" in stale.text
    assert foreign.is_error and "cursor" in foreign.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "calk.py"}, "calc.py"),
        ({"target": "calc.py#ad"}, "Did you mean add?"),
        ({"target": "calc.py:50-60"}, "8 lines"),
        ({"target": "../outside.py"}, "outside"),
        ({"target": "calc.py\ndocs"}, "one target"),
        ({"blame": True}, "needs a file"),
        ({"blame": True, "target": "docs"}, "needs a file"),
        ({"blame": True, "target": "calc.py", "query": "x"}, "blame"),
        ({"since": "the other day"}, "2026-01-31"),
        ({"query": "a\0b"}, "one line"),
        ({"query": "x" * 200_000}, "one line"),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_bad_input_gets_its_cause(history, shop, arguments, cause):
    async with history(shop) as ask:
        reply = await ask(**arguments)
    assert reply.is_error and cause in reply.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 weeks ago", "2026-03-01T09:30"),
        ("3.days.ago", "2026-03-12T09:30"),
        ("12h", "2026-03-14T21:30"),
        ("last week", "2026-03-08T09:30"),
        (" Yesterday ", "2026-03-14T00:00"),
        ("2025/12/31", "2025-12-31T00:00"),
        ("2025-12-31t10:00+02:00", "2025-12-31T08:00"),
    ],
)
def test_forms_of_since(text, expected):
    assert parse_since(text, datetime(2026, 3, 15, 9, 30, tzinfo=UTC)) == datetime.fromisoformat(expected + "Z")


def test_an_age_before_the_calendar_is_refused():
    with pytest.raises(BadInput):
        parse_since("999999999 years", datetime.now(UTC))
