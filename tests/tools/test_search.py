"""`search` and `symbol` as an agent reads them."""

import pytest

from tests.support.results import lines_of, paths_of
from tests.support.trees import git, git_repo, write_tree

SHOP = {
    "app/api.py": "from shop.cart import total\n\n\ndef checkout(cart):\n    return total(cart)\n",
    "shop/cart.py": "def total(\n    cart,\n    tax=0,\n):\n    return sum(cart)\n\n\n"
    "class Cart:\n    def total(self):\n        return subtotal(self)\n",
    "tests/test_cart.py": "def test_empty():\n    assert total([]) == 0\n",
    "README.md": "The total is rounded. Error: card was declined by the bank\n",
    "shop/bank.py": "def decline_card(card):\n    raise CardDeclined(card)\n",
    "dist/app.min.js": "total\n",
    "logo.png": b"\x89PNG\0total",
}


@pytest.fixture
def shop(tmp_path):
    return git_repo(tmp_path / "shop", SHOP)


async def test_the_text_layout(connect, shop):
    async with connect(shop) as gateway:
        reply = await gateway.call("search", query="total")
    assert reply.text == (
        f"total (literal): 8 lines in 5 files | shop@{git(shop, 'rev-parse', '--short=7', 'HEAD')} | complete\n\n"
        "shop/cart.py\n1: def total(  <definition, to 5>\n9: def total(self):  <definition, to 10>\n"
        "10: return subtotal(self)  <Cart.total>\n\n"
        "app/api.py\n1: from shop.cart import total\n5: return total(cart)  <checkout>\n\n"
        "tests/test_cart.py\n2: assert total([]) == 0  <test_empty>\n\n"
        "README.md\n1: The total is rounded. Error: card was declined by the bank\n\n"
        "dist/app.min.js\n1: total"
    )


async def test_the_json_layout(connect, shop):
    async with connect(shop) as gateway:
        page = (await gateway.call("search", query="def total(self", format="json", context=1)).json()
    span = {"start": 9, "end": 10, "text": "    def total(self):", "role": "definition", "symbol": "Cart.total"}
    assert (page["mode"], page["complete"], page["cursor"]) == ("literal", True, None)
    assert page["backends"][0] == {"name": "ripgrep", "state": "ok", "detail": ""}
    assert page["hits"][0]["spans"] == [span | {"kind": "method"}]
    assert page["hits"][0]["context"] == {"8": "class Cart:", "10": "        return subtotal(self)"}


async def test_the_very_name_leads_the_definitions_that_merely_hold_it(connect, tmp_path):
    text = "".join(f"class Cart{kind}:\n    pass\n" for kind in ("Item", "Error", "Rule", "View", "Log", ""))
    async with connect(write_tree(tmp_path / "r", {"a.py": text})) as gateway:
        reply = await gateway.call("search", query="Cart")
    assert "\na.py\n11: class Cart:" in reply.text


async def test_a_search_for_a_member_says_where_it_is_defined(connect, shop):
    async with connect(shop) as gateway:
        found, other = [(await gateway.call("search", query=query)).text for query in ("Cart.total", "Order.total")]
    assert "no hits" in found and "defined at shop/cart.py:9" in found
    assert "defined at" not in other


async def test_a_long_literal_that_only_starts_like_a_member_is_searched(connect, shop):
    async with connect(shop) as gateway:
        reply = await gateway.call("search", query=f"Cart.{'x' * 200} = 1", mode="literal")
    assert not reply.is_error and "no hits" in reply.text


async def test_a_definition_comes_first_among_many_files_and_many_lines(connect, tmp_path):
    files = {f"a{n}.py": "widget()\n" * 10 for n in range(60)}
    root = write_tree(tmp_path / "r", files | {"z/deep/lib.py": "widget()\n" * 500 + "def widget():\n    pass\n"})
    async with connect(root) as gateway:
        assert (
            "\n\nz/deep/lib.py\n501: def widget():  <definition, to 502>\n"
            in (await gateway.call("search", query="widget")).text[:250]
        )


async def test_a_miss_says_what_was_searched_and_suggests_a_name(connect, shop):
    async with connect(shop) as gateway:
        reply = await gateway.call("search", query="decline_crad")
    assert reply.text == (
        "decline_crad (literal): no hits | searched 6 files, skipped 1 binary | complete\n"
        "did you mean: decline_card (shop/bank.py:1)"
    )


async def test_a_sentence_gives_its_exact_occurrences_and_then_ranked_files(connect, shop):
    async with connect(shop) as gateway:
        page = (await gateway.call("search", query="card was declined by the bank", format="json")).json()
    assert page["mode"] == "semantic"
    assert [(hit["path"], hit["spans"][0]["role"]) for hit in page["hits"]] == [
        ("README.md", "match"),
        ("shop/bank.py", "chunk"),
    ]


