"""The ways to name a definition in `symbol` and `read`."""

import pytest

from tests.support.results import lines_of
from tests.support.trees import write_tree

FILES = {
    "shop/cart.py": "class Cart:\n    def total(self):\n        return tax(1)\n\n\nclass Gift(Cart):\n"
    "    def total(self): ...\n\n\ndef tax(x):\n    return x  # of the total\n",
    "shop/bill.py": "class Bill:\n    def total(self): ...\n\n\ndef due():\n    return Bill().total()\n",
    "shop/pay.py": "from shop.cart import Cart\n\n\ndef pay():\n    return Cart().total()\n",
    "tests/test_pay.py": "from shop.pay import pay\n\n\ndef test_pay():\n    pay()\n",
    "lib.hs": "refund x = x\n",
    "README.md": "# Shop\n\n## Install\n\npip it\n\n## Use\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("names") / "shop", FILES)


async def test_a_definition_by_its_file_or_line_and_several_at_once(connect, shop):
    async with connect(shop) as gateway:
        for name in ("Cart.total", "shop/cart.py#Cart.total", "shop/cart.py:2", "shop/cart.py:3", "Cart#total"):
            assert lines_of(await gateway.pages("symbol", name=name, show="references")) == [("shop/pay.py", 5)], name
        for name in ("tax, due", "tax(a, b)\ndue", ["tax", "due"]):
            found = lines_of(await gateway.pages("symbol", name=name, show="definitions"))
            assert found == [("shop/bill.py", 5), ("shop/cart.py", 10)]
        assert "defines no 'nothing'" in (await gateway.call("symbol", name="shop/cart.py#nothing")).text


async def test_what_is_left_out_is_counted_and_text_shows_it(connect, shop):
    async with connect(shop) as gateway:
        first_line = (await gateway.call("symbol", name="Bill.total")).text.partition("\n")[0]
        assert "1 definition; 2 lines in 1 file | not shown: " in first_line
        assert len(lines_of(await gateway.pages("symbol", name="Bill.total", show="text"))) == 6


async def test_relations(connect, shop):
    async with connect(shop) as gateway:
        assert lines_of(await gateway.pages("symbol", name="Cart.total", show="implementations")) == [
            ("shop/cart.py", 7)
        ]
        assert lines_of(await gateway.pages("symbol", name="Cart.total", show="callees")) == [("shop/cart.py", 10)]
        impact = (await gateway.call("symbol", name="tax", show="impact")).text
        near = lines_of(await gateway.pages("symbol", name="tax", show="impact", depth=1))
    assert impact.endswith("tests to run:\ntests/test_pay.py\n4: def test_pay():  <test_pay, calls pay>")
    assert near == [("shop/cart.py", 2), ("tests/test_pay.py", 4)]


async def test_a_language_that_is_not_parsed_is_named(connect, shop):
    async with connect(shop) as gateway:
        text = (await gateway.call("symbol", name="refund", show="definitions")).text
    assert "haskell files, which are not parsed" in text


async def test_read_takes_a_bare_name_a_heading_and_a_foreign_path(connect, shop):
    async with connect(shop) as gateway:
        firsts = [
            (await gateway.call("read", target=target)).text.partition(" |")[0]
            for target in ("Cart.total", "README.md#Install", "/srv/app/shop/pay.py:5", "C:\\app\\shop\\pay.py")
        ]
        unknown = await gateway.call("read", target="Cart.nothing")
    assert firsts[0] == "shop/cart.py:2-3  <Cart.total>" and firsts[1].startswith("README.md:3-")
    assert firsts[2:] == ["shop/pay.py:4-5  <pay>", "shop/pay.py:1-5"]
    assert unknown.is_error
