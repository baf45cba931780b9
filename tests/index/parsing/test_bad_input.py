import random

import pytest

from grepmux.api import decode, split_lines
from grepmux.index.parsing import budget
from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser
from tests.index.parsing.test_outlines import LANGUAGES, PARSER, read_sample

# Ending, comment mark, and a function `alpha` whose body calls `beta`.
FUNCTIONS = {
    "python": (".py", "#", "def {name}():\n    beta(1)"),
    "javascript": (".js", "//", "function {name}() {{\n  beta(1);\n}}"),
    "typescript": (".ts", "//", "function {name}(): void {{\n  beta(1);\n}}"),
    "tsx": (".tsx", "//", "function {name}() {{\n  beta(1);\n}}"),
    "go": (".go", "//", "func {name}() {{\n\tbeta(1)\n}}"),
    "rust": (".rs", "//", "fn {name}() {{\n    beta(1);\n}}"),
    "java": (".java", "//", "void {name}() {{\n  beta(1);\n}}"),
    "c": (".c", "//", "void {name}(void) {{\n  beta(1);\n}}"),
    "cpp": (".cpp", "//", "void {name}() {{\n  beta(1);\n}}"),
    "csharp": (".cs", "//", "void {name}() {{\n  beta(1);\n}}"),
    "php": (".php", "<?php //", "function {name}() {{\n  beta(1);\n}}"),
    "ruby": (".rb", "#", "def {name}\n  beta(1)\nend"),
    "swift": (".swift", "//", "func {name}() {{\n  beta(1)\n}}"),
    "kotlin": (".kt", "//", "fun {name}() {{\n  beta(1)\n}}"),
    "bash": (".sh", "#", "{name}() {{\n  beta $(id)\n}}"),
    "scala": (".scala", "//", "def {name}() = {{\n  beta(1)\n}}"),
    "lua": (".lua", "--", "function {name}()\n  beta(1)\nend"),
    "elixir": (".ex", "#", "def {name}() do\n  beta(1)\nend"),
    "objc": (".m", "//", "void {name}(void) {{\n  beta(1);\n}}"),
    "zig": (".zig", "//", "fn {name}() void {{\n    beta(1);\n}}"),
    "dart": (".dart", "//", "void {name}() {{\n  beta(1);\n}}"),
}


def spans(parsed):
    return {found.qualified: (found.first_line, found.last_line) for found in parsed.definitions}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("language", FUNCTIONS)
def test_offsets_after_multi_byte_text(language, line_end):
    ending, comment, function = FUNCTIONS[language]
    body = function.format(name="alpha").replace("\n", line_end)
    text = f"{comment} ééé 🙂{line_end}{body}{line_end}"
    parsed = PARSER.parse(f"a{ending}", text)
    (found,) = parsed.definitions
    assert (found.name, found.line, found.column) == ("alpha", 2, body.index("alpha") + 1)
    assert text.encode()[found.start_byte : found.end_byte].decode() == body
    (call,) = [use for use in parsed.references if use.name == "beta"]
    assert (call.kind, call.line, call.column) == ("call", 3, split_lines(text)[2].index("beta") + 1)
    assert not parsed.defects


@pytest.mark.parametrize("language", FUNCTIONS)
def test_a_nul_in_a_comment_and_old_mac_line_ends_hide_no_definition(language):
    ending, comment, function = FUNCTIONS[language]
    text = f"{comment} one\0two\n{function.format(name='alpha')}\n"
    assert [(found.name, found.line) for found in PARSER.parse(f"a{ending}", text).definitions] == [("alpha", 2)]
    (found,) = PARSER.parse(f"a{ending}", text.replace("\n", "\r")).definitions
    assert (found.name, found.line, found.column) == ("alpha", 1, text.index("alpha") + 1)


@pytest.mark.parametrize("language", sorted(FUNCTIONS.keys() - {"lua", "php", "ruby", "bash"}))
def test_no_break_spaces_hide_no_definition(language):
    """The languages left out take one for a letter."""
    ending, comment, function = FUNCTIONS[language]
    body = function.format(name="alpha").replace(" ", "\xa0", 1)
    (found,) = PARSER.parse(f"a{ending}", f"{comment}\n{body}\n").definitions
    assert (found.name, found.column) == ("alpha", body.encode().index(b"alpha") + 1)


