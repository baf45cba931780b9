"""`history` with `code` and `author`."""

import os
import random
import shutil

import pytest

from tests.git.traps import set_traps, state_of
from tests.support.trees import git, write_tree
from tests.tools.history.repos import ADD, SUB, commit, new_repo


async def revisions(ask, **arguments):
    pages = await ask.gateway.pages("history", **arguments)
    return [found["revision"] for page in pages for found in page["commits"]]


async def test_the_lines_come_with_their_definitions(history, shop):
    async with history(shop) as ask:
        reply, none = await ask(code="log(total)"), await ask(code="LOG(total)")
        first = (await ask.json(code="log(total)", diff=True))["commits"][0]
    checked, written = (git(shop, "rev-parse", f"HEAD~{back}")[:7] for back in (1, 3))
    assert reply.text.startswith('code "log(total)": 2 commits') and "| complete" in reply.text
    assert reply.text.split("\n")[2:] == [
        f"{checked} 2024-03-01 Test: Check the total",
        "calc.py",
        "-3: log(total)  <add>",
        "",
        f"{written} 2024-01-01 Test: Write add",
        "calc.py",
        "+3: log(total)  <add>",
    ]
    assert "no commits" in none.text and "| complete" in none.text
    line = {"path": "calc.py", "status": "removed", "line": 3, "text": "    log(total)", "symbol": "add"}
    assert first["lines"] == [line] and "+    check(total)" in first["diff"]


async def test_a_seeded_history_with_merges_and_renames_gives_the_commits_of_git(history, tmp_path):
    root, rng = new_repo(tmp_path / "shop"), random.Random(16)
    words = ["alpha", "--all", "a.b*", "é ü", "x\\y"]
    commit(root, "Start", {"src/f0": "alpha\n"})
    for step in range(8):
        git(root, "switch", "-qc", f"side{step}")
        for branch, folder in ((f"side{step}", "src"), ("main", "lib")):
            git(root, "switch", "-q", branch)
            text = "".join(f"{rng.choice(words)}\n" for _ in range(4))
            commit(root, f"Step {step}", {f"{folder}/f{rng.randrange(3)}": text}, f"2024-01-{step + 2:02}")
        git(root, "merge", "-q", "--no-ff", "-m", "Merge", f"side{step}")
    git(root, "mv", "lib", "moved")
    commit(root, "Move")
    async with history(root) as ask:
        for word in words:
            assert await revisions(ask, code=word, limit=4) == git(root, "log", "--format=%H", f"-S{word}").split()
        in_folder = git(root, "log", "--format=%H", "-Salpha", "--", "src").split()
        assert (
            await revisions(ask, code="alpha", target="src")
            == await revisions(ask, code="alpha", path="src/**")
            == in_folder
        )


async def test_a_file_is_followed_and_several_lines_match_any_line_ends(history, shop):
    commit(shop, "For Windows", {"win.py": SUB.replace("sub", "neg").replace("\n", "\r\n")}, "2024-05-01")
    git(shop, "mv", "calc.py", "sums.py")
    commit(shop, "Rename", date="2024-06-01")
    async with history(shop) as ask:
        assert await ask.subjects("sums.py", code="a - b") == ["Write sub"]
        assert await ask.subjects(code="(a, b):\r\n    return a - b\r\n") == ["For Windows", "Write sub"]
        assert await ask.subjects(code="a - b", commit="HEAD~2..HEAD") == ["For Windows"]
        assert await ask.subjects(code="a - b", since="2024-04-01") == ["For Windows"]
        assert (await ask("sums.pie", code="a - b")).is_error


