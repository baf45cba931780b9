"""Whatever the query, OpenGrok is asked something that it can parse and that rules out no matching file."""

import random
from urllib.parse import quote

import pytest

from grepmux.api import BadInput, Mode, PathFilter, Query, SearchRequest
from grepmux_opengrok.pathquery import path_query
from grepmux_opengrok.superset import full_query, name_query, without_leading_wildcards
from tests.plugins.opengrok import lucene

TEXT_PIECES = [
    *("a", "b", "ab", "Foo", "_", "OR", "AND", "0", "1", "42", "1.5", "0x", ".", ".", " ", " ", "\t"),
    *"()[]{}\"'\\/:*?-+=!~^$|#,;<>@`",
    *("::", "é", "É", "ß", "Σ", "ς", "İ", "東", "🙂", "\u0301", "٣"),
]
REGEX_PIECES = [
    *("a", "b", "ab", "Foo", "_", "0", "1", " ", "é", "Σ", ":", "-", "=", '"', "/", r"\.", r"\(", r"\\", r"\x61"),
    *(".", r"\w", r"\W", r"\d", r"\s", r"\S", r"\b", r"\B", "^", "$", r"\p{L}", r"\x{62}", r"\t"),
    *("[ab]", "[^a]", "[a-c]", "[.(]", r"[\s_]", "[]a]", "[[:alpha:]]", "[-+=:,;]", r"[\b]", "[a-]"),
    *("?", "?", "*", "+", "+?", "{2}", "{0,2}", "{1,}", "{,2}", "|", "|"),
    *("(", ")", "(?:", "(?i)", "(?i:", "(?P<n>", "(?=a)", "(?<!b)", "(?x)", "(a|b)", "(ab|)", "(a b)", r"\1"),
]


def pieces(rng, choices, most):
    return "".join(rng.choices(choices, k=rng.randint(1, most)))


def is_candidate(field, text, document):
    queries = [lucene.parse(field, text)]
    if field == "full":
        queries.append(lucene.parse(field, without_leading_wildcards(text), leading_wildcards=False))
    return all(query and query.matches({field: lucene.tokens(field, document)}) for query in queries)


@pytest.fixture(params=["punctuation indexed", "as before 2022"])
def either_index(request, monkeypatch):
    if request.param == "as before 2022":
        monkeypatch.setattr(lucene, "FULL_TOKEN", lucene.LINE_TOKEN)


@pytest.mark.parametrize(
    ("mode", "text", "expected"),
    [
        (Mode.LITERAL, "parseConfig", "*parseconfig*"),
        (Mode.LITERAL, "fig(path, retries=3", '"(path, retries=" *fig'),
        (Mode.LITERAL, "a OR", "or* *a"),
        (Mode.LITERAL, "0xFF", "*xff*"),
        (Mode.LITERAL, "->", '"->"'),
        (Mode.LITERAL, '"', None),
        (Mode.LITERAL, "()", None),
        (Mode.SYMBOL, "parseConfig", "parseconfig"),
        (Mode.REGEX, r"^def\s+load_\w+", "load_* def"),
        (Mode.REGEX, r"get(User|Group)Name", "(*getusername*) OR (*getgroupname*)"),
        (Mode.REGEX, r"\b[Tt]imeouts?\b", "(timeouts) OR (timeout)"),
        (Mode.REGEX, r"needle|\d+", None),
        (Mode.REGEX, r"(?x) a b", "*ab*"),
    ],
)
def test_queries(mode, text, expected):
    assert full_query(Query(text, mode)) == expected


@pytest.mark.parametrize("mode", [Mode.LITERAL, Mode.SYMBOL])
def test_no_line_that_holds_a_text_is_ruled_out(either_index, mode):
    rng, checked = random.Random(1), 0
    for _ in range(2500):
        line = pieces(rng, TEXT_PIECES, 12)
        start = rng.randrange(len(line))
        text = line[start : start + rng.randint(1, 14)]
        query = Query(text, mode) if rng.random() < 0.5 else Query(text.swapcase(), mode, case_sensitive=False)
        if (sent := full_query(query, phrases=rng.random() < 0.8)) and query.find(line) is not None:
            checked += 1
            assert is_candidate("full", sent, line), (query, line, sent)
    assert checked > 500


def test_no_line_that_matches_a_regex_is_ruled_out(either_index):
    rng, checked = random.Random(2), 0
    words = ["a", "b", "ab", "Foo", "_", "0", "1", " ", "  ", "\t", ".", "(", ":", "-", "=", "é", "ς", '"', "/", "\\"]
    lines = [pieces(rng, words, 10) for _ in range(150)]
    for _ in range(2500):
        query = Query(pieces(rng, REGEX_PIECES, 6), Mode.REGEX, case_sensitive=rng.random() < 0.5)
        sent = full_query(query)
        try:
            matching = [line for line in lines if query.find(line) is not None] if sent else []
        except BadInput:
            continue
        for line in matching[:5]:
            checked += 1
            assert is_candidate("full", sent, line), (query, line, sent)
    assert checked > 1000


def test_a_name_is_found_whatever_it_holds():
    rng = random.Random(3)
    for _ in range(1000):
        name = pieces(rng, TEXT_PIECES, 4)
        sent = name_query(Query(name, Mode.SYMBOL, case_sensitive=rng.random() < 0.5))
        assert lucene.parse("defs", sent).matches({"defs": [name]}), (name, sent)


def test_no_file_that_a_filter_keeps_is_ruled_out():
    rng, checked = random.Random(4), 0
    names = ["src", "Test", "_a", "a", ".", " ", ".py", ".PY", "/", "/", "[id]", "é", '"', ":", "-", "Makefile"]
    paths = [path for _ in range(300) if all((path := pieces(rng, names, 6)).split("/"))]
    for _ in range(1500):
        try:
            globs = PathFilter.parse(pieces(rng, [*names, "*", "*", "**/", "?", "[a-t]", ",", "{a,src}", ",!a"], 4))
        except BadInput:
            continue
        request = SearchRequest(Query("x"), paths=globs, language=rng.choice([None, None, "python", "make"]))
        sent = path_query(request.paths, request.language)
        for path in list(filter(request.keeps, paths))[:5] if sent else ():
            checked += 1
            assert is_candidate("path", sent, f"/shop/{path}"), (globs, path, sent)
    assert checked > 1000


@pytest.mark.parametrize(
    "query",
    [
        Query("word, 東京 " * 20_000),
        Query("x" * 200_000),
        Query("|".join(f"word{number}_{'x' * 50}" for number in range(99)), Mode.REGEX),
        Query("(a|b|c)" * 2000, Mode.REGEX),
        Query("(" * 5000 + "a" + ")" * 5000, Mode.REGEX),
    ],
    ids=lambda query: query.text[:12],
)
def test_a_huge_query_fits_in_a_request(query):
    assert len(quote(full_query(query) or "")) <= 3000
