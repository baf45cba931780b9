"""`history` beyond one plain clone: nested, shallow, several, fetched and remote repositories."""

import os

from tests.git.traps import set_traps, state_of
from tests.plugins.opengrok.double import OpenGrokDouble
from tests.support.trees import git, git_repo, write_tree
from tests.tools.history.repos import ADD, SUB, commit, new_repo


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
