"""`history` with `commit` and `impact`."""

import pytest

from grepmux.api import Backend, BackendKind, Commit, Log, Mode, Project
from tests.support.trees import git, write_tree
from tests.tools.history.repos import ADD, CART, SUB, commit, new_repo

PRICES = "def round_price(amount):\n    return round(amount, 2)\n\n\ndef old_rate():\n    return 1\n"
PROJECT = {
    "prices.py": PRICES,
    "cart.py": "from prices import round_price\n\n\ndef total(items):\n    return round_price(sum(items))\n",
    "pay.py": "from cart import total\n\n\ndef pay(items):\n    return total(items)\n",
    "rates.py": "import prices\n\n\ndef rate():\n    return prices.old_rate()\n",
    "other.py": "def round_price(amount):\n    return amount\n\n\ndef unrelated():\n    return round_price(1)\n",
    "tests/test_pay.py": "from pay import pay\n\n\ndef test_pay():\n    assert pay([1])\n\n\ndef test_b(): pass\n",
}


@pytest.fixture
def branch(shop):
    """`topic` is checked out, and `main` has moved on too."""
    git(shop, "switch", "-qc", "topic")
    commit(shop, "Round", {"calc.py": f"{ADD.replace('add(a, b)', 'add(a, b, digits=2)')}\n\n{SUB}"}, "2024-05-01")
    commit(shop, "Add a cart\n\nIt holds items.", {"cart.py": CART}, "2024-05-02")
    git(shop, "switch", "-q", "main")
    commit(shop, "Elsewhere", {"main.py": SUB}, "2024-05-03")
    git(shop, "switch", "-q", "topic")
    return shop


def changed(found):
    return {(one["path"], symbol["symbol"]): symbol["status"] for one in found["changes"] for symbol in one["symbols"]}


async def test_a_branch_is_told_by_definition_against_its_base(history, branch):
    write_tree(
        branch, {"calc.py": ADD.replace("add(a, b)", "add(a, b, digits=2)"), "cart.py": CART.replace("append", "push")}
    )
    head, first, base = (git(branch, "rev-parse", name)[:7] for name in ("HEAD", "HEAD~", "main~"))
    async with history(branch) as ask:
        reply, live = await ask(commit="main...HEAD"), await ask.json(commit="main...")
        assert await ask.json(commit="main..topic") == await ask.json(commit=" main ... HEAD\n")
        assert list(changed(await ask.json("cart.py", commit="main..."))) == [("cart.py", "Cart")]
        assert changed(await ask.json(commit="HEAD...")) == changed(await ask.json())
    assert reply.text.split("\n") == [
        f"main...HEAD from {base}: 2 commits, 2 files | shop@{head} | complete",
        "",
        f"{head} Add a cart",
        f"{first} Round",
        "",
        "calc.py (+1 -1)",
        "signature changed: def add(a, b, digits=2)",
        "",
        "cart.py (added, +3)",
        "added: Cart .add",
    ]
    assert changed(live) == {
        ("calc.py", "add"): "signature changed",
        ("calc.py", "sub"): "removed",
        ("cart.py", "Cart"): "added",
    }


