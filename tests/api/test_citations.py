"""The citation check, seen through `ask` with a backend that says back the question."""

import random

import pytest

from grepmux.api import Answer, Backend, BackendKind
from tests.support.trees import write_tree

CART = """\
class Cart:
    def total(self):
        tax = rate()
        return tax


class Order:
    def total(self):
        return 0
"""
FILES = {
    "src/cart.py": CART,
    "src/a/util.py": "x = 1\n",
    "src/b/util.py": "x = 1\n",
    "app/[id]/my page.tsx": "export const Page = () => 1\n",
    "Makefile": "all:\r\n\ttrue\r\n",
    "README.md": "# Install\n",
    "latin.py": b"# caf\xe9\ndef latin_fn(): pass\n",
    "huge.sql": "select 1;\n" * 500_000,
}
HOLDING = [
    "src/cart.py:9",
    "(`src/cart.py:2-4`).",
    "**src/cart.py:3:15**",
    "src/cart.py#L2-L4",
    "`src/cart.py`, line 3",
    "src/cart.py (lines 2–4)",
    "src/cart.py#Cart.total",
    "src/cart.py#Order::total@8",
    "`total()` (src/cart.py:4)",
    "`rate` in `src/cart.py:3`",
    "`cart.Order` is defined at src/cart.py:7",
    "src/cart.py:8 (`Order.total`)",
    "see app/[id]/my page.tsx:1",
    "Makefile:2",
    "README.md#install",
    "latin.py#latin_fn@2",
    "huge.sql:500000",
]
REWRITTEN = {
    "./src/cart.py:1": "src/cart.py:1",
    "cart.py:1": "src/cart.py:1",
    "src\\cart.py:1": "src/cart.py:1",
    "shop:src/cart.py:1": "src/cart.py:1",
    "python:src/cart.py#total@2": "src/cart.py#total@2",
    "ROOT/src/cart.py:1": "src/cart.py:1",
    "ROOT/app/[id]/my page.tsx:1": "app/[id]/my page.tsx:1",
}
FAILING = {
    "src/cart.py:10": "the file has 9 lines",
    "src/cart.py:0": "the file has 9 lines",
    "`src/cart.py:8-12`": "the file has 9 lines",
    "src/cart.py:4-2": "the range runs backwards",
    "src/cart.py:" + "9" * 30: "the file has 9 lines",
    "Makefile:3": "the file has 2 lines",
    "huge.sql:500001": "the file has 500000 lines",
    "src/gone.py:1": "no such file in the repository",
    "link.py:1": "no such file in the repository",
    "other:src/cart.py:1": "no such file in the repository",
    "util.py:1": "several files have this name",
    "../outside.py:1": "outside the repository",
    "ROOT/../outside.py:1": "outside the repository",
    "ROOT-two/src/cart.py:1": "outside the repository",
    "src/cart.py#refund": "refund is not there",
    "src/cart.py#Invoice.total": "Invoice.total is not there",
    "src/cart.py#Order.total@2": "Order.total is at line 8",
    "`Order` (src/cart.py:3": "Order is at line 7",
    "`refund` in src/cart.py:3": "refund is not there",
}
NO_CITATIONS = "At 12:30 localhost:8080 pulled library/python:3 from https://example.com/a/b.py:80 for C# (issue #12)."


class Parrot(Backend):
    only_locates = False
    ask_wait = 60

    def cannot_answer(self):
        return None

    async def answer(self, question):
        return Answer(question.text)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("GREPMUX_STATE_DIR", str(tmp_path / "own-state"))
    write_tree(tmp_path, {"outside.py": "x = 1\n", "shop-two/src/cart.py": CART})
    folder = write_tree(tmp_path / "shop", FILES)
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    return folder


def parrot(connect, root):
    return connect(root, backends={"parrot": {}}, plugins=[BackendKind("parrot", lambda context: Parrot())])


async def test_each_form_is_checked_and_marked(connect, root):
    marked = {text: f"{text} [unverified: {problem}]" for text, problem in FAILING.items()}
    cases = {text: text for text in HOLDING} | REWRITTEN | marked
    async with parrot(connect, root) as gateway:
        reply = await gateway.call("ask", question="\n".join([*cases, NO_CITATIONS]).replace("ROOT", str(root)))
    header, _, answer = reply.text.replace(str(root), "ROOT").partition("\n\n")
    assert answer.splitlines() == [*cases.values(), NO_CITATIONS]
    assert f"{len(FAILING)} of {len(cases)} citations FAILED" in header


async def test_marking_never_loses_a_word_of_the_answer(connect, root):
    pieces = [
        "src/cart.py",
        "x.py",
        ":",
        "#",
        "@",
        "`",
        " ",
        "(",
        ")",
        "3",
        "70",
        "-",
        "total",
        ", line ",
        "L",
        "\n",
        "é",
    ]
    generator = random.Random(5)
    text = "a" + "".join(generator.choices(pieces, k=20_000)) + "z"
    async with parrot(connect, root) as gateway:
        reply = (await gateway.call("ask", question=text, format="json")).json()
    answer = reply["answer"]
    for problem in {citation["problem"] for citation in reply["citations"]}:
        answer = answer.replace(f" [unverified: {problem}]", "")
    assert len(reply["citations"]) > 20
    assert answer == text
