"""Searching, reading and listing through the unified tools."""

from contextlib import asynccontextmanager

import pytest

from tests.plugins.zoekt.corpus import CART, LARGE, ODD, PLAIN, PROJECTS, SHOP, WIDE
from tests.plugins.zoekt.searching import every_line, every_page
from tests.support.trees import write_tree

WIDE_LINES = sorted(
    (WIDE, path, number)
    for path, text in PROJECTS[WIDE].items()
    for number, line in enumerate(text.split("\n"), 1)
    if "wide_word" in line
)


@pytest.fixture
def zoekt(connect, tmp_path, url):
    @asynccontextmanager
    async def opened(projects=(SHOP,), **settings):
        backends = {"zoekt": {"url": url, "projects": list(projects), "deadline": 60, **settings}, "ripgrep": {}}
        async with connect(write_tree(tmp_path / "local", {"note.txt": "nothing\n"}), backends=backends) as gateway:
            yield gateway

    return opened


async def test_only_the_default_branch_is_searched(zoekt):
    async with zoekt([SHOP, PLAIN]) as gateway:
        assert await every_line(gateway, query="seen on_", mode="literal") == [(SHOP, "branch.txt", 1)]
        # A plain folder has no HEAD, and must not be lost to the branch filter of its neighbour.
        assert await every_line(gateway, query="def plain_fn") == [(PLAIN, "lib.py", 1)]


async def test_branches_are_told_apart_by_their_whole_name(zoekt):
    async with zoekt() as gateway:
        repos = f"{SHOP}@main,{SHOP}@main-old,{SHOP}@v2"
        (page,) = await every_page(gateway, query="seen on_", mode="literal", repo=repos)
        assert {hit["repo"]: [span["text"] for span in hit["spans"]] for hit in page["hits"]} == {
            f"{SHOP}@main": ["seen on_main"],
            f"{SHOP}@main-old": ["seen on_old"],
            f"{SHOP}@v2": ["seen on_v2"],
        }
        assert "on_v2" in (await gateway.call("read", target=f"{SHOP}@v2:branch.txt")).text
        assert "old.txt" in (await gateway.call("list", repo=f"{SHOP}@main-old", path="*.txt")).text
        assert "old.txt" not in (await gateway.call("list", repo=SHOP, path="*.txt")).text


@pytest.mark.parametrize(
    ("repo", "advice"),
    [(f"{SHOP}@mian", "Did you mean 'main'?"), (f"{PLAIN}@main", "without branches"), (f"{SHOP}p", f"'{SHOP}'")],
)
async def test_an_unknown_branch_or_repository_is_an_error(zoekt, repo, advice):
    async with zoekt() as gateway:
        reply = await gateway.call("search", query="seen", repo=repo)
    assert reply.is_error
    assert advice in reply.text


@pytest.mark.parametrize(
    ("path", "files"),
    [("src", 2), ("src/*.py", 1), ("src/**/*.py", 2), ("*.py", 2), ("b.py", 1), ("!x", 1), ("**/x/", 1)],
)
async def test_globs(zoekt, path, files):
    async with zoekt() as gateway:
        assert len(await every_line(gateway, query="glob_word", repo=SHOP, path=path)) == files


async def test_language(zoekt):
    async with zoekt() as gateway:
        assert await every_line(gateway, query="payment", repo=SHOP, language="markdown") == [
            (SHOP, "docs/guide.md", 1)
        ]


@pytest.mark.parametrize("settings", [{}, {"batch_files": 60}, {"max_reply_bytes": 40_000}], ids=str)
async def test_paging_a_wide_search_gives_each_line_once(zoekt, settings):
    async with zoekt([WIDE, SHOP], **settings) as gateway:
        assert await every_line(gateway, query="wide_word") == WIDE_LINES


async def test_the_definition_leads_a_wide_search(zoekt):
    async with zoekt([WIDE]) as gateway:
        first = (await gateway.call("search", query="wide_word", format="json")).json()["hits"][0]
    assert (first["path"], first["spans"][0]["role"]) == ("zz/defines.py", "definition")


async def test_a_cursor_continues_in_another_gateway(zoekt):
    found, cursor = [], None
    while not found or cursor:
        async with zoekt([WIDE, SHOP], batch_files=60) as gateway:
            reply = await gateway.call("search", query="wide_word", format="json", limit=150, cursor=cursor)
        assert not reply.is_error, reply.text
        found += [(hit["repo"], hit["path"], span["start"]) for hit in reply.json()["hits"] for span in hit["spans"]]
        cursor = reply.json()["cursor"]
    assert sorted(found) == WIDE_LINES