async def test_one_commit_has_its_message_and_a_merge_what_it_brought(history, branch):
    git(branch, "merge", "-q", "-m", "Merge", "main")
    async with history(branch) as ask:
        assert "Add a cart\n  It holds items.\n\ncart.py" in (await ask(commit="HEAD^")).text
        assert changed(await ask.json(commit="topic")) == {("main.py", "sub"): "added"}
        assert changed(await ask.json(commit="main~4", path="*.py")) == {("calc.py", "add"): "added"}
        assert "+class Cart:" in (await ask(commit=f"shop@{git(branch, 'rev-parse', 'HEAD^')[:7]}", diff=True)).text
        assert changed(await ask.json(commit="HEAD", repo="shop@main")) == {("main.py", "sub"): "added"}
        assert await ask.subjects("calc.py#add", commit="main..") == ["Round"]
        assert "Add a cart\n" in (text := (await ask(commit="main..")).text) and "\nand 1 merge\n" in text
        assert "Did you mean 'main'?" in (await ask(commit="mian...HEAD")).text


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("a.py", f"{ADD}\n\n{SUB}", f"{SUB}\n\n{ADD}", {}),
        (
            "a.py",
            "@slow\ndef a():\n    pass\n",
            "@slow\ndef b():\n    pass\n\n\n@slow\ndef a():\n    pass\n",
            {"b": "added"},
        ),
        ("a.py", SUB, SUB.replace("(a, b)", "(\n    a,\n    b,\n)"), {"sub": "modified"}),
        ("a.py", "LIMIT = 1\n", "LIMIT = 2\n", {"LIMIT": "modified"}),
        ("a.py", CART, CART.replace("item)", "item, n)", 1), {"Cart.add": "signature changed"}),
        (
            "a.py",
            f"def f({'a' * 300}, b):\n    pass\n",
            f"def f({'a' * 300}, c):\n    pass\n",
            {"f": "signature changed"},
        ),
        (
            "a.go",
            "package a\nfunc F() int {\n\treturn 1\n}\n",
            "package a\nfunc F() uint {\n\treturn 1\n}\n",
            {"F": "signature changed"},
        ),
        (
            "A.java",
            "class A {\n  void f() {}\n}\n",
            "class A {\n  void f() {}\n  void f(int n) {}\n}\n",
            {"A.f": "modified"},
        ),
    ],
)
async def test_a_definition_is_judged_by_its_own_text(history, shop, name, before, after, expected):
    commit(shop, "Before", {name: before})
    commit(shop, "After", {name: after})
    async with history(shop) as ask:
        assert changed(await ask.json(commit="HEAD")) == {(name, symbol): how for symbol, how in expected.items()}


async def test_a_hash_is_found_in_whichever_root_has_it(history, shop, tmp_path):
    revision = commit(new_repo(tmp_path / "other"), "Theirs", {"a.py": SUB})
    git(tmp_path / "other", "branch", "only-here")
    async with history(shop, tmp_path / "other") as ask:
        found = await ask.json(commit=revision[:9])
        assert found["complete"] and [one["repo"] for one in found["changes"]] == ["other"]
        assert "shop has no branch, tag or commit 'only-here'" in (await ask(commit="only-here")).text
        assert (await ask(commit="0" * 9)).is_error


def reached(found, kind):
    return {(one["path"], symbol["symbol"]): symbol["depth"] for one in found[kind] for symbol in one["symbols"]}


async def test_impact_names_the_untouched_callers_and_the_tests(history, tmp_path):
    root = new_repo(tmp_path / "shop")
    commit(root, "Start", PROJECT)
    git(root, "switch", "-qc", "topic")
    write_tree(root, {"prices.py": "def round_price(amount, digits):\n    return round(amount, digits)\n"})
    callers = {("cart.py", "total"): 1, ("rates.py", "rate"): 1, ("pay.py", "pay"): 2}
    async with history(root) as ask:
        found = await ask.json(impact=True)
        assert found["complete"] and reached(found, "callers") == callers
        assert reached(found, "tests") == {("tests/test_pay.py", "test_pay"): 3}
        text = (await ask(impact=True)).text
        assert (
            "2 callers outside the change and 1 indirect, 1 test" in text and "callers in cart.py\n4: total (" in text
        )

        commit(root, "Round", {"cart.py": PROJECT["cart.py"].replace("(items))", "(items), 2)")})
        git(root, "switch", "-q", "main")
        found = await ask.json(commit="main...topic", impact=True)
    assert reached(found, "callers") == {("rates.py", "rate"): 1, ("pay.py", "pay"): 1}
    assert found["callers"][0]["repo"].startswith("shop@")


