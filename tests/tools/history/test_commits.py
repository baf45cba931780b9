"""`history` for commits, on real git repositories."""

import random

import pytest

from tests.support.trees import git, write_tree
from tests.tools.history.repos import ADD, CART, SUB, commit, new_repo


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"target": "calc.py"}, ["Check the total", "Write sub", "Write add"]),
        ({"target": "calc.py#add"}, ["Check the total", "Write add"]),
        ({"target": "calc.py#sub"}, ["Write sub"]),
        ({"target": "calc.py:1-2"}, ["Write add"]),
        ({"target": "calc.py:3"}, ["Check the total", "Write add"]),
        ({"target": "calc.py:7-99"}, ["Write sub"]),
        ({"target": "docs"}, ["Reword the docs", "Write add"]),
        ({"target": "."}, ["Reword the docs", "Check the total", "Write sub", "Write add"]),
        ({"query": "über overflow (X)"}, ["Check the total"]),
        ({"query": "--all"}, []),
        ({"query": "write", "target": "calc.py#add"}, ["Write add"]),
        ({"query": "write", "target": "calc.py"}, ["Write sub", "Write add"]),
        ({"since": "2024-03-01"}, ["Reword the docs", "Check the total"]),
        ({"since": "2024-02", "target": "calc.py#add"}, ["Check the total"]),
        ({"since": "2024-02", "target": "calc.py:1-4"}, ["Check the total"]),
        ({"since": "2 days ago"}, []),
        ({"since": "2024", "path": "*.md"}, ["Reword the docs", "Write add"]),
        ({"since": "2024", "path": "!docs", "limit": 2}, ["Check the total", "Write sub"]),
        ({"target": "shop@main~2:calc.py#add"}, ["Write add"]),
        ({"target": "calc.py:3", "repo": "shop@main~2"}, ["Write add"]),
    ],
    ids=str,
)
async def test_which_commits(history, shop, arguments, expected):
    async with history(shop) as ask:
        assert await ask.subjects(**arguments) == expected


async def test_the_text_layout(history, shop):
    head, checked, written = (git(shop, "rev-parse", f"HEAD~{back}")[:7] for back in (0, 1, 3))
    async with history(shop) as ask:
        plain, with_diff = await ask("calc.py#add"), await ask("calc.py#add", diff=True, since="2024-03")
    assert plain.text.split("\n") == [
        f"calc.py#add: 2 commits | shop@{head} | complete",
        "",
        f"{checked} 2024-03-01 Test: Check the total",
        f"{written} 2024-01-01 Test: Write add",
    ]
    assert with_diff.text.split("\n")[3:] == [
        "  Fixes the ÜBER overflow (x).",
        "@@ -1,4 +1,4 @@",
        " def add(a, b):",
        "     total = a + b",
        "-    log(total)",
        "+    check(total)",
        "     return total",
    ]


@pytest.mark.parametrize("target", ["calc.py", "calc.py:1-4", "."])
async def test_diffs(history, shop, target):
    async with history(shop) as ask:
        (found,) = (await ask.json(target, query="total", diff=True))["commits"]
    assert "-    log(total)\n+    check(total)" in found["diff"]


async def test_a_symbol_is_followed_through_moves_and_renames_but_not_into_neighbours(history, tmp_path):
    root, older = new_repo(tmp_path / "shop"), ADD.replace("def add", "def plus")
    commit(root, "Write both", {"old.py": older.replace("return total", "return 0") + "X = 1\n\n" + SUB})
    commit(root, "Only the neighbour", {"old.py": older.replace("return total", "return 0") + "X = 2\n\n" + SUB})
    commit(root, "Both in one hunk", {"old.py": older + "X = 3\nY = 4\n\n" + SUB})
    commit(root, "Move it down", {"old.py": f"X = 3\nY = 4\n\n{SUB}\n{older}"})
    git(root, "mv", "old.py", "new.py")
    commit(root, "Rename the file")
    commit(root, "Rename the function", {"new.py": f"X = 3\nY = 4\n\n{SUB}\n{ADD}"})
    commit(root, "A method of the same name", {"new.py": f"X = 3\nY = 4\n\n{SUB}\n{ADD}\n{CART}"})
    commit(root, "Decorate it", {"new.py": f"X = 3\nY = 4\n\n{SUB}\n@cache\n{ADD}\n{CART}"})
    async with history(root) as ask:
        assert await ask.subjects("new.py#add") == [
            "Decorate it",
            "Rename the function",
            "Both in one hunk",
            "Write both",
        ]
        assert await ask.subjects("new.py#Cart::add") == ["A method of the same name"]
        assert (await ask.subjects("new.py", query="write")) == ["Write both"]