async def test_a_part_that_cannot_be_divided_is_partial(zoekt):
    async with zoekt([WIDE], batch_files=5) as gateway:
        pages = await every_page(gateway, query="wide_word")
    assert not pages[-1]["complete"]
    assert "batch_files" in pages[-1]["backends"][0]["detail"]


@pytest.mark.parametrize(("query", "path", "count"), [("huge_word", "huge.txt", 3000), ("xyz", "dense.txt", 30)])
async def test_one_file_with_very_many_matches(zoekt, query, path, count):
    async with zoekt([WIDE]) as gateway:
        assert await every_line(gateway, query=query) == [(WIDE, path, line) for line in range(1, count + 1)]


async def test_a_file_past_the_cap_on_replies_is_named(zoekt):
    async with zoekt([ODD], max_reply_bytes=100_000) as gateway:
        search = await gateway.call("search", query="needle_min")
        read = await gateway.call("read", target=f"{ODD}:big.js")
    assert "PARTIAL" in search.text and "big.js is too large; raise max_reply_bytes" in search.text
    assert read.is_error and "max_reply_bytes" in read.text


async def test_a_minified_line_is_cut_around_its_match(zoekt):
    async with zoekt([ODD]) as gateway:
        reply = await gateway.call("search", query="needle_min")
    assert "var a=1;needle_min;b=2" in reply.text and len(reply.text) < 600


async def test_a_file_too_large_for_zoekt_is_named_and_its_note_is_no_source(zoekt):
    async with zoekt([LARGE]) as gateway:
        found = await gateway.call("search", query="large_word")
        note = await gateway.call("search", query="exceeds", format="json")
        elsewhere = await every_line(gateway, query="large_word", path="small.py")
        read = await gateway.call("read", target=f"{LARGE}:table.py")
    assert (
        "PARTIAL" in found.text and f"not searched: {LARGE}:table.py" in found.text and "large_word = 2" in found.text
    )
    assert note.json()["hits"] == []
    assert elsewhere == [(LARGE, "small.py", 1)]
    assert read.is_error and "exceeds the maximum size limit" in read.text


async def test_odd_file_names_are_found_and_readable(zoekt):
    async with zoekt([ODD]) as gateway:
        reply = await gateway.call("search", query="odd_name")
        places = [line for line in reply.text.split("\n") if line.startswith(f"{ODD}:")]
        assert len(places) == 6
        for place in places:
            assert "1: odd_name" in (await gateway.call("read", target=place)).text, place


@pytest.mark.parametrize(
    ("query", "path", "text"),
    [
        ("caf", "latin.py", "# café"),
        ("korean_fn", "korean.py", "# 안녕하세요 세계 korean_fn"),
        ("return 41$", "crlf.py", "    return 41"),
    ],
)
async def test_encodings_and_line_ends(zoekt, query, path, text):
    async with zoekt([ODD]) as gateway:
        (page,) = await every_page(gateway, query=query, mode="regex")
        read = await gateway.call("read", target=f"{ODD}:{path}")
    assert [(hit["path"], span["text"]) for hit in page["hits"] for span in hit["spans"]] == [(path, text)]
    assert text in read.text


def roles(pages):
    spans = ((hit["path"], span) for page in pages for hit in page["hits"] for span in hit["spans"])
    return {(path, span["start"]): (span["role"], span["kind"]) for path, span in spans}


async def test_symbol(zoekt):
    async with zoekt() as gateway:
        both = roles(await every_page(gateway, "symbol", name="total"))
        qualified = roles(await every_page(gateway, "symbol", name="Cart.total", show="definitions"))
        references = roles(await every_page(gateway, "symbol", name="total", show="references"))
    uses = {("src/cart.py", 8): ("reference", None), ("tests/test_cart.py", 1): ("reference", None)}
    assert qualified == {("src/cart.py", 2): ("definition", "method")}
    assert both == {**qualified, ("src/order.py", 2): ("definition", "method"), **uses}
    assert references == uses


async def test_symbol_on_an_index_without_ctags_is_partial(zoekt):
    async with zoekt([PLAIN]) as gateway:
        reply = await gateway.call("symbol", name="plain_fn", repo=PLAIN)
    assert "PARTIAL" in reply.text and "without ctags" in reply.text and "def plain_fn" in reply.text