def test_a_no_break_space_is_still_reported_as_an_error():
    assert PARSER.parse("a.py", "def\xa0alpha():\n    pass\n").defects


def test_kotlin_names_in_han_and_hangul():
    parsed = PARSER.parse("a.kt", "class 회원 {\n  fun 가입_성공() = 测试('字')\n}\nfun 회원.名字() {}\n")
    assert spans(parsed) == {"회원": (1, 3), "회원.가입_성공": (2, 2), "회원.名字": (4, 4)}
    assert "测试" in [use.name for use in parsed.references] and not parsed.defects


def test_a_stray_character_does_not_end_a_kotlin_file():
    assert spans(PARSER.parse("a.kt", "val limit = 1 # one\n\nclass Cart {\n  fun pay() {}\n}\n")).keys() == {
        "limit",
        "Cart",
        "Cart.pay",
    }


def test_columns_count_bytes():
    parsed = PARSER.parse("a.js", "/* 🙂 */ function größe(){ é() }")
    assert [(found.name, found.column) for found in parsed.definitions] == [("größe", 21)]
    assert [(use.name, use.column) for use in parsed.references] == [("é", 32)]


@pytest.mark.parametrize("codec", ["latin-1", "cp949", "utf-16", "utf-8-sig"])
def test_encodings(codec):
    word = "한국어 주석입니다" if codec == "cp949" else "café"
    body = f'def latin_fn():\n    return "{word}"'
    text = decode(f"# {word}\n{body}\n".encode(codec))
    (found,) = PARSER.parse("a.py", text).definitions
    assert (found.name, found.line, found.doc) == ("latin_fn", 2, word)
    assert text.encode()[found.start_byte : found.end_byte].decode() == body


def test_only_a_line_feed_ends_a_line():
    text = "# a\x0c b\u2028 c\x85\n\x0c\ndef alpha(): pass\n"
    assert spans(PARSER.parse("a.py", text)) == {"alpha": (3, 3)}


@pytest.mark.parametrize("damage", ["beta(1, [", "beta(1)) }", "beta(1 @@ = ="])
@pytest.mark.parametrize("language", [language for language in FUNCTIONS if language != "dart"])
def test_a_syntax_error_leaves_the_definitions_around_it(language, damage):
    ending, comment, function = FUNCTIONS[language]
    before, broken, after = (function.format(name=name) for name in ("before", "broken", "later"))
    broken = broken.replace("beta(1)", damage).replace("beta $(id)", f"if {damage}")
    parsed = PARSER.parse(f"a{ending}", f"{comment}\n\n{before}\n\n{broken}\n\n{after}\n")
    size = before.count("\n") + 1
    firsts = {"before": 3, "broken": 4 + size, "later": 5 + 2 * size}
    assert spans(parsed) == {name: (first, first + size - 1) for name, first in firsts.items()}
    assert parsed.defects


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "class A:\n    def broken(self, (:\n        x = [\n\n    def after(self):\n        pass\n"),
        ("a.js", "class A {\n  broken() {\n    if (x) {\n  }\n  after() {\n  }\n}\n"),
        ("a.java", "class A {\n  void broken() {\n    f(new B() {\n  }\n  void after() {\n  }\n}\n"),
        ("a.rs", "impl A {\n    fn broken() {\n        f(|| {\n    }\n    fn after() {\n    }\n}\n"),
        ("a.rb", "class A\n  def broken\n    if x\n  end\n  def after\n  end\nend\n"),
    ],
)
def test_a_broken_method_leaves_its_neighbour_in_the_class(name, text):
    found = spans(PARSER.parse(name, text))
    assert found["A.after"] == (5, 6)
    assert found["A.broken"][0] == 2
    assert found["A.broken"][1] < 5


def test_code_in_a_string_is_not_recovered():
    text = 'EXAMPLE = """\ndef quoted():\n    pass\n"""\n\ndef broken(:\n    pass\n'
    assert set(spans(PARSER.parse("a.py", text))) == {"EXAMPLE", "broken"}