def stall_after(commits, folder, monkeypatch):
    """Put a git on PATH whose search of a history gets through so many commits, and then hangs."""
    real = shutil.which("git")
    feed = f'for n in {"x " * 2 * commits}; do read -r line; echo "$line"; done; sleep 600'
    script = f'#!/bin/sh\ncase "$*" in *"diff-tree --stdin"*) ({feed}) | {real} "$@";; *) exec {real} "$@";; esac\n'
    (write_tree(folder, {"git": script}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


async def test_a_deadline_gives_a_partial_page_whose_cursor_goes_on(connect, shop, tmp_path, monkeypatch):
    stall_after(2, tmp_path / "bin", monkeypatch)
    async with connect(shop, backends={}, config={"deadline": 4}) as gateway:
        first, last = await gateway.pages("history", code="log(total)")
    assert not first["complete"] and "searched back to 2024-03-01" in first["sources"][0]["detail"]
    assert [[found["message"][:9] for found in page["commits"]] for page in (first, last)] == [
        ["Check the"],
        ["Write add"],
    ]
    assert last["complete"]


async def test_a_commit_too_large_for_the_deadline_is_named_and_passed(connect, shop, tmp_path, monkeypatch):
    stall_after(0, tmp_path / "bin", monkeypatch)
    async with connect(shop, backends={}, config={"deadline": 4}) as gateway:
        text = (await gateway.call("history", code="log(total)")).text
    assert f"PARTIAL: shop: {git(shop, 'rev-parse', 'HEAD')[:7]} is too large" in text and 'cursor="1.' in text


async def test_repositories_are_merged_and_a_long_diff_goes_on(history, shop, tmp_path):
    other = new_repo(tmp_path / "other")
    commit(
        other, "Copy", {"a.py": ADD.replace("check", "log") + "".join(f"n{n} = 1\n" for n in range(300))}, "2024-02-01"
    )
    async with history(shop, other) as ask:
        found = await ask.gateway.pages("history", code="log(total)", limit=1)
        texts = await ask.pages(code="log(total)", diff=True, max_tokens=300)
        commit(other, "More")
        stale = await ask(code="log(total)", limit=1, cursor=found[0]["cursor"])
    assert [page["commits"][0]["message"][:5] for page in found] == ["Check", "Copy", "Write"]
    assert all("\n".join(texts).count(f"+n{n} = 1") == 1 for n in range(300))
    assert stale.is_error and "history changed" in stale.text


async def test_a_shallow_or_damaged_repository_is_never_complete(history, shop, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", shop.as_uri(), "shallow")
    async with history(tmp_path / "shallow") as ask:
        assert "PARTIAL: shallow: a shallow clone" in (await ask(code="total")).text
        assert "shallow clone" in (await ask(commit="HEAD")).text
    for lost in ("HEAD~3:calc.py", "HEAD~2"):
        name = git(shop, "rev-parse", lost)
        (shop / ".git/objects" / name[:2] / name[2:]).rename(tmp_path / "lost")
        async with history(shop) as ask:
            reply = await ask(code="total")
        assert (reply.is_error or "PARTIAL" in reply.text) and name in reply.text
        (tmp_path / "lost").rename(shop / ".git/objects" / name[:2] / name[2:])


async def test_author_narrows_every_kind_of_listing(history, shop):
    (shop / "calc.py").write_text(f"{ADD}\n\n{SUB.replace('a - b', '-b + a')}")
    git(shop, "commit", "-qam", "Turn it round", "--author=Zoë [QA] <zoe@example.org>")
    async with history(shop) as ask:
        for author in ("ZOË [qa]", "@example.org"):
            for target in (None, ".", "calc.py", "calc.py:7-8", "calc.py#sub"):
                assert await ask.subjects(target, author=author) == ["Turn it round"]
        assert await ask.subjects(code="a - b", author="test") == ["Write sub"]
        assert await ask.subjects(commit="HEAD~2..", author="test") == ["Reword the docs"]
        assert await ask.subjects(author="zoë", query="docs") == []


@pytest.mark.parametrize("argument", ["code", "author", "commit", "query"])
async def test_no_text_is_read_as_an_option_and_nothing_runs(history, shop, tmp_path, argument):
    sprung, written = set_traps(shop), tmp_path / "written"
    before = state_of(shop)
    async with history(shop) as ask:
        for text in (
            f"--output={written}",
            f"HEAD..--output={written}",
            f"--output={written}...",
            "-p",
            "--all",
            ":/add",
        ):
            reply = await ask(**{argument: text})
            assert "no branch, tag or commit" in reply.text if argument == "commit" else "no commits" in reply.text
        assert not (await ask(**{argument: "HEAD~2..." if argument == "commit" else "t"}, diff=True)).is_error
    assert state_of(shop) == before and not sprung.exists() and not written.exists()
