"""`history`, on real git repositories."""

import os
import random
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from grepmux.api import BadInput
from grepmux.tools.history_since import parse_since
from tests.git.traps import set_traps, state_of
from tests.plugins.opengrok.double import OpenGrokDouble
from tests.support.trees import git, git_repo, write_tree

ADD = "def add(a, b):\n    total = a + b\n    check(total)\n    return total\n"
SUB = "def sub(a, b):\n    return a - b\n"
CART = "class Cart:\n    def add(self, item):\n        self.items.append(item)\n"


def commit(root, message, files=None, date="2024-01-01"):
    git(write_tree(root, files or {}), "add", "-A")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{date}T12:00:00Z")
        git(root, "commit", "-q", "--allow-empty", "-m", message)
    return git(root, "rev-parse", "HEAD")


def new_repo(folder):
    git(write_tree(folder, {}), "init", "-q", "-b", "main")
    return folder


@pytest.fixture
def shop(tmp_path):
    """`add` is lines 1 to 4 of calc.py and `sub` lines 7 and 8."""
    root = new_repo(tmp_path / "shop")
    commit(root, "Write add", {"calc.py": ADD.replace("check", "log"), "docs/a.md": "one\n"}, "2024-01-01")
    commit(root, "Write sub", {"calc.py": f"{ADD.replace('check', 'log')}\n\n{SUB}"}, "2024-02-01")
    commit(root, "Check the total\n\nFixes the ÜBER overflow (x).", {"calc.py": f"{ADD}\n\n{SUB}"}, "2024-03-01")
    commit(root, "Reword the docs", {"docs/a.md": "two\n"}, "2024-04-01")
    return root


class History:
    def __init__(self, gateway):
        self.gateway = gateway

    async def __call__(self, target=None, **arguments):
        return await self.gateway.call("history", target=target, **arguments)

    async def json(self, target=None, **arguments):
        reply = await self(target, format="json", **arguments)
        assert not reply.is_error, reply.text
        return reply.json()

    async def subjects(self, target=None, **arguments):
        return [found["message"].split("\n")[0] for found in (await self.json(target, **arguments))["commits"]]

    async def pages(self, target=None, **arguments):
        texts = [(await self(target, **arguments)).text]
        while 'cursor="' in texts[-1].split("\n")[0]:
            reply = await self(target, **arguments, cursor=texts[-1].split('cursor="')[1].split('"')[0])
            assert not reply.is_error, reply.text
            texts.append(reply.text)
        return texts


@pytest.fixture
def history(connect):
    @asynccontextmanager
    async def opened(*roots, **backends):
        async with connect(*roots, backends={"ripgrep": {}, **backends}) as gateway:
            yield History(gateway)

    return opened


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


async def test_a_root_below_the_top_sees_only_its_folder(history, shop):
    write_tree(shop, {"calc.py": "changed", "docs/a.md": "three\ntwo\n"})
    async with history(shop / "docs") as ask:
        assert await ask.subjects(since="2020") == await ask.subjects("a.md:2") == ["Reword the docs", "Write add"]
        assert await ask.subjects("docs@main:a.md") == ["Reword the docs", "Write add"]
        assert "calc" not in (await ask(since="2020", diff=True)).text + (await ask(diff=True)).text


async def test_a_clone_inside_the_root_has_its_own_history(history, shop):
    git_repo(shop / "vendor/lib", {"b.py": SUB})
    async with history(shop) as ask:
        assert await ask.subjects("vendor/lib/b.py#sub") == await ask.subjects("vendor/lib") == ["Start"]


async def test_several_roots_are_merged_by_date_and_a_failing_one_is_named(history, shop, tmp_path):
    commit(new_repo(tmp_path / "lib"), "Write lib", date="2024-01-15")
    roots = [shop, tmp_path / "lib", write_tree(tmp_path / "plain", {"a": ""})]
    async with history(*roots) as ask:
        found = await ask.json(query="write")
    assert [(one["repo"], one["message"]) for one in found["commits"]] == [
        ("shop", "Write sub"),
        ("lib", "Write lib"),
        ("shop", "Write add"),
    ]
    assert not found["complete"] and "plain is not in a git repository" in str(found)


async def test_nothing_is_written_or_run(history, shop):
    commit(shop, "Notes", {"notes.txt": "one\n"})
    sprung = set_traps(shop)
    write_tree(shop, {"calc.py": f"# new\n{ADD}", "notes.txt": "two\n"})
    os.utime(shop / "docs/a.md", (1, 1))
    before = state_of(shop)
    async with history(shop) as ask:
        for target in (None, ".", "calc.py", "calc.py:2-4", "calc.py#add", "notes.txt"):
            reply = await ask(target, diff=True)
            assert "\n+" in reply.text and "\x1b" not in reply.text, reply.text
        assert "Check the total" in (await ask("calc.py", blame=True)).text
        assert "docs/a.md" not in (await ask()).text
    assert state_of(shop) == before and not sprung.exists()


async def test_shallow_and_partial_clones_say_what_they_lack(history, shop, tmp_path):
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--depth=1", shop.as_uri(), "shallow")
    git(tmp_path, "clone", "-q", "--filter=blob:none", shop.as_uri(), "partial")
    async with history(tmp_path / "shallow") as ask:
        assert "PARTIAL: shallow: a shallow clone" in (await ask("calc.py")).text
    before = state_of(tmp_path / "partial")
    async with history(tmp_path / "partial") as ask:
        assert len(await ask.subjects("calc.py")) == 3
        for arguments in (
            {"target": "calc.py#add"},
            {"target": "calc.py", "diff": True},
            {"target": "calc.py", "blame": True},
        ):
            reply = await ask(**arguments)
            assert reply.is_error and "partial or blobless" in reply.text, reply.text
    assert state_of(tmp_path / "partial") == before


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


async def test_a_checkout(history, shop, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", shop, "host/acme/lib.git")
    checkout = {"url_template": f"{(tmp_path / 'host').as_uri()}/{{repo}}.git", "dir": str(tmp_path / "checkouts")}
    async with history(write_tree(tmp_path / "app", {"a": ""}), checkout=checkout) as ask:
        assert await ask.subjects("acme/lib:calc.py#add") == ["Check the total", "Write add"]
        assert (
            await ask.subjects("acme/lib:calc.py:7-8")
            == await ask.subjects(repo="acme/lib", query="sub")
            == ["Write sub"]
        )
        assert len(await ask.subjects(repo="acme/lib")) == 4
        assert "Check the total" in (await ask("acme/lib:calc.py:3", blame=True)).text


async def test_a_remote_project(history, shop):
    versions = [
        ("2024-01-15T12:00Z", "Write far", {"a.py": ADD}),
        ("2024-06-01T12:00Z", "Extend far", {"a.py": ADD + SUB}),
    ]
    with OpenGrokDouble({"far": versions[1][2]}, commits={"far": versions}, token="a-long-token") as server:
        async with history(shop, opengrok={"url": server.url, "token": "a-long-token"}) as ask:
            assert await ask.subjects("far:a.py") == ["Extend far", "Write far"]
            assert await ask.subjects("far:a.py#sub") == ["Extend far"]
            assert await ask.subjects(query="write") == ["Write sub", "Write far", "Write add"]
            assert [line["line"] for line in (await ask.json("far:a.py#sub", blame=True))["lines"]] == [5, 6]
            assert "PARTIAL" in (await ask("far:a.py", diff=True)).text
