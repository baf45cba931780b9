"""Definitions as people name them, the relations, and what happens when something cannot be resolved."""

import os

import pytest

from grepmux.index.resolution import inquiries
from tests.index.resolution.marks import SYMBOLS, check, found
from tests.support.trees import write_tree

SHOP = {
    "shop/prices.py": "def rounded(cents): ...\ndef taxed(cents):\n    return rounded(cents)\n",
    "shop/cart.py": """\
from shop.prices import taxed
class Base:
    def total(self): ...
class Cart(Base):
    def __init__(self):
        self.sum = taxed(0)
    def total(self, coupon):
        return taxed(len(coupon.redeem()))
class Gift(Cart):
    def total(self): ...
class Coupon:
    def redeem(self): ...
    def total(self): ...
""",
    "shop/views.py": "from shop.cart import Cart\ndef page():\n    return Cart()\nHOME = page()\npage()\n",
    "tests/test_views.py": "from shop.views import page\ndef test_page():\n    page()\ndef test_nothing(): ...\n",
}


async def related(connect, folder, files, name, show, **arguments):
    async with connect(write_tree(folder, files), backends=SYMBOLS) as gateway:
        spans = [span for _, span in await found(gateway, name, show=show, **arguments) if span.get("via")]
    return {(span.get("symbol"), span["via"], span["certainty"]) for span in spans}


async def test_implementations(tmp_path, connect):
    assert await related(connect, tmp_path, SHOP, "Base", "implementations") == {
        ("Cart", "extends Base", "sure"),
        ("Gift", "extends Cart", "sure"),
    }
    assert await related(connect, tmp_path, SHOP, "Base.total", "implementations") == {
        ("Cart.total", "overrides Base.total", "sure"),
        ("Gift.total", "overrides Base.total", "sure"),
    }


SHAPES = {
    "a.go": """package a
type Shape interface{ Area(); Name() }
type Disc int
func (Disc) Area() {}
func (Disc) Name() {}
type Plot int
func (Plot) Area() {}
""",
    "a.rs": """trait Shape { fn Area(&self); }
struct Disc;
impl Shape for Disc { fn Area(&self) {} }
struct Plot;
impl Plot { fn Area(&self) {} }
""",
    "A.java": """interface Shape { void Area(); }
class Disc implements Shape { public void Area() {} }
class Plot { Shape s; void Area() {} }
""",
    "a.ts": """interface Shape { Area(): 1; name: 1 }
class Disc implements Shape { Area() {} }
class Plot { Area() {} }
""",
}


@pytest.mark.parametrize("path", SHAPES)
async def test_implementers_of_an_interface(tmp_path, connect, path):
    source = SHAPES[path]
    for member in ("", ".Area"):
        shown = await related(connect, tmp_path, {path: source}, f"Shape{member}", "implementations")
        assert shown == {(f"Disc{member}", f"implements Shape{member}", "sure")}


async def test_callees(tmp_path, connect):
    assert await related(connect, tmp_path, SHOP, "Cart.total", "callees") == {
        ("taxed", "called by Cart.total", "sure"),
        ("Coupon.redeem", "called by Cart.total", "possible"),
    }


async def test_impact_lists_callers_to_its_depth_and_goes_on_to_the_tests(tmp_path, connect):
    assert await related(connect, tmp_path, SHOP, "rounded", "impact", depth=2) == {
        ("taxed", "calls rounded", "sure"),
        ("Cart.__init__", "calls taxed", "sure"),
        ("Cart.total", "calls taxed", "sure"),
        ("test_page", "calls page", "sure"),
    }
    assert await related(connect, tmp_path, SHOP, "page", "impact") == {
        ("HOME", "calls page", "sure"),
        (None, "calls page", "sure"),
        ("test_page", "calls page", "sure"),
    }


async def test_an_alias_or_an_inherited_name_leads_to_the_definition(tmp_path, connect):
    files = {**SHOP, "a.ts": "function x() {}\nexport { x as y };\n"}
    async with connect(write_tree(tmp_path, files), backends=SYMBOLS) as gateway:
        for name, symbol in (("y", "x"), ("Gift.sum", "Cart.sum"), ("Coupon.total", "Coupon.total")):
            assert [span["symbol"] for _, span in await found(gateway, name, show="definitions")] == [symbol]


