"""How `auto` reads a query, and what we parse ourselves."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grepmux.api import BadInput
from grepmux.query.names import read_name
from grepmux.query.reading import read_query
from grepmux.query.shape import Shape
from grepmux.search.cursor import Cursor
from grepmux.tools.targets import Part, readings_of

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
LITERALS = ["--dry-run", "foo(", "a OR", "src/net", '"', "404", "x[0]", "a || b", "def send", "$user", "foo(a, b)"]
LITERALS += [
    "x = y + 1",
    "int *p;",
    "from os import path",
    "C:\\temp\\x",
    "std::vector<int>",
    "*args",
    "a | b",
    "if not settings.USE_TZ",
    "for item in items",
    "is not None",
    "x = compute(a)\n    return x",
    "# add the tax\ntotal = price * rate",
    "retry lang:python",
    '"connection reset"',
    "${HOME}",
]
REGEXES = [
    r"def \w+\(",
    "foo.*bar",
    "TODO|FIXME",
    "^import",
    "return 41$",
    r"\bsend\b",
    "[a-z]+_id",
    "timed out|refused",
]
SENTENCES = ["session management", "Where are credentials dropped on a redirect?", "TypeError: x is not a function"]
SENTENCES += ["用户登录失败时如何重试", "как обрабатывается ошибка входа", "order 8812 exceeds limit 50"]
SENTENCES += ["2026-01-02 10:11:12,345 ERROR [shop.orders] order 8812 failed", "at total (/srv/cart.js:12:5)"]
SENTENCES += ["Saving fails when the name is empty\n\nx = save(name)", "a long report " * 2000]
SENTENCES += ["how does the parseConfig() helper treat an empty file"]


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        (text, mode)
        for mode, texts in {"literal": LITERALS, "regex": REGEXES, "semantic": SENTENCES}.items()
        for text in texts
    ],
    ids=lambda value: value[:40],
)
def test_auto(text, mode):
    assert read_query(text).mode == mode


@pytest.mark.parametrize("text", ["colou?r", "get(User)?Name", "[Ff]oo"])
def test_a_literal_that_may_be_a_regex_is_tried_as_both(text):
    reading = read_query(text)
    assert (reading.literal.text, reading.exact[0].mode) == (text, "regex")
    assert reading.exact[0].find(text) == 0


@pytest.mark.parametrize(
    ("text", "sensitive"), [("send", False), ("Send", True), (r"\S+\W\p{Lu}", False), (r"\bSend", True)]
)
def test_smart_case_ignores_escapes(text, sensitive):
    assert read_query(text, "regex").exact[0].case_sensitive is sensitive


@pytest.mark.parametrize("name", ["A.b", "A::b", "A/b", "A#b", "A->b", "A.b()", " A:b "])
def test_every_spelling_of_a_member(name):
    query = read_name(name)
    assert (query.qualifier, query.text) == (("A",), "b")


@seeded
@given(st.text(st.sampled_from('ab _\\[](){}|^$.*+?-:,1\n\t"é'), max_size=20))
def test_any_text_is_among_the_readings_of_auto(text):
    if not text.strip():
        with pytest.raises(BadInput):
            read_query(text, "auto", "smart")
        return
    assert any(query.spans(text) for query in read_query(text).exact)


shapes = st.builds(Shape, st.booleans(), st.integers(0, 10_000), st.integers(0, 10**7), *[st.integers(0, 200)] * 3)


@seeded
@given(st.lists(shapes | st.just(Shape()), min_size=1, max_size=8))
def test_a_cursor_survives_its_text(earlier):
    cursor = Cursor("ab", "cdefg", tuple(earlier))
    assert Cursor.parse(str(cursor)) == cursor


@seeded
@given(st.from_regex(r"\d{0,6}\.[a-z2-7]{6,8}(~\d{0,6}j?(l\d{0,6})?){0,3}", fullmatch=True) | st.text(max_size=20))
def test_any_text_is_a_cursor_or_is_refused(text):
    try:
        cursor = Cursor.parse(text)
    except BadInput as error:
        assert "not a cursor" in str(error)
    else:
        assert Cursor.parse(str(cursor)) == cursor


@seeded
@given(st.text("ab/.:#-1 ", min_size=1, max_size=12), st.integers(1, 10**6), st.sampled_from(["A.b", "f", "A::b"]))
def test_a_target_can_name_any_file(file, line, symbol):
    assert (file, Part()) in readings_of(file)
    assert (file, Part(around=line)) in readings_of(f"{file}:{line}")
    assert (file, Part(line, line + 5)) in readings_of(f"{file}:{line}-{line + 5}")
    assert (file, Part(symbol=symbol)) in readings_of(f"{file}#{symbol}")