async def test_text_that_only_looks_like_a_regex_is_still_found(connect, tmp_path):
    root = write_tree(tmp_path / "r", {"a.py": 'pattern = r"^\\d+$"\ncolor = 1\n'})
    async with connect(root) as gateway:
        pages = [(await gateway.call("search", query=query, format="json")).json() for query in (r"^\d+$", "colou?r")]
    assert [(page["mode"], lines_of([page])) for page in pages] == [
        ("literal", [("a.py", 1)]),
        ("regex", [("a.py", 2)]),
    ]


async def test_files_output(connect, shop):
    async with connect(shop) as gateway:
        text = (await gateway.call("search", query="total", output="files", language="python")).text
    assert text.split("\n")[2:] == ["shop/cart.py  (3)", "app/api.py  (2)", "tests/test_cart.py  (1)"]


async def test_a_path_may_be_absolute_or_name_its_root(connect, shop, tmp_path):
    other = write_tree(tmp_path / "other", {"app/x.py": "total\n"})
    async with connect(shop, other) as gateway:
        for path in (str(shop / "app"), "shop:app"):
            assert paths_of((await gateway.call("search", query="total", path=path, format="json")).json()) == [
                "app/api.py"
            ]
        outside = await gateway.call("search", query="total", path=str(tmp_path))
    assert outside.is_error
    assert "outside the roots" in outside.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"qeury": "x"}, "Did you mean 'query'?"),
        ({}, "'query' is required"),
        ({"query": " "}, "query is empty"),
        ({"query": "x" * 200_000}, "the limit is 16,000"),
        ({"query": "foo(", "mode": "regex"}, "Invalid regex: "),
        ({"query": "x", "mode": "fuzzy"}, "one of auto, literal, regex, semantic"),
        ({"query": "x", "limit": 0}, "at least 1"),
        ({"query": "x", "context": "two"}, "a whole number"),
        ({"query": "x", "language": "pyhton"}, "Did you mean 'python'?"),
        ({"query": "x", "backends": "rigrep"}, "Did you mean 'ripgrep'?"),
        ({"query": "x", "backends": "symbols"}, "None of the chosen backends"),
        ({"query": "x", "repo": "acme/lib"}, "add the checkout backend"),
    ],
)
async def test_bad_input_names_its_cause(connect, shop, arguments, message):
    async with connect(shop) as gateway:
        reply = await gateway.call("search", **arguments)
    assert reply.is_error
    assert message in reply.text


async def test_symbol_gives_definitions_then_source_then_tests(connect, shop):
    async with connect(shop) as gateway:
        text = (await gateway.call("symbol", name="total", path="*.py")).text
    assert text.startswith("total (symbol): 2 definitions; 5 lines in 3 files")
    assert text.partition("\n\n")[2] == (
        "shop/cart.py\n1: def total(cart, tax=0)  <definition, to 5>\n"
        "9: def total(self):  <definition Cart.total, to 10>\n\n"
        "references:\napp/api.py\n1: from shop.cart import total\n5: return total(cart)  <checkout>\n\n"
        "possibly in tests:\ntests/test_cart.py\n2: assert total([]) == 0  <test_empty>"
    )


@pytest.mark.parametrize("backends", [{"ripgrep": {}, "symbols": {}}, {"symbols": {}}])
@pytest.mark.parametrize(
    ("name", "show", "lines"),
    [
        ("total", "definitions", [("shop/cart.py", 1), ("shop/cart.py", 9)]),
        ("Cart::total", "definitions", [("shop/cart.py", 9)]),
        ("shop.cart.Cart.total", "definitions", [("shop/cart.py", 9)]),
        ("total", "references", [("app/api.py", 1), ("app/api.py", 5), ("tests/test_cart.py", 2)]),
        ("total", "tests", [("tests/test_cart.py", 2)]),
    ],
)
async def test_symbol_shows_what_was_asked(connect, shop, backends, name, show, lines):
    async with connect(shop, backends=backends) as gateway:
        pages = await gateway.pages("symbol", name=name, show=show, path="*.py", limit=1)
    assert lines_of(pages) == lines
    assert pages[0]["total"]["lines"] == len(lines)


async def test_a_wrong_class_suggests_the_right_one(connect, shop):
    async with connect(shop) as gateway:
        text = (await gateway.call("symbol", name="Basket.total", show="definitions")).text
    assert "Cart.total (shop/cart.py:9)" in text
