"""Pasted traces and log lines lead to the code behind them."""

import re
import subprocess
import sys

import pytest

from tests.support.programs import require
from tests.support.trees import write_tree

PYTHON = {
    "shop/cart.py": "import json\n\n\nclass Cart:\n    def total(self):\n        return json.loads('x')\n",
    "main.py": "from shop.cart import Cart\n\n\ndef checkout():\n    Cart().total()\n\n\ncheckout()\n",
    "decoder.py": "def other(): pass\n",
}
NODE = {
    "lib/cart.js": "class Cart {\n  total() {\n    return JSON.parse('x');\n  }\n}\nmodule.exports = Cart;\n",
    "main.js": "const Cart = require('./lib/cart');\nfunction checkout() {\n  new Cart().total();\n}\ncheckout();\n",
}
GO = {
    "go.mod": "module example.com/shop\n\ngo 1.21\n",
    "cart/cart.go": "package cart\n\ntype Cart struct{ items []int }\n\n"
    "func (c *Cart) Total() int {\n\treturn c.items[3]\n}\n",
    "main.go": 'package main\n\nimport "example.com/shop/cart"\n\nfunc main() {\n\t(&cart.Cart{}).Total()\n}\n',
}
JAVA = {
    "src/shop/Cart.java": 'package shop;\n\nclass Cart {\n  int total() {\n    return Integer.parseInt("x");\n  }\n}\n',
    "src/shop/Main.java": "package shop;\n\nclass Main {\n  public static void main(String[] a) {\n"
    "    new Cart().total();\n  }\n}\n",
    "src/other/Cart.java": "package other;\n\nclass Cart {\n  int total() {\n    return 1;\n  }\n}\n",
}
RUST = {
    "src/cart.rs": "pub struct Cart;\n\nimpl Cart {\n    pub fn total(&self) -> u32 {\n"
    '        "x".parse().unwrap()\n    }\n}\n',
    "src/main.rs": "mod cart;\n\nfn main() {\n    cart::Cart.total();\n}\n",
}


def frames_of(page):
    spans = [(hit["path"], span) for hit in page["hits"] for span in hit["spans"] if "via" in span]
    return [(path, span["start"], span["symbol"]) for path, span in spans]


@pytest.mark.parametrize(
    ("files", "program", "command", "innermost"),
    [
        (PYTHON, sys.executable, f"{sys.executable} -B main.py", ("shop/cart.py", 6, "Cart.total")),
        (NODE, "node", "node main.js", ("lib/cart.js", 3, "Cart.total")),
        (GO, "go", "go run .", ("cart/cart.go", 6, "Cart.Total")),
        (JAVA, "javac", "javac src/shop/*.java && java -cp src shop.Main", ("src/shop/Cart.java", 5, "Cart.total")),
        (RUST, "rustc", "rustc -g src/main.rs && RUST_BACKTRACE=1 ./main", ("src/cart.rs", 5, "Cart.total")),
    ],
    ids=["python", "node", "go", "java", "rust"],
)
async def test_a_real_trace_from_another_folder(connect, tmp_path, files, program, command, innermost):
    require(program)
    elsewhere = write_tree(tmp_path / "srv/app v1", files)
    trace = subprocess.run(command, shell=True, cwd=elsewhere, capture_output=True, text=True, check=False).stderr
    path, line, symbol = innermost
    root = write_tree(tmp_path / "shop", files)
    async with connect(root, config={"deadline": 60}) as gateway:
        page = (await gateway.call("search", query=trace, format="json")).json()
        assert (page["mode"], frames_of(page)[0]) == ("semantic", innermost)
        assert re.search("main", frames_of(page)[1][0], re.IGNORECASE)
        frame = next(
            text for text in trace.split("\n") if re.search(rf"{path.rpartition('/')[2]}\W+(line )?{line}", text)
        )
        assert f"<{symbol}>" in (await gateway.call("read", target=frame)).text.partition("\n")[0]
        (root / path).write_text(files[path].replace("\n", "\n" * 9, 1))
        moved = frames_of((await gateway.call("search", query=trace, format="json")).json())[0]
    assert (moved[0], moved[2]) == (path, symbol) and moved[1] > 8