async def test_with_no_definition_every_line_of_code_is_possible(tmp_path, connect):
    await check(connect, tmp_path, {"a.py": "import os\nos.getcwd()  # @possible\n# getcwd\n"}, "getcwd")


async def test_an_edit_changes_the_answer_about_another_file(tmp_path, connect):
    files = {
        "a.py": "class A:\n    def run(self): ...\nclass B:\n    def run(self): ...\n",
        "make.py": "from a import *\ndef make() -> A: ...\n",
        "use.py": "from make import make\nmake().run()\n",
    }
    async with connect(write_tree(tmp_path, files), backends=SYMBOLS) as gateway:
        for _ in range(2):
            assert [path for path, _ in await found(gateway, "A.run")] == ["a.py", "use.py"]
        write_tree(tmp_path, {"make.py": files["make.py"].replace("-> A", "-> B")})
        assert [path for path, _ in await found(gateway, "A.run")] == ["a.py"]


async def test_running_out_of_time_loses_no_line(tmp_path, connect, monkeypatch):
    monkeypatch.setattr(inquiries, "_SHARE_OF_DEADLINE", -1)
    async with connect(write_tree(tmp_path, SHOP), backends=SYMBOLS) as gateway:
        reply = (await gateway.call("symbol", name="taxed", format="json")).json()
    lines = [span["start"] for hit in reply["hits"] for span in hit["spans"] if span.get("certainty") == "possible"]
    assert (reply["complete"], lines) == (False, [1, 6, 8])
    assert "time ran out" in reply["backends"][0]["detail"]


async def test_odd_code_loses_no_line(tmp_path, connect):
    files = {
        "a.py": "class A(B):\n    def go(self): ...  # @def\nclass B(A): ...\nx = y\ny = x\nx.go()  # @possible\n",
        "chain.py": "from a import A\nA()" + ".on()" * 3000 + ".go()  # @possible\n",
        "broken.py": "def f(:\n    ((thing.go(  # @possible\n",
        "crlf.py": "from a import A\r\nnaïve = 'é'; A().go()  # @sure\r\n",
    }
    await check(connect, tmp_path, files, "A.go")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="needs a user whom permissions stop")
async def test_an_unreadable_folder_makes_the_answer_partial(tmp_path, connect):
    root = write_tree(tmp_path / "r", SHOP)
    (root / "tests").chmod(0)
    try:
        async with connect(root, backends=SYMBOLS) as gateway:
            assert not (await gateway.call("symbol", name="page", format="json")).json()["complete"]
    finally:
        (root / "tests").chmod(0o700)


async def test_impact_leaves_out_a_name_that_too_many_files_hold_and_says_so(tmp_path, connect):
    code = "def core(): ...\ndef rare():\n    core()\ndef get():\n    core()\ndef top():\n    rare()\n"
    files = {"a.py": code} | {f"user{number}.py": "def use(x):\n    x.get()\n" for number in range(151)}
    async with connect(write_tree(tmp_path, files), backends=SYMBOLS) as gateway:
        text = (await gateway.call("symbol", name="core", show="impact", depth=2)).text
        asked_for = await found(gateway, "a.py#get", show="impact", depth=1)
    assert "PARTIAL" in text
    assert "too many lines may call get to follow" in text
    assert "calls rare" in text
    assert "user" not in text
    assert len(asked_for) >= 151


async def test_a_name_with_very_many_definitions_goes_by_its_spelling_until_it_is_qualified(tmp_path, connect):
    files = {f"tool{number}.py": "def main(): ...\n" for number in range(101)}
    files["run.py"] = "import tool1\ntool1.main()\n# main\n"
    async with connect(write_tree(tmp_path, files), backends=SYMBOLS) as gateway:
        bare, qualified = [
            (await gateway.call("symbol", name=name, show="references", format="json")).json()
            for name in ("main", "tool1.main")
        ]
    assert bare["complete"] and "by the name alone" in bare["backends"][0]["detail"]
    for reply, certainty in ((bare, "possible"), (qualified, "sure")):
        spans = [(hit["path"], span["start"], span["certainty"]) for hit in reply["hits"] for span in hit["spans"]]
        assert spans == [("run.py", 2, certainty)]
