"""Definitions that grammars trip on, and code inside files of another kind."""

import json

import pytest

from grepmux.api import split_lines
from tests.index.parsing.test_bad_input import spans
from tests.index.parsing.test_outlines import PARSER

QT = """class Window : public QWidget {
    Q_OBJECT
    Q_PROPERTY(int size READ size NOTIFY resized)
public:
    Q_INVOKABLE int size() const;
public slots:
    void refresh() { emit resized(1); }
signals:
    void resized(int size);
private Q_SLOTS:
    void tick();
};
"""
VUE = """<template>
  <!-- <script>function commented() {}</script> -->
  <CartLine :price="format(total)" @click="pay">é {{ cart.label }} plain</CartLine>
</template>
<script setup lang="ts" generic="T extends Array<string>">
interface Line { price: number }
function pay(): void {
  send()
}
</script>
<style>.total { color: red }</style>
"""


def notebook(*cells, language="python", indent=1):
    cells = [
        {"cell_type": kind, "metadata": {}, "outputs": [{"text": ["def shown(): 1"]}], "source": source}
        for kind, source in cells
    ]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}}, indent=indent)


def test_qt_keywords_do_not_end_a_class():
    parsed = PARSER.parse("window.h", QT)
    assert spans(parsed) == {
        "Window": (1, 12),
        "Window.size": (5, 5),
        "Window.refresh": (7, 7),
        "Window.resized": (9, 9),
        "Window.tick": (11, 11),
    }
    assert not parsed.defects
    assert ("resized", "call", 7, 27) in parsed.references


def test_a_header_with_only_a_struct_or_a_scoped_enum_is_cpp():
    qt = "struct Timer : QObject {\npublic slots:\n    void tick();\n};\n"
    assert spans(PARSER.parse("a.h", qt)) == {"Timer": (1, 4), "Timer.tick": (3, 3)}
    unreal = 'UENUM()\nenum class Mood : uint8 { Calm UMETA(DisplayName="Calm"), Wild };\n'
    assert list(spans(PARSER.parse("a.h", unreal))) == ["Mood", "Mood.Calm", "Mood.Wild"]


def test_objective_cpp_has_the_definitions_of_both_languages():
    text = (
        "#define MOST 3\n@class Pen;\nnamespace ui {\nclass Brush {\n  void dip() { [pen lift]; }\n};\n}\n"
        "@implementation View\n- (void)draw { for (auto &p : std::list<int>{1}) {} }\n@end\nvoid ui::Brush::dry() {}\n"
    )
    assert spans(PARSER.parse("View.mm", text)) == {
        "MOST": (1, 1),
        "ui": (3, 7),
        "ui.Brush": (4, 6),
        "ui.Brush.dip": (5, 5),
        "View": (8, 10),
        "View.draw": (9, 9),
        "ui.Brush.dry": (11, 11),
    }


def test_qts_words_stay_names_elsewhere():
    text = "struct bus { int slots; unsigned\nsignals : 4; };\nvoid emit(int n) {}\n"
    assert list(spans(PARSER.parse("bus.c", text))) == ["bus", "bus.slots", "bus.signals", "emit"]


@pytest.mark.parametrize(
    "text",
    [
        "sealed interface Outcome { companion object { fun empty() = 1 } }\nfun after() = '}'\n",
        "sealed interface Outcome {companion object {fun empty() = 1}}\nfun after() = '}'\n",
    ],
)
def test_kotlin_bodies_on_one_line(text):
    parsed = PARSER.parse("a.kt", text)
    assert spans(parsed) == {"Outcome": (1, 1), "Outcome.empty": (1, 1), "after": (2, 2)}
    assert parsed.definitions[1].column == text.index("empty") + 1
    assert not parsed.defects


def test_items_in_rust_macros():
    text = """lazy_static! {
    pub static ref POOL: Pool = Pool {
        size: 1,
    };
}
thread_local!(static DEPTH: u8 = 0);
bitflags! { struct Mode: u8 { const READ = 1; const WRITE = 2; } }
cfg_net! {
    /// Opens.
    impl<T> Socket<T> {
        cfg_unix! { pub fn open() { let local: &'static str = ""; } }
    }
    type Port = u16;
}
fn main() { println!("{}", x as *const u8); }
"""
    parsed = PARSER.parse("a.rs", text)
    assert spans(parsed) == {
        "POOL": (2, 4),
        "DEPTH": (6, 6),
        "Mode": (7, 7),
        "Mode.READ": (7, 7),
        "Mode.WRITE": (7, 7),
        "Socket.open": (11, 11),
        "Port": (13, 13),
        "main": (15, 15),
    }


def test_cuda_kernels_and_launches():
    text = "__global__ void __launch_bounds__(256) add(float *x) {}\nvoid run() { add<<<1, dim3(2)>>>(0); }\n"
    parsed = PARSER.parse("a.cu", text)
    assert spans(parsed) == {"add": (1, 1), "run": (2, 2)}
    assert ("add", "call", 2, 14) in parsed.references