async def test_seeded_edits_are_put_down_to_exactly_their_functions(history, tmp_path):
    chance, root = random.Random(5), new_repo(tmp_path / "shop")
    bodies = {name: [f"{name}_0()"] for name in ("alpha", "beta", "gamma", "delta")}
    expected = {name: [] for name in bodies}
    for number in range(90):
        for name in chance.sample(sorted(bodies), chance.randint(0, 2) if number else 4):
            body = bodies[name]
            if len(body) > 2 and chance.random() < 0.4:
                body.pop(chance.choice([0, -1]))
            else:
                body.insert(chance.choice([0, len(body)]), f"{name}_{number}()")
            expected[name].insert(0, f"Step {number}")
        if chance.random() < 0.2:
            bodies = dict(chance.sample(sorted(bodies.items()), 4))
        text = "".join(f"def {name}():\n" + "".join(f"    {line}\n" for line in body) for name, body in bodies.items())
        commit(root, f"Step {number}", {"a.py": text})
    async with history(root) as ask:
        assert {name: await ask.subjects(f"a.py#{name}", limit=100) for name in bodies} == expected


async def test_merges_count_only_where_they_change_the_symbol(history, shop):
    git(shop, "switch", "-qc", "side")
    commit(shop, "Side changes sub", {"calc.py": f"{ADD}\n\n{SUB.replace('-', '--')}"}, "2024-05-01")
    git(shop, "switch", "-q", "main")
    commit(shop, "Main adds a header", {"calc.py": f"import os\n{ADD}\n\n{SUB}"}, "2024-05-02")
    git(shop, "merge", "-q", "--no-commit", "side")
    commit(
        shop,
        "Merge and slip in a change",
        {"calc.py": (shop / "calc.py").read_text().replace("a + b", "b + a")},
        "2024-05-03",
    )
    async with history(shop) as ask:
        assert await ask.subjects("calc.py#sub") == ["Side changes sub", "Write sub"]
        assert await ask.subjects("calc.py#add") == ["Merge and slip in a change", "Check the total", "Write add"]


async def test_lines_and_names_are_the_working_trees(history, shop):
    write_tree(shop, {"calc.py": "# new\n" * 6 + f"{ADD.replace('def add', 'def plus')}\n\n{SUB}def fresh(): ...\n"})
    git(shop, "mv", "calc.py", "moved.py")
    async with history(shop) as ask:
        assert await ask.subjects("moved.py:13-14") == ["Write sub"]
        assert await ask.subjects("moved.py#plus") == ["Check the total", "Write add"]
        assert await ask.subjects("moved.py#fresh") == []
        assert "these lines are not committed yet" in (await ask("moved.py:15")).text
        assert "uncommitted changes" in (await ask("moved.py#plus")).text
        assert "uncommitted changes" not in (await ask("moved.py#sub")).text
        lines = (await ask.json("moved.py:6-9", blame=True))["lines"]
    assert [line["message"] for line in lines] == ["not committed yet"] * 2 + ["Write add", "Check the total"]


async def test_what_is_gone_still_has_a_history(history, shop):
    git(shop, "rm", "-qr", "docs")
    commit(shop, "Drop things", {"calc.py": ADD}, "2024-05-01")
    async with history(shop) as ask:
        assert await ask.subjects("calc.py#sub") == ["Drop things", "Write sub"]
        for target in ("docs/a.md", "docs"):
            assert await ask.subjects(target) == ["Drop things", "Reword the docs", "Write add"]
