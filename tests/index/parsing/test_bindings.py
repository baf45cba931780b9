import pytest

from tests.index.parsing.test_outlines import PARSER

LOCALS = {
    "a.py": "top = 1\ndef f(a, b: T = other, *c):\n  global top\n  top = d, x.y = 1, 2\n  for e in z: [g for g in z]",
    "a.js": "let top; function f(a, {k: b = other}, ...c) { const [d] = z; for (const e of z) z.map(g => g) }",
    "a.ts": "let top; function f(a: T, b = other, c?: T) { const {d} = z; for (const e of z) z.map((g: T) => g) }",
    "a.go": "package p\nvar top int\nfunc (a T) f(b T, c ...T) { d := z; for e := range z { var g T } }",
    "a.rs": "fn f(a: T, (b, c): T) { let Some(d) = z; for e in z { z.map(|g: T| g); } }",
    "a.java": "class A { int top; void f(T a, T b, T... c) { T d = z; for (T e : z) z.map(g -> g); } }",
    "a.c": "int top; void f(T a, T *b, T (*c)(void)) { T d = other, e[size]; { int g; } }",
    "a.cpp": "int top; void f(T a, T& b, T c = other) { T d = z; for (auto e : z) [](T g) {}; }",
    "a.cs": "class A { int top; void F(T a, T b, T c = other) { var d = z; foreach (var e in z) Map(g => g); } }",
    "a.php": "<?php $top = 1; function f($a, T $b = OTHER, ...$c) { $d = $z; foreach ($z as $e => $g) {} }",
    "a.rb": "top = 1\ndef f(a, b = other, *c)\n  d, e = z\n  z.each { |g| g }\nend",
    "a.swift": "let top = 1\nfunc f(a: T, by b: T, _ c: T) { let d = z\n for e in z { z.map { g in g } } }",
    "a.kt": "val top = 1\nfun f(a: T, b: T = other, c: T) {\n  val d = z\n  for (e in z) z.map { g -> g }\n}\n",
    "a.sh": "top=1\nf() { local a b=1 c; declare d=$z; for e in z; do local g; done; }",
    "a.scala": "val top = 1\ndef f(a: T, b: T = other)(c: T) = { val d = z; for (e <- z) z.map(g => g) }",
    "a.lua": "local top\nfunction f(a, b) local c, d = z; for e, g in z do end end",
    "a.ex": "def f(a, %{k: b}, [c]) do\n  {d, e} = z\n  fn g -> g end\nend",
}


@pytest.mark.parametrize("name", LOCALS)
def test_parameters_and_local_variables(name):
    expected = "abcdeg"
    assert [found.name for found in PARSER.bindings(name, LOCALS[name])] == list(expected)


@pytest.mark.parametrize(
    ("name", "text", "imports"),
    [
        ("a.py", "import a.b, c as d", [("a.b", "a.b", ""), ("d", "c", "")]),
        ("a.py", "from ..m import a, b as c\nfrom n import *", [("a", "..m", "a"), ("c", "..m", "b"), ("*", "n", "*")]),
        ("a.ts", 'import a, {b as c, d} from "./m"', [("a", "./m", "default"), ("c", "./m", "b"), ("d", "./m", "d")]),
        ("a.js", 'import * as a from "m"; const {b} = require("n")', [("a", "m", ""), ("b", "n", "b")]),
        ("a.go", 'package p\nimport ("x.io/a/v2"; b "x.io/c")', [("a", "x.io/a/v2", ""), ("b", "x.io/c", "")]),
        ("a.rs", "use crate::m::{A, n::B as C};", [("A", "crate::m", "A"), ("C", "crate::m.n", "B")]),
        ("a.java", "import a.b.C;", [("C", "a.b", "C")]),
        ("a.kt", "import a.b.C as D\n", [("D", "a.b", "C")]),
        ("a.php", "<?php use A\\B as C;", [("C", "A", "B")]),
        ("a.lua", 'local a = require("m.n")', [("a", "m.n", "")]),
    ],
)
def test_imports(name, text, imports):
    assert [(found.name, found.module, found.original) for found in PARSER.bindings(name, text)] == imports


def test_a_scope_is_the_innermost_block():
    text = "function f(a) { { let a; } }"
    assert [text[found.scope.start : found.scope.stop] for found in PARSER.bindings("a.js", text)] == [
        text,
        "{ let a; }",
    ]