def test_an_sql_column_may_be_named_like_a_clause():
    columns = "period int, fulltext tsvector, exclude bool, spatial varchar(9)"
    clauses = "FULLTEXT KEY words (a), SPATIAL (b), PERIOD FOR valid (a, b), EXCLUDE USING gist (c WITH &&)"
    parsed = PARSER.parse("a.sql", f"CREATE TABLE t ({columns}, {clauses});")
    assert [found.name for found in parsed.definitions] == ["t", "period", "fulltext", "exclude", "spatial"]


def test_a_translation_of_qt_is_not_typescript():
    assert PARSER.parse("de.ts", '<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS></TS>\n').language is None
    assert PARSER.parse("cast.ts", "<any>window;\n").language == "typescript"


def test_matlab_is_not_objective_c():
    assert PARSER.parse("a.m", "function y = twice(x)\n  y = 2 * x;\nend\n").language is None
    assert PARSER.parse("a.h", "@interface A\n@end\n").language == "objc"


@pytest.mark.parametrize(
    ("name", "text", "qualified", "package"),
    [
        ("a.cs", "namespace Acme.Billing;\n\nclass Invoice {}\n", "Acme.Billing.Invoice", ""),
        ("a.java", "package com.acme;\nclass Invoice {}\n", "Invoice", "com.acme"),
        ("a.kt", "package com.acme\nclass Invoice\n", "Invoice", "com.acme"),
        ("a.scala", "package com\npackage acme\nclass Invoice\n", "Invoice", "com.acme"),
        ("a.go", "package acme\ntype Invoice int\n", "Invoice", "acme"),
        (
            "a.php",
            "<?php\nnamespace A;\nclass B {}\nnamespace Acme\\Billing;\nclass Invoice {}\n",
            "Invoice",
            "Acme.Billing",
        ),
        ("a.proto", "package acme.v1;\nmessage Invoice {}\n", "Invoice", "acme.v1"),
    ],
)
def test_packages_and_namespaces(name, text, qualified, package):
    found = PARSER.parse(name, text).definitions[-1]
    assert (found.qualified, found.package) == (qualified, package)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_components_script_has_the_files_lines(line_end):
    text = VUE.replace("\n", line_end)
    parsed = PARSER.parse("Cart.vue", text)
    assert spans(parsed) == {"Line": (6, 6), "Line.price": (6, 6), "pay": (7, 9)}
    assert text.encode()[parsed.definitions[-1].start_byte :].startswith(b"function pay")
    assert [use.name for use in parsed.references] == ["CartLine", "format", "total", "pay", "cart", "label", "send"]
    assert (parsed.chunks[0].first_line, parsed.chunks[-1].last_line) == (1, 11)
    language, code, root = PARSER.tree("Cart.vue", text)
    assert (language, len(code), root.has_error) == ("typescript", len(text.encode()), False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.svelte",
            '<script context="module">\nfunction load() {}\n</script>\n<script>\nfunction pay() {}\n</script>\n',
        ),
        (
            "a.astro",
            "---\nfunction load() {}\n---\n<script is:inline src='a.js' /><script>\nfunction pay() {}\n</script>\n",
        ),
    ],
)
def test_every_script_of_a_component_is_read(name, text):
    data = '<script type="application/ld+json">{"class": 1}</script>'
    parsed = PARSER.parse(name, text + data)
    assert spans(parsed) == {"load": (2, 2), "pay": (5, 5)}
    assert not parsed.defects


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebooks_cells_have_the_files_positions(indent):
    text = notebook(
        ("markdown", ["def prose(): 1"]),
        ("code", ["%matplotlib inline\n", "if 1:\n", "    !pip install x\n", "rate = 1"]),
        ("code", ["%%bash\n", "def shell(): 1"]),
        ("code", ['def train(name="é"):\n', '    return "\\n" + fit(name)']),
        ("code", "class Model:\n    def run(self): pass"),
        indent=indent,
    )
    parsed, lines = PARSER.parse("a.ipynb", text), split_lines(text)
    assert [found.qualified for found in parsed.definitions] == ["rate", "train", "Model", "Model.run"]
    assert not parsed.defects
    for found in (*parsed.definitions, *parsed.references):
        assert lines[found.line - 1][found.column - 1 :].startswith(found.name)
    train = parsed.definitions[1]
    assert (train.signature, train.last_line - train.first_line) == ('def train(name="é")', 1 if indent else 0)
    assert [line for chunk in parsed.chunks for line in range(chunk[0], chunk[1] + 1)] == list(range(1, len(lines) + 1))


def test_a_notebook_in_a_language_that_is_not_parsed():
    assert PARSER.parse("a.ipynb", notebook(("code", ["f <- function() 1"]), language="R")).language is None
    assert PARSER.parse("a.ipynb", '{"cells": [{"source": ["def f(').definitions == []


def test_mysql_routines_and_escapes():
    text = (
        "CREATE TABLE `orders` (\n  `id` int COMMENT 'it\\'s',\n  KEY `by_id` (`id`)\n);\n"
        "DELIMITER $$\nCREATE DEFINER=`root`@`%` PROCEDURE pay()\nBEGIN\n  SELECT 1;\nEND$$\n"
        "CREATE FUNCTION two() RETURNS int RETURN 2$$\nDELIMITER ;\n"
    )
    assert spans(PARSER.parse("a.sql", text)) == {"orders": (1, 4), "orders.id": (2, 2), "pay": (6, 9), "two": (10, 10)}