async def test_impact_names_the_imports_that_a_move_left_behind(history, tmp_path):
    root = new_repo(tmp_path / "shop")
    web = {
        "web/a/index.ts": "export const a = 1\n",
        "web/b.ts": 'import {\n  a,\n} from "./a"\nimport "./a-b"\n',
        "lib/util.py": "ONE = 1\n",
        "lib/near.py": "from . import util\n",
        "app/util.py": "TWO = 2\n",
        "app/far.py": "from . import util\nfrom lib.util import ONE\n",
    }
    commit(root, "Start", PROJECT | web)
    git(root, "mv", "prices.py", "money.py")
    git(root, "rm", "-q", "web/a/index.ts", "lib/util.py")
    write_tree(root, {"rates.py": PROJECT["rates.py"].replace("import prices", "import money as prices")})
    async with history(root) as ask:
        found, text = await ask.json(impact=True), (await ask(impact=True)).text
    lines = {(one["path"], place["line"]) for one in found["callers"] for place in one["symbols"]}
    assert lines == {("cart.py", 1), ("web/b.ts", 2), ("web/b.ts", 3), ("lib/near.py", 1), ("app/far.py", 2)}
    assert found["complete"] and "callers in cart.py\n1: top level (possibly imports the moved prices.py)" in text


async def test_impact_of_a_commit_whose_definition_has_since_been_deleted(history, tmp_path):
    root = new_repo(tmp_path / "shop")
    commit(root, "Start", PROJECT)
    commit(root, "Double", {"prices.py": PRICES.replace("return 1", "return 2")})
    write_tree(root, {"prices.py": PRICES.partition("\n\n\n")[0]})
    async with history(root) as ask:
        assert reached(await ask.json(commit="HEAD", impact=True), "callers") == {("rates.py", "rate"): 1}


async def test_the_tests_that_are_sure_are_not_hidden_by_the_possible_ones(history, tmp_path):
    root = new_repo(tmp_path / "shop")
    possible = "".join(f"def test_{number}(any):\n    any.add(1)\n" for number in range(20))
    tests = f"from cart import Cart\n{possible}def test_last():\n    Cart().add(1)\n"
    commit(root, "Start", {"cart.py": CART, "bag.py": CART.replace("Cart", "Bag"), "test_cart.py": tests})
    write_tree(root, {"cart.py": CART.replace("append", "push")})
    async with history(root) as ask:
        text = (await ask(impact=True)).text
    assert "21 tests (20 possible)" in text and text.endswith("42: test_last (calls Cart.add)\nand 19 more possible")


class Far(Backend):
    remote, modes = True, frozenset({Mode.LITERAL})

    async def projects(self):
        return [Project("far")]

    async def log(self, request):
        commits = (Commit(f"r{n}", None, "Ann" if n in (3, 900) else "Bob", f"Change {n}") for n in range(1000))
        return Log(list(commits)[: request.limit])

    async def blame(self, repo, path):
        return []


async def test_what_a_remote_project_cannot_serve_makes_the_reply_partial(connect, shop):
    async with connect(shop, backends={"far": {}}, plugins=[BackendKind("far", lambda _: Far())]) as gateway:

        async def text(**arguments):
            reply = await gateway.call("history", **arguments)
            assert not reply.is_error, reply.text
            return reply.text

        both = await text(code="log(total)")
        assert "PARTIAL: far: cannot serve `code`" in both and "Write add" in both
        assert "PARTIAL: far: cannot serve `commit`" in await text(commit="r1", repo="far")
        assert "| complete" in await text(commit="HEAD")
        by_ann = await text(author="ann", repo="far")
        assert "PARTIAL" in by_ann and "Change 3" in by_ann and "Bob" not in by_ann


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"target": "calc.py", "blame": True, "code": "x"}, "blame gives"),
        ({"impact": True, "author": "x"}, "impact is of a whole change"),
        ({"impact": True, "repo": "shop@main"}, "give commit too"),
        ({"target": "calc.py#add", "code": "x"}, "a file or a folder"),
        ({"target": "calc.py:1-2", "commit": "HEAD"}, "Line numbers differ"),
        ({"commit": "HEAD~99"}, "not that long"),
        ({"code": "x" * 20_000}, "at most 10,000"),
        ({"code": "x", "cursor": "nonsense"}, "no cursor of this call"),
    ],
)
async def test_arguments_that_do_not_go_together_say_why(history, shop, arguments, said):
    async with history(shop) as ask:
        reply = await ask(**arguments)
    assert reply.is_error and said in reply.text
