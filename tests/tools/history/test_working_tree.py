"""Blame and uncommitted changes."""

import pytest

from tests.support.trees import git, write_tree
from tests.tools.history.repos import ADD, CART, SUB, commit, new_repo


async def test_blame(history, shop):
    checked, written = (git(shop, "rev-parse", f"HEAD~{back}")[:7] for back in (1, 3))
    async with history(shop) as ask:
        reply = await ask("calc.py#add", blame=True)
        earlier = await ask.json("shop@main~2:calc.py", blame=True)
    assert reply.text.split("\n")[2:] == [
        f"{written} 2024-01-01 Test: Write add",
        "1: def add(a, b):",
        "2:     total = a + b",
        f"{checked} 2024-03-01 Test: Check the total",
        "3:     check(total)",
        f"{written} again",
        "4:     return total",
    ]
    assert [line["message"] for line in earlier["lines"]] == ["Write add"] * 4 + ["Write sub"] * 4


async def test_uncommitted_changes_by_symbol(history, shop):
    commit(shop, "More", {"gone.py": SUB, ".gitignore": "*.log\n", "same.py": "x = 1\n"})
    (shop / "gone.py").unlink()
    write_tree(shop, {"calc.py": f"import os\n{ADD.replace('a + b', 'b + a')}\n\n{CART}", "same.py": "x = 1\n"})
    git(shop, "add", "calc.py")
    write_tree(shop, {"new.py": SUB, "a.log": "x", "logo.png": b"\0"})
    async with history(shop) as ask:
        reply, only = await ask(), await ask(path="new.py", diff=True)
    assert reply.text.split("\n")[2:] == [
        "calc.py (modified, +5 -3)",
        "1: top level (modified, +1)",
        "2: add (modified, +1 -1)",
        "8: Cart (added, +3)",
        "sub (removed, -2)",
        "",
        "gone.py (deleted, -2)",
        "sub (removed, -2)",
        "",
        "logo.png (untracked, binary)",
        "",
        "new.py (untracked, +2)",
        "1: sub (added, +2)",
    ]
    assert "+    return a - b" in only.text and "calc.py" not in only.text


async def test_a_clean_tree_and_one_with_no_commit(history, shop, tmp_path):
    async with history(shop) as ask:
        assert "no uncommitted changes" in (await ask()).text
    root = write_tree(new_repo(tmp_path / "fresh"), {"a.py": SUB})
    git(root, "add", "a.py")
    async with history(root) as ask:
        assert "1: sub (added, +2)" in (await ask()).text
        assert await ask.subjects("a.py#sub") == await ask.subjects("a.py") == await ask.subjects(query="x") == []


@pytest.mark.parametrize("name", ["with space.py", "co:lon.py", "new\nline.py", "-dash.py", "caf\udce9.py", 'é"[*].py'])
async def test_odd_names_encodings_and_line_ends(history, shop, name):
    commit(shop, "First", {name: b"# caf\xe9\r\ndef f():\r\n    return 1\r\n"}, "2024-05-01")
    commit(shop, "Second", {name: b"# caf\xe9\r\ndef f():\r\n    return 2\r\n"}, "2024-05-02")
    write_tree(shop, {name: b"# caf\xe9\r\n\r\ndef f():\r\n    return 2\r\n"})
    async with history(shop) as ask:
        printed = (await ask()).text.split("\n")[2].rpartition(" (")[0]
        for suffix in ("", ":4", "#f"):
            assert await ask.subjects(printed + suffix, diff=True) == ["Second", "First"]
        assert "1: # café\n" in (await ask(printed, blame=True)).text