def test_valid_code_that_the_grammar_rejects_keeps_its_class():
    text = (
        'class A:\n    def quoting(self):\n        code = """\\\nf(\n    1\n)\n"""\n\n'
        "    def dedenting(self):\n        def f():\n            (bar.\n        baz)\n"
        "            (bar.\n        baz(\n        ))\n            g()\n        h()\n\n"
        "    def last(self):\n        pass\n\nclass B:\n    pass\n"
    )
    parsed = PARSER.parse("a.py", text)
    found = spans(parsed)
    assert parsed.defects
    assert [found[name] for name in ("A", "A.quoting", "A.last", "B")] == [(1, 20), (2, 7), (19, 20), (22, 23)]


def test_defects_are_placed():
    assert PARSER.parse("a.c", "int a = 1\nint b;\n").defects == [("missing", 1, 10, 9, 9, ";")]
    (defect,) = PARSER.parse("a.py", "é = 1\nx = = " + "y" * 100 + "\n").defects
    assert (defect.kind, defect.line, defect.text) == ("error", 2, "=")


@pytest.mark.parametrize("language", LANGUAGES)
def test_mangled_text_gives_a_consistent_parse(language):
    name, sample, _ = read_sample(language)
    chance = random.Random(language)
    for _ in range(25):
        text = sample
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text) + 1)
            extra = chance.choice(["", "", "(", "}", '"', "/*", "\n", "\r", "é", "\0", "\ud800", "#if", "\\"])
            text = text[:at] + extra + text[at + chance.choice([0, 1, 5, 80]) :]
        parsed, data = PARSER.parse(name, text), text.encode("utf-8", "replace")
        PARSER.bindings(name, text)
        assert PARSER.problems == []
        lines = data.split(b"\n")
        for found in parsed.definitions:
            assert found.first_line <= found.line <= found.last_line <= len(lines), text
            assert found.qualified.endswith(found.name)
            assert lines[found.line - 1][found.column - 1 :].startswith(found.name.split()[0].encode()), text
            assert "\n" not in found.signature
        covered = [line for chunk in parsed.chunks for line in range(chunk.first_line, chunk.last_line + 1)]
        assert covered == list(range(1, len(split_lines(text)) + 1))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.js", "function f(){" * 2000 + "}" * 2000),
        ("a.js", "x = " + "[" * 5000 + "]" * 5000 + ";function f(){}"),
        ("a.py", "x = " + " + ".join(["a.b"] * 3000) + "\ndef f(): pass"),
        ("a.c", "void f(void) {}\nint x = " + "MAX(" * 2000),
        ("a.js", "".join(f"function f(a){{return g{number}(a)}}" for number in range(3000))),
    ],
    ids=["nested", "deep", "long chain", "open macros", "minified"],
)
def test_extreme_shapes(name, text):
    parsed = PARSER.parse(name, text)
    assert "f" in spans(parsed)
    assert max(len(found.signature) + len(found.qualified) for found in parsed.definitions) < 400
    assert PARSER.problems == []


def test_a_large_file_parses_like_a_small_one():
    name, sample, _ = read_sample("c")
    padding = "// padding\n" * 10_000
    assert PARSER.parse(name, sample + padding).definitions == PARSER.parse(name, sample).definitions
    assert [found.name for found in PARSER.bindings("a.py", "def f(a): pass\n" + "pass\n" * 20_000)] == ["a"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.js", "(" * 60_000), ("a.py", "def f():\n pass\n" + " # c\n" * 200_000)],
    ids=["query", "parse"],
)
def test_a_text_that_takes_quadratic_time_is_given_up(name, text, monkeypatch):
    monkeypatch.setattr(budget, "_SECONDS", 0.2)
    monkeypatch.setattr(budget, "_SECONDS_A_MEGABYTE", 0)
    parser = Parser(BUILT_IN)
    parsed = parser.parse(name, text)
    assert parsed.language is None
    assert parsed.chunks
    assert parser.problems == [f"{name} is read as plain text: parsing took over 0 s."]