@pytest.mark.parametrize("settings", [{}, {"batch_files": 20}], ids=str)
async def test_a_sentence_is_searched_by_its_keywords(zoekt, settings):
    async with zoekt([SHOP, WIDE], **settings) as gateway:
        page = (await gateway.call("search", query="where is the other payment retry delayed", format="json")).json()
    assert page["complete"]
    assert (page["hits"][0]["repo"], page["hits"][0]["path"]) == (SHOP, "src/cart.py")


async def test_a_mapped_repository_yields_to_the_working_tree(connect, tmp_path, url):
    root = write_tree(tmp_path / "shop", {"src/cart.py": "\n\n" + CART, "src/order.py": "class Order: ...\n"})
    backends = {"zoekt": {"url": url, "projects": [SHOP], "repos": {SHOP: "shop"}}, "ripgrep": {}}
    async with connect(root, backends=backends) as gateway:
        found = await every_line(gateway, query="total(")
        remote_only = await gateway.call("read", target="tests/test_cart.py")
    assert found == [("shop", "src/cart.py", 4), ("shop", "src/cart.py", 10), ("shop", "tests/test_cart.py", 1)]
    assert "Cart().total()" in remote_only.text


async def test_read_explains_what_is_not_there(zoekt):
    async with zoekt() as gateway:
        misplaced = await gateway.call("read", target=f"{SHOP}:cart.py")
        binary = await gateway.call("read", target=f"{ODD}:logo.png")
        empty = await gateway.call("read", target=f"{ODD}:empty.txt")
    assert misplaced.is_error and "src/cart.py" in misplaced.text
    assert binary.is_error and "binary" in binary.text
    assert not empty.is_error


@pytest.mark.parametrize("settings", [{}, {"batch_files": 30}], ids=str)
async def test_listing_a_folder(zoekt, settings):
    async with zoekt(**settings) as gateway:
        top = await gateway.call("list", repo=WIDE, path=".")
        folder = await gateway.call("list", repo=SHOP, path="src")
    assert all(name in top.text for name in [*(f"p{n}/" for n in range(7)), "zz/", "huge.txt"])
    assert "PARTIAL" not in top.text
    assert "cart.py" in folder.text and "x/" in folder.text and "guide.md" not in folder.text


async def test_the_native_search_takes_zoekts_language(zoekt):
    async with zoekt() as gateway:
        reply = await gateway.call("zoekt_search", query=f"repo:{SHOP} sym:total -file:order", context=1)
        branch = await gateway.call("zoekt_search", query=f"repo:{SHOP} on_v2")
    assert reply.text.split("\n")[1:] == [
        "",
        f"{SHOP}:src/cart.py",
        "1- class Cart:",
        "2:     def total(self):",
        "3-         return sum(self.prices)",
    ]
    assert f"{SHOP}@v2:branch.txt\n2: seen on_v2" in branch.text


async def test_the_native_search_keeps_to_its_size(zoekt):
    async with zoekt() as gateway:
        wide = await gateway.call("zoekt_search", query="wide_word", limit=200)
        huge = await gateway.call("zoekt_search", query="huge_word", lines=1000)
        last = await gateway.call("zoekt_search", query="wide_word", offset=260)
    assert len(wide.text) <= 8000 and "in 261 files" in wide.text and "next: offset=" in wide.text
    assert len(huge.text) <= 8000 and "more lines" in huge.text
    assert "files 261 to 261" in last.text and "next:" not in last.text


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("total(", "parsing regexp"),
        ('"abc', "unterminated"),
        ("x repo:nope", "no repository"),
        ("x b:nope", "no branch"),
        (" ", "query"),
    ],
)
async def test_the_native_search_explains_a_bad_query(zoekt, query, cause):
    async with zoekt() as gateway:
        reply = await gateway.call("zoekt_search", query=query)
    assert reply.is_error and cause in reply.text


async def test_status(zoekt):
    async with zoekt([SHOP, "grepmux-test-shoq"]) as gateway:
        status = await gateway.call("status")
        search = await gateway.call("search", query="total")
    assert "repositories" in status.text and "universal-ctags" in status.text
    assert f"Did you mean '{SHOP}'?" in status.text
    assert "PARTIAL" in search.text and "`projects`" in search.text
