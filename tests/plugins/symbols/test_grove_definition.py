import pytest

from tests.support.trees import write_tree

FILES = {
    "src/shop/__init__.py": "from .core import send\n",
    "src/shop/core.py": "def send(): pass\nclass Cart:\n    def add(self): pass\n",
    "src/shop/cycle.py": "from .cycle import *\nfrom .cycle import loop\nloop(spin)\n",
    "src/shop/other.py": "def send(): pass\ndef add(): pass\ndef size(): pass\ndef own(): pass\nclass Cart: pass\n",
    "src/shop/main.py": """\
from shop import send
from .core import Cart as Basket
from . import other
import shop.core as core
from requests import Session

def own(size):
    total = 1
    total = total + size
    return lambda size: size

def outside():
    own(size), send(), Basket.add(), other.send(), core.send(), Session(), unknown.add()

class Till:
    def add(self): pass
    def pay(self, send):
        self.add(), add(), send, unknown.send
""",
    "web/util.ts": "export function load() {}\nexport default class Store {}\n",
    "web/other.ts": "export function load() {}\nexport function save() {}\nexport class Store {}\n",
    "web/deep/index.ts": 'export * from "../other";\n',
    "web/app.ts": """\
import Keeper, { load as get } from "./util.js";
import * as util from "./util";
import { save } from "./deep";
function run() {
  const next = () => 1;
  { const get = 1; /* é */ get; }
  get(); util.load(); save(); next(); new Keeper();
}
""",
    "go/a/a.go": "package a\nfunc Open() {}\n",
    "go/b/b.go": "package b\nfunc Open() {}\n",
    "go/main.go": 'package main\nimport "example.com/shop/go/b"\nfunc main() { b.Open() }\n',
    "java/a/Box.java": "package a;\npublic class Box {}\n",
    "java/b/Box.java": "package b;\npublic class Box {}\n",
    "java/Main.java": "import b.Box;\nclass Main {\n  int n;\n  Box f() { return g(n); }\n}\n",
    "rs/net.rs": "pub fn dial() {}\n",
    "rs/old.rs": "pub fn dial() {}\n",
    "rs/main.rs": "use crate::old::dial;\nfn main() { dial(); }\n",
    "a.php": "<?php\nfunction f($name) { return 'x' . $name; }\n",
}
MAIN, APP = "src/shop/main.py", "web/app.ts"
CORE, OTHER = "src/shop/core.py", "src/shop/other.py"

# A file, a line and the text that starts at the position; then each answer's kind, file and line.
POSITIONS = [
    (MAIN, 9, "size", [("local", MAIN, 7)]),
    (MAIN, 10, "size\n", [("local", MAIN, 10)]),
    (MAIN, 18, "send, ", [("local", MAIN, 17)]),
    (MAIN, 13, "own", [("function", MAIN, 7)]),
    (MAIN, 7, "own", [("function", MAIN, 7)]),
    (MAIN, 13, "size", [("function", OTHER, 3)]),
    (MAIN, 13, "send(), B", [("function", CORE, 1)]),
    (MAIN, 13, "Basket", [("class", CORE, 2)]),
    (MAIN, 2, "Cart", [("class", CORE, 2)]),
    (MAIN, 13, "add(), o", [("function", CORE, 3)]),
    (MAIN, 13, "send(), c", [("function", OTHER, 1)]),
    (MAIN, 13, "send(), S", [("function", CORE, 1)]),
    (MAIN, 13, "Session", [("import", MAIN, 5)]),
    (MAIN, 13, "unknown", []),
    (MAIN, 18, "add(), a", [("function", MAIN, 16)]),
    (MAIN, 18, "send\n", [("function", CORE, 1), ("function", OTHER, 1)]),
    ("src/shop/cycle.py", 3, "loop", [("import", "src/shop/cycle.py", 2)]),
    ("src/shop/cycle.py", 3, "spin", []),
    (APP, 6, "get;", [("local", APP, 6)]),
    (APP, 7, "get", [("function", "web/util.ts", 1)]),
    (APP, 7, "load", [("function", "web/util.ts", 1)]),
    (APP, 7, "save", [("function", "web/other.ts", 2)]),
    (APP, 7, "next", [("function", APP, 5)]),
    (APP, 7, "Keeper", [("class", "web/util.ts", 2)]),
    ("go/main.go", 3, "Open", [("function", "go/b/b.go", 2)]),
    ("java/Main.java", 4, "Box", [("class", "java/b/Box.java", 2)]),
    ("java/Main.java", 4, "n);", [("property", "java/Main.java", 3)]),
    ("rs/main.rs", 2, "dial", [("function", "rs/old.rs", 1)]),
    ("a.php", 2, "$name;", [("local", "a.php", 2)]),
]


@pytest.fixture
async def gateway(tmp_path, connect):
    async with connect(write_tree(tmp_path / "shop", FILES), backends={"symbols": {}}) as gateway:
        yield gateway


def places(result):
    return [(found["kind"], found["file"], found["line"]) for found in result["definitions"]]


async def test_at_a_position(gateway):
    for file, line, text, expected in POSITIONS:
        column = FILES[file].splitlines(keepends=True)[line - 1].encode().index(text.encode()) + 1
        result = (await gateway.call("symbols_definition", at=f"{file}:{line}:{column}", name="ignored")).json()
        assert places(result) == expected, (file, line, text)
        assert text.lstrip("$").startswith(result["resolved"])


async def test_by_name(gateway):
    async def by_name(name, **arguments):
        result = (await gateway.call("symbols_definition", name=name, **arguments)).json()
        assert result["resolved"] == name
        return places(result)

    assert await by_name("send") == [("function", CORE, 1), ("function", OTHER, 1)]
    assert await by_name("Send") == []
    assert await by_name("Cart::add") == [("function", CORE, 3)]
    assert await by_name("Box", dir="java/a") == [("class", "java/a/Box.java", 2)]
