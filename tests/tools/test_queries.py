"""Queries as agents and people type them."""

import json
import re

import pytest

from grepmux.api import BackendKind, Hit, Mode, Span
from tests.support.remote import Remote, with_remotes
from tests.support.results import cursor_in, lines_of, paths_of, states_of
from tests.support.trees import git_repo, write_tree

FILES = {
    "a.py": "arr2 = 1\nload_user()\ntry:\n    save_user()\nexcept KeyError:\n    pass\n"
    "x = arr[i]*2\ncharge = foo   bar\n",
    "b.ts": "interface Cart {\n}\nconsole.log(1)\nconsole.error(2)\nretry('connection reset')\n",
    "c.py": "def f():\n    if ready:\n\n        go()\n        stop()\n\ndef g():\n    go()\n",
    "login.py": "def again():\n    # 登录失败后重试三次\n    pass\n",
    "app/[id]/page.tsx": "needle\n",
    "app/i/page.ts": "needle\n",
    ".gitignore": "out/\n",
    "out/made.py": "def made(): pass\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return git_repo(tmp_path_factory.mktemp("queries") / "shop", FILES)


def spans_of(page):
    return [(hit["path"], span["start"], span["end"]) for hit in page["hits"] for span in hit["spans"]]


async def test_auto_finds_the_lines_that_were_meant(connect, shop):
    meant = {
        r"load_user\|save_user": [("a.py", 2, 2), ("a.py", 4, 4)],
        r"\(load\|save\)_user": [("a.py", 2, 2), ("a.py", 4, 4)],
        r"\<load_user\>": [("a.py", 2, 2)],
        r"interface \w+ {": [("b.ts", 1, 2)],
        "console.log(|console.error(": [("b.ts", 3, 3), ("b.ts", 4, 4)],
        r"except.*:\n\s+pass": [("a.py", 5, 6)],
        "arr[i]*2": [("a.py", 7, 7), ("a.py", 1, 1)],
        "foo +bar": [("a.py", 8, 8)],
        "ch.rge": [("a.py", 8, 8)],
        "o{2}": [("a.py", 8, 8)],
        "if ready:\n  go()\n  stop()": [("c.py", 2, 5)],
        "go()": [("c.py", 4, 4), ("c.py", 8, 8)],
    }
    async with connect(shop) as gateway:
        found = {query: spans_of((await gateway.pages("search", query=query))[0]) for query in meant}
        repaired = (await gateway.call("search", query=r"interface \w+ {")).text
    assert found == meant
    assert r"read as the regex interface \w+ \{" in repaired


async def test_a_miss_says_how_the_text_was_read(connect, shop):
    async with connect(shop) as gateway:
        code, message = [
            (await gateway.call("search", query=query)).text
            for query in ("if not settings.USE_TZ", "Error: the user could not load")
        ]
        (asked,) = await gateway.pages("search", query="用户登录失败时如何重试")
    assert code.startswith("if not settings.USE_TZ (literal or regex): no hits")
    assert "(semantic): no exact match; best" in message
    assert (asked["mode"], paths_of(asked)) == ("semantic", ["login.py"])


@pytest.mark.parametrize(
    ("query", "path"),
    [("retry lang:typescript", "b.ts"), ('"connection reset" ', "b.ts"), ("go() path:*.py -path:a.py", "c.py")],
)
async def test_another_engines_syntax_gets_a_call_that_works(connect, shop, query, path):
    async with connect(shop) as gateway:
        hint = (await gateway.call("search", query=query)).text.partition("try: search ")[2]
        arguments = {name: json.loads(value) for name, value in re.findall(r'(\w+)=("(?:\\.|[^"])*")', hint)}
        assert paths_of((await gateway.pages("search", **arguments))[0]) == [path]


async def test_the_hint_about_ignored_files_names_a_tool_that_takes_it(connect, shop):
    async with connect(shop) as gateway:
        assert "search finds them with ignored=true" in (await gateway.call("symbol", name="made", path="out")).text
        assert "pass ignored=true" in (await gateway.call("search", query="made", path="out")).text
        assert lines_of(await gateway.pages("search", query="made", path="out", ignored=True)) == [("out/made.py", 1)]


async def test_paths_with_spaces_in_braces_and_with_brackets(connect, shop):
    async with connect(shop) as gateway:
        both, folder = [
            await gateway.pages("search", query="needle", path=p) for p in ("*.{ts, tsx}", "app/[id]/*.tsx")
        ]
    assert (len(lines_of(both)), lines_of(folder)) == (2, [("app/[id]/page.tsx", 1)])


async def test_context_on_one_side_counts_and_the_built_in_read(connect, shop):
    async with connect(shop) as gateway:
        after = await gateway.call("search", query=r"except.*\n.*", after=1)
        counts = await gateway.call("search", query="go", word=True, output="count")
        read = await gateway.call("read", file_path=str(shop / "a.py"), offset=2, limit=2)
    assert after.text.partition("\n\n")[2] == "a.py\n5: except KeyError:\n6:     pass\n7- x = arr[i]*2"
    assert counts.text.startswith("go (literal): 2 lines in 1 file") and counts.text.endswith("\n\nc.py:2")
    assert read.text.endswith("\n2: load_user()\n3: try:")


async def test_words_hold_on_a_backend_that_knows_nothing_of_them_and_lines_across_are_partial(connect, shop):
    async def search(request, context):
        return [Hit("far", "a.py", (Span(1, 1, "going"), Span(2, 2, "go")))]

    kind = BackendKind.from_function("notes", search, modes=[Mode.LITERAL, Mode.REGEX], remote=True)
    async with connect(shop, backends={"ripgrep": {}, "notes": {}}, plugins=[kind]) as gateway:
        assert lines_of(await gateway.pages("search", query="go", word=True), "far") == [("a.py", 2)]
        (across,) = await gateway.pages("search", query=r"go\(\)\n")
        unread = await gateway.call("read", target="far:a.py")
    assert (across["complete"], states_of(across)["notes"], paths_of(across)[0]) == (False, "partial", "c.py")
    assert unread.is_error and "cannot read files" in unread.text


async def test_a_mistyped_repository_of_a_one_function_plugin_is_no_miss(connect, shop):
    async def search(request, context):
        wanted = request.query.text == "cents" and [repo.name for repo in request.repos] == ["billing"]
        return [Hit("billing", "a.py", (Span(1, 1, "cents"),))] * wanted

    kind = BackendKind.from_function("notes", search, remote=True)
    async with connect(shop, backends={"notes": {}}, plugins=[kind]) as gateway:
        found, absent, mistyped = [
            (await gateway.call("search", query=query, repo=repo)).text.partition("\n")[0]
            for query, repo in (("cents", "billing"), ("euros", "billing"), ("cents", "biling"))
        ]
    assert found.endswith("complete") and absent.endswith("no hits | complete")
    assert "PARTIAL: notes: no repository 'biling' is known to have been searched" in mistyped


async def test_an_empty_reply_names_a_root_that_is_a_subfolder(connect, shop):
    async with connect(shop / "app") as gateway:
        assert "only the folder app of its git repository" in (await gateway.call("search", query="load_user")).text


async def test_a_secret_file_is_in_no_ranked_answer_of_any_backend(connect, tmp_path):
    files = {".env": "billing login password=hunter2hunter2\n", "secrets.py": "# the billing login\n"}
    async with connect(write_tree(tmp_path / "r", files), **with_remotes(grok=Remote({"far": files}))) as gateway:
        ranked = (await gateway.pages("search", query="where is the billing login kept"))[0]
        exact = await gateway.pages("search", query="hunter2", repo="r")
    assert (paths_of(ranked), lines_of(exact)) == (["secrets.py"] * 2, [(".env", 1)])


async def test_pages_follow_a_rename_and_never_come_from_another_callers_older_search(connect, tmp_path):
    root = write_tree(tmp_path / "r", {f"f{n}.py": "needle = 1\n" for n in range(6)})
    async with connect(root) as gateway:

        async def page(cursor=None):
            return (await gateway.call("search", query="needle", limit=3, cursor=cursor)).text

        cursor = cursor_in(await page())
        (root / "f4.py").rename(root / "g4.py")
        assert "g4.py\n1: needle = 1" in await page(cursor)
        (root / "f3.py").write_text("needle = 2\n")
        assert "needle = 2" in await page(cursor_in(await page()))
        cursor = cursor_in(await page())
        (root / "f0.py").rename(root / "h0.py")
        assert "PARTIAL: local: the results changed" in await page(cursor)