@pytest.mark.parametrize(
    ("trace", "frame"),
    [
        (
            "System.Exception: boom\n   at Shop.Cart.<Total>b__0_0(Int32 x) in C:\\build agent\\Shop\\Cart.cs:line 70",
            ("Shop/Cart.cs", 2, "Cart.Total"),
        ),
        (
            "/app/lib/cart.rb:3:in `total': boom (RuntimeError)\n\tfrom bin/x.rb:1:in `<main>'",
            ("lib/cart.rb", 3, "Cart.total"),
        ),
        ("#0  0x0000555555555139 in total (p=0x0) at ../c/cart.c:2\n#1  main () at main.c:9", ("c/cart.c", 2, "total")),
        ("c/cart.c:2:10: error: invalid type argument of unary '*'", ("c/cart.c", 2, "total")),
        (
            "tests/test_a.py:9: in test_total\n    x()\nshop/cart.py:6: in total\nE   ValueError",
            ("shop/cart.py", 6, "Cart.total"),
        ),
    ],
    ids=[".NET", "ruby", "gdb", "compiler", "pytest"],
)
async def test_other_traces(connect, tmp_path, trace, frame):
    files = {
        "Shop/Cart.cs": "class Cart {\n  int Total() {\n    return 1;\n  }\n}\n",
        "lib/cart.rb": "class Cart\n  def total\n    raise 'boom'\n  end\nend\n",
        "c/cart.c": "int total(int *p) {\n  return *p;\n}\n",
    }
    async with connect(write_tree(tmp_path / "shop", PYTHON | files)) as gateway:
        assert frames_of((await gateway.call("search", query=trace, format="json")).json()) == [frame]


async def test_a_frame_in_an_installed_package_points_to_it(connect, tmp_path):
    package = {
        ".venv/lib/python3.11/site-packages/pay/cart.py": "def bill():\n    raise OSError\n",
        ".gitignore": ".venv\n",
    }
    frame = '  File "/opt/env/lib/python3.12/site-packages/pay/cart.py", line 2, in bill'
    async with connect(write_tree(tmp_path / "shop", PYTHON | package)) as gateway:
        text = (
            await gateway.call("search", query=f'  File "/srv/main.py", line 5, in checkout\n{frame}\nOSError')
        ).text
        assert "in dependencies: dep:pay:cart.py:2" in text and "\n\nmain.py\n5: " in text
        assert "raise OSError" in (await gateway.call("read", target=frame)).text


@pytest.mark.parametrize(
    "code",
    [
        'f"order {id} exceeds limit {n}"',
        'log("order %s exceeds limit %d", id, n)',
        '"order {} exceeds limit {}".format(id, n)',
        '"order " + id + " exceeds limit " + n',
        '(f"order {id} "\n     f"exceeds limit {n}")',
        'text = """\\\norder {id} exceeds limit {n}\n"""',
    ],
)
async def test_a_message_with_its_values_finds_the_line_that_formats_it(connect, tmp_path, code):
    files = {
        "orders/limit.py": 'def limit():\n    """An order exceeds the limit."""\n',
        "z.py": f"def check():\n    {code}\n",
    }
    async with connect(write_tree(tmp_path / "shop", files)) as gateway:
        for query in ("order 8812 exceeds limit 50", "2026-01-02 10:11:12 WARNING [shop] order ab exceeds limit 50"):
            first = (await gateway.call("search", query=query, format="json")).json()["hits"][0]
            assert (first["path"], first["spans"][0]["symbol"], first["spans"][0]["via"]) == (
                "z.py",
                "check",
                "formats it",
            )


async def test_a_long_report_is_shortened_and_keeps_its_trace(connect, tmp_path):
    report = (
        "Checkout fails\n" + "We tried many things today.\n" * 3000 + '  File "/srv/shop/cart.py", line 6, in total'
    )
    async with connect(write_tree(tmp_path / "shop", PYTHON)) as gateway:
        page = (await gateway.call("search", query=report, format="json")).json()
        refused = await gateway.call("search", query=report * 4)
    assert frames_of(page) == [("shop/cart.py", 6, "Cart.total")]
    assert "the limit is 250,000" in refused.text
