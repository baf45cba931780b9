import pytest

from tests.index.parsing.test_outlines import PARSER

CASES = {
    "a.py": (
        "import os.path\nfrom m import Tool as T\n@cached\nclass A(Base):\n  def f(self, x: Item): self.go(x.size)",
        "path:import Tool:import cached:call Base:reference Item:reference go:call size:attribute",
    ),
    "a.js": (
        'import d, {a as b} from "m"; let fs = require("f"); class A extends Base {} new K(x.size).go(<Row/>, <p/>)',
        "d:import a:import fs:import require:call Base:reference K:call size:attribute go:call Row:call",
    ),
    "a.ts": (
        "class A extends Base implements I { f(x: Item) { run<T>(x) } }",
        "Base:reference I:reference Item:reference run:call T:reference",
    ),
    "a.go": (
        'package p\nimport "net/http"\nfunc f(x Item) { http.Get(x.url) }',
        "net/http:import Item:reference Get:call url:attribute",
    ),
    "a.rs": (
        "use a::{B, c::D}; fn f(x: Item) { x.go::<T>(x.size); assert!(ok(x)); }",
        "B:import c:reference D:import Item:reference go:call T:reference size:attribute assert:call ok:call",
    ),
    "a.java": (
        "import a.B; class A extends Base { void f() { go(new K<>(), x.size, A::run); } }",
        "B:import Base:reference go:call K:call size:attribute run:call",
    ),
    "a.c": ("void f(item_t *x) { go(x->size); x->run(); }", "item_t:reference go:call size:attribute run:call"),
    "a.cpp": (
        "struct A : Base { void f() { ns::go(make<T>(), new K); } };",
        "Base:reference ns:reference go:call make:call T:reference K:call",
    ),
    "a.cs": (
        "using A.B; class C : Base { void F(Item x) { x?.Go(new K(), x.Size); } }",
        "B:import Base:reference Item:reference Go:call K:call Size:attribute",
    ),
    "a.php": (
        "<?php use A\\B; class C extends Base { function f() { $x->go(new K, S::make(), $x->size); } }",
        "B:import Base:reference go:call K:call S:reference make:call size:attribute",
    ),
    "a.rb": (
        'require "json"\nclass A < Base\n  def f\n    setup\n    x.go(1)\n  end\nend',
        "require:call json:import Base:reference setup:call go:call",
    ),
    "a.swift": (
        "import UI\nclass A: Base { func f() { x.go(x.size) } }",
        "UI:import Base:reference go:call size:attribute",
    ),
    "a.kt": (
        "import a.B\nfun f(x: Item) = x.go(K(), x.size)\n",
        "B:import Item:reference go:call K:call size:attribute",
    ),
    "a.sh": ('source lib.sh\ngo "$SIZE"', "source:call lib.sh:import go:call SIZE:reference"),
    "a.scala": ("import a.B\nclass A extends Base { x.go(x.size) }", "B:import Base:reference go:call size:attribute"),
    "a.lua": ('require("m")\nx:go(x.size)', "require:call m:import go:call size:attribute"),
    "a.ex": ("def f(x), do: x |> Shop.go() |> run", "Shop:reference go:call run:call"),
}


@pytest.mark.parametrize("name", CASES)
def test_references(name):
    text, expected = CASES[name]
    assert [f"{use.name}:{use.kind}" for use in PARSER.parse(name, text).references] == expected.split()


def test_comments_and_strings_hold_none():
    assert PARSER.parse("a.py", '# go()\n"go()"').references == []


def test_a_field_s_line_belongs_to_the_constructor_that_sets_it():
    parsed = PARSER.parse("a.py", "class A:\n    size = f()\n    def __init__(self):\n        self.pool = f()\n")
    assert [parsed.enclosing(line).qualified for line in (1, 2, 4)] == ["A", "A.size", "A.__init__"]
