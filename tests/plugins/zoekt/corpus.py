"""The files that the tests search, in the double and in a real Zoekt alike."""

import random

from tests.plugins.zoekt.shards import MAX_FILE_BYTES, Branches

SHOP, MIXED, WIDE, ODD, PLAIN, LARGE = (
    f"grepmux-test-{name}" for name in ("shop", "mixed", "wide", "odd", "plain", "large")
)

CART = """\
class Cart:
    def total(self):
        return sum(self.prices)


def checkout(cart):
    # Retry the payment with a growing delay.
    return cart.total() + subtotal
"""
_MAIN = {
    "src/cart.py": CART,
    "src/order.py": "class Order:\n    def total(self):\n        return 0\n",
    "src/a.py": "glob_word = 1\n",
    "src/x/b.py": "glob_word = 2\n",
    "tests/test_cart.py": "assert Cart().total() == 0\n",
    "docs/guide.md": "A payment guide.\n",
    "branch.txt": "seen on_main\n",
}
_WORDS = [
    *"foo Foo FOO bar_baz parseConfig retries 404 0x1F é É größe naïve 日本語 Привет привет 🙂 ٣".split(),
    *r"""( ) [ ] { } . * + ? | ^ $ \ \\ \n " ' - -- , : = => or and file: case:no repo:x -x f(x) a.b src/net""".split(),
]


def _mixed_files():
    """Seeded text that is rich in what query languages trip on."""
    chance = random.Random(6)

    def line():
        words = chance.choices(_WORDS, k=chance.choice((0, 1, 2, 4, 7)))
        return "".join(word + chance.choice(("", " ", " ", "\t", "\u00a0")) for word in words)

    files = {}
    for number in range(12):
        end = "\r\n" if number % 4 == 3 else "\n"
        start = "\ufeff" if number == 5 else ""
        files[f"d{number % 3}/f{number}.txt"] = (
            f"{start}foo{end}" + end.join(line() for _ in range(25)) + end * (number % 2)
        )
    return files


PROJECTS = {
    SHOP: Branches(
        {
            "main": _MAIN,
            "main-old": {**_MAIN, "branch.txt": "seen on_old\n", "old.txt": "only old\n"},
            "v2": {**_MAIN, "branch.txt": "\nseen on_v2\n"},
        }
    ),
    MIXED: _mixed_files(),
    WIDE: {
        **{f"p{n % 7}/{'m' * (1 + n % 9)}{n}.py": "use(wide_word)\nother\n" * 10 for n in range(260)},
        "zz/defines.py": "def wide_word():\n    pass\n",
        "huge.txt": "".join(f"huge_word {n}\n" for n in range(3000)),
        "dense.txt": ("xyz " * 700 + "\n") * 30,
    },
    ODD: {
        "with space.txt": "odd_name\n",
        "co:lon.txt": "odd_name\n",
        "new\nline.txt": "odd_name\n",
        "-dash.txt": "odd_name\n",
        'quo"te (1)+[x].txt': "odd_name\n",
        "caf\udce9.txt": "odd_name\n",
        "latin.py": b"# caf\xe9\ndef latin_fn():\n    pass\n",
        "korean.py": "# 안녕하세요 세계 korean_fn\n".encode("cp949"),
        "crlf.py": "def f():\r\n    return 41\r\n",
        "big.js": "var a=1;" * 60_000 + "needle_min" + ";b=2" * 60_000,
        "logo.png": b"\x89PNG\0odd_name",
        "empty.txt": "",
    },
    PLAIN: {"lib.py": "def plain_fn():\n    return plain_fn\n"},
    LARGE: {"table.py": "large_word = 1\n" * (MAX_FILE_BYTES // 15 + 1), "small.py": "large_word = 2\n"},
}
WITHOUT_SYMBOLS = (PLAIN,)
